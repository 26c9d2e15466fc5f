# A baseline: uniform sampling.
rule: random
weights: null
