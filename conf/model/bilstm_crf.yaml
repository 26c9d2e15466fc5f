defaults:
  - /schema/bilstm_crf@_here_

_target_: alner.taggers.BiLSTMCRF
language: ${data.language}
scheme: BIOES
transitions: true    # false makes plain tags independent, which is faster where they are many
vectors: auto  # distilled from an encoder; or a GloVe or word2vec text file; null is none
max_vectors: 200000  # that are taken, commonest word first
encoder: null  # from which they are distilled: a Hub name or a folder; null chooses by the language
cache_dir: null
word_size: 64
character_size: 128
hidden_size: 128  # in each direction
word_dropout: 0.05
dropout: 0.35
epochs: 15
min_steps: 800  # little data gets as many more epochs as it takes to fill these
batch_tokens: 256  # lower it if memory runs out, and raise it on a GPU
learning_rate: null  # null is 0.008
head_learning_rate: 0.004  # of the tag scores and the transitions
warmup: 0.1  # the share of the steps over which the rates rise
max_gradient_norm: 1.0
weight_decay: 0.01
warm_start: true  # false trains from the beginning every round
rehearsal: 0.25  # in a warm start, the share of the epochs for sentences that were trained on before
device: ${device}
backend: null  # of the CRF: numba on the CPU, and torch on a GPU, where triton is the other choice
