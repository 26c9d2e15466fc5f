defaults:
  - /schema/cost@_here_

_target_: alner.acquisition.Cost
method: net        # or peak, ratio, ranks, constrained
source: learnt     # or formula, recorded
reading: sentence  # or asked: what is read of a sentence that is asked in part
max_seconds: 15.0  # of a sentence, for constrained
weight: 0.25       # of cheapness, for ranks
