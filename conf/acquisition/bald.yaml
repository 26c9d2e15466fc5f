defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.BALD
aggregate: mean  # or sum, max
