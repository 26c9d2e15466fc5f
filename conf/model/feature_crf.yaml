defaults:
  - /schema/feature_crf@_here_

_target_: alner.taggers.FeatureCRF
language: ${data.language}
scheme: BIOES        # or IOB2. Inside the model only: files may have any scheme.
transitions: true    # false makes plain tags independent, which is faster where they are many
l2: 0.4              # on a loss that is summed over sentences
miss_margin: 0.0     # by which training makes O lose on entity tokens; more raises recall
tolerance: 0.001     # a fit ends when an iteration gains less than this share of the loss
max_iterations: 300
