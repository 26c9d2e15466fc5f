defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.VoteEntropy
aggregate: mean  # or sum, max
