# A synthetic, model-labelled corpus for trying alner out. `data.train` or `data.dataset` takes its place.
dataset: null
