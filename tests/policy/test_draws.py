import numpy as np
from scipy.stats import chisquare

from alner.policy import draws


def test_a_sample_is_uniform_and_differs_by_seed_and_purpose():
    rows = np.arange(50)
    assert chisquare(np.bincount([draws.sample(rows, 1, seed, "audit")[0] for seed in range(2000)])).pvalue > 0.01
    samples = [draws.sample(rows, 10, *key).tolist() for key in [(0, "audit"), (1, "audit"), (0, "seed")]]
    assert len({*map(tuple, samples)}) == 3


def test_further_rows_do_not_reorder_the_earlier_ones():
    few, many = (draws.sample(np.arange(size), size, 0, "audit") for size in (100, 1000))
    assert few.tolist() == many[many < 100].tolist()
