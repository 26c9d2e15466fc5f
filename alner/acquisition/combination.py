"""Several criteria as one (Tomanek 2010, chapter 8). A criterion is any utility; a rule takes their values, [C, S]."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from alner.acquisition.experience import Experience
from alner.acquisition.utilities import Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.errors import AlnerError, require_choice
from alner.taggers import Model


def ranks(values: Floats) -> Floats:
    """In (0, 1], rising with the value. Ties share their mean rank, so every criterion's ranks add up alike."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups] / len(values)


def _lexicographic(values: Floats, weights: Floats) -> Floats:
    return ranks(np.unique(values.T, axis=0, return_inverse=True)[1].astype(float))


def _subset(values: Floats, shares: Floats) -> Floats:
    """Each criterion keeps its share of what the one before kept. Those that drop out later rank higher."""
    stage, rows = np.zeros(values.shape[1], dtype=int), np.arange(values.shape[1])
    for criterion, share in zip(values[:-1], shares, strict=False):
        rows = rows[criterion[rows] >= np.sort(criterion[rows])[-int(np.ceil(share * len(rows)))]]
        stage[rows] += 1
    return _lexicographic(np.stack([stage, values[stage, np.arange(len(stage))]]), shares)


def _borda(values: Floats, weights: Floats) -> Floats:
    return np.sum([w * np.sort(own).searchsorted(own) for own, w in zip(values, weights, strict=True)], axis=0)


RULES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "lexicographic": _lexicographic,
    "subset": _subset,
    "borda": _borda,
    "maximum": lambda values, weights: (weights[:, None] * values).max(0),
    "sum": lambda values, weights: (weights[:, None] * values).sum(0),
    "product": lambda values, weights: (values ** weights[:, None]).prod(0),
}
_ORDINAL = ("lexicographic", "subset", "borda")


class Combined(Utility):
    """The criteria under a `rule`, `on` their values or ranks. For `subset`, a weight is the share that is kept.

    A result that is only an order is given the first criterion's values, in that order, so that it can be discounted.
    """

    def __init__(
        self, criteria: Sequence[Utility], rule: str = "sum", weights: list[float] | None = None, on: str = "ranks"
    ) -> None:
        require_choice("rule", rule, RULES)
        require_choice("on", on, ("values", "ranks"))
        self.criteria, self.rule, self.on = list(criteria), rule, on
        self.weights = np.array(
            [0.1 if rule == "subset" else 1.0] * len(criteria) if weights is None else weights, float
        )
        if not criteria or self.weights.shape != (len(criteria),):
            raise AlnerError(
                f"There are {len(criteria)} criteria, and the weights {weights}. Give one weight for each."
            )
        if not (np.isfinite(self.weights).all() and self.weights.min() >= 0 and self.weights.max() > 0):
            raise AlnerError(f"The weights are {weights}. None may be negative, and one must be above 0.")
        if rule == "subset" and not 0 < self.weights.min() <= self.weights.max() <= 1:
            raise AlnerError(f"The weights are {weights}. For subset they are shares, above 0 and at most 1.")
        self.needs_committee = any(criterion.needs_committee for criterion in criteria)
        self.needs_probabilities = any(criterion.needs_probabilities for criterion in criteria)

    def preferring(self, aggregate: str) -> Self:
        other = copy.copy(self)
        other.criteria = [criterion.preferring(aggregate) for criterion in self.criteria]
        return other

    def update(self, experience: Experience) -> None:
        for criterion in self.criteria:
            criterion.update(experience)

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        values = np.array([criterion(model, words, rng) for criterion in self.criteria], dtype=float)
        on_ranks = self.on == "ranks"
        combined = RULES[self.rule](np.array([ranks(own) for own in values]) if on_ranks else values, self.weights)
        return self._on_scale(combined, values) if on_ranks or self.rule in _ORDINAL else combined

    def _on_scale(self, combined: Floats, values: Floats) -> Floats:
        order, scale = ranks(combined), next((own for own in values if len(np.unique(own)) > 2), values[0])
        return np.sort(scale)[np.ceil(order * len(order) - 0.25).astype(int) - 1] + 1e-9 * order
