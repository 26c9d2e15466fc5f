"""A floor of quality on real data, so that no change can quietly lose what selection saves."""

import numpy as np

from benchmarks.common import curves, dev_files

SEEDS = (0, 1, 2)
TOKENS = np.arange(4000, 10_001, 500)


def test_selection_beats_random_sampling_on_ncbi_disease(shared):
    """The floors leave room for other draws: selection scores about 0.67, random about 0.59, and seeds vary by 0.03."""
    settings = [*dev_files(shared / "corpora", "ncbi_disease"), "model=feature_crf", f"loop.budget={TOKENS[-1]}"]
    selected, random = (mean_f1(curves([*settings, f"acquisition={name}"], SEEDS)) for name in ("margin", "random"))
    assert selected.mean() > 0.63
    assert (selected - random).mean() > 0.04


def mean_f1(found):
    """For each seed, the mean F1 over `TOKENS`."""
    columns = (([point["tokens_asked"] for point in curve], [point["f1"] for point in curve]) for curve in found)
    return np.array([np.interp(TOKENS, tokens, f1).mean() for tokens, f1 in columns])
