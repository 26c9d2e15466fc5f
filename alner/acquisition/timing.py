"""How long annotation takes: a formula to start from, and a model that learns from a project's own times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

UNITS = ("tokens_asked", "tokens_read", "sentences", "seconds")
MIN_SECONDS = 0.1
"""The least that a sentence is predicted to take."""

_DEVIATION = 0.3  # of a time's logarithm, about its prediction
_PACE_DEVIATION = 0.4  # of the logarithm of a pace, over annotators
_RATE_DEVIATION = 0.7  # of a rate's logarithm, about the formula's


class Timing(NamedTuple):
    """How long one answer took.

    Attributes:
        tokens: The length of the sentence.
        asked: The number of its tokens that were asked.
        entities: The number of spans in the answer.
        seconds: The time.
        annotator: Who answered.
    """

    tokens: int
    asked: int
    entities: int
    seconds: float
    annotator: str = ""


@dataclass(frozen=True)
class TimeModel:
    """seconds = pace of the annotator * (fixed + per_token * tokens + per_entity * entities)

    The defaults are a least-squares fit to the median times of 73 German paragraphs (Greinacher 2017), with R² 0.70.

    Attributes:
        fixed: The seconds that any sentence takes.
        per_token: The seconds to read a token.
        per_entity: The seconds to mark an entity.
        paces: For each annotator, the factor on the typical time.
    """

    fixed: float = 2.27
    per_token: float = 0.219
    per_entity: float = 2.80
    paces: dict[str, float] = field(default_factory=dict)

    def seconds(self, tokens: Any, entities: Any, annotator: str | None = None) -> Any:
        """Predict a time.

        Args:
            tokens: The number of tokens to read, or an array of such numbers.
            entities: The number of entities to mark, or an array of such numbers.
            annotator: Who does it. One who is not known has the typical pace, which is 1.

        Returns:
            The seconds, as a number or an array.
        """
        pace = 1.0 if annotator is None else self.paces.get(annotator, 1.0)
        return pace * (self.fixed + self.per_token * tokens + self.per_entity * entities)

    @classmethod
    def fitted(cls, timings: Sequence[Timing]) -> "TimeModel":
        """Find the most probable rates and paces, with the defaults as the prior.

        Errors are factors, with Student's heavy tails, so a coffee break hardly counts. Times of 0 are left out.

        Args:
            timings: The answers so far.

        Returns:
            The fitted model, or the default one if there are no times.
        """
        from scipy.optimize import minimize

        timings = [timing for timing in timings if timing.seconds > 0]
        if not timings:
            return cls()
        names, annotator_of = np.unique([timing.annotator for timing in timings], return_inverse=True)
        parts = np.array([[cls.fixed, cls.per_token * t.tokens, cls.per_entity * t.entities] for t in timings])
        observed = np.log([timing.seconds for timing in timings])
        precision = np.array([_RATE_DEVIATION] * 3 + [_PACE_DEVIATION] * len(names)) ** -2.0

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            """`logs` are those of three factors on the default rates, and then those of the paces."""
            scaled = parts * np.exp(logs[:3])
            errors = (np.log(scaled.sum(1)) + logs[3:][annotator_of] - observed) / _DEVIATION
            misfit = 2 * np.log1p(errors**2 / 3).sum()  # Student's t with three degrees of freedom
            slopes = 4 * errors / (3 + errors**2) / _DEVIATION
            by_rate = ((slopes / scaled.sum(1))[:, None] * scaled).sum(0)
            by_pace = np.bincount(annotator_of, slopes)
            penalty = (precision * logs**2).sum() / 2
            return misfit + penalty, np.concatenate([by_rate, by_pace]) + precision * logs

        start = np.zeros(len(precision))
        start[3:] = np.median(observed - np.log(parts.sum(1)))
        logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-15, 15)] * len(start)).x
        typical = logs[3:].mean()
        rates = np.exp(logs[:3] + typical) * [cls.fixed, cls.per_token, cls.per_entity]
        paces = dict(zip(names.tolist(), np.exp(logs[3:] - typical).tolist(), strict=True))
        return cls(rates[0], rates[1], rates[2], paces)


modelled_seconds = TimeModel().seconds
