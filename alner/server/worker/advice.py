"""What the lead is told, from a learner's monitor."""

from typing import Any

from alner.analysis import trends
from alner.loop import Intrinsic, Monitor
from alner.loop.monitoring.stopping import column

_MIN_AUDIT = 30  # sentences, below which an estimate says nothing
_LATEST = 3  # readings


def summary(monitor: Monitor, selects: bool) -> dict[str, Any]:
    estimate = monitor.estimate if monitor.estimate and monitor.estimate.sentences >= _MIN_AUDIT else None
    found: dict[str, Any] = {"history": monitor.history, "stage": monitor.stage, "lines": {}}
    for name in ("sa", "vsa"):
        points = [point for point in monitor.history if name in point]
        tokens = column(points, "tokens_read")
        line = trends.agreement_line(tokens, column(points, name)).tolist() if points else []
        found["lines"][name] = [*zip(tokens.tolist(), line, strict=True)]
    if estimate:
        found["estimate"] = {"f1": estimate.f1, "recall": estimate.recall, "sentences": estimate.sentences}
    if estimate and monitor.can_forecast and found["stage"] != trends.START_UP:
        more = monitor.history[-1]["tokens_read"]
        found["forecast"] = {"tokens": more, "gain": monitor.forecast(more)}
    return found | _advice(monitor, selects)


def _advice(monitor: Monitor, selects: bool) -> dict[str, str]:
    """The recommended rule needs a model that selects. It counts only while it still fires, since text can be added."""
    fired = [point.get(f"stop_{Intrinsic.name}") for point in monitor.history[-_LATEST:]]
    if not monitor.has_agreement:
        return {
            "verdict": "none",
            "advice": "Advice on when to stop needs a project with 200 sentences or more, in which the model chooses.",
        }
    if monitor.stage == trends.START_UP:
        return {
            "verdict": "go on",
            "advice": "The model is still starting up, and it is too early to tell how much more is needed.",
        }
    if selects and sum(map(bool, fired)) >= 2:
        advice = "What is left is no harder for the model than random text. More of it will add little."
        return {"verdict": "stop", "advice": advice}
    if monitor.stage == trends.SATURATION:
        return {
            "verdict": "slowing",
            "advice": "The model now learns slowly. Go on only if small gains are worth their cost.",
        }
    return {"verdict": "go on", "advice": "The model is still learning from each batch."}
