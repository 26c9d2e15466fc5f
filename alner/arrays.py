"""Ragged arrays: the items of all rows side by side, and `offsets[r]:offsets[r + 1]` for row r.

Axes throughout the package: S sentences, T tokens of all sentences, K tags, V distinct words, D vector size.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]


def offsets_of(lengths: ArrayLike) -> Ints:
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, joined."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def row_of_item(offsets: Ints) -> Ints:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def chunks(offsets: Ints, size: int) -> Iterator[Ints]:
    """Runs of whole rows with at most `size` items. A longer row is a run of its own."""
    first = 0
    while first < len(offsets) - 1:
        last = max(first + 1, int(np.searchsorted(offsets, offsets[first] + size, side="right")) - 1)
        yield np.arange(first, last)
        first = last
