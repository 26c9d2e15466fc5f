"""Floors of quality, so that no change can quietly lose what selection saves."""

import numpy as np

from benchmarks.common import curves, dev_files

SEEDS = (0, 1, 2)


def test_selection_beats_random_sampling_on_the_demo_corpus():
    """It needs no outside file. Selection scores about 0.94, random about 0.85, and seeds vary by 0.02."""
    selected, random = mean_f1([], np.arange(1500, 4001, 250))
    assert selected.mean() > 0.91
    assert (selected - random).mean() > 0.05


def test_selection_beats_random_sampling_on_ncbi_disease(shared):
    """The floors leave room for other draws: selection scores about 0.67, random about 0.59, and seeds vary by 0.03."""
    selected, random = mean_f1(dev_files(shared / "corpora", "ncbi_disease"), np.arange(4000, 10_001, 500))
    assert selected.mean() > 0.63
    assert (selected - random).mean() > 0.04


def mean_f1(data, tokens):
    """For selection and for random sampling, each seed's mean F1 over these numbers of tokens."""
    for name in ("margin", "random"):
        found = curves([*data, "model=feature_crf", f"loop.budget={tokens[-1]}", f"acquisition={name}"], SEEDS)
        columns = (([point["tokens_asked"] for point in curve], [point["f1"] for point in curve]) for curve in found)
        yield np.array([np.interp(tokens, asked, f1).mean() for asked, f1 in columns])
