_target_: alner.acquisition.Badge
