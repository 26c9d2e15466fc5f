defaults:
  - boost

method: focus
