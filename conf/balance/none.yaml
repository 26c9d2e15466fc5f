defaults:
  - boost

method: null
