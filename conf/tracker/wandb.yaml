# It needs: pip install 'alner[wandb]'
_target_: alner.loop.simulated.trackers.WeightsAndBiases
project: alner
entity: null
mode: null  # online or offline; null follows $WANDB_MODE
