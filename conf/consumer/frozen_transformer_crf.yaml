defaults:
  - /model/frozen_transformer_crf@_here_
