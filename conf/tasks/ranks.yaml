rule: ranks
weights: null  # for the corpus's own task, then each of data.layers; null is equal
