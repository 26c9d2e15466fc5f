# @package _global_
defaults:
  - override /model: naive_bayes
