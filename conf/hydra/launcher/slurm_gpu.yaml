# A sample: one GPU for each job. Set hydra.launcher.partition, and whatever else your cluster asks for.
defaults:
  - submitit_slurm

gres: gpu:1
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 10  # times that a job is requeued at its time limit. A pre-empted one always is. Both resume.
array_parallelism: 16
