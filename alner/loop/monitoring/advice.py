"""Whether more annotation is worth its time, from a monitor's readings."""

import math
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from alner.acquisition.timing import modelled_seconds
from alner.analysis import Curve, trends
from alner.loop.monitoring.stopping import column, in_batches

Verdict = Literal["go on", "slowing", "stop", "done"]

_RECENT = 5  # readings, over which the noisy measures are averaged
_GAIN_PER_CHANGE = 0.17  # F1 from doubling the labels, over the square root of 1 - kappa
_SLOW, _RISING = (
    0.025,
    0.04,
)  # the gains from doubling below which it says "slowing", and above which it takes that back
_FLAT, _NOT_FLAT = 0.007, 0.02  # likewise for "stop"
_USED_UP, _NOT_USED_UP = 1.0, 2.0  # likewise, in the disagreement on chosen sentences over that on random ones
_SAME_POOL = 0.9  # readings from a pool smaller than this share of today's say nothing about it


class Advice(NamedTuple):
    """Whether to go on, and what that would cost and bring.

    Attributes:
        verdict: `go on`, `slowing`, `stop`, or `done` if nothing is left to ask.
        sentences: The further sentences that the forecast is for: as many again as are labelled, or all that are left.
        seconds: The time for those, at the latest pace. If the answers have no times, it is modelled.
        gain: What they would add to F1. None while it is too early to tell.
    """

    verdict: Verdict
    sentences: int = 0
    seconds: float = 0.0
    gain: float | None = None


def advise(history: Curve, pool_size: int, left: int, selects: bool) -> Advice:
    """Give the advice after a monitor's last reading.

    Args:
        history: The monitor's readings. Without the agreement in them, it is always too early to tell.
        pool_size: The sentences of the pool, labelled or not.
        left: Those that can still be labelled.
        selects: Whether the model chooses the sentences.
    """
    if not left:
        return Advice("done")
    of_this_pool = takewhile(lambda point: point.get("pool", pool_size) >= _SAME_POOL * pool_size, reversed(history))
    readings = in_batches([*of_this_pool][::-1])
    if (gain := gain_from_doubling(readings)) is None:
        return Advice("go on")
    labelled = readings[-1]["sentences"]
    more = int(min(labelled, left))
    return Advice(verdicts(readings, selects)[-1], more, more * _pace(readings), gain * math.log2(1 + more / labelled))


def verdicts(readings: Curve, selects: bool) -> list[Verdict]:
    """Give the verdict after each reading. One that was given is taken back only on clear evidence."""
    found: list[Verdict] = []
    verdict: Verdict = "go on"
    for end in range(1, len(readings) + 1):
        gain = gain_from_doubling(readings[:end])
        hardness = _hardness(readings[:end]) if selects else math.inf
        flat, used_up = (_NOT_FLAT, _NOT_USED_UP) if verdict == "stop" else (_FLAT, _USED_UP)
        if gain is None or gain > (_SLOW if verdict == "go on" else _RISING):
            verdict = "go on"
        else:
            verdict = "stop" if gain < flat or hardness < used_up else "slowing"
        found.append(verdict)
    return found


def gain_from_doubling(readings: Curve) -> float | None:
    """Forecast what twice the labels would add to F1, or give None if it is too early.

    It is the mean of two forecasts. One extends the audit's curve. The other follows from how much a batch still
    changes the model's tags on unlabelled text, which needs no audit.
    """
    kappa = column(readings[-_RECENT:], "kappa")
    if len(kappa) < _RECENT:
        return None
    forecasts = [_GAIN_PER_CHANGE * math.sqrt(max(1 - kappa.mean(), 0))]
    if "f1_estimate" in readings[-1]:
        audited = [point for point in readings if "f1_estimate" in point]
        forecasts.append(trends.forecast(column(audited, "sentences"), column(audited, "f1_estimate"), 2).value)
    return float(np.mean(forecasts))


def _hardness(readings: Curve) -> float:
    """The committee's disagreement on the latest chosen sentences, over that on random ones."""
    sa, vsa = (column(readings, name)[-_RECENT:] for name in ("sa", "vsa"))
    return (1 - sa.mean()) / (1 - vsa.mean()) if len(sa) and len(vsa) and vsa.mean() < 1 else math.inf


def _pace(readings: Curve) -> float:
    """The seconds that a sentence has lately taken."""
    first, last = readings[-_RECENT], readings[-1]
    sentences, tokens, seconds = (last[unit] - first[unit] for unit in ("sentences", "tokens_read", "seconds"))
    return seconds / sentences if seconds > 0 else modelled_seconds(tokens / sentences, 1)
