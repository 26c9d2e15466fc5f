defaults:
  - /schema/frozen_transformer_crf@_here_

_target_: alner.taggers.FrozenTransformerCRF
language: ${data.language}
encoder: null        # a Hub name or a folder; null chooses by the language, and auto by cross-validation
candidates: null     # for auto, a list of those to compare; null chooses by the language
revision: null
layers: null         # null takes those a sixth, half and two thirds of the way up
vector_norm: 7.0     # the length of a standardised word vector
cache_dir: null      # null is $ALNER_CACHE, or else the user's cache folder
cache_gb: 10         # above it, the vectors that were used longest ago are deleted
device: ${device}    # of the encoder
scheme: BIOES
transitions: true    # false makes plain tags independent, which is faster where they are many
l2: 0.4
miss_margin: 0.0
tolerance: 0.001
max_iterations: 300
