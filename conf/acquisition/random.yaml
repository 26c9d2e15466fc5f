_target_: alner.acquisition.Random
