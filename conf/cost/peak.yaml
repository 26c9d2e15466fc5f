defaults:
  - seconds

method: peak
