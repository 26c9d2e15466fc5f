defaults:
  - /schema/transformer_crf@_here_

_target_: alner.taggers.TransformerCRF
language: ${data.language}
scheme: BIOES
transitions: true    # false makes plain tags independent, which is faster where they are many
encoder: null  # a Hub name or a folder; null chooses by the language
revision: null
tuned_layers: null  # at the top; null is 2, and 4 on a GPU or from 40,000 labelled tokens
frozen_layers: auto  # a number or null is plain fine-tuning of the whole encoder, above so many layers
precision: auto  # of the encoder: float32, or bfloat16, which auto takes on a GPU that has it
dropout: 0.2
epochs: 4
min_steps: null  # little data gets as many more epochs as it takes to fill these; null is 60, or 200 in plain fine-tuning
batch_tokens: 256  # lower it if memory runs out, and raise it on a GPU
learning_rate: null  # null is 0.46 / (tuned layers x width), so 5e-5 for all of BERT-base
head_learning_rate: 0.004  # of the tag scores and the transitions
warmup: 0.1  # the share of the steps over which the rates rise
max_gradient_norm: 1.0
weight_decay: 0.01
warm_start: true  # false trains from the beginning every round
rehearsal: 0.25  # in a warm start, the share of the epochs for sentences that were trained on before
cache_dir: null  # of the linear CRF's vectors; null is $ALNER_CACHE, or else the user's cache folder
cache_gb: 10
device: ${device}
backend: null  # of the CRF: numba on the CPU, and torch on a GPU, where triton is the other choice
