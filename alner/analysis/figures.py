"""Figures that compare strategies. Each has its own colour, line and marker, so none depends on colour alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from alner.analysis.curves import Curve
from alner.analysis.plots import AXES, draw_agreement, plain
from alner.analysis.runs import Runs
from alner.errors import AlnerError, require_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
_STOPS = {"intrinsic": "^", "stable_predictions": "s", "agreement_slope": "D", "target_f1": "*"}
_POINTS = 200
_MARKERS = 10  # on a line, at most


def learning_curves(
    runs: Runs,
    unit: str = "tokens_asked",
    score: str = "f1",
    *,
    ax: "Axes | None" = None,
    names: Mapping[str, str] | None = None,
) -> "Figure":
    """Plot each strategy's mean over seeds, in a band from the lowest seed to the highest.

    Args:
        runs: The finished runs.
        unit: The cost on the horizontal axis.
        score: The column of the curves on the vertical axis.
        ax: The axes to draw on, with the legend inside. The default is a new figure.
        names: What the legend calls strategies, by their names in `runs`.

    Raises:
        AlnerError: If the unit is unknown, or the runs are not comparable.
    """
    require_choice("The unit", unit, AXES)
    shown = runs.display_names(names)
    titles = {"f1": "F1", "macro_f1": "Macro-F1", "fit_time": "Seconds to fit", "select_time": "Seconds to select"}
    titles["consumer_f1"] = "The consumer's F1"
    axes: Any = _new_axes(runs) if ax is None else ax
    plain(axes, AXES[unit], titles.get(score, score))
    for (name, curves), style in zip(_curves(runs).items(), _styles(), strict=False):
        if all(score in curve[-1] for curve in curves):
            _band(axes, curves, unit, score, label=shown[name], **style)
    axes.set_ylim(0, None if score.endswith("time") else 1)
    owner, place = (axes.figure, "outside lower left") if ax is None else (axes, "lower right")
    for text in owner.legend(*axes.get_legend_handles_labels(), loc=place, frameon=False, fontsize=9).texts:
        text.set_parse_math(text.get_text() in (names or {}).values())
    return axes.figure


def agreement_curves(
    runs: Runs, strategy: str, unit: str = "tokens_asked", *, ax: Sequence["Axes"] | None = None
) -> "Figure":
    """Plot a strategy's agreement (SA and VSA) with smoothed lines, and its F1 with where each rule would have stopped.

    Args:
        runs: The finished runs, which had a monitor.
        strategy: The name of the strategy to show.
        unit: The cost on the horizontal axis.
        ax: Three axes to draw on. The default is a new figure.

    Raises:
        AlnerError: If the strategy or the unit is unknown.
    """
    from alner.analysis.shown_figure import ShownFigure

    require_choice("The strategy", strategy, runs.by_strategy())
    require_choice("The unit", unit, AXES)
    if ax is not None and np.size(np.array(ax, dtype=object)) != 3:
        raise AlnerError("`ax` must be three axes, as from plt.subplots(1, 3).")
    curves = _curves(runs)[strategy]
    panels: Any = ShownFigure((10, 3.6), layout="constrained").subplots(1, 3, sharex=True) if ax is None else ax
    left, middle, right = panels
    draw_agreement(left, curves, unit, "sa")
    draw_agreement(middle, curves, unit, "vsa")
    for curve in curves:
        right.plot([point[unit] for point in curve], [point["f1"] for point in curve], color="0.6", linewidth=0.8)
    for (rule, marker), colour in zip(_STOPS.items(), _COLOURS[2:], strict=False):
        fired = (next((point for point in curve if point.get(f"stop_{rule}")), None) for curve in curves)
        if stops := [(point[unit], point["f1"]) for point in fired if point]:
            right.scatter(
                *np.array(stops).T, marker=marker, color=colour, edgecolors="k", linewidths=0.5, label=rule, zorder=3
            )
    plain(right, "", "F1 on the test set")
    right.locator_params("x", nbins=4)
    if right.get_legend_handles_labels()[0]:
        right.legend(title="Would have stopped", frameon=False, fontsize=8, title_fontsize=8, loc="lower right")
    middle.set_xlabel(AXES[unit])
    return middle.figure


def _band(axes: Any, curves: list[Curve], unit: str, score: str, **style: Any) -> None:
    series = [np.array([(point[unit], point[score]) for point in curve if score in point]).T for curve in curves]
    first, last = max(costs[0] for costs, _ in series), min(costs[-1] for costs, _ in series)
    grid = np.linspace(first, max(first, last), _POINTS)
    values = np.array([np.interp(grid, costs, scores) for costs, scores in series])
    rounds = min(len(costs) for costs, _ in series)
    at_rounds = np.mean([costs[:rounds] for costs, _ in series], axis=0)[:: math.ceil(rounds / _MARKERS)]
    marked = np.abs(grid - at_rounds[:, None]).argmin(axis=1)
    axes.plot(grid, values.mean(0), markevery=marked.tolist(), markersize=4, **style)
    axes.fill_between(grid, values.min(0), values.max(0), color=style["color"], alpha=0.15, linewidth=0)


def _new_axes(runs: Runs) -> Any:
    from alner.analysis.shown_figure import ShownFigure

    return ShownFigure(figsize=(7, 3.8 + 0.2 * len(runs.by_strategy())), layout="constrained").subplots()


def _curves(runs: Runs) -> dict[str, list[Curve]]:
    return {name: [run.curve for run in own.values()] for name, own in runs.by_strategy().items()}


def _styles() -> Iterator[dict[str, str]]:
    for colour, line, marker in zip(cycle(_COLOURS), cycle(("-", "--", "-.", ":")), cycle("os^Dv")):
        yield {"color": colour, "linestyle": line, "marker": marker}
