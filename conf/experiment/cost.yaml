# @package _global_
# Selection that minds seconds against selection that does not (Tomanek 2010, chapter 11).
loop:
  budget: 5000
  budget_unit: seconds
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      cost: tokens,seconds,ratio,ranks,constrained
      seed: 0,1,2
