# ranks, if there are data.layers.
rule: null
weights: null
