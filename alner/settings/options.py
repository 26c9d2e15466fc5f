"""Every part in the registry as an option of its group, as in `model=NAME`.

A file in `conf/` documents the arguments of a built-in part. A part without a file gets its option from its
constructor's signature. A file in a user's own `--config-dir` takes the place of a plug-in's option.
"""

import inspect
import logging
from collections.abc import Sequence
from dataclasses import field, make_dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from alner import registry
from alner.acquisition import Balance, Cost, TokenUtility, combined
from alner.errors import AlnerError
from alner.loop import Partial
from alner.settings.schema import Settings
from alner.taggers.arguments import parameters_of

log = logging.getLogger(__name__)

GROUPS = {
    "model": registry.taggers,
    "committee": registry.committees,
    "acquisition": registry.utilities,
    "selection": registry.selections,
    "stopping": registry.stopping_rules,
}

_GIVEN_BY_THE_RUN = ("tagger", "chunks")  # arguments that are no settings
_SHARED = {"language": "${data.language}", "device": "${device}"}
_CHECKED_TYPES = (bool, int, float, str, bool | None, int | None, float | None, str | None)


def store_built_in_options(conf: Path) -> None:
    """Tell Hydra about alner's own parts. A file in `conf` names one of the schemas, so that its keys are checked."""
    store = ConfigStore.instance()
    store.store("schema", Settings)
    schemas: dict[str, Any] = {"token_utility": TokenUtility, "combined": combined}
    schemas |= {"partial": Partial, "cost": Cost, "balance": Balance}
    for group, parts in GROUPS.items():
        for name, place in parts.built_in.items():
            schemas[name] = parts[name]
            _store(group, name, {"_target_": place.replace(":", ".")}, [conf])
    for name, part in schemas.items():
        fields = [(key, parameter.annotation, MISSING) for key, parameter in _arguments(part).items()]
        store.store(name, make_dataclass(part.__name__, [("_target_", str, MISSING), *fields]), group="schema")


def store_outside_options(config_folders: Sequence[Path]) -> None:
    """Tell Hydra about the plug-ins that are known now. A broken package is a warning, and stops no other run."""
    for group, parts in GROUPS.items():
        for name in parts.outside():
            try:
                _store(group, name, _option_for(parts[name]), config_folders)
            except AlnerError as error:
                log.warning("%s", error)


def _store(group: str, name: str, option: Any, config_folders: Sequence[Path]) -> None:
    """Store an option unless it has a file, which Hydra would merge with it. Every model is also a consumer."""
    if not any((folder / group / f"{name}.yaml").is_file() for folder in config_folders):
        ConfigStore.instance().store(name, option, group=group)
    if group == "model":
        _store("consumer", name, {"defaults": [f"/model/{name}@_here_"]}, config_folders)


def _option_for(part: Any) -> type:
    """Make a config of the constructor's arguments. One whose default a config cannot hold is left to that default."""
    fields: list[Any] = [("_target_", str, registry.target_of(part))]
    for name, parameter in _arguments(part).items():
        default = MISSING if parameter.default is inspect.Parameter.empty else parameter.default
        value = _SHARED.get(name, default)
        annotation = parameter.annotation if parameter.annotation in _CHECKED_TYPES else Any
        if _fits(annotation, value):
            fields.append((name, annotation, field(default_factory=partial(_same, value))))
        elif _fits(Any, value):
            fields.append((name, Any, field(default_factory=partial(_same, value))))
    return make_dataclass(part.__name__, fields)


def _fits(annotation: Any, value: Any) -> bool:
    try:
        OmegaConf.structured(make_dataclass("Trial", [("value", annotation)])(value))
    except OmegaConfBaseException:
        return False
    return True


def _same(value: Any) -> Any:
    return value


def _arguments(part: Any) -> dict[str, inspect.Parameter]:
    variable = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {
        name: parameter
        for name, parameter in parameters_of(part).items()
        if name not in _GIVEN_BY_THE_RUN and parameter.kind not in variable
    }
