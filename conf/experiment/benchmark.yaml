# @package _global_
# The main strategies, to be ranked over several corpora: give data=wnut17,conll2003 or data.train=a.tsv,b.tsv.
loop:
  budget: 10000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: feature_crf,frozen_transformer_crf
      acquisition: random,least_confidence,margin
      seed: 0,1,2
