defaults:
  - none

oversample: after
