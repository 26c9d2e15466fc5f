"""The learner, and simulated runs of it."""

from alner.loop.answers import Answer, Query
from alner.loop.consumer import Consumer
from alner.loop.gold import Evaluator, SimulatedOracle
from alner.loop.learner import ActiveLearner
from alner.loop.replay import Replay
from alner.loop.shortlist import Shortlist
from alner.loop.simulation import Schedule, Simulation

__all__ = [
    "ActiveLearner",
    "Answer",
    "Consumer",
    "Evaluator",
    "Query",
    "Replay",
    "Schedule",
    "Shortlist",
    "SimulatedOracle",
    "Simulation",
]
