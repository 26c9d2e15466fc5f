"""From settings to plain objects."""

from collections.abc import Iterable
from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np

from alner.certification import Goal
from alner.corpus import Corpus
from alner.errors import AlnerError, renaming_arguments, require_at_least, require_choice
from alner.hints import Hint
from alner.loop import (
    ActiveLearner,
    Annotator,
    Cascade,
    Consumer,
    Evaluator,
    Monitor,
    Replay,
    Schedule,
    Shortlist,
    SimulatedOracle,
    Simulation,
    TargetF1,
    VariedSeed,
)
from alner.loop.cascade import usual_shortlist
from alner.loop.leaks import is_made_from
from alner.loop.simulated.finishing import FinishingSimulation
from alner.loop.simulated.project import ProjectSimulation
from alner.loop.simulated.stream import Stream
from alner.loop.simulated.task_simulation import HEAD, RELATION, Layer, TaskSimulation
from alner.settings import keys
from alner.settings.data import Splits
from alner.settings.hints import build_hints
from alner.settings.parts import build_part
from alner.settings.replaying import log_to_replay
from alner.settings.schema import Finish, Hints, Loop, Mistakes, Settings
from alner.taggers import Tagger
from alner.taggers.devices import device_named


def build_learner(
    settings: Settings,
    pool: Corpus,
    chunks: Corpus | None = None,
    validation: Corpus | None = None,
    types: Iterable[str] | None = None,
    goal: Goal | None = None,
) -> ActiveLearner:
    """Make the learner that the settings describe.

    Args:
        settings: As from `compose`.
        pool: The sentences to ask about.
        chunks: The same sentences with chunks as their labels, for `annotation.unit=chunk`.
        validation: Sentences for the agreement curves, in place of some that are set aside from the pool.
        types: The types that answers may use. None is any; hints are then mapped to the types of the pool's labels.
        goal: In place of the settings' `finish`.

    Returns:
        A learner without any answer.

    Raises:
        AlnerError: If a setting is wrong, or two do not fit together. The message names their keys.
    """
    device_named(settings.device)
    tagger = _tagger("model", settings.model, pool)
    committee = build_part("committee", settings.committee, tagger)
    utility = build_part("acquisition", settings.acquisition)
    selection = build_part("selection", settings.selection)
    monitor = _monitor(settings, validation, has_committee=bool(committee or utility.needs_committee))
    train_on_audit = settings.loop.train_on_audit
    hint_types = pool.types if types is None and pool.types else None
    with renaming_arguments(keys.keys_of(settings) | {"types": "hints.types"}):
        learner = ActiveLearner(
            pool,
            types,
            tagger=committee or tagger,
            utility=utility,
            monitor=monitor,
            selection=selection,
            subsample=_shortlist(settings.loop, tagger, len(pool)),
            annotation=build_part("annotation", settings.annotation, **({"chunks": chunks} if chunks else {})),
            cost=build_part("cost", settings.cost),
            balance=build_part("balance", settings.balance),
            seed=settings.seed,
            seed_sampler=_seed_sampler(settings.loop),
            keep_hints=settings.hints.keep,
            self_training=settings.loop.self_training,
            train_on_audit=tagger.can_adapt if train_on_audit is None else train_on_audit,
            goal=goal or _goal(settings.finish, pool if types is None else None),
        )
        for hint in build_hints(settings):
            learner.add_hint(hint if hint_types is None else hint.for_types(hint_types))
    return learner


