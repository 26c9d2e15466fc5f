"""Learning curves, their measures, plots and reports."""

from alner.analysis.curves import Curve, Point, cost_for, mean_curve
from alner.analysis.figures import agreement_curves, learning_curves
from alner.analysis.measures import gains, rai, rank_correlation, reu, reu_matrix, sample_traits, savings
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
    "results_table",
    "reu",
    "reu_matrix",
    "sample_traits",
    "savings",
]
