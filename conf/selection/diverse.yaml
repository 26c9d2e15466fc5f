defaults:
  - /schema/diverse@_here_

_target_: alner.acquisition.Diverse
threshold: 0.5  # the cosine above which a token counts as alike to one in the batch
