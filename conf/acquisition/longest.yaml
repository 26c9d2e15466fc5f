_target_: alner.acquisition.Longest
