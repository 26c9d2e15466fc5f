"""Tokenised sentences as flat arrays: all that a tagger or a strategy sees of a corpus."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from alner.arrays import Ints, chunks, offsets_of, ranges

UNKNOWN_TEXT = 0
"""Stands among `text_keys` for sentences of which no hash was kept."""

_MAX_ACRONYM = 5  # characters


@dataclass(frozen=True, eq=False)
class Words:
    """Tokenised sentences as flat arrays. Token `t`, counted over all sentences, is `vocabulary[ids[t]]`.

    A part shares the whole's `vocabulary` and `source`, so it costs nothing a token until its `ids` are read.

    Examples:
        >>> words = Words.of([["It", "rains"], ["It", "pours", "down"]])
        >>> words[1], words.lengths.tolist(), words.ids.tolist()
        (['It', 'pours', 'down'], [2, 3], [0, 1, 0, 2, 3])
    """

    vocabulary: list[str]
    """The distinct words."""
    source: Ints
    """Tokens, as places in the vocabulary. It may be memory-mapped."""
    starts: Ints
    """Where each sentence starts in `source`."""
    offsets: Ints
    """Where each sentence starts in `ids`, and at last where the final one ends."""
    keys: Ints
    """A 64-bit hash of each sentence's words: equal for exact duplicates, whatever their row or corpus."""

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Words:
        """Make them from each sentence's tokens."""
        places: defaultdict[str, int] = defaultdict(count().__next__)
        ids: list[int] = []
        lengths, digests = [], []
        for words in sentences:
            ids += map(places.__getitem__, words)
            lengths.append(len(words))
            digests.append(_digest("\0".join(words)))
        keys = np.frombuffer(b"".join(digests), dtype="<i8")
        return cls.flat(list(places), np.array(ids, dtype=np.int64), offsets_of(lengths), keys)

    @classmethod
    def flat(cls, vocabulary: list[str], ids: Ints, offsets: Ints, keys: Ints) -> Words:
        """Make them from arrays in which the sentences follow one another without gaps."""
        return cls(vocabulary, ids, offsets[:-1], offsets, keys)

    @classmethod
    def concatenate(cls, parts: Sequence[Words]) -> Words:
        """The sentences of one or more parts in turn. The words of the first keep their places in the vocabulary."""
        places: defaultdict[str, int] = defaultdict(count().__next__)
        sources = []
        for part in parts:
            new_places = np.array([places[word] for word in part.vocabulary], dtype=np.int32)
            sources.append(new_places[part.source])
        shifts = offsets_of([len(source) for source in sources])
        starts = np.concatenate([part.starts + shift for part, shift in zip(parts, shifts[:-1], strict=True)])
        offsets = offsets_of(np.concatenate([part.lengths for part in parts]))
        keys = np.concatenate([part.keys for part in parts])
        return cls(list(places), np.concatenate(sources), starts, offsets, keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, row: int) -> list[str]:
        start, length = self.starts[row], self.offsets[row + 1] - self.offsets[row]
        return [self.vocabulary[i] for i in self.source[start : start + length].tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def ids(self) -> Ints:
        """Each token's place in the vocabulary."""
        return self.source[ranges(self.starts, self.lengths)].astype(np.int64, copy=False)

    @property
    def size(self) -> int:
        """The number of tokens in all sentences."""
        return int(self.offsets[-1])

    @property
    def lengths(self) -> Ints:
        """The number of tokens in each sentence."""
        return np.diff(self.offsets)

    def take(self, rows: Ints) -> Words:
        """Return the sentences in these rows, in that order."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return Words(self.vocabulary, self.source, self.starts[rows], offsets_of(lengths), self.keys[rows])

    def compact(self) -> Words:
        """With only the words that occur in its vocabulary."""
        if len(self.vocabulary) > 8 * self.size:  # sorting a few tokens is faster than a pass over a long vocabulary
            used, ids = np.unique(self.ids, return_inverse=True)
        else:
            occurs = np.bincount(self.ids, minlength=len(self.vocabulary)) > 0
            used, ids = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[self.ids]
        return Words.flat([self.vocabulary[i] for i in used.tolist()], ids, self.offsets, self.keys)

    def chunks(self, tokens: int) -> Iterator[Words]:
        """Runs of whole sentences with about this many tokens."""
        return (self.take(rows) for rows in chunks(self.offsets, tokens))


def hashes(texts: Iterable[str]) -> Ints:
    """64 bits of each, the same in every process."""
    return np.frombuffer(b"".join(map(_digest, texts)), dtype="<i8")


def is_acronym(name: str) -> bool:
    """Whether a name is short and in capitals. Letter case then tells it from a word, as `US` from "us"."""
    return name.isupper() and len(name.strip()) <= _MAX_ACRONYM


def text_keys(texts: Iterable[str]) -> Ints:
    """A hash of each text without its white space, by which a sentence is known again however it is tokenised."""
    return hashes("".join(text.split()) for text in texts)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
