defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.Entropy
aggregate: mean  # or sum, max
