_target_: alner.acquisition.Top
