"""The sizes of the two random samples that selection leaves alone.

The audit is labelled by people, and estimates F1. The validation set needs no labels: a committee's agreement on it
shows how far learning has come.
"""

import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np

MAX_SHARE = 0.1
"""Of the unlabelled sentences, for each of the two samples."""
MAX_VALIDATION = 1000
MIN_VALIDATION = 20


class HoldoutSizes(NamedTuple):
    """In sentences."""

    audit: int
    validation: int


def holdout_sizes(unlabelled: int, audit_size: int) -> HoldoutSizes:
    """How many of so many unlabelled sentences are held out. A validation set too small to tell anything is empty."""
    limit = int(MAX_SHARE * unlabelled)
    validation = min(MAX_VALIDATION, limit) if limit >= MIN_VALIDATION else 0
    return HoldoutSizes(min(max(audit_size, 0), limit), validation)


def shares(counts: list[int], size: int) -> list[int]:
    """Divide `size` in proportion to `counts`, so that a sample stays representative as text is added.

    This is a divisor method, under which a further count only ever takes from the others. Each count has its own
    random rounding, so that a small one can get a share too.
    """
    roundings = np.random.default_rng(0).random(len(counts))
    claims = (
        ((seat + rounding) / count, place)
        for place, (count, rounding) in enumerate(zip(counts, roundings, strict=True))
        for seat in range(min(count, size))
    )
    seats = Counter(place for _, place in heapq.nsmallest(size, claims))
    return [seats[place] for place in range(len(counts))]