@renaming_arguments(keys.SCHEDULE | keys.SIMULATION)
def build_simulation(settings: Settings, splits: Splits) -> Simulation:
    """Make the run that the settings describe, without starting it or writing anything.

    Args:
        settings: As from `compose`.
        splits: The corpora, as from `load_splits`.

    Returns:
        A simulation, whose `rounds` does the work.

    Raises:
        AlnerError: If a setting is wrong, or does not fit another or the data. The message names the keys.
    """
    loop = settings.loop
    layers = dict(splits.layers)
    require_at_least("loop.consumer_every", loop.consumer_every, 1)
    schedule = Schedule(
        loop.budget,
        loop.budget_unit,
        loop.batch_size,
        loop.seed_size,
        loop.batch_seconds,
        loop.audit_size,
        loop.stop_early,
    )
    if loop.passive:
        schedule = Schedule(None, loop.budget_unit, seed_size=len(splits.train))
    chunks = layers.pop("chunk", {}).get("train") if settings.annotation.get("unit") == "chunk" else None
    learner = build_learner(settings, splits.train, chunks, splits.validation)
    with renaming_arguments({"types": "balance.types"}):
        learner.engine.selector.balance.require_among(splits.train.types)
    _require_all_times_or_none(settings, splits.train)
    annotators = _annotators(settings.mistakes)
    learner.engine.suggest = any(annotator.accept for annotator in annotators)  # no other has a use for suggestions
    oracle = SimulatedOracle(splits.train, learner.engine.selector.cost.reading, annotators, settings.seed)
    if learner.goal:
        if (
            layers
            or loop.partitions
            or loop.passive
            or loop.refit_every
            or settings.replay
            or settings.consumer["_target_"]
        ):
            raise AlnerError("finish goes with loop=active, and without data.layers, replay or a consumer.")
        return FinishingSimulation(splits.train, learner, oracle, Evaluator(splits.train.take([0])), schedule)
    if not settings.data.keep_overlap:
        _require_unlearnt(splits, learner.hints)
    test = Evaluator(splits.test)
    dev = Evaluator(splits.dev) if splits.dev else None
    if settings.replay:
        log = log_to_replay(settings.replay, splits, schedule)
        return Replay(learner, oracle, log, loop.consumer_every, test, schedule, dev)
    tagger = _tagger("consumer", settings.consumer, splits.train)
    consumer = tagger and Consumer(tagger, loop.consumer_every)
    if not layers and (settings.tasks.rule or settings.tasks.weights):
        raise AlnerError("`tasks` is set, but there is only one. Add a layer, as +data.layers.pos.column=2.")
    if loop.refit_every is not None:
        if layers or loop.partitions or loop.batch_seconds or loop.passive:
            raise AlnerError(
                "A project has no data.layers, loop.partitions, loop.batch_seconds or loop.passive. Leave it out."
            )
        return ProjectSimulation(loop.refit_every, learner, oracle, test, schedule, dev, consumer)
    if loop.partitions is not None:
        if layers or not learner.monitor.has_agreement:
            raise AlnerError("A stream has one task, and reads its agreement. Set loop=stream, without data.layers.")
        return Stream(loop.partitions, learner, oracle, test, schedule, dev, consumer)
    if not layers:
        return Simulation(learner, oracle, test, schedule, dev, consumer)
    built = {name: _layer(settings, name, **corpora) for name, corpora in layers.items()}
    return TaskSimulation(
        built, settings.tasks.rule or "ranks", settings.tasks.weights, learner, oracle, test, schedule, dev, consumer
    )


def _tagger(group: str, config: dict[str, Any], pool: Corpus) -> Any:
    """Build the tagger, if there is one, and refuse it now if its first fit or save would fail."""
    tagger = build_part(group, config)
    if isinstance(tagger, Tagger) and not hasattr(tagger, "name"):
        raise AlnerError(f"{config['_target_']} has no name to be saved under. Register it, or set its `name`.")
    if isinstance(tagger, Tagger):
        tagger.use_language(pool.language)
    if config.get("transitions") is False and pool.kind == "spans":
        raise AlnerError(f"Spans need transitions between their tags. Set {group}.transitions=true.")
    return tagger


def _goal(finish: Finish, labelled: Corpus | None) -> Goal | None:
    if finish.recall is None:
        if finish != Finish():
            raise AlnerError("A goal needs finish.recall, such as finish.recall=0.98.")
        return None
    with renaming_arguments(keys.keys_in("finish", asdict(finish))):
        goal = Goal(**asdict(finish))
    if labelled and labelled.types:
        goal.require_among(labelled.types)
    return goal


