"""Tokenised sentences as flat arrays: all that a tagger or a strategy sees of a corpus."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count

import numpy as np

from alner.arrays import Ints, chunks, offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Words:
    vocabulary: list[str]
    """[V] The distinct words. A part that is taken from a whole shares its vocabulary."""
    ids: Ints
    """[T] Each token's place in the vocabulary."""
    offsets: Ints
    """[S + 1]"""
    keys: Ints
    """[S] A 64-bit hash of each sentence's words: equal for exact duplicates, whatever their row or corpus."""

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Words:
        places: defaultdict[str, int] = defaultdict(count().__next__)
        ids: list[int] = []
        lengths, digests = [], []
        for words in sentences:
            ids += map(places.__getitem__, words)
            lengths.append(len(words))
            digests.append(hashlib.blake2b("\0".join(words).encode(), digest_size=8).digest())
        keys = np.frombuffer(b"".join(digests), dtype="<i8")
        return cls(list(places), np.array(ids, dtype=np.int64), offsets_of(lengths), keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, row: int) -> list[str]:
        return [self.vocabulary[i] for i in self.ids[self.offsets[row] : self.offsets[row + 1]].tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        return (self[row] for row in range(len(self)))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, rows: Ints) -> Words:
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Words(self.vocabulary, self.ids[ranges(starts, lengths)], offsets_of(lengths), self.keys[rows])

    def compact(self) -> Words:
        """With only the words that occur in its vocabulary."""
        occurs = np.bincount(self.ids, minlength=len(self.vocabulary)) > 0
        vocabulary = list(compress(self.vocabulary, occurs.tolist()))
        return Words(vocabulary, (np.cumsum(occurs) - 1)[self.ids], self.offsets, self.keys)

    def chunks(self, tokens: int) -> Iterator[Words]:
        """Runs of whole sentences with about this many tokens."""
        return (self.take(rows) for rows in chunks(self.offsets, tokens))
