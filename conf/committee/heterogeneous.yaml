defaults:
  - /schema/heterogeneous@_here_

_target_: alner.taggers.Heterogeneous
members: null  # names of models; null is [feature_crf, maxent, naive_bayes, hmm]
device: ${device}
