defaults:
  - /model/maxent@_here_
