"""Wrappers that make any utility take annotation time into account (Tomanek 2010, 11.4).

They get their times from the learner's `Cost`, or from the fixed formula where there is no learner.
"""

from collections.abc import Callable

import numpy as np

from alner.acquisition.combination import Combined
from alner.acquisition.experience import Experience
from alner.acquisition.timing import MIN_SECONDS, modelled_seconds
from alner.acquisition.utilities import SequenceLeastConfidence, Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.crf import Distribution
from alner.errors import require_at_least, require_choice, require_share
from alner.taggers import Model


class Cheapness(Utility):
    """One over the seconds that a sentence is predicted to take. It is meant as a criterion in a `Combined`."""

    _predict: Callable[[Words], Floats] | None = None

    def update(self, experience: Experience) -> None:
        self._predict = experience.seconds

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return 1 / self._seconds(words)

    def _seconds(self, words: Words) -> Floats:
        return self._predict(words) if self._predict else modelled_seconds(words.lengths, 0)


class BenefitCostRatio(Combined):
    """A utility divided by the sentence's predicted seconds (Tomanek 2010, 11.4.2).

    `SequenceLeastConfidence` is first made steeper, as in the thesis, since it is near 1 for all long sentences.

    Args:
        utility: The benefit.
        aggregate: How the tokens' scores become the benefit, where the utility leaves that open: `max`, `sum`, `mean`.

    Raises:
        AlnerError: If `aggregate` is none of these.

    Example:
        ```python
        learner = ActiveLearner(pool, utility=BenefitCostRatio(Margin()))
        ```
    """

    def __init__(self, utility: Utility, aggregate: str = "max") -> None:
        require_choice("aggregate", aggregate, ("max", "sum", "mean"))
        benefit = _SteepLeastConfidence() if type(utility) is SequenceLeastConfidence else utility.preferring(aggregate)
        super().__init__([benefit, Cheapness()], "product", on="values")
        self.is_per_sentence = benefit.is_per_sentence


class LinearRankCombination(Combined):
    """The weighted sum of a sentence's rank by a utility and its rank by cheapness.

    Args:
        utility: The benefit.
        weight: That of cheapness. The utility has the rest.

    Raises:
        AlnerError: Unless `weight` is at least 0 and below 1.
    """

    def __init__(self, utility: Utility, weight: float = 0.25) -> None:
        require_share("weight", weight)
        super().__init__([utility, Cheapness()], "sum", [1 - weight, weight], on="ranks")


class CostConstrained(Combined):
    """A utility under which every sentence within a time limit comes before any that is over it.

    Args:
        utility: What orders the sentences on each side of the limit.
        max_seconds: The limit on a sentence's predicted time.

    Raises:
        AlnerError: If `max_seconds` is below 0.1.
    """

    def __init__(self, utility: Utility, max_seconds: float = 15.0) -> None:
        require_at_least("max_seconds", max_seconds, MIN_SECONDS)
        super().__init__([_Affordable(max_seconds), utility], "lexicographic")


class _Affordable(Cheapness):
    """1 for a sentence within the limit, and otherwise 0."""

    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return (self._seconds(words) <= self._max_seconds).astype(float)


class _SteepLeastConfidence(SequenceLeastConfidence):
    """exp(20 (1 - P(y*))), scaled to at most 1."""

    def of(self, posterior: Distribution) -> Floats:
        return np.exp(20 * (super().of(posterior) - 1))
