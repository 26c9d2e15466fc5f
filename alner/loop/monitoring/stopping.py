"""Rules for when to stop (Tomanek 2010, chapter 5). They read the monitor's history, and never a test set."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from alner.acquisition.timing import UNITS
from alner.analysis import Curve, Point, trends
from alner.arrays import Floats
from alner.errors import require_at_least, require_choice, require_score

MIN_BATCH = 20  # sentences


class Rule(ABC):
    """A rule for when to stop. Give it to a `Monitor`. A subclass sets `name`, and implements `holds`.

    Attributes:
        name: Names the rule in a monitor's `stops`, and its column `stop_NAME` in the readings.
        needs_agreement: Whether it reads the agreement. Such a rule is asked only once the start-up phase is over.
    """

    name: ClassVar[str]
    needs_agreement: ClassVar[bool] = True

    def __call__(self, history: Curve) -> bool:
        """Whether to stop after the last round."""
        if not self.needs_agreement:
            return self.holds(history)
        merged = in_batches(history)
        is_current = bool(merged) and merged[-1]["round"] == history[-1]["round"]
        return is_current and trends.has_turned(column(merged, "vsa")) and self.holds(merged)

    @abstractmethod
    def holds(self, history: Curve) -> bool:
        """Whether the rule's condition is met at the last of the readings."""


class Intrinsic(Rule):
    """SA > VSA: the committee agreed more on the batch that it chose than on random sentences."""

    name = "intrinsic"

    def holds(self, history: Curve) -> bool:
        return history[-1].get("sa", 0) > history[-2].get("vsa", 1)


class StablePredictions(Rule):
    """Successive models agree on the validation set, `rounds` times in a row (Bloodgood and Vijay-Shanker 2009).

    Args:
        threshold: The least kappa between two successive models' tags.
        rounds: For how many readings it must be reached.
    """

    name = "stable_predictions"

    def __init__(self, threshold: float = 0.97, rounds: int = 3) -> None:
        require_score("threshold", threshold, 0.97)
        require_at_least("rounds", rounds, 1)
        self.threshold = threshold
        self.rounds = rounds

    def holds(self, history: Curve) -> bool:
        return all(point.get("kappa", 0) >= self.threshold for point in history[-self.rounds :])


class AgreementSlope(Rule):
    """The smoothed agreement on the validation set (VSA) has nearly stopped rising.

    Args:
        gain: The rise, as a share of the greatest disagreement so far, below which the rule fires.
        per: The amount of annotation over which that rise is measured.
        unit: Of that amount: `sentences`, `tokens_read`, `tokens_asked` or `seconds`.
    """

    name = "agreement_slope"

    def __init__(self, gain: float = trends.MIN_GAIN, per: float = 10_000, unit: str = "tokens_read") -> None:
        require_at_least("gain", gain, 0)
        require_at_least("per", per, 1)
        require_choice("unit", unit, UNITS)
        self.gain = gain
        self.per = per
        self.unit = unit

    def holds(self, history: Curve) -> bool:
        measured = [point for point in history if "vsa" in point]
        costs = column(measured, self.unit)
        return costs[-1] > 0 and self.per * trends.gain(costs, column(measured, "vsa")) < self.gain


class TargetF1(Rule):
    """The lower bound of the audit's estimate has reached a score.

    Args:
        target: The F1 to reach, above 0 and at most 1.
    """

    name = "target_f1"
    needs_agreement = False

    def __init__(self, target: float = 0.8) -> None:
        require_score("target", target, 0.8)
        self.target = target

    def holds(self, history: Curve) -> bool:
        return history[-1].get("f1_low", 0) >= self.target


def in_batches(history: Curve) -> Curve:
    """Readings that are `MIN_BATCH` labels apart. Closer ones show noise, and models that cannot differ.

    Each has the mean SA of those that it stands for, and all their disagreement between successive models.
    """
    merged, since = history[:1], list[Point]()
    for point in history[1:]:
        since.append(point)
        if point["sentences"] - merged[-1]["sentences"] >= MIN_BATCH:
            merged.append(point.copy())
            if len(sa := column(since, "sa")):
                merged[-1]["sa"] = sa.mean()
            if len(kappa := column(since, "kappa")):
                merged[-1]["kappa"] = 1 - (1 - kappa).sum()
            since = []
    return merged


def column(history: Curve, name: str) -> Floats:
    """The values of one measure, in the readings that have it."""
    return np.array([point[name] for point in history if name in point], dtype=float)
