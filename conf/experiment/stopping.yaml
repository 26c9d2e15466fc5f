# @package _global_
# Agreement curves, and where each rule would stop (Tomanek 2010, chapter 5).
defaults:
  - thesis

loop:
  budget: 150000
  batch_size: 50
  monitor: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      acquisition: vote_entropy
      seed: 0,1,2
