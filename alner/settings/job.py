"""The main job: one simulated run, new or resumed, into its folder."""

import platform
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf

from alner.errors import AlnerError, FileError
from alner.loop import Simulation
from alner.loop.display import Display
from alner.loop.run_folder import RunFolder
from alner.settings.building import build_simulation
from alner.settings.command_line import new_folder
from alner.settings.composing import checked
from alner.settings.data import Splits, load_splits
from alner.settings.schema import Settings
from alner.storage import user_path, write_text

_PACKAGES = ("alner", "torch", "numba", "numpy", "transformers", "hydra-core")
_PATHS = ("data.train", "data.dev", "data.test", "data.dataset", "model.encoder", "model.cache_dir")
_MAY_CHANGE = ("loop.budget", "device", *_PATHS)  # hashes guard what the paths hold
_GROUPS = {"loop": "loop.passive", "data": "data.dataset"} | {
    group: f"{group}._target_" for group in ("model", "acquisition", "selection")
}


def run(settings: Settings, overrides: Iterable[str] = ()) -> Simulation:
    """Start a run in `output_dir`, or go on with the one in `resume`. All is checked before anything is written.

    A resumed run takes from `settings` only what `overrides` name, and the rest from its saved config.
    """
    if settings.resume:
        settings = _resumed(settings, (override.lstrip("+~").partition("=")[0] for override in overrides))
    display = Display()
    folder = RunFolder(user_path(settings.resume or settings.output_dir or new_folder()))
    if not settings.resume:
        folder.require_free()
    splits = load_splits(settings.data)
    simulation = build_simulation(settings, splits)
    simulation.learner.tagger.load_resources()
    provenance, config = _provenance(splits, simulation), _config_text(settings, folder)
    with folder.locked():
        if settings.resume:
            _take_up(folder, simulation, provenance)
            write_text(folder.config_path, config)
        else:
            folder.start(config, provenance)
        _introduce(display, splits, folder, simulation)
        try:
            _simulate(simulation, folder, display)
        except KeyboardInterrupt:
            print(f"\nStopped. Go on with: alner train resume={folder.path}", file=sys.stderr)
            raise SystemExit(130) from None
        folder.write_summary(simulation, _title(settings, splits, simulation))
    last = simulation.curve[-1]
    display.say(f"\nF1 {last['f1']:.3f} from {last['tokens_asked']:,} tokens. The results are in {folder.path}")
    return simulation


def _resumed(given: Settings, keys: Iterable[str]) -> Settings:
    """A run's saved settings, with those few changes that leave its past rounds valid."""
    saved = RunFolder(user_path(str(given.resume)))
    saved.provenance()
    try:
        config = cast(DictConfig, OmegaConf.load(saved.config_path))
    except yaml.YAMLError:
        raise FileError(saved.config_path, "this is not YAML. Undo the last change to it.") from None
    wanted = OmegaConf.structured(given)
    for name in set(keys) - {"resume", "output_dir"}:
        key = _GROUPS.get(name, name)
        value = OmegaConf.select(wanted, key)
        if value != OmegaConf.select(config, key):
            if key not in _MAY_CHANGE:
                remedy = f"Start a new run, or change only {', '.join(_MAY_CHANGE)}."
                raise AlnerError(f"{name} cannot change on resume. {remedy}")
            OmegaConf.update(config, key, value)
    if "device" in config.model:
        config.model.device = config.device
    return replace(checked(config), resume=given.resume)


def _take_up(folder: RunFolder, simulation: Simulation, provenance: dict[str, Any]) -> None:
    saved = folder.provenance()
    for part, corpus in provenance["corpora"].items():
        if saved["corpora"].get(part) != corpus:
            raise FileError(folder.path, f"the {part} data differ from this run's. Restore them, or start a new run.")
    if saved["tagger"].get("revision") != provenance["tagger"].get("revision"):
        raise FileError(folder.path, "the encoder differs from this run's. Restore it, or start a new run.")
    if state := folder.saved_state():
        simulation.restore(state)
        folder.write_results(simulation)


def _simulate(simulation: Simulation, folder: RunFolder, display: Display) -> None:
    learner, schedule = simulation.learner, simulation.schedule
    whole_pool = schedule.budget is None or (learner.utility.uses_model and learner.subsample is None)
    scored = {"test": simulation.test, "dev": simulation.dev}
    corpora = {part: evaluator.gold for part, evaluator in scored.items() if evaluator}
    for part, corpus in ({"train": learner.pool} | corpora).items():
        if part != "train" or whole_pool:
            with display.bar(f"Encoding the {part} set (once)") as bar:
                learner.tagger.prepare(corpus.words, bar)
    with display.bar("Learning") as bar:
        for point in simulation.rounds():
            folder.commit(simulation)
            display.show_round(point)
            bar(point[schedule.budget_unit if schedule.budget else "sentences"], schedule.budget or len(learner.pool))


def _introduce(display: Display, splits: Splits, folder: RunFolder, simulation: Simulation) -> None:
    display.say(f"Data: {splits.name}")
    for part, corpus in splits.all.items():
        sizes = (
            f"{len(corpus):,} sentences, {len(corpus.words.ids):,} tokens, {sum(len(s.spans) for s in corpus):,} spans"
        )
        display.say(f"  {part:5}  {sizes}")
    types = splits.train.types
    kind = "Tags, one on every token, so F1 is accuracy" if splits.train.kind == "tags" else "Types"
    display.say(f"{kind}: {', '.join(types[:20])}{', ...' * (len(types) > 20)}")
    if splits.note:
        display.say(splits.note)
    display.say(
        f"Run: {folder.path}" + (f", going on after round {len(simulation.curve) - 1}" * bool(simulation.curve))
    )


def _title(settings: Settings, splits: Splits, simulation: Simulation) -> str:
    learner = simulation.learner
    parts = [learner.utility, learner.selection] if learner.utility.uses_model else [learner.utility]
    strategy = "all labels" if settings.loop.passive else ", ".join(type(part).__name__ for part in parts)
    return f"{learner.tagger.name} on {splits.name}\n{strategy}, seed {settings.seed}"


def _provenance(splits: Splits, simulation: Simulation) -> dict[str, Any]:
    return {
        "corpora": {part: {"sha256": c.fingerprint(), "sentences": len(c)} for part, c in splits.all.items()},
        "split": splits.note or None,
        "tagger": simulation.learner.tagger.settings(),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
    }


def _config_text(settings: Settings, folder: RunFolder) -> str:
    """With absolute paths, so that the run resumes from any working folder."""
    config = OmegaConf.structured(replace(settings, output_dir=str(folder.path.resolve()), resume=None))
    for key in _PATHS:
        if (value := OmegaConf.select(config, key)) and (path := user_path(value)).exists():
            OmegaConf.update(config, key, str(path.resolve()))
    return OmegaConf.to_yaml(config)
