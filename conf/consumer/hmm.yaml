defaults:
  - /model/hmm@_here_
