"""The learner, and simulated runs of it."""

from alner.loop.annotation import Annotation, Partial, SelfTagging
from alner.loop.answers import Answer, Query
from alner.loop.consumer import Consumer
from alner.loop.gold import Evaluator, SimulatedOracle
from alner.loop.learner import ActiveLearner
from alner.loop.monitor import Monitor
from alner.loop.replay import Replay
from alner.loop.shortlist import Shortlist
from alner.loop.simulation import Schedule, Simulation
from alner.loop.stopping import AgreementSlope, Intrinsic, Rule, StablePredictions, TargetF1
from alner.loop.tasks import MultiTaskLearner

__all__ = [
    "ActiveLearner",
    "AgreementSlope",
    "Annotation",
    "Answer",
    "Consumer",
    "Evaluator",
    "Intrinsic",
    "Monitor",
    "MultiTaskLearner",
    "Partial",
    "Query",
    "Replay",
    "Rule",
    "Schedule",
    "SelfTagging",
    "Shortlist",
    "SimulatedOracle",
    "Simulation",
    "StablePredictions",
    "TargetF1",
]
