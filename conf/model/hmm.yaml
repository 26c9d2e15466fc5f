defaults:
  - /schema/hmm@_here_

_target_: alner.taggers.HMM
language: ${data.language}
scheme: BIOES
