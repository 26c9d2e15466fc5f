"""Plots, drawn without a screen and without matplotlib's global state."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from alner.analysis.curves import Curve, layer_scores
from alner.analysis.trends import agreement_line
from alner.storage import replacing

AGREEMENTS = {"sa": ("Selection agreement (SA)", "#D55E00"), "vsa": ("Validation set agreement (VSA)", "#0072B2")}
_MAX_PANELS = 20
AXES = {
    "tokens_asked": "Tokens asked",
    "tokens_read": "Tokens read",
    "sentences": "Sentences labelled",
    "seconds": "Seconds (modelled, unless recorded)",
}
# Colours of Okabe and Ito, and line styles that tell the series apart without them.
_SERIES = {
    "f1": {"label": "F1", "color": "#0072B2", "marker": "o", "linewidth": 2, "zorder": 3},
    "precision": {"label": "Precision", "color": "#E69F00", "marker": "^", "linestyle": "--", "linewidth": 1},
    "recall": {"label": "Recall", "color": "#009E73", "marker": "v", "linestyle": ":", "linewidth": 1.2},
    "consumer_f1": {"label": "F1 of the consumer", "color": "#D55E00", "marker": "s", "linewidth": 2, "zorder": 4},
}


def plain(axes: Any, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")


def plot_curve(curve: Curve, unit: str, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    costs = [point[unit] for point in curve]
    for name, style in (_SERIES | _layer_series(curve)).items():
        if points := [(point[unit], point[name]) for point in curve if name in point]:
            axes.plot(*zip(*points, strict=True), markersize=3.5, clip_on=False, **style)
    axes.annotate(f"{curve[-1]['f1']:.3f}", (costs[-1], curve[-1]["f1"]), xytext=(6, -3), textcoords="offset points")
    if audited := [[point[n] for n in (unit, "f1_low", "f1_high")] for point in curve if "f1_low" in point]:
        at, low, high = np.array(audited).T
        axes.fill_between(at, low, high, color="#0072B2", alpha=0.12, linewidth=0, label="F1 by the audit")
    plain(axes, AXES[unit], "Score on the test set")
    axes.set(xlim=(0, 1.1 * max(costs[-1], 1)), ylim=(0, 1))
    axes.set_title(title, loc="left", fontsize=10, parse_math=False, pad=10)
    axes.legend(loc="best", frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:])


def plot_types(curve: Curve, rows: Sequence[dict[str, Any]], unit: str, path: Path) -> None:
    """A panel for each of the types with the most labels."""
    from matplotlib.figure import Figure

    counts = {row["type"]: row["labelled"] for row in rows}
    types = sorted(counts, key=lambda label: -counts[label])[:_MAX_PANELS]
    columns = min(len(types), 4)
    lines = math.ceil(len(types) / columns)
    figure = Figure(figsize=(2.6 * columns + 0.5, 1.9 * lines + 0.6), dpi=110, layout="constrained")
    for place, label in enumerate(types, 1):
        axes = figure.add_subplot(lines, columns, place, ylim=(0, 1), xlim=(0, max(curve[-1][unit], 1)))
        points = [(curve[row["round"]][unit], row["f1"]) for row in rows if row["type"] == label]
        axes.plot(*zip(*points, strict=True), color="#0072B2", marker="o", markersize=2.5, clip_on=False)
        axes.set_title(f"{label[:32]}\n{counts[label]:,} labelled", loc="left", fontsize=8, parse_math=False)
        axes.tick_params(labelsize=7)
        plain(axes, "", "")
    figure.supxlabel(AXES[unit], fontsize=9)
    figure.supylabel("F1 on the test set", fontsize=9)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:])


def _layer_series(curve: Curve) -> dict[str, dict[str, Any]]:
    styles = cycle([("#CC79A7", "D"), ("#56B4E9", "P"), ("#000000", "X")])
    series = {}
    for name, (colour, marker) in zip(layer_scores(curve[0]), styles, strict=False):
        layer, _, score = name.rpartition("_")
        series[name] = {"label": f"{score.upper()} of {layer}", "color": colour, "marker": marker}
    return series


def plot_agreement(history: Curve, unit: str, stage: str, path: Path) -> None:
    """As points with a LOESS line: both on one scale, where they cross, with the rules' stops; and VSA on its own."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10.5, 3.8), dpi=130, layout="constrained")
    both, alone = figure.subplots(1, 2)
    for axes, name in ((both, "sa"), (both, "vsa"), (alone, "vsa")):
        draw_agreement(axes, [history], unit, name)
    rules = [name for name in history[-1] if name.startswith("stop_")]
    for name, style in zip(rules, cycle(("--", ":", "-.", "-")), strict=False):
        if point := next((point for point in history if point.get(name)), None):
            both.axvline(point[unit], color="0.3", linestyle=style, linewidth=1, label=f"{name[5:]} would stop")
    both.set_ylabel("Agreement")
    figure.legend(*both.get_legend_handles_labels(), frameon=False, fontsize=8, loc="outside right center")
    figure.suptitle(f"Stage: {stage}", fontsize=10)
    figure.supxlabel(AXES[unit], fontsize=10)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:])


def draw_agreement(axes: Any, curves: Sequence[Curve], unit: str, name: str) -> None:
    label, colour = AGREEMENTS[name]
    if points := sorted((point[unit], point[name]) for curve in curves for point in curve if name in point):
        costs, values = np.array(points).T
        axes.scatter(costs, values, s=10, color=colour, alpha=0.5, linewidths=0)
        trend = agreement_line(costs, values)
        axes.plot(costs, trend, color=colour, linestyle="--" if name == "sa" else "-", label=name.upper())
    plain(axes, "", label)
