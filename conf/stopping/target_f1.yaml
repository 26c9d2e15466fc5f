defaults:
  - /schema/target_f1@_here_

_target_: alner.loop.TargetF1
target: 0.8  # for the lower bound of the audit's estimate
