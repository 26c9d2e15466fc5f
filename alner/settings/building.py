"""From settings to plain objects."""

import inspect
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alner.corpus import Corpus
from alner.errors import AlnerError
from alner.loop import ActiveLearner, Evaluator, Schedule, SimulatedOracle, Simulation
from alner.settings.data import Splits
from alner.settings.schema import Settings
from alner.taggers.devices import device_named


def build_learner(settings: Settings, pool: Corpus) -> ActiveLearner:
    device_named(settings.device)
    return ActiveLearner(
        pool,
        tagger=_part("model", settings.model),
        utility=_part("acquisition", settings.acquisition),
        selection=_part("selection", settings.selection),
        subsample=settings.loop.subsample,
        seed=settings.seed,
    )


def build_simulation(settings: Settings, splits: Splits) -> Simulation:
    loop = settings.loop
    schedule = Schedule(loop.budget, loop.budget_unit, loop.batch_size, loop.seed_size)
    if loop.passive:
        schedule = Schedule(None, loop.budget_unit, seed_size=len(splits.train))
    learner, dev = build_learner(settings, splits.train), Evaluator(splits.dev) if splits.dev else None
    return Simulation(learner, SimulatedOracle(splits.train), Evaluator(splits.test), schedule, dev)


def _part(group: str, config: dict[str, Any]) -> Any:
    """Calls the constructor itself, so that its errors reach the user as they are."""
    try:
        constructor = instantiate(config, _partial_=True, _convert_="all")
        inspect.signature(constructor).bind()
    except (InstantiationException, TypeError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split("\n")[:2])
        raise AlnerError(f"The settings of {group} do not fit {config.get('_target_')}: {cause}. Check them.") from None
    return constructor()
