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
from alner.corpus.schemes import PLAIN
from alner.corpus.tagset import Tagset
from alner.taggers.features import rows_of


class Weights(NamedTuple):
    """The weights of a linear CRF, or their gradient."""

    sparse: Floats
    """[features, 3 C] For a feature of the left neighbour, of the token, and of the right neighbour."""
    dense: Floats
    """[C, D] For standardised vectors."""
    transitions: Floats
    """[K + 1, K + 1] As in `Tagset.legal`."""

    def flat(self) -> Floats:
        """All of them in one vector, as `LinearModel.view` takes it."""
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
        """The names of the C parts: the types, and then the roles."""
        roles = [] if self.tagset.scheme == PLAIN else dict.fromkeys(role for role, _ in self.tagset.tags[1:])
        return [*(f"type {label}" for label in self.tagset.types), *(f"role {role}" for role in roles)]

    @cached_property
    def parts_of_tags(self) -> Ints:
        """[K, 2] Each tag's type and role among the parts, or -1. O has neither, and always scores 0."""
        places = {name: place for place, name in enumerate(self.parts)}
        return np.array([[places.get(f"type {t}", -1), places.get(f"role {r}", -1)] for r, t in self.tagset.tags])

    def column_of(self, part: str) -> int:
        """Where the sparse weights have that part's score for a feature of the token itself."""
        return len(self.parts) + self.parts.index(part)

    def zeros(self) -> Floats:
        """A flat vector of weights that are all 0."""
        inputs = 3 * len(self.features) + len(self.mean)
        return np.zeros(inputs * len(self.parts) + (len(self.tagset) + 1) ** 2, dtype=np.float32)

    def view(self, flat: Floats) -> Weights:
        """The three tables of a flat vector. Writing to them changes it."""
        parts = len(self.parts)
        states = len(self.tagset) + 1
        sparse_end = 3 * len(self.features) * parts
        dense_end = sparse_end + len(self.mean) * parts
        return Weights(
            flat[:sparse_end].reshape(len(self.features), 3 * parts),
            flat[sparse_end:dense_end].reshape(parts, len(self.mean)),
            flat[dense_end:].reshape(states, states),
        )

    def transitions(self, weights: Weights) -> Floats:
        """[K + 1, K + 1] The score of each transition, which is -inf for an illegal one."""
        return np.where(self.tagset.legal, weights.transitions.astype(np.float64), -np.inf)

    def carried_over(self, earlier: LinearModel, weights: Weights, defaults: Floats | None = None) -> Floats:
        """An earlier model's weights in this one's layout. What it lacks is taken from `defaults`, or else is 0."""
        flat = self.zeros() if defaults is None else defaults.copy()
        new = self.view(flat)
        new_parts, old_parts = shared_places(self.parts, earlier.parts)
        rows = rows_of(self.features, earlier.features)
        new_rows = np.flatnonzero(rows >= 0)
        new_columns = np.concatenate([place * len(self.parts) + np.array(new_parts, int) for place in range(3)])
        old_columns = np.concatenate([place * len(earlier.parts) + np.array(old_parts, int) for place in range(3)])
        new.sparse[np.ix_(new_rows, new_columns)] = weights.sparse[np.ix_(rows[new_rows], old_columns)]
        new.dense[new_parts] = weights.dense[old_parts]
        new_tags, old_tags = shared_places([*self.tagset.names, ""], [*earlier.tagset.names, ""])
        new.transitions[np.ix_(new_tags, new_tags)] = weights.transitions[np.ix_(old_tags, old_tags)]
        return flat

    def extending(self, earlier: LinearModel, weights: Weights) -> Floats:
        """As `carried_over`, but a new type starts as the mean of the earlier types.

        A mean never scores above the best, so a new type takes no span until examples speak for it. At 0 it would.
        """
        flat = self.carried_over(earlier, weights)
        old_types = [place for place, label in enumerate(self.tagset.types) if label in earlier.tagset.types]
        new_types = [place for place in range(len(self.tagset.types)) if place not in old_types]
        if not old_types or not new_types:
            return flat
        sparse, dense, transitions = self.view(flat)
        by_part = sparse.reshape(-1, len(self.parts))
        by_part[:, new_types] = by_part[:, old_types].mean(1, keepdims=True)
        dense[new_types] = dense[old_types].mean(0)
        stand_ins = [self._tags_with_stand_in(label, earlier.tagset) for label in earlier.tagset.types]
        means = np.mean([transitions[np.ix_(places, places)] for places in stand_ins], axis=0)
        is_new = np.array(stand_ins[0]) != np.arange(len(transitions))
        np.copyto(transitions, means, where=is_new[:, None] | is_new)
        return flat

    def _tags_with_stand_in(self, label: str, earlier: Tagset) -> list[int]:
        """The place of each tag and of the sentence's edge, with the type `label` standing in for every new type."""
        tags = self.tagset.tags
        replaced = [tag if tag in earlier.tags else tag._replace(label=label) for tag in tags]
        return [*map(tags.index, replaced), len(tags)]