def _monitor(settings: Settings, validation: Corpus | None, has_committee: bool) -> Monitor:
    loop = settings.loop
    stopping = build_part("stopping", settings.stopping)
    if isinstance(stopping, TargetF1) and not loop.audit_size:
        raise AlnerError("stopping=target_f1 reads the audit's estimate. Set loop.audit_size, such as 300.")
    is_called_for = has_committee or validation or (stopping and stopping.needs_agreement)
    agreement = bool(is_called_for if loop.monitor is None else loop.monitor)
    with renaming_arguments(keys.MONITOR):
        return Monitor(stopping, validation, loop.validation_size, agreement)


def _annotators(mistakes: Mistakes) -> list[Annotator]:
    """They are numbered from 1. Where no mistake is asked for, there are none."""
    try:
        rates = np.column_stack(np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in astuple(mistakes))))
    except (TypeError, ValueError):
        raise AlnerError("The settings in mistakes must each be a number, or lists of one length.") from None
    with renaming_arguments(keys.keys_in("mistakes", asdict(mistakes))):
        return [Annotator(str(number), *own) for number, own in enumerate(rates.tolist(), 1) if rates.any()]


def _seed_sampler(loop: Loop) -> VariedSeed | None:
    require_choice("loop.seed_sampler", loop.seed_sampler, ("random", "varied"))
    return VariedSeed(size=loop.seed_size) if loop.seed_sampler == "varied" else None


def _shortlist(loop: Loop, tagger: Tagger, pool_size: int) -> Shortlist:
    with renaming_arguments(keys.SHORTLIST | keys.CASCADE):
        plain = Shortlist(loop.subsample, loop.rescore, loop.full_pass_every)
        cascade = Cascade(loop.cascade_passed, loop.cascade_sample)
    if loop.cascade and loop.subsample:
        raise AlnerError("loop.cascade and loop.subsample both choose what is scored. Set loop.cascade_sample instead.")
    if loop.cascade is None and not loop.subsample:
        people_wait = loop.refit_every is not None
        return cascade if people_wait and tagger.is_slow else usual_shortlist(tagger, pool_size, cascade)
    return cascade if loop.cascade else plain


def _layer(settings: Settings, name: str, train: Corpus, test: Corpus) -> Layer:
    """Build a further layer with the run's tagger and utility. It has no self-tagging, cost or balance."""
    model = settings.model
    if name in (HEAD, RELATION) and "transitions" in model:
        model = model | {"transitions": False}
    loop = replace(settings.loop, monitor=False)
    unused: dict[str, Any] = {group: {"_target_": None} for group in ("annotation", "cost", "balance", "stopping")}
    learner = build_learner(replace(settings, model=model, loop=loop, hints=Hints(), **unused), train)
    return Layer(learner, SimulatedOracle(train), Evaluator(test))


def _require_unlearnt(splits: Splits, hints: Iterable[Hint]) -> None:
    """Refuse a hint that has learnt from the test set, since the curve would only show that."""
    for hint in hints:
        if is_made_from(hint, splits.test, splits.train):
            raise AlnerError(
                f"The hint {hint.name} was made from the test set's labels. Give another data.test. "
                "If the hint really knows them from elsewhere, set data.keep_overlap=true."
            )


def _require_all_times_or_none(settings: Settings, corpus: Corpus) -> None:
    """Recorded and modelled seconds are on different scales, so neither a budget nor a cost model may mix them."""
    uses_time = (
        settings.cost.get("method") != "blind" or settings.loop.batch_seconds or settings.loop.budget_unit == "seconds"
    )
    if not uses_time or all(sentence.seconds is None for sentence in corpus):
        return
    if untimed := [sentence for sentence in corpus if sentence.seconds is None and sentence.has_labels]:
        raise AlnerError(
            f"{len(untimed):,} sentences have no recorded time though others have, such as one in document "
            f"{untimed[0].document.id}. Give `seconds` in every record, or in none."
        )
