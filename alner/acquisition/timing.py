"""How long annotation takes: a formula to start from, and a model that learns from a project's own times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

UNITS = ("tokens_asked", "tokens_read", "sentences", "seconds")

_DEVIATION = 0.3  # of a time's logarithm, about its prediction
_PACE_DEVIATION = 0.4  # of the logarithm of a pace, over annotators
_RATE_DEVIATION = 0.7  # of a rate's logarithm, about the formula's


class Timing(NamedTuple):
    tokens: int
    asked: int
    entities: int
    seconds: float
    annotator: str = ""


@dataclass(frozen=True)
class TimeModel:
    """seconds = pace of the annotator * (fixed + per_token * tokens + per_entity * entities)

    The defaults are a least-squares fit to the median times of 73 German paragraphs (Greinacher 2017), with R² 0.70.
    """

    fixed: float = 2.27
    per_token: float = 0.219
    per_entity: float = 2.80
    paces: dict[str, float] = field(default_factory=dict)

    def seconds(self, tokens: Any, entities: Any, annotator: str | None = None) -> Any:
        """For numbers or arrays. An unknown annotator has the typical pace, which is 1."""
        pace = 1.0 if annotator is None else self.paces.get(annotator, 1.0)
        return pace * (self.fixed + self.per_token * tokens + self.per_entity * entities)

    @classmethod
    def fitted(cls, timings: Sequence[Timing]) -> "TimeModel":
        """The most probable rates and paces, with the defaults as the prior.

        Errors are factors, with Student's heavy tails, so a coffee break hardly counts. Times of 0 are left out.
        """
        from scipy.optimize import minimize

        timings = [timing for timing in timings if timing.seconds > 0]
        if not timings:
            return cls()
        names, who = np.unique([timing.annotator for timing in timings], return_inverse=True)
        parts = np.array([[cls.fixed, cls.per_token * t.tokens, cls.per_entity * t.entities] for t in timings])
        observed = np.log([timing.seconds for timing in timings])
        precision = np.array([_RATE_DEVIATION] * 3 + [_PACE_DEVIATION] * len(names)) ** -2.0

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = parts * np.exp(logs[:3])
            errors = (np.log(scaled.sum(1)) + logs[3:][who] - observed) / _DEVIATION
            slopes = 4 * errors / (3 + errors**2) / _DEVIATION  # three degrees of freedom
            gradient = np.concatenate([((slopes / scaled.sum(1))[:, None] * scaled).sum(0), np.bincount(who, slopes)])
            return 2 * np.log1p(errors**2 / 3).sum() + (precision * logs**2).sum() / 2, gradient + precision * logs

        start = np.zeros(len(precision))
        start[3:] = np.median(observed - np.log(parts.sum(1)))
        logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-15, 15)] * len(start)).x
        typical = logs[3:].mean()
        rates = np.exp(logs[:3] + typical) * [cls.fixed, cls.per_token, cls.per_entity]
        paces = dict(zip(names.tolist(), np.exp(logs[3:] - typical).tolist(), strict=True))
        return cls(rates[0], rates[1], rates[2], paces)


modelled_seconds = TimeModel().seconds
