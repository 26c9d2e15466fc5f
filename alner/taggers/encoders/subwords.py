"""From words to an encoder's subwords, in windows that fit it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from alner.arrays import Ints, offsets_of, ranges
from alner.corpus.words import Words


class Window(NamedTuple):
    ids: Ints
    """The encoder's input, with its special tokens."""
    first: int
    """The first of the tokens whose vectors come from this window, counted over all sentences."""
    edges: Ints
    """Where in `ids` each of those tokens starts, and the last ends. The rest of the window is context."""

    @property
    def tokens(self) -> Ints:
        return self.first + np.arange(len(self.edges) - 1)


class Framing(NamedTuple):
    """How an encoder's input is laid out."""

    before: list[int]
    """The special tokens at its start."""
    after: list[int]
    positions: int
    """Its greatest length."""
    unknown: int
    padding: int
    special: list[int]


class Subwords:
    """`split` gives the subwords of each of some words, without special tokens."""

    def __init__(self, split: Callable[[list[str]], list[list[int]]], framing: Framing) -> None:
        self.framing = framing
        self._split = split
        self._before = np.array(framing.before, dtype=np.int64)
        self._after = np.array(framing.after, dtype=np.int64)
        self._room = framing.positions - len(self._before) - len(self._after)
        self._context = self._room // 4

    def lengths(self, words: Words) -> Ints:
        """[S] In subwords, with the special tokens of one window."""
        words = words.compact()
        sizes = np.array([len(pieces) for pieces in self._pieces(words.vocabulary)])
        return np.add.reduceat(sizes[words.ids], words.offsets[:-1]) + len(self._before) + len(self._after)

    def windows(self, words: Words) -> Iterator[Window]:
        """Each token is in one window's own part. A long sentence's windows overlap, and end between words."""
        words = words.compact()
        pieces = self._pieces(words.vocabulary)
        sizes = np.array([len(its_pieces) for its_pieces in pieces])
        ids = np.concatenate(pieces)[ranges(offsets_of(sizes)[words.ids], sizes[words.ids])]
        edges = offsets_of(sizes[words.ids])
        for start, end in zip(words.offsets[:-1], words.offsets[1:], strict=True):
            for left, first, last, right in self._cuts(edges[start : end + 1]):
                inside = ids[edges[start + left] : edges[start + right]]
                own = edges[start + first : start + last + 1] - edges[start + left] + len(self._before)
                yield Window(np.concatenate([self._before, inside, self._after]), start + first, own)

    def _pieces(self, vocabulary: list[str]) -> list[list[int]]:
        """Every word has one subword at least, and no more than a quarter of a window."""
        special = set(self.framing.special)  # some vocabularies spell these out of ordinary text
        unknown = self.framing.unknown
        kept = ([unknown if piece in special else piece for piece in pieces] for pieces in self._split(vocabulary))
        return [pieces[: max(self._context, 1)] or [unknown] for pieces in kept]

    def _cuts(self, edges: Ints) -> Iterator[tuple[int, int, int, int]]:
        """In words: the window is `left:right`, and its own part is `first:last`."""
        first, end = 0, len(edges) - 1
        while first < end:
            left = int(edges.searchsorted(edges[first] - self._context))
            right = int(edges.searchsorted(edges[left] + self._room, side="right")) - 1
            last = end if right == end else int(edges.searchsorted(edges[right] - self._context, side="right")) - 1
            last = max(last, first + 1)
            yield left, first, last, right
            first = last
