"""Ragged arrays: the items of all rows side by side, and `offsets[r]:offsets[r + 1]` for row r.

Axes throughout the package: S sentences, T tokens of all sentences, K tags, V distinct words, D vector size.
"""

from collections.abc import Iterable, Iterator, Sequence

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


def in_order_of_first(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in the order in which they first occur, and each value's place among those."""
    distinct, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], np.argsort(order)[places]


def by_length(lengths: Ints, size: int, jitter: Floats | None = None) -> list[Ints]:
    """Batches of rows of like length, each of at most `size` items once padded. A longer row is a batch of its own."""
    order = np.argsort(lengths if jitter is None else lengths + jitter, kind="stable")
    cuts, longest = [0], 0
    for place, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length)
        if place > cuts[-1] and (place + 1 - cuts[-1]) * longest > size:
            cuts.append(place)
            longest = length
    return np.split(order, cuts[1:])


def shared_places(new: Sequence[object], old: Sequence[object]) -> tuple[list[int], list[int]]:
    """The places, in each list, of the names that both have."""
    return [i for i, name in enumerate(new) if name in old], [old.index(name) for name in new if name in old]


def union(parts: Iterable[Ints | None]) -> Ints:
    """The distinct numbers of all parts, in order. A part that is None has none."""
    return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *(part for part in parts if part is not None)]))
