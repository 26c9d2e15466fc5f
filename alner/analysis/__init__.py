"""Learning curves, their measures and their plots."""

from alner.analysis.curves import Curve, Point, cost_for, mean_curve, write_curve
from alner.analysis.plots import plot_curve

__all__ = ["Curve", "Point", "cost_for", "mean_curve", "plot_curve", "write_curve"]
