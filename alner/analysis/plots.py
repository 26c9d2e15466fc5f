"""Plots, drawn without a screen and without matplotlib's global state."""

from pathlib import Path

from alner.analysis.curves import Curve
from alner.storage import replacing

_AXES = {
    "tokens_asked": "Tokens asked",
    "tokens_read": "Tokens read",
    "sentences": "Sentences labelled",
    "seconds": "Seconds of annotation (modelled, where none are recorded)",
}
# Colours of Okabe and Ito, and line styles that tell the series apart without them.
_SERIES = {
    "f1": {"label": "F1", "color": "#0072B2", "marker": "o", "linewidth": 2, "zorder": 3},
    "precision": {"label": "Precision", "color": "#E69F00", "marker": "^", "linestyle": "--", "linewidth": 1},
    "recall": {"label": "Recall", "color": "#009E73", "marker": "v", "linestyle": ":", "linewidth": 1.2},
    "consumer_f1": {"label": "F1 of the consumer", "color": "#D55E00", "marker": "s", "linewidth": 2, "zorder": 4},
}


def plot_curve(curve: Curve, unit: str, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    costs = [point[unit] for point in curve]
    for name, style in _SERIES.items():
        if points := [(point[unit], point[name]) for point in curve if name in point]:
            axes.plot(*zip(*points, strict=True), markersize=3.5, clip_on=False, **style)  # type: ignore[arg-type]
    axes.annotate(f"{curve[-1]['f1']:.3f}", (costs[-1], curve[-1]["f1"]), xytext=(6, -3), textcoords="offset points")
    axes.set(xlabel=_AXES[unit], ylabel="Score on the test set", xlim=(0, 1.1 * max(costs[-1], 1)), ylim=(0, 1))
    axes.set_title(title, loc="left", fontsize=10, parse_math=False, pad=10)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.legend(loc="best", frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:])
