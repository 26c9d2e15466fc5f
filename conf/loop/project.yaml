# Asks one sentence at a time, as a web project with the default settings does. Its worker starts from these too.
defaults:
  - active

batch_size: 20       # labelled sentences between two readings
seed_size: 40
seed_sampler: varied
audit_size: 200      # at most a tenth of the pool; every fourth sentence is one of them until all are asked
refit_every: 1
train_on_audit: null  # on for a linear CRF
