# Selection does not mind time.
defaults:
  - seconds

method: blind
