"""Baselines that spread a batch over a space of sentence vectors, and use no utility."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from alner.acquisition.selection import Candidates, Selection
from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.taggers import Tagger
from alner.taggers.model import CHUNK

_MAX_CANDIDATES = 20_000  # beyond the batch's own size; of more, a random sample is taken
_SKETCH = 512  # numbers that stand for a gradient
_NEGLIGIBLE = 0.02  # of the largest error in its sentence, below which a token is left out


class _Spread(Selection):
    """A rule that chooses among the distinct candidates by their vectors alone."""

    uses_utility = False
    needs_token_vectors = True

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        rows = candidates.distinct()[: n + _MAX_CANDIDATES]
        if not len(rows):
            return rows
        return rows[self._chosen(candidates, candidates.words.take(rows), min(n, len(rows)))]

    @abstractmethod
    def _chosen(self, candidates: Candidates, words: Words, n: int) -> list[int]:
        """Return exactly `n` different rows of `words`."""


class Coreset(_Spread):
    """Greedy k-centre: take the sentence farthest from all that were asked or taken (Sener and Savarese 2018)."""

    def _chosen(self, candidates: Candidates, words: Words, n: int) -> list[int]:
        points = _Points(np.concatenate(list(sentence_vectors(candidates.tagger, words))))
        for centres in sentence_vectors(candidates.tagger, candidates.asked):
            points.add_centres(centres)
        return [points.take(int(points.distances.argmax())) for _ in range(n)]


class Badge(_Spread):
    """k-means++ on the gradients that the predicted tags would give the last layer (Ash et al. 2020).

    A sentence's gradient is the sum over its tokens of (p_i - predicted tag) ⊗ vector. It is held as a random sketch,
    which keeps distances (Kar and Karnick 2012), so that its size does not grow with the tags.
    """

    def _chosen(self, candidates: Candidates, words: Words, n: int) -> list[int]:
        seed = int(candidates.rng.integers(1 << 62))
        points = _Points(np.concatenate([_gradients(candidates.tagger, part, seed) for part in words.chunks(CHUNK)]))
        chosen = [points.take(int(points.squares.argmax()))]
        while len(chosen) < n:
            weights = np.where(points.distances < 0, 0, points.distances.astype(float) + 1e-30)
            chosen.append(points.take(int(candidates.rng.choice(len(weights), p=weights / weights.sum()))))
        return chosen


class _Points:
    """Vectors, each with its distance to the nearest of the centres so far."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self.squares = np.square(vectors).sum(1)
        self.distances = np.full(len(vectors), np.inf, dtype=np.float32)
        """Squared, to the nearest centre. Those that were taken have -1."""

    def add_centres(self, centres: Floats) -> None:
        nearest = self.squares + (np.square(centres).sum(1) - 2 * self._vectors @ centres.T).min(1)
        self.distances = np.minimum(self.distances, np.maximum(nearest, 0))

    def take(self, row: int) -> int:
        self.add_centres(self._vectors[row : row + 1])
        self.distances[row] = -1
        return row


def sentence_vectors(tagger: Tagger, words: Words) -> Iterator[Floats]:
    """Yield a matrix for each chunk of the sentences. A row is the sum of a sentence's token vectors, of length 1."""
    for chunk in words.chunks(CHUNK):
        sums = np.add.reduceat(tagger.token_vectors(chunk, np.arange(chunk.size)), chunk.offsets[:-1])
        yield sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def _gradients(tagger: Tagger, words: Words, seed: int) -> Floats:
    """Return a sketch of each sentence's gradient. Sketches with the same seed can be compared."""
    posterior = tagger.posterior(words)
    tokens = np.arange(words.size)
    errors = posterior.marginals().numpy(force=True).astype(np.float32)
    errors[tokens, posterior.best_path().numpy(force=True)] -= 1
    sizes = np.abs(errors).sum(1)
    largest = np.maximum.reduceat(sizes, words.offsets[:-1]).repeat(words.lengths)
    tokens = tokens[sizes >= _NEGLIGIBLE * largest]
    rng = np.random.default_rng(seed)
    sketches = _projected(errors[tokens], rng) * _projected(tagger.token_vectors(words, tokens), rng)
    return np.add.reduceat(sketches, tokens.searchsorted(words.offsets[:-1])) / _SKETCH**0.5


def _projected(vectors: Floats, rng: np.random.Generator) -> Floats:
    signs = rng.choice(np.array([-1, 1], dtype=np.float32), (vectors.shape[1], _SKETCH))
    return vectors @ signs
