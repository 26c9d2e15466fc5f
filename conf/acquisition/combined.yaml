defaults:
  - /schema/combined@_here_

_target_: alner.acquisition.combined
criteria: [margin, density]  # utilities by name, and cheapness, density, rarity
rule: product                # or sum, maximum, borda, lexicographic, subset
weights: null                # equal; for subset, the share that each criterion keeps
'on': values                 # or ranks
