"""Typed settings, and building a learner or a run from them."""

from alner.settings.building import build_learner, build_simulation
from alner.settings.composing import compose
from alner.settings.data import load_splits, splits_for
from alner.settings.job import run
from alner.settings.schema import Settings

__all__ = ["Settings", "build_learner", "build_simulation", "compose", "load_splits", "run", "splits_for"]
