defaults:
  - boost

method: batch
