# @package _global_
# Each learner as the consumer of each selector's sample, and of a random one (Tomanek 2010, chapter 7).
defaults:
  - thesis

loop:
  batch_size: 100
  consumer_every: 2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/selector: feature_crf,maxent,naive_bayes,svm,hmm,random
      consumer: feature_crf,maxent,naive_bayes,svm,hmm
      seed: 0,1,2
