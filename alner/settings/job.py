"""The main job: one simulated run, new or resumed, into its folder."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from alner.analysis.runs import flattened
from alner.corpus.language import AUTO
from alner.errors import AlnerError, renaming_arguments
from alner.loop import ActiveLearner, Callback, RunStart, Simulation
from alner.loop.simulated.display import Display
from alner.loop.simulated.run_folder import RunFolder
from alner.settings.building import build_simulation
from alner.settings.command_line import new_folder
from alner.settings.data import Splits, language_of, splits_for
from alner.settings.keys import keys_of
from alner.settings.parts import build_part
from alner.settings.replaying import replay_settings
from alner.settings.resuming import (
    config_text,
    provenance_of,
    require_same_code,
    require_same_data,
    resumed_settings,
    take_up,
)
from alner.settings.schema import Settings
from alner.storage import user_path
from alner.taggers import Committee
from alner.taggers.devices import out_of_memory


def run(settings: Settings, overrides: Iterable[str] = (), callbacks: Iterable[Callback] = ()) -> Simulation:
    """Start a run in `output_dir`, or go on with the one in `resume`. All is checked before anything is written.

    Args:
        settings: As from `compose`.
        overrides: Those that `settings` were composed with. A resumed run takes from `settings` only what these name,
            and the rest from its saved config.
        callbacks: They are told of each round, as is the `tracker` of the settings.

    Returns:
        The finished simulation, whose results are also in the run's folder.

    Raises:
        AlnerError: If the settings or the data are wrong, the folder is in use, or a run that is to go on had other
            data, settings or plug-in code.

    Example:
        ```python
        simulation = run(compose(["model=feature_crf", "loop.budget=5000"]))
        simulation.curve[-1]["f1"]
        ```
    """
    keys = [override.lstrip("+~").partition("=")[0] for override in overrides]
    if settings.resume:
        settings = resumed_settings(settings, keys)
    elif settings.replay:
        settings = replay_settings(settings, keys)
    with renaming_arguments(keys_of(settings)):
        return _run(with_language(settings), list(callbacks))


def with_language(settings: Settings, unstated: str | None = None) -> Settings:
    """Put the pool's language, or else `unstated`, in the place of `auto`. A run then keeps it for good."""
    if settings.data.language != AUTO:
        return settings
    language = unstated or language_of(settings.data)
    parts = {group: getattr(settings, group) for group in ("model", "consumer")}
    named = {group: part | {"language": language} for group, part in parts.items() if part.get("language") == AUTO}
    return replace(settings, data=replace(settings.data, language=language), **named)


def _run(settings: Settings, callbacks: list[Callback]) -> Simulation:
    if tracker := build_part("tracker", settings.tracker):
        callbacks.append(tracker)
    if not all(isinstance(callback, Callback) for callback in callbacks):
        raise AlnerError("A callback or tracker must be an object of a subclass of alner.loop.Callback.")
    display = Display()
    folder = RunFolder(user_path(settings.resume or settings.output_dir or new_folder()))
    if settings.resume:
        require_same_code(folder, settings)
    else:
        folder.require_free()
    splits = splits_for(settings)
    simulation = build_simulation(settings, splits)
    if not settings.resume:
        _load_resources(simulation)
    provenance = provenance_of(settings, splits, simulation)
    config = config_text(settings, folder)
    with folder.locked():
        if settings.resume:
            require_same_data(folder, splits)
            take_up(folder, simulation, provenance)
            _load_resources(simulation)
        else:
            folder.start(config, provenance)
        _introduce(display, splits, folder, simulation)
        try:
            with (
                out_of_memory("Close other programs, or start a run with a smaller loop.subsample or model."),
                _started(callbacks, RunStart(folder.path, dict(flattened(asdict(settings))), simulation.curve.copy())),
            ):
                if settings.resume:  # only now, so that a tracker's refusal leaves the run as it was
                    folder.reopen(config)
                _simulate(simulation, folder, display, callbacks)
        except AlnerError as error:
            raise AlnerError(f"{error} The finished rounds are kept: alner train resume={folder.path}") from None
        except KeyboardInterrupt:
            print(f"\nStopped. Go on with: alner train resume={folder.path}", file=sys.stderr)
            raise SystemExit(130) from None
        folder.write_summary(simulation, _title(settings, splits, simulation))
    last = simulation.curve[-1]
    also = f" ({last['consumer_f1']:.3f} for the consumer)" if simulation.consumer else ""
    result = f"F1 {last['f1']:.3f}{also} from {last['tokens_asked']:,} tokens."
    if simulation.learner.goal:
        hours = f"{last['seconds'] / 3600:.1f} hours of {last['seconds'] / 3600 + last['hours_by_hand']:.1f} by hand"
        result = f"{simulation.learner.outlook()}\nThe true recall is {last['recall']:.4f}. It took about {hours}."
    display.say(f"\n{result} The results are in {folder.path}")
    display.show_more(last)
    display.show_hints(simulation.learner.hint_reports())
    display.show_encoders(simulation.learner.encoder_scores)
    display.show_monitor(simulation.learner.monitor, simulation.has_stopped)
    return simulation


