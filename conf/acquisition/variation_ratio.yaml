_target_: alner.acquisition.VariationRatio
