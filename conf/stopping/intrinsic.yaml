_target_: alner.loop.Intrinsic
