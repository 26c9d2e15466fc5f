passive: false
budget: 30000              # null goes on until the pool is used up
budget_unit: tokens_asked  # or tokens_read, sentences, seconds
batch_size: 50             # sentences
seed_size: 20              # sentences
subsample: null            # sentences scored a round; null scores the whole pool
