defaults:
  - /model/naive_bayes@_here_
