# @package _global_
# Utilities against random sampling (Tomanek 2010, chapter 4).
defaults:
  - thesis

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      acquisition: random,least_confidence,margin,entropy,sequence_least_confidence,sequence_margin,vote_entropy
      seed: 0,1,2
