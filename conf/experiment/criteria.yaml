# @package _global_
# The rules that combine the margin with density (Tomanek 2010, chapter 8).
defaults:
  - override /acquisition: combined

acquisition:
  'on': ranks
loop:
  budget: 10000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      acquisition.rule: lexicographic,subset,borda,maximum,sum,product
      seed: 0,1,2
