defaults:
  - /model/transformer_crf@_here_
