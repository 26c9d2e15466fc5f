"""Learning curves and their measures (Tomanek 2010, 4.3.1)."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from alner.arrays import Floats
from alner.spreadsheets import as_text
from alner.storage import replacing

Point = dict[str, float]
"""A row of `curve.csv`."""
Curve = list[Point]

GRID_STEPS = {"tokens_asked": 500, "tokens_read": 500, "seconds": 250, "sentences": 25}
_NO_LAYERS = ("macro_", "dev_", "consumer_", "stop_")
_HELD = 3  # points of the grid
_FEWEST_POINTS = 40


def layer_scores(point: Point) -> list[str]:
    """The columns that hold the main score of each further layer."""
    return [name for name in point if name.endswith(("_f1", "_las")) and not name.startswith(_NO_LAYERS)]


def write_curve(curve: Sequence[dict[str, Any]], path: Path) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for point in curve for name in point), lineterminator="\n")
        writer.writeheader()
        writer.writerows({k: round(v, 6) if isinstance(v, float) else v for k, v in point.items()} for point in curve)


def write_types(rows: Sequence[dict[str, Any]], path: Path) -> None:
    """A type whose name a spreadsheet would run as a formula gets an apostrophe in front."""
    write_curve([row | {"type": as_text(row["type"])} for row in rows], path)


def mean_curve(curves: Sequence[Curve], unit: str = "tokens_asked", step: float | None = None) -> tuple[Floats, Floats]:
    """Costs on a grid, over the range that all the curves cover, and the mean of their interpolated F1.

    The default `step` is that of the `unit`, such as 500 tokens.
    """
    step = step or GRID_STEPS[unit]
    lowest, highest = max(curve[0][unit] for curve in curves), min(curve[-1][unit] for curve in curves)
    grid = np.arange(np.ceil(lowest / step), highest // step + 1) * step
    scores = [np.interp(grid, [point[unit] for point in curve], [point["f1"] for point in curve]) for curve in curves]
    return grid, np.mean(scores, axis=0)


def cost_for(f1: float, curves: Sequence[Curve], unit: str = "tokens_asked", step: float | None = None) -> float | None:
    """Give the least cost at which the mean of some curves reaches a score, and holds it for three points of the grid.

    The thesis calls this CFP.

    Args:
        f1: The score to reach.
        curves: The learning curves, such as one for each seed.
        unit: The unit of cost: `tokens_asked`, `tokens_read`, `seconds` or `sentences`.
        step: That of the grid. The default is 500 tokens, 250 seconds or 25 sentences.

    Returns:
        The cost, or None if the score is never reached.
    """
    grid, scores = mean_curve(curves, unit, step)
    return next((float(grid[i]) for i in range(len(grid) - _HELD + 1) if (scores[i : i + _HELD] >= f1).all()), None)


def best_held(curves: Sequence[Curve], unit: str, step: float) -> float:
    """The highest score for which `cost_for` has a cost."""
    scores = mean_curve(curves, unit, step)[1]
    return max((scores[start : start + _HELD].min() for start in range(len(scores) - _HELD + 1)), default=0.0)


def fitting_step(curves: Sequence[Curve], unit: str) -> float:
    """The unit's usual step, or a smaller one if the shortest curve would have too few points with that."""
    return min(GRID_STEPS[unit], max(min(curve[-1][unit] for curve in curves) // _FEWEST_POINTS, 1))
