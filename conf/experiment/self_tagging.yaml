# @package _global_
# Whole sentences against self-tagging (Tomanek 2010, chapter 6).
loop:
  budget: 10000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      annotation: full,self_tagging,partial
      seed: 0,1,2
