"""What the lead is told, from a learner's monitor."""

from dataclasses import asdict
from typing import Any

from alner.analysis import trends
from alner.errors import counted
from alner.loop import ActiveLearner, Advice, Monitor
from alner.loop.monitoring.stopping import column

_MIN_AUDIT = 30  # sentences, below which an estimate says nothing
_NEEDED = "Advice on when to stop needs an active project to which 200 sentences or more were added without labels."
_REASONS = {
    "go on": "The model is still learning.",
    "slowing": "The model now learns slowly, so go on only if a small gain is worth its time.",
    "stop": "The sentences that are left teach the model little.",
}


def summary(learner: ActiveLearner) -> dict[str, Any]:
    """The monitor's curves, its estimate and the advice, as JSON values."""
    monitor = learner.monitor
    lines = {name: _line(monitor, name) for name in ("sa", "vsa")}
    found: dict[str, Any] = {"history": monitor.history, "stage": monitor.stage, "lines": lines}
    if scores := learner.encoder_scores:
        found["encoders"] = list(map(asdict, scores))
    if note := monitor.leaks.note:
        found["estimate_note"] = note
    advice = learner.advice()
    if (estimate := monitor.estimate) and estimate.sentences >= _MIN_AUDIT:
        found["estimate"] = {"f1": estimate.f1, "recall": estimate.recall, "sentences": estimate.sentences}
        if advice.gain is not None and monitor.can_forecast:
            found["forecast"] = _forecast(monitor, advice, advice.gain)
    if advice.verdict != "done" and not monitor.has_agreement:
        return found | {"verdict": "none", "advice": _NEEDED}
    return found | {"verdict": advice.verdict, "advice": in_words(advice, learner.engine.unfinished)}


def in_words(advice: Advice, left: int) -> str:
    """Explain a verdict, for a project with so many sentences left."""
    if advice.verdict == "done":
        return "No sentence is left to ask. To improve the model, add more text."
    if advice.gain is None:
        return "It is too early to tell what more labels would add."
    sentences = counted(advice.sentences, "sentence")
    amount = f"The last {sentences}" if advice.sentences == left else f"Another {sentences}"
    gain = f"about {advice.gain:.2f}" if advice.gain >= 0.005 else "less than 0.01"
    return f"{_REASONS[advice.verdict]} {amount} would take about {_duration(advice.seconds)}, and add {gain} to F1."


def _duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    return counted(minutes, "minute") if minutes < 90 else f"{seconds / 3600:,.1f} hours"


def _line(monitor: Monitor, name: str) -> list[tuple[float, float]]:
    """A measure's trend: for each reading that has it, the tokens and the smoothed value."""
    points = [point for point in monitor.history if name in point]
    tokens = column(points, "tokens_read")
    line = trends.agreement_line(tokens, column(points, name)).tolist() if points else []
    return [*zip(tokens.tolist(), line, strict=True)]


def _forecast(monitor: Monitor, advice: Advice, gain: float) -> dict[str, Any]:
    """The range is that of the audit's own forecast, widened to hold the `gain`."""
    last = monitor.history[-1]
    _, low, high = monitor.forecast(advice.sentences, "sentences")
    return {
        "sentences": advice.sentences,
        "tokens": round(advice.sentences * last["tokens_read"] / last["sentences"]),
        "hours": advice.seconds / 3600,
        "gain": (gain, min(low, gain), max(high, gain)),
    }
