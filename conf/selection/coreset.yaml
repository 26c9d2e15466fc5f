_target_: alner.acquisition.Coreset
