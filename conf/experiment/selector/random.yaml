# @package _global_
defaults:
  - override /acquisition: random
