defaults:
  - none

oversample: during
