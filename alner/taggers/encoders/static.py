"""Static word vectors: what a frozen encoder makes of each word alone."""

from typing import NamedTuple

import numpy as np

from alner.arrays import Floats

MAX_WORDS = 30_000


class Lexicon(NamedTuple):
    """Words in lower case, and a static vector for each."""

    words: list[str]
    vectors: Floats

    @classmethod
    def of(cls, words: list[str], vectors: Floats) -> "Lexicon":
        """Words that differ in case alone get the mean of their vectors."""
        distinct, places = np.unique([word.lower() for word in words], return_inverse=True)
        sums = np.zeros((len(distinct), vectors.shape[1]), dtype=np.float32)
        np.add.at(sums, places, vectors)
        return cls(distinct.tolist(), (sums / np.bincount(places)[:, None]).astype(np.float32))


def principal_components(centred: Floats, most: int) -> Floats:
    """Give the first of each vector's, whitened."""
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, : min(most, len(centred) - 1)]
    return whitened(centred @ axes)


def whitened(columns: Floats) -> Floats:
    """Give each column a deviation of 1."""
    return columns / np.maximum(columns.std(0), 1e-6)
