"""A first-order hidden Markov model, from the counts of the tokens that have exactly one tag left."""

import numpy as np
import torch

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.crf import Chain
from alner.taggers.examples import Examples
from alner.taggers.features import SLOTS, SparseTagger, rows_of

_TRAITS = [SLOTS.index(name) for name in ("word", "short_shape", "prefix", "suffix")]
_VALUES = np.array([30, 3000, 3000])  # about as many as each trait of a word's spelling can take
_PSEUDO_COUNT = 0.1  # of every legal transition


class HMM(SparseTagger):
    """P(word | tag) backs off to P(shape | tag) P(prefix | tag) P(suffix | tag), which are counted over distinct words.

    Each is smoothed after Witten and Bell 1991: (count + distinct * fallback) / (total + distinct).
    """

    name = "hmm"
    _arrays: dict[str, np.ndarray]

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        words, tagset = examples.words, examples.tagset(self.scheme)
        keys, tags = self._features.keys(words.vocabulary)[:, _TRAITS], examples.single_tags(tagset)
        features = np.unique(keys)
        pairs, times = np.unique(np.stack([words.ids, tags])[:, tags >= 0], axis=1, return_counts=True)
        rows, counts = rows_of(keys, features)[pairs[0]], np.zeros((len(features) + 1, len(tagset)))
        np.add.at(counts, (rows[:, 0], pairs[1]), times)
        np.add.at(counts, (rows[:, 1:], pairs[1][:, None]), 1)
        of_traits = [counts[np.unique(column)] for column in rows.T]
        self._arrays = {
            "features": features,
            "counts": counts,
            "totals": np.array([part.sum(0) for part in of_traits]),
            "distinct": np.array([np.count_nonzero(part, axis=0) + 1 for part in of_traits]),
            "transitions": _transitions(tags, words.offsets, tagset.legal),
        }
        self.tagset = tagset

    def posterior(self, words: Words) -> Chain:
        words, totals, distinct = words.compact(), self._arrays["totals"], self._arrays["distinct"]
        rows = rows_of(self._features.keys(words.vocabulary)[:, _TRAITS], self._arrays["features"])
        counts = self._arrays["counts"][rows]  # [V, traits, K]; the last row, for unknown features, is 0
        spelling = ((counts[:, 1:] + distinct[1:] / _VALUES[:, None]) / (totals + distinct)[1:]).prod(1)
        emissions = np.log((counts[:, 0] + distinct[0] * spelling) / (totals + distinct)[0])[words.ids]
        return Chain.of_table(
            torch.from_numpy(emissions), words.lengths, torch.tensor(self._arrays["transitions"]).log()
        )

    def weights(self) -> dict[str, np.ndarray]:
        return self._arrays

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._arrays = {name: weights[name] for name in ("features", "counts", "totals", "distinct", "transitions")}


def _transitions(tags: Ints, offsets: Ints, legal: np.ndarray) -> Floats:
    """[K + 1, K + 1] P(column | row)."""
    path = np.insert(tags, offsets, len(legal) - 1)
    known = (path[:-1] >= 0) & (path[1:] >= 0)
    counts = np.full(legal.shape, _PSEUDO_COUNT)
    np.add.at(counts, (path[:-1][known], path[1:][known]), 1)
    return counts * legal / (counts * legal).sum(1, keepdims=True)
