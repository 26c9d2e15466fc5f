# It needs: pip install 'alner[mlflow]'
_target_: alner.loop.simulated.trackers.MLflow
uri: null  # $MLFLOW_TRACKING_URI, or else mlflow.db in the working folder
experiment: alner
