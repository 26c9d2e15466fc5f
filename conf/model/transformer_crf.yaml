defaults:
  - /schema/transformer_crf@_here_

_target_: alner.taggers.TransformerCRF
language: ${data.language}
scheme: BIOES
transitions: true    # false makes plain tags independent, which is faster where they are many
encoder: null  # a Hub name or a folder; null chooses by the language
revision: null
frozen_layers: 0  # the embeddings, and this many layers above them, are not trained; null trains all
precision: auto  # of the encoder: float32, or bfloat16, which auto takes on a GPU that has it
dropout: 0.2
epochs: 4
min_steps: 200  # little data gets as many more epochs as it takes to fill these
batch_tokens: 256  # lower it if memory runs out, and raise it on a GPU
learning_rate: null  # null is 0.46 / (layers x width), so 5e-5 for BERT-base
head_learning_rate: 0.004  # of the tag scores and the transitions
warmup: 0.1  # the share of the steps over which the rates rise
max_gradient_norm: 1.0
weight_decay: 0.01
warm_start: true  # false trains from the beginning every round
rehearsal: 0.25  # in a warm start, the share of the epochs for sentences that were trained on before
device: ${device}
backend: null  # of the CRF: numba on the CPU, and torch on a GPU, where triton is the other choice
