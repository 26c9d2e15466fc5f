defaults:
  - /schema/maxent@_here_

_target_: alner.taggers.MaxEnt
language: ${data.language}
scheme: BIOES
l2: 0.2
