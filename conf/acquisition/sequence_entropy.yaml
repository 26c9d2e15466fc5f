_target_: alner.acquisition.SequenceEntropy
