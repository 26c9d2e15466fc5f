# @package _global_
# Each learner as the consumer of each selector's sample (Tomanek 2010, chapter 7).
defaults:
  - thesis

loop:
  batch_size: 50
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: feature_crf,maxent,naive_bayes,svm,hmm
      consumer: feature_crf,maxent,naive_bayes,svm,hmm
      seed: 0,1,2
