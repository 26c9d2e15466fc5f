defaults:
  - seconds

method: ratio
