_target_: alner.acquisition.FComplement
