defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.Margin
aggregate: mean  # or sum, max
