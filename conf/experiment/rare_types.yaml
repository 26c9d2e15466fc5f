# @package _global_
# The methods for rare types (Tomanek 2010, chapter 10).
loop:
  budget: 20000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      balance: none,focus,oversample,batch,boost,oversample_after,boost_and_oversample
      seed: 0,1,2
