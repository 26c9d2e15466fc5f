"""Learning curves, their measures, plots and reports. What needs pandas is loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from alner.analysis.curves import Curve, Point, cost_for, mean_curve

if TYPE_CHECKING:
    from alner.analysis.figures import agreement_curves, learning_curves
    from alner.analysis.measures import gains, rai, rank_correlation, reu, reu_matrix, sample_traits, savings
    from alner.analysis.ranks import ranking
    from alner.analysis.runs import Runs, load_runs
    from alner.analysis.tables import results_table

__all__ = [
    "Curve",
    "Point",
    "Runs",
    "agreement_curves",
    "cost_for",
    "gains",
    "learning_curves",
    "load_runs",
    "mean_curve",
    "rai",
    "rank_correlation",
    "ranking",
    "results_table",
    "reu",
    "reu_matrix",
    "sample_traits",
    "savings",
]


def __getattr__(name: str) -> Any:
    for module in ("runs", "measures", "figures", "tables", "ranks") if name in __all__ else ():
        if hasattr(home := import_module(f"{__name__}.{module}"), name):
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
