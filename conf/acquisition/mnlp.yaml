_target_: alner.acquisition.MNLP
