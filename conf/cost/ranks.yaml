defaults:
  - seconds

method: ranks
