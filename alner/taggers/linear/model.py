"""The weights of a linear CRF, and the scores that they give.

A tag is scored as the sum of its parts: its type, and its role in a span. So what is learnt about where entities begin
serves all types, what is learnt about a type serves all its tags, and C, the number of parts, grows by one a type.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats, Ints, shared_places
from alner.corpus import Tagset, Words
from alner.corpus.schemes import PLAIN
from alner.taggers.features import rows_of
from alner.taggers.linear import products


class Weights(NamedTuple):
    sparse: Floats
    """[features, 3 C] For a feature of the left neighbour, of the token, and of the right neighbour."""
    dense: Floats
    """[C, D] For standardised vectors."""
    transitions: Floats
    """[K + 1, K + 1] As in `Tagset.legal`."""

    def flat(self) -> Floats:
        return np.concatenate([array.ravel() for array in self], dtype=np.float32)


@dataclass(frozen=True)
class LinearModel:
    """Says what each place in a flat vector of weights means."""

    tagset: Tagset
    features: Ints
    """The keys of the sparse features, sorted."""
    mean: Floats
    """[D] A vector is standardised as `(vector - mean) * scale`. Without vectors, D is 0."""
    scale: Floats

    @cached_property
    def parts(self) -> list[str]:
        """[C]"""
        roles = [] if self.tagset.scheme == PLAIN else dict.fromkeys(role for role, _ in self.tagset.tags[1:])
        return [*(f"type {label}" for label in self.tagset.types), *(f"role {role}" for role in roles)]

    @cached_property
    def parts_of_tags(self) -> Ints:
        """[K, 2] Each tag's type and role among the parts, or -1. O has neither, and always scores 0."""
        places = {name: place for place, name in enumerate(self.parts)}
        return np.array([[places.get(f"type {t}", -1), places.get(f"role {r}", -1)] for r, t in self.tagset.tags])

    def zeros(self) -> Floats:
        parts, tags = len(self.parts), len(self.tagset)
        return np.zeros((3 * len(self.features) + len(self.mean)) * parts + (tags + 1) ** 2, dtype=np.float32)

    def view(self, flat: Floats) -> Weights:
        parts, tags, features, size = len(self.parts), len(self.tagset), len(self.features), len(self.mean)
        sparse, dense = 3 * features * parts, (3 * features + size) * parts
        return Weights(
            flat[:sparse].reshape(features, 3 * parts),
            flat[sparse:dense].reshape(parts, size),
            flat[dense:].reshape(tags + 1, tags + 1),
        )

    def emissions(self, weights: Weights, word_scores: Floats, words: Words, vectors: Ints) -> Floats:
        """[T, K]"""
        dense = weights.dense * self.scale
        scores = products.token_scores(word_scores, words.ids, words.offsets, -(dense * self.mean).sum(1))
        if len(self.mean):
            products.add_dense_scores(vectors, dense, scores)
        return products.tag_scores(scores, self.parts_of_tags)

    def transitions(self, weights: Weights) -> Floats:
        return np.where(self.tagset.legal, weights.transitions.astype(np.float64), -np.inf)

    def carried_over(self, earlier: LinearModel, weights: Weights) -> Floats:
        """An earlier model's weights in this one's layout. New features and tags start at 0."""
        flat = self.zeros()
        new = self.view(flat)
        rows = rows_of(self.features, earlier.features)
        to, of = shared_places(self.parts, earlier.parts)
        kept = weights.sparse.reshape(len(earlier.features), 3, len(earlier.parts))[rows] * (rows >= 0)[:, None, None]
        new.sparse.reshape(len(rows), 3, len(self.parts))[..., to] = kept[..., of]
        new.dense[to] = weights.dense[of]
        to, of = shared_places([*self.tagset.names, ""], [*earlier.tagset.names, ""])
        new.transitions[np.ix_(to, to)] = weights.transitions[np.ix_(of, of)]
        return flat
