_target_: alner.acquisition.SequenceMargin
