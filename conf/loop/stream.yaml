# The pool grows by a partition whenever SA passes VSA.
defaults:
  - active

monitor: true
partitions: 4
