"""What can be read from a project's own curves: the trend of its agreement, its stage, and a forecast."""

import numpy as np

from alner.arrays import Floats
from alner.metrics.intervals import Interval

START_UP, TRANSITION, SATURATION = "start-up", "transition", "saturation"
MIN_GAIN = 0.03
"""The share of the peak disagreement that 10,000 more tokens must take off, short of saturation."""

_MIN_POINTS = 6
_RECOVERY = 0.9  # of the peak disagreement, below which start-up is over
_EXPONENT, _DAMPING, _TRUST = 0.2, 0.6, 0.6  # see `forecast`
_WOBBLE = 0.01  # of F1 from fit to fit, even on a flat curve


def loess(x: Floats, y: Floats, degree: int = 2) -> Floats:
    """The local regression's values at x, with R's span of 0.75. Too few points are their own trend."""
    from skmisc import loess

    places, groups, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(groups, y) / counts
    if len(places) < _MIN_POINTS + 2 * degree - 2:
        return means[groups]
    try:
        model = loess.loess(places.astype(float), means, weights=counts.astype(float), degree=degree, surface="direct")
        model.fit()
    except ValueError:  # the points are too bunched
        return means[groups]
    return np.array(model.outputs.fitted_values)[groups]


def agreement_line(costs: Floats, agreement: Floats) -> Floats:
    """To draw. A local regression overshoots where a curve flattens, and agreement ends at 1."""
    return loess(costs, agreement).clip(max=1)


def has_turned(vsa: Floats) -> bool:
    """An untrained committee agrees on O, so agreement falls before it rises, and means nothing until it has."""
    if len(vsa) < _MIN_POINTS:
        return False
    disagreement = np.convolve(1 - vsa, np.ones(3) / 3, "valid")
    return bool(disagreement.max() > 0 and disagreement[-1] <= _RECOVERY * disagreement.max())


def gain(costs: Floats, vsa: Floats) -> float:
    """The smoothed VSA's rise over the last quarter of the cost, for each unit, as a share of the peak disagreement."""
    since = int(vsa.argmin())
    smooth, start = loess(costs[since:], vsa[since:], degree=1), max(0.75 * costs[-1], costs[since])
    rise = smooth[-1] - np.interp(start, costs[since:], smooth)
    return float(rise / max(costs[-1] - start, 1e-9) / max(1 - vsa[since], 1e-9))


def stage(tokens: Floats, vsa: Floats) -> str:
    if not has_turned(vsa):
        return START_UP
    return SATURATION if 10_000 * gain(tokens, vsa) < MIN_GAIN else TRANSITION


def forecast(costs: Floats, f1: Floats, factor: float) -> Interval:
    """The gain in F1 from multiplying the cost, with a range that is a guide and no confidence interval.

    1 - F1 falls as a power of the cost. Its exponent is that of the last three quarters of the cost, drawn towards
    a usual one, and damped, since active learning uses up the pool's best sentences.
    """
    recent = (costs >= costs[-1] / 4) & (costs > 0)
    x, y = np.log(costs[recent]), np.log(np.maximum(1 - f1[recent], 1e-3))
    seen, trust = (-np.polyfit(x, y, 1)[0], _TRUST) if len(np.unique(x)) >= 3 else (0.0, 0.0)
    exponent = _DAMPING * max(trust * seen + (1 - trust) * _EXPONENT, 0)
    spread = 0.08 + exponent / 2
    value, low, high = (1 - f1[-1]) * (1 - factor ** -np.array([exponent, exponent - spread, exponent + spread]))
    wobble = _WOBBLE * min(np.log2(factor), 1)
    return Interval(float(value), float(low - wobble), float(high + wobble))
