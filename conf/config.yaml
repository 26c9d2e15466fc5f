defaults:
  - schema
  - _self_
  - data: demo
  - model: frozen_transformer_crf
  - committee: none
  - consumer: none
  - acquisition: margin
  - selection: diverse
  - annotation: full
  - cost: tokens
  - balance: none
  - tasks: auto
  - stopping: budget
  - loop: active
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
device: auto
output_dir: null  # a new folder under outputs/
resume: null      # a run's folder, to go on with
replay: null      # a run's folder, on whose sample to train another tagger

# alner chooses the run's folder and writes the config itself, since Hydra would write over what is there.
hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
  help:
    app_name: alner train
    header: Simulate active learning on a labelled corpus. Give settings as key=value, and -m to sweep over a,b,c.
    footer: "Example: alner train data.train=train.tsv data.test=test.tsv model=feature_crf loop.budget=10000"
