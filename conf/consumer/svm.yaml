defaults:
  - /model/svm@_here_
