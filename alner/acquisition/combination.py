"""Several criteria as one (Tomanek 2010, chapter 8).

A criterion is any utility. A rule takes their values, with a row for each criterion and a column for each sentence.
"""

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
    """Return each value's rank, in (0, 1]. Ties share their mean rank, so every criterion's ranks add up alike."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups] / len(values)


def _lexicographic(values: Floats, weights: Floats) -> Floats:
    """Order by the first criterion, and break its ties by the next."""
    _, places = np.unique(values.T, axis=0, return_inverse=True)
    return ranks(places.astype(float))


def _subset(values: Floats, shares: Floats) -> Floats:
    """Each criterion keeps its share of what the one before kept. Those that drop out later rank higher."""
    rows = np.arange(values.shape[1])
    stage = np.zeros(len(rows), dtype=int)
    for criterion, share in zip(values[:-1], shares, strict=False):
        kept = int(np.ceil(share * len(rows)))
        cutoff = np.sort(criterion[rows])[-kept]
        rows = rows[criterion[rows] >= cutoff]
        stage[rows] += 1
    return _lexicographic(np.stack([stage, values[stage, np.arange(len(stage))]]), shares)


def _borda(values: Floats, weights: Floats) -> Floats:
    """Under each criterion, a sentence gets a point for every sentence that it beats."""
    points = np.array([np.sort(criterion).searchsorted(criterion) for criterion in values])
    return (weights[:, None] * points).sum(0)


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
    """Several utilities as one. It needs whatever any of them needs.

    A result that is only an order is given the first criterion's values, in that order, so that it can be discounted.

    Args:
        criteria: The utilities.
        rule: `sum`, `product`, `maximum`, `borda`, `lexicographic` or `subset`.
        weights: One for each criterion; None is equal. For `subset`, a weight is the share of the sentences that its
            criterion keeps, by default a tenth.
        on: Whether the rule is applied to the criteria's `values` or to their `ranks`.

    Raises:
        AlnerError: If `rule` or `on` is none of its choices, or the weights do not fit the criteria or the rule.

    Example:
        ```python
        utility = Combined([Margin(), Density()], "sum", weights=[3, 1])
        ```
    """

    def __init__(
        self, criteria: Sequence[Utility], rule: str = "sum", weights: list[float] | None = None, on: str = "ranks"
    ) -> None:
        require_choice("rule", rule, RULES)
        require_choice("on", on, ("values", "ranks"))
        self.criteria = list(criteria)
        self.rule = rule
        self.on = on
        self.weights = _checked_weights(weights, len(criteria), rule)
        self.needs_committee = any(criterion.needs_committee for criterion in criteria)
        self.needs_probabilities = any(criterion.needs_probabilities for criterion in criteria)
        self.needs_token_vectors = any(criterion.needs_token_vectors for criterion in criteria)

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
        operands = np.array([ranks(criterion) for criterion in values]) if on_ranks else values
        combined = RULES[self.rule](operands, self.weights)
        return _on_scale(combined, values) if on_ranks or self.rule in _ORDINAL else combined


def _checked_weights(given: list[float] | None, count: int, rule: str) -> Floats:
    default = 0.1 if rule == "subset" else 1.0
    weights = np.array([default] * count if given is None else given, float)
    if not count or weights.shape != (count,):
        raise AlnerError(f"There are {count} criteria, and `weights` is {given}. Give one weight for each.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise AlnerError(f"`weights` is {given}. None may be negative, and one must be above 0.")
    if rule == "subset" and not 0 < weights.min() <= weights.max() <= 1:
        raise AlnerError(f"`weights` is {given}. For subset they are shares, above 0 and at most 1.")
    return weights


def _on_scale(combined: Floats, values: Floats) -> Floats:
    """Hand out one criterion's values in the combined order. It is the first that is more than a yes or no."""
    scale = next((criterion for criterion in values if len(np.unique(criterion)) > 2), values[0])
    order = ranks(combined)
    places = np.ceil(order * len(order) - 0.25).astype(int) - 1  # ranks are whole or half, but for rounding
    return np.sort(scale)[places] + 1e-9 * order
