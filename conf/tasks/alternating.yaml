rule: alternating
weights: null  # the rounds in each task's turn; null is one each
