"""From settings to plain objects."""

import inspect
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alner.corpus import Corpus
from alner.errors import AlnerError, require_at_least
from alner.loop import ActiveLearner, Consumer, Evaluator, Replay, Schedule, Shortlist, SimulatedOracle, Simulation
from alner.loop.consumer import about_the_consumer
from alner.settings.data import Splits
from alner.settings.replaying import log_to_replay
from alner.settings.schema import Settings
from alner.taggers.devices import device_named


def build_learner(settings: Settings, pool: Corpus) -> ActiveLearner:
    device_named(settings.device)
    loop, tagger = settings.loop, _part("model", settings.model)
    return ActiveLearner(
        pool,
        tagger=_part("committee", settings.committee, tagger) or tagger,
        utility=_part("acquisition", settings.acquisition),
        selection=_part("selection", settings.selection),
        subsample=Shortlist(loop.subsample, loop.rescore, loop.full_pass_every),
        seed=settings.seed,
    )


def build_simulation(settings: Settings, splits: Splits) -> Simulation:
    loop = settings.loop
    require_at_least("loop.consumer_every", loop.consumer_every, 1)
    schedule = Schedule(loop.budget, loop.budget_unit, loop.batch_size, loop.seed_size)
    if loop.passive:
        schedule = Schedule(None, loop.budget_unit, seed_size=len(splits.train))
    learner, dev = build_learner(settings, splits.train), Evaluator(splits.dev) if splits.dev else None
    if settings.replay:
        log = log_to_replay(settings.replay, splits)
        return Replay(learner, log, loop.consumer_every, Evaluator(splits.test), schedule, dev)
    with about_the_consumer():
        tagger = _part("consumer", settings.consumer)
    consumer = tagger and Consumer(tagger, loop.consumer_every)
    return Simulation(learner, SimulatedOracle(splits.train), Evaluator(splits.test), schedule, dev, consumer)


def _part(group: str, config: dict[str, Any], *wrapped: Any) -> Any:
    """Calls the constructor itself, so that its errors reach the user as they are. The option `none` gives None."""
    if config == {"_target_": None}:
        return None
    try:
        constructor = instantiate(config, _partial_=True, _convert_="all")
        inspect.signature(constructor).bind(*wrapped)
    except (InstantiationException, TypeError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split("\n")[:2])
        raise AlnerError(f"The settings of {group} do not fit {config.get('_target_')}: {cause}. Check them.") from None
    return constructor(*wrapped)
