_target_: alner.acquisition.Shortest
