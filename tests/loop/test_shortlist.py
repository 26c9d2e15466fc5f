import numpy as np
import pytest

from alner import AlnerError
from alner.loop import Shortlist
from alner.loop.shortlist import Batch

RNG = np.random.default_rng(0)
POOL = np.arange(1000)


def batch(free, n, number):
    return Batch(None, free, None, n, number)


def test_most_of_a_shortlist_is_what_was_best_when_last_scored_and_is_still_free():
    shortlist = Shortlist(100, rescore=0.8)
    shortlist.note(POOL, POOL / 1000)
    shortlist.note(POOL[980:], np.zeros(20))
    rows = shortlist.draw(batch(np.delete(POOL, 979), 10, 2), RNG)
    assert len(set(rows)) == 100
    assert set(range(899, 979)) <= set(rows) - {979}
    assert 15 < (rows < 899).sum() <= 20


def test_full_passes_come_first_and_then_at_their_interval():
    shortlist = Shortlist(100, 0.5, full_pass_every=3)
    assert [len(shortlist.draw(batch(POOL, 10, number), RNG)) for number in range(1, 6)] == [1000, 100, 100, 1000, 100]


def test_a_shortlist_is_no_shorter_than_the_batch():
    assert len(Shortlist(5).draw(batch(POOL, 50, 1), RNG)) == 50


def test_rescoring_needs_a_size():
    with pytest.raises(AlnerError, match="Set `size`"):
        Shortlist(rescore=0.5)
