defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.LeastConfidence
aggregate: mean  # or sum, max
