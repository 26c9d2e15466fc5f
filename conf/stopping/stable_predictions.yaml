defaults:
  - /schema/stable_predictions@_here_

_target_: alner.loop.StablePredictions
threshold: 0.97  # kappa between successive models
rounds: 3        # in a row
