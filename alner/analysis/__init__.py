"""Learning curves, their measures and their plots."""

from alner.analysis.curves import Curve, Point, cost_for, mean_curve, write_curve, write_types
from alner.analysis.plots import plot_curve, plot_types

__all__ = ["Curve", "Point", "cost_for", "mean_curve", "plot_curve", "plot_types", "write_curve", "write_types"]
