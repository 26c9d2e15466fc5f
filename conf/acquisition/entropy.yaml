defaults:
  - /schema/token_utility@_here_

_target_: alner.acquisition.Entropy
aggregate: auto  # mean, sum or max; auto is the mean, unless self-tagging, a cost or several tasks call for another
