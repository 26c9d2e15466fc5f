"""The learner, and simulated runs of it."""

from alner.loop.answers import Answer, Query
from alner.loop.gold import Evaluator, SimulatedOracle
from alner.loop.learner import ActiveLearner
from alner.loop.simulation import Schedule, Simulation

__all__ = ["ActiveLearner", "Answer", "Evaluator", "Query", "Schedule", "SimulatedOracle", "Simulation"]
