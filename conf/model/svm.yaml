defaults:
  - /schema/svm@_here_

_target_: alner.taggers.SVM
language: ${data.language}
scheme: BIOES
l2: 4.0  # 1 / C
