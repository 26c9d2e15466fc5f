# @package _global_
# Selection for several tasks, against random sampling (Tomanek 2010, chapter 9). It needs data.layers.
loop:
  budget: 500
  budget_unit: sentences
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tasks: alternating,ranks,first,random
      seed: 0,1,2
