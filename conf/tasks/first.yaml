# A baseline: select for the corpus's own task alone.
rule: first
weights: null
