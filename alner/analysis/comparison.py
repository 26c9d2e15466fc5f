"""Groups of runs side by side, at the greatest cost that all of them reached."""

from collections.abc import Mapping, Sequence

import numpy as np

from alner.analysis.curves import Curve

_COSTS = ("sentences", "tokens_read", "tokens_asked", "seconds", "seconds_reading_asked")


def compared(groups: Mapping[str, Sequence[Curve]], unit: str) -> list[dict[str, str]]:
    """A row of text for each group: its costs and scores there, interpolated, as means over its runs."""
    cost, rows = min(curve[-1][unit] for curves in groups.values() for curve in curves), []
    for name, curves in groups.items():
        columns = [column for column in curves[0][-1] if all(column in curve[-1] for curve in curves)]
        means = {column: value_at(cost, unit, column, curves) for column in columns}
        row = {"settings": name, "runs": str(len(curves))} | {c: f"{means[c]:,.0f}" for c in _COSTS if c in means}
        row |= {column: f"{mean:.3f}" for column, mean in means.items() if column.endswith(("f1", "_las"))}
        if means.get("self_tagged"):
            row["wrong self-tags"] = f"{means['self_tag_errors'] / means['self_tagged']:.2%}"
        rows.append(row)
    return rows


def value_at(cost: float, unit: str, column: str, curves: Sequence[Curve]) -> float:
    """The mean over the curves of a column, interpolated at that cost."""
    series = (np.array([(point[unit], point[column]) for point in curve if column in point]).T for curve in curves)
    return float(np.mean([np.interp(cost, costs, values) for costs, values in series]))
