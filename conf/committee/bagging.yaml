defaults:
  - /schema/bagging@_here_

_target_: alner.taggers.Bagging
size: 3
