defaults:
  - /schema/balance@_here_

_target_: alner.acquisition.Balance
method: boost     # or batch, focus, null
oversample: null  # or during, after
types: null       # the rare ones; null is those with fewer labels than the mean so far
max_boost: 8.0
copies: 2         # of a sentence with a rare type, when over-sampling
