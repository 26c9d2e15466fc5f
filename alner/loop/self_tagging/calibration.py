"""From a tagger's confidence in a tag to the chance that it is right (Platt 1999)."""

from dataclasses import dataclass

import numpy as np

from alner.arrays import Bools, Floats

_PRIOR_SLOPE = 0.7  # taggers are too sure of themselves, and most so on selected sentences
_PRIOR_DEVIATIONS = np.array([0.15, 0.7])  # of the slope and the shift
_HALF_LIFE = 1000  # tokens of newer evidence, since the tagger keeps changing


@dataclass(frozen=True)
class Calibration:
    """log-odds of being right = slope * log-odds of the confidence + shift"""

    slope: float = 1.0
    shift: float = 0.0

    def error_probability(self, confidence: Floats) -> Floats:
        return 1 / (1 + np.exp(self.slope * _log_odds(confidence) + self.shift))

    @classmethod
    def fitted(cls, confidence: Floats, right: Bools) -> "Calibration":
        """On tokens that the tagger had not seen, oldest first. They may have been chosen by their confidence."""
        from scipy.optimize import minimize
        from scipy.special import expit

        inputs = np.stack([_log_odds(confidence), np.ones(len(right))], axis=1)
        weights, prior = 0.5 ** (np.arange(len(right))[::-1] / _HALF_LIFE), np.array([_PRIOR_SLOPE, 0.0])

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            scores, away = (inputs * line).sum(1), (line - prior) / _PRIOR_DEVIATIONS
            value = (weights * (np.logaddexp(0, scores) - right * scores)).sum() + (away**2).sum() / 2
            return value, ((weights * (expit(scores) - right))[:, None] * inputs).sum(0) + away / _PRIOR_DEVIATIONS

        return cls(*minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=[(0.05, 5), (-20, 20)]).x)


def _log_odds(confidence: Floats) -> Floats:
    clipped = np.clip(confidence.astype(float), 1e-9, 1 - 1e-9)
    return np.log(clipped) - np.log1p(-clipped)
