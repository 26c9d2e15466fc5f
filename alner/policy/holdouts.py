"""The sizes of the two random samples that selection leaves alone.

The audit is labelled by people, and estimates F1. The validation set needs no labels: a committee's agreement on it
shows how far learning has come.
"""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_SHARE = 0.1
"""Of the unlabelled sentences, for each of the two samples."""
MAX_VALIDATION = 1000
MIN_VALIDATION = 20

_FEWEST_LACKING = 3  # sentences, below which a part's share of the audit is as good as met


class HoldoutSizes(NamedTuple):
    """In sentences."""

    audit: int
    validation: int


def holdout_sizes(unlabelled: int, audit_size: int) -> HoldoutSizes:
    """How many of so many unlabelled sentences are held out. A validation set too small to tell anything is empty."""
    limit = int(MAX_SHARE * unlabelled)
    validation = min(MAX_VALIDATION, limit) if limit >= MIN_VALIDATION else 0
    return HoldoutSizes(min(max(audit_size, 0), limit), validation)


def lacking_in_audit(sizes: Sequence[int], audited: Sequence[int]) -> list[int]:
    """Find the text that was added later than the audit's labels, so that the estimate does not cover it yet.

    Args:
        sizes: The sentences of each part of the text, in the order in which the parts were added.
        audited: How many of each part's are labelled in the audit.

    Returns:
        For each part, the further labels that it needs to be covered as well as the text before it. That is 0 for a
        part that has half its share or more.
    """
    lacking = []
    for place, (size, labelled) in enumerate(zip(sizes, audited, strict=True)):
        size_before = sum(sizes[:place])
        due = round(size * sum(audited[:place]) / size_before) if size_before else 0
        is_behind = 2 * labelled < due and due - labelled >= _FEWEST_LACKING
        lacking.append(due - labelled if is_behind else 0)
    return lacking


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
