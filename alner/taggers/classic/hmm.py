"""A first-order hidden Markov model, from the counts of the tokens that have exactly one tag left."""

import numpy as np
import torch

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.crf import Chain
from alner.taggers.examples import Examples
from alner.taggers.features import SLOTS, rows_of
from alner.taggers.sparse import SparseTagger

_TRAITS = [SLOTS.index(name) for name in ("word", "short_shape", "prefix", "suffix")]
_VALUES = np.array([30, 3000, 3000])  # about as many as each trait of a word's spelling can take
_PSEUDO_COUNT = 0.1  # of every legal transition


class HMM(SparseTagger):
    """A hidden Markov model. It takes only `language` and `scheme`, as every `Tagger` does.

    P(word | tag) backs off to P(shape | tag) P(prefix | tag) P(suffix | tag), which are counted over distinct words.
    Each is smoothed after Witten and Bell 1991: (count + distinct * fallback) / (total + distinct).
    """

    name = "hmm"
    fitted_attributes = ("_arrays",)
    _arrays: dict[str, np.ndarray]

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        words = examples.words
        tagset = examples.tagset(self.scheme)
        keys = self._features.keys(words.vocabulary)[:, _TRAITS]
        features = np.unique(keys)
        tags = examples.single_tags(tagset)
        labelled = tags >= 0

        pairs, pair_of_token = np.unique(np.stack([words.ids, tags])[:, labelled], axis=1, return_inverse=True)
        pair_words, pair_tags = pairs
        pair_counts = np.bincount(pair_of_token.ravel(), examples.token_weights[labelled])
        rows = rows_of(keys, features)[pair_words]
        counts = np.zeros((len(features) + 1, len(tagset)))
        np.add.at(counts, (rows[:, 0], pair_tags), pair_counts)
        np.add.at(counts, (rows[:, 1:], pair_tags[:, None]), np.minimum(pair_counts, 1)[:, None])  # once a word
        by_trait = [counts[np.unique(column)] for column in rows.T]
        self._arrays = {
            "features": features,
            "counts": counts,
            "totals": np.array([part.sum(0) for part in by_trait]),
            "distinct": np.array([np.minimum(part, 1).sum(0) + 1 for part in by_trait]),
            "transitions": _transitions(tags, words.offsets, examples.weights, tagset.legal),
        }
        self.tagset = tagset

    def posterior(self, words: Words) -> Chain:
        words = words.compact()
        distinct = self._arrays["distinct"]
        denominators = self._arrays["totals"] + distinct
        rows = rows_of(self._features.keys(words.vocabulary)[:, _TRAITS], self._arrays["features"])
        counts = self._arrays["counts"][rows]  # [V, traits, K]; the last row, for unknown features, is 0
        spelling = ((counts[:, 1:] + distinct[1:] / _VALUES[:, None]) / denominators[1:]).prod(1)
        emissions = np.log((counts[:, 0] + distinct[0] * spelling) / denominators[0])[words.ids]
        transitions = torch.tensor(self._arrays["transitions"]).log()
        return Chain.of_table(torch.from_numpy(emissions), words.lengths, transitions)

    def weights(self) -> dict[str, np.ndarray]:
        return self._arrays

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._arrays = {name: weights[name] for name in ("features", "counts", "totals", "distinct", "transitions")}


def _transitions(tags: Ints, offsets: Ints, weights: Floats, legal: np.ndarray) -> Floats:
    """[K + 1, K + 1] The probability that the column's tag follows the row's. `weights` are the sentences'."""
    path = np.insert(tags, offsets, len(legal) - 1)
    known = (path[:-1] >= 0) & (path[1:] >= 0)
    counts = np.full(legal.shape, _PSEUDO_COUNT)
    step_weights = np.repeat(weights, np.diff(offsets) + 1)
    np.add.at(counts, (path[:-1][known], path[1:][known]), step_weights[known])
    return counts * legal / (counts * legal).sum(1, keepdims=True)
