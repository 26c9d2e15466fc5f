defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.Entropy
aggregate: auto  # mean, sum or max; auto is the mean, but the sum over a cost, and the max under self-tagging
