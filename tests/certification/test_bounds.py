from itertools import permutations

import numpy as np
import pytest

from alner.certification import bounds
from alner.corpus import Words


def bounds_along(errors, sizes, order, risk, steps):
    """For each length of the sample, the bound and the errors that are really left."""
    errors, sizes = errors[order], sizes[order]
    for drawn in steps:
        is_read = np.arange(len(errors)) < drawn
        yield bounds.errors_left(errors * is_read, is_read, sizes, risk), errors[drawn:].sum()


@pytest.mark.parametrize("errors", [[3, 0, 0, 0, 0, 0], [3, 3, 0, 0, 0, 0], [1, 1, 1, 0, 0, 6], [3, 3, 3, 0, 0, 0]])
@pytest.mark.parametrize("risk", [0.3, 0.7])
def test_the_exact_chance_that_a_bound_is_ever_too_low_is_within_the_risk(errors, risk):
    errors, sizes = np.array(errors), np.array([1, 1, 1, 1, 1.5, 2])
    chance = 0
    for order in map(list, permutations(range(6))):
        if any(bound < left for bound, left in bounds_along(errors, sizes, order, risk, range(1, 6))):
            chance += np.prod(sizes[order] / sizes[order][::-1].cumsum()[::-1])
    assert chance <= risk


@pytest.mark.parametrize("together", [1, 3])
def test_looking_again_and_again_keeps_the_risk_and_the_bound_is_not_idle(together):
    rng, sizes = np.random.default_rng(0), np.ones(600)
    errors = np.where(np.arange(600) < 60 // together, together, 0)
    trials = [
        list(bounds_along(errors, sizes, bounds.random_order(sizes, rng), 0.2, range(30, 600, 60))) for _ in range(150)
    ]
    assert 0 < np.mean([any(bound < left for bound, left in trial) for trial in trials]) <= 0.2
    assert np.median([trial[4][0] / trial[4][1] for trial in trials]) < 1 + together / 2


def test_a_sentence_is_drawn_in_proportion_to_its_size():
    sentences = [["word"] * 5, ["Ann", ","] * 2 + ["word"] * 36, ["word"] * 120, ["Ann", ","] * 14 + ["Bo"]]
    rng, sizes = np.random.default_rng(0), bounds.sizes_of(Words.of(sentences))
    firsts = [bounds.random_order(sizes, rng)[0] for _ in range(5000)]
    assert np.bincount(firsts) / 5000 == pytest.approx([0.1, 0.1, 0.3, 0.5], abs=0.02)


def test_all_samples_together_have_a_risk_of_5_percent():
    assert sum(sum(bounds.risks(earlier)) for earlier in range(100)) == pytest.approx(0.05)


def test_what_is_read_beyond_a_gap_does_not_shorten_the_sample():
    sizes, nothing = np.ones(1000), np.zeros(1000, dtype=int)
    with_a_gap, until_the_gap = np.arange(1000) < 500, np.arange(1000) < 50
    with_a_gap[50] = False
    assert bounds.errors_left(nothing, with_a_gap, sizes, 0.05) == bounds.errors_left(
        nothing, until_the_gap, sizes, 0.05
    )


def test_a_bound_that_errors_beyond_the_sample_refute_says_nothing():
    errors, is_read = np.zeros(5000, dtype=int), np.arange(5000) < 500
    errors[-150:], is_read[-150:] = 1, True
    assert bounds.errors_left(errors, is_read, np.ones(5000), 0.035) == np.inf


def test_the_predicted_share_is_that_at_which_the_bound_comes_down():
    rng, sizes = np.random.default_rng(0), np.ones(3000)
    errors = (np.arange(3000) < 40).astype(int)
    drawn = round(3000 * bounds.expected_share(40, 100, 1.0, 0.05))
    found = [next(bounds_along(errors, sizes, rng.permutation(3000), 0.05, [drawn]))[0] for _ in range(50)]
    assert np.median(found) == pytest.approx(100, rel=0.1)
