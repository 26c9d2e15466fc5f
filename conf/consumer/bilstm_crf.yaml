defaults:
  - /model/bilstm_crf@_here_
