defaults:
  - /schema/partial@_here_

_target_: alner.loop.Partial
threshold: 0.99    # the share of the unasked tokens that are to be right
delay: 0           # tokens that are labelled in full first
unit: token        # or entity, chunk: what a doubtful token is widened to
calibrate: true    # false takes the threshold as the least marginal
spot_checks: 0.01  # the share of the sure tokens that is asked anyway
