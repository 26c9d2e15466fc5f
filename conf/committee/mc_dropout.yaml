defaults:
  - /schema/mc_dropout@_here_

_target_: alner.taggers.MCDropout
passes: 10
layers: null  # all, or head, which reuses the encoder's pass; null is the most that the tagger has
rate: null    # of the dropout before the head; null is the tagger's own
candidates: 2.0  # for each sentence of a batch, picked by one plain pass; null lets the committee score all
