defaults:
  - seconds

method: constrained
