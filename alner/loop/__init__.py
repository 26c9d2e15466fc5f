"""The learner, and simulated runs of it."""

from alner.checking.suspects import LabelError
from alner.loop.answers import Answer, Query
from alner.loop.cascade import Cascade
from alner.loop.encoder_choice import EncoderScore
from alner.loop.finishing.outlook import Outlook
from alner.loop.hint_reports import HintReport
from alner.loop.learner import ActiveLearner
from alner.loop.monitoring.advice import Advice
from alner.loop.monitoring.monitor import Monitor
from alner.loop.monitoring.stopping import AgreementSlope, Intrinsic, Rule, StablePredictions, TargetF1
from alner.loop.pacing import Pacer
from alner.loop.self_tagging.annotation import Annotation, Partial, SelfTagging
from alner.loop.shortlist import Shortlist
from alner.loop.simulated.callbacks import Callback, RunStart
from alner.loop.simulated.consumer import Consumer
from alner.loop.simulated.gold import Evaluator, SimulatedOracle
from alner.loop.simulated.mistakes import Annotator
from alner.loop.simulated.replay import Replay
from alner.loop.simulated.simulation import Schedule, Simulation
from alner.loop.tasks import MultiTaskLearner
from alner.policy.seeding import SeedSampler, VariedSeed

__all__ = [
    "ActiveLearner",
    "Advice",
    "AgreementSlope",
    "Annotation",
    "Annotator",
    "Answer",
    "Callback",
    "Cascade",
    "Consumer",
    "EncoderScore",
    "Evaluator",
    "HintReport",
    "Intrinsic",
    "LabelError",
    "Monitor",
    "MultiTaskLearner",
    "Outlook",
    "Pacer",
    "Partial",
    "Query",
    "Replay",
    "Rule",
    "RunStart",
    "Schedule",
    "SeedSampler",
    "SelfTagging",
    "Shortlist",
    "SimulatedOracle",
    "Simulation",
    "StablePredictions",
    "TargetF1",
    "VariedSeed",
]
