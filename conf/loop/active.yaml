passive: false
budget: ${without_goal:30000}  # null goes on until the pool is used up, or the goal in finish is certified
budget_unit: tokens_asked  # or tokens_read, sentences, seconds
batch_size: 50             # sentences
seed_size: 20              # sentences; with a hint, 0 scores a first model before any answer
batch_seconds: null        # fills each batch to this predicted time, in place of batch_size
subsample: null            # sentences scored a round; null scores the whole pool
rescore: 0.0               # the share of the subsample that is taken from those of highest utility before
full_pass_every: null      # rounds after which the whole pool is scored, despite the subsample
cascade: null              # a sparse tagger passes on candidates; null is on for a slow tagger above 20,000 sentences
cascade_passed: 1.2        # new candidates a round, for each sentence of the batch
cascade_sample: 10000      # sentences that the sparse tagger scores a round; null is all
consumer_every: 1          # rounds between the consumer's fits; null is once, at the end
monitor: null              # agreement curves; null is on with a committee, data.validation or a rule that reads them
validation_size: 1000      # sentences set aside for those, without data.validation; at most 15% of the pool
audit_size: 0              # random sentences that are labelled to estimate F1
stop_early: true           # false only records where the stopping rule fires
partitions: null           # see loop=stream
seed_sampler: random       # or varied: a seed set with many different words
refit_every: null          # see loop=project: answers between two fits, when sentences are asked one at a time
self_training: true        # a linear CRF also learns from the unlabelled text
train_on_audit: false      # learn from the audit too, and estimate F1 by cross-fitting; null is on for a linear CRF
