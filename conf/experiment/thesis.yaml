# @package _global_
# Near to the set-up of Tomanek 2010, chapter 4: sparse features, plain top batches, sentences of 3 to 49 tokens.
defaults:
  - override /model: feature_crf
  - override /selection: top

data:
  min_length: 3
  max_length: 49
loop:
  batch_size: 20
  self_training: false
