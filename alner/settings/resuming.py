"""What a run records about itself, and how that is checked when it resumes."""

import hashlib
import json
import platform
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf

from alner.analysis.runs import PROVENANCE
from alner.corpus.splitting import RULES
from alner.errors import AlnerError, FileError
from alner.loop import Simulation
from alner.loop.simulated.run_folder import RunFolder
from alner.settings.command_line import LAYER_PATH, PATHS
from alner.settings.composing import checked
from alner.settings.data import Splits
from alner.settings.outside_code import code_hashes
from alner.settings.schema import Settings
from alner.storage import user_path

_PACKAGES = ("alner", "torch", "numba", "numpy", "transformers", "hydra-core")
_REMEDIES = ("device", "cache_gb", "batch_tokens", "backend", "precision", "learning_rate", "head_learning_rate")
_MAY_CHANGE = (
    "loop.budget",
    "loop.stop_early",
    "device",
    *(f"{group}.{name}" for group in ("model", "consumer") for name in _REMEDIES),
    *(key for key in PATHS if not key.endswith("vectors")),  # hashes guard what these hold
)
_GROUPS = {
    "loop": "loop.passive",
    "cost": "cost.method",
    "balance": "balance.method",
    "tasks": "tasks.rule",
    "data": "data.dataset",
} | {
    group: f"{group}._target_"
    for group in ("model", "committee", "consumer", "acquisition", "selection", "annotation", "stopping")
}


def provenance_of(settings: Settings, splits: Splits, simulation: Simulation) -> dict[str, Any]:
    """Return what a run records about its data, its code and its tagger."""
    return {
        "code": code_hashes(settings),
        "corpora": _corpora(splits),
        "hints": _hints(simulation),
        "name": splits.name,
        "split": splits.note or None,
        "tagger": simulation.learner.tagger.settings(),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
    }


def _corpora(splits: Splits) -> dict[str, Any]:
    corpora = splits.all | {f"{name} {part}": c for name, parts in splits.layers.items() for part, c in parts.items()}
    return {part: {"sha256": corpus.fingerprint(), "sentences": len(corpus)} for part, corpus in corpora.items()}


def _hints(simulation: Simulation) -> list[str]:
    """A hash of each hint's content, whatever its file is called and wherever that is."""
    hashes = []
    for state in (hint.state() for hint in simulation.learner.hints):
        digest = hashlib.sha256(json.dumps([state.values.get(key) for key in ("kind", "types", "revision")]).encode())
        for name in sorted(state.arrays):
            digest.update(state.arrays[name].tobytes())
        hashes.append(digest.hexdigest())
    return hashes


def require_same_data(folder: RunFolder, splits: Splits) -> None:
    """Raise a `FileError` if a corpus differs from the one that the run had."""
    saved = folder.provenance()["corpora"]
    for part, corpus in _corpora(splits).items():
        if saved.get(part) != corpus:
            raise FileError(folder.path, f"the {part} data differ from this run's. Restore them, or start a new run.")


def require_same_code(folder: RunFolder, settings: Settings) -> None:
    """Raise a `FileError` if a plug-in's code differs from the run's. A run that recorded none is taken on trust."""
    saved = folder.provenance().get("code")
    if saved is None:
        return
    current = code_hashes(settings)
    if changed := sorted(name for name in saved | current if saved.get(name) != current.get(name)):
        remedy = "Restore it, or start anew with another output_dir."
        raise FileError(folder.path, f"the code of {', '.join(changed)} differs from this run's. {remedy}")


def config_text(settings: Settings, folder: RunFolder) -> str:
    """Return a run's `config.yaml`. It has absolute paths, so that the run resumes from any working folder."""
    config = OmegaConf.structured(replace(settings, output_dir=str(folder.path.resolve()), resume=None))
    for key in (*PATHS, *(f"data.layers.{name}.{part}" for name in settings.data.layers for part in ("train", "test"))):
        if (value := OmegaConf.select(config, key)) and (path := user_path(value)).exists():
            OmegaConf.update(config, key, str(path.resolve()))
    return OmegaConf.to_yaml(config)


def saved_config(folder: RunFolder) -> DictConfig:
    """Read a run's `config.yaml`. Raises a `FileError` if there is no run, or the file is damaged."""
    folder.provenance()
    try:
        config = cast(DictConfig, OmegaConf.load(folder.config_path))
    except yaml.YAMLError:
        raise FileError(folder.config_path, "this is not YAML. Undo the last change to it.") from None
    config.setdefault("data", {}).setdefault("rules", 1)  # release 0.1 has no others, and names none
    config.data.setdefault("empty", "labelled")  # a run that names neither of these two has read its files so
    config.data.setdefault("keep_overlap", True)
    if OmegaConf.select(config, "committee._target_") == "alner.taggers.MCDropout":
        config.committee.setdefault("candidates", None)
    return config


def resumed_settings(given: Settings, keys: Iterable[str]) -> Settings:
    """Return a run's saved settings, with those few changes that leave its past rounds valid."""
    config, wanted = saved_config(RunFolder(user_path(str(given.resume)))), OmegaConf.structured(given)
    names = set(keys) - {"resume", "output_dir"}
    if of_tracker := {name for name in names if name.partition(".")[0] == "tracker"}:
        config.tracker = given.tracker
        names -= of_tracker
    for name in sorted(names | ({"balance.oversample"} if "balance" in names else set())):
        key = _GROUPS.get(name, name)
        value, before = (OmegaConf.select(each, key, default=...) for each in (wanted, config))
        if name == "device":
            for part in (config.get(group, {}) for group in ("model", "committee", "consumer")):
                part.update({"device": value} if "device" in part else {})
        if value == before:
            continue
        if before is ...:
            raise AlnerError(f"This run has no setting {name}. Its config.yaml lists those that it has.")
        if key not in _MAY_CHANGE and not LAYER_PATH.fullmatch(key):
            raise AlnerError(
                f"{name} cannot change on resume. Start a new run, or change only loop.budget, the tracker, "
                f"the path of moved data or a moved encoder, or a tagger's {', '.join(_REMEDIES)}."
            )
        if key.endswith(("batch_tokens", "rate")) and not isinstance(value, int if "batch" in key else int | float):
            raise AlnerError(f"{name} is {value!r}. Give a number.")
        OmegaConf.update(config, key, value)
    return replace(checked(config), resume=given.resume)


def _has_the_same_list(folder: RunFolder) -> bool:
    """Whether an earlier release's run has a list, untouched since, which may only be read better by now."""
    config = saved_config(folder)
    path = Path(OmegaConf.select(config, "hints.terms") or "")
    started = (folder.path / PROVENANCE).stat().st_mtime
    return config.data.rules < RULES and path.is_file() and path.stat().st_mtime <= started


def take_up(folder: RunFolder, simulation: Simulation, provenance: dict[str, Any]) -> None:
    """Bring a simulation to the run's last finished round. Raises a `FileError` if an encoder or a hint differs."""
    saved = folder.provenance()
    if saved["tagger"].get("revision") != provenance["tagger"].get("revision"):
        raise FileError(folder.path, "the encoder differs from this run's. Restore it, or start a new run.")
    if saved.get("hints", []) != provenance["hints"] and not _has_the_same_list(folder):
        raise FileError(folder.path, "the hints differ from this run's. Restore them, or start a new run.")
    if state := folder.saved_state():
        simulation.restore(state)
        folder.write_results(simulation)
