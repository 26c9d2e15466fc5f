defaults:
  - /schema/naive_bayes@_here_

_target_: alner.taggers.NaiveBayes
language: ${data.language}
scheme: BIOES
smoothing: 0.1  # added to every count