def _load_resources(simulation: Simulation) -> None:
    simulation.learner.engine.load_resources()
    if simulation.consumer:
        simulation.consumer.load_resources()


@contextmanager
def _started(callbacks: Sequence[Callback], start: RunStart) -> Iterator[None]:
    started, is_finished = [], False
    try:
        for callback in callbacks:
            callback.on_start(start)
            started.append(callback)
        yield
        is_finished = True
    finally:
        for callback in started:
            callback.on_end(is_finished)


def _simulate(simulation: Simulation, folder: RunFolder, display: Display, callbacks: Sequence[Callback]) -> None:
    learner, schedule = simulation.learner, simulation.schedule
    selector = learner.engine.selector
    whole_pool = selector.shortlist.is_whole_pool and (selector.utility.uses_model or schedule.budget is None)
    scored = {"test": simulation.test, "dev": simulation.dev}
    corpora = {part: evaluator.gold for part, evaluator in scored.items() if evaluator}
    for part, corpus in ({"train": learner.pool} | corpora).items():
        if part != "train" or whole_pool:
            with display.bar(f"Encoding the {part} set (once)") as bar:
                selector.model.prepare(corpus.words, bar)
                if simulation.consumer and part == "test":
                    simulation.consumer.tagger.prepare(corpus.words, bar)
    if any(hint.is_costly for hint in learner.hints):
        with display.bar("Asking the hints about a sample"):
            for _ in learner.engine.prepare_hints():
                pass
    with display.bar("Learning") as bar:
        for point in simulation.rounds():
            folder.commit(simulation)
            display.show_round(point)
            for callback in callbacks:
                callback.on_round(dict(point))
            bar(point[schedule.budget_unit if schedule.budget else "sentences"], schedule.budget or len(learner.pool))


def _introduce(display: Display, splits: Splits, folder: RunFolder, simulation: Simulation) -> None:
    display.say(f"Data: {splits.name}, in the language {splits.train.language}")
    for part, corpus in splits.all.items():
        sizes = f"{len(corpus):,} sentences, {corpus.words.size:,} tokens, {corpus.labels.size:,} spans"
        display.say(f"  {part:5}  {sizes}")
    types = splits.train.types
    kind = "Tags, one on every token, so F1 is accuracy" if splits.train.kind == "tags" else "Types"
    display.say(f"{kind}: {', '.join(types[:20])}{', ...' * (len(types) > 20)}")
    if splits.note:
        display.say(splits.note)
    going_on = f", going on after round {len(simulation.curve) - 1}" if simulation.curve else ""
    display.say(f"Run: {folder.path}{going_on}")


def _title(settings: Settings, splits: Splits, simulation: Simulation) -> str:
    consumer = f", for {simulation.consumer.tagger.name}," if simulation.consumer else ""
    strategy = ", ".join(_strategy(settings, simulation.learner))
    return f"{simulation.learner.tagger.name}{consumer} on {splits.name}\n{strategy}, seed {settings.seed}"


def _strategy(settings: Settings, learner: ActiveLearner) -> Iterator[str]:
    selector = learner.engine.selector
    if settings.replay or settings.loop.passive:
        yield f"the sample of {user_path(settings.replay).name}" if settings.replay else "all labels"
        return
    if learner.goal:
        yield f"finishing at {learner.goal}"
        return
    if selector.selection.uses_utility:
        yield settings.acquisition["_target_"].rpartition(".")[2]
    if selector.utility.uses_model:
        if isinstance(selector.model, Committee):
            yield type(selector.model).__name__
        yield type(selector.selection).__name__
        if selector.cost.wraps_utility:
            yield f"cost by {selector.cost.method}"
        if selector.balance.method:
            yield f"balance by {selector.balance.method}"
    if learner.engine.annotation.self_tags:
        yield type(learner.engine.annotation).__name__
