# @package _global_
defaults:
  - override /model: feature_crf
