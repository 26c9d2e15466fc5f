defaults:
  - boost

oversample: after
