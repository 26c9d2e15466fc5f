defaults:
  - /model/feature_crf@_here_
