# @package _global_
# Selection for several tasks, against random sampling (Tomanek 2010, chapter 9). It needs data.layers.
loop:
  budget: 500
  budget_unit: sentences
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      acquisition: margin,random
      tasks: ranks,alternating
      seed: 0,1,2
