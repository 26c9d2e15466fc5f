# Event files, in the run's folder. It needs: pip install 'alner[tensorboard]'
_target_: alner.loop.simulated.trackers.TensorBoard
