"""Command lines as people type them, made fit for Hydra's grammar."""

import re
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from alner.storage import user_path

PATHS = (
    *(f"data.{name}" for name in ("train", "dev", "test", "validation", "dataset")),
    *(f"{group}.{name}" for group in ("model", "consumer") for name in ("encoder", "cache_dir", "vectors")),
    "replay",
)
"""The settings that say where a run's inputs are."""
LAYER_PATH = re.compile(r"data\.layers\.\w+\.(?:train|test)")

_PATH_KEYS = "|".join([LAYER_PATH.pattern, *map(re.escape, (*PATHS, "output_dir", "resume", "hydra.sweep.dir"))])
_PATHS = re.compile(rf"(\+{{0,2}}(?:{_PATH_KEYS}))=(.*)", re.DOTALL)
_OWN = ("model.", "consumer.", "data.layers.")
_OVERRIDE = re.compile(r"~|[+\w][^=\s]*=")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SWEEP_VALUE = re.compile(rf"(?:{_QUOTED})(?=,|$)|[^,]+")


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """Paths in quotes, and options last, since Hydra takes overrides only in one unbroken run."""
    overrides = [argument for argument in arguments if _OVERRIDE.match(argument)]
    options = [argument for argument in arguments if argument not in overrides]
    return [*(quoted(override, is_sweep(arguments)) for override in for_resuming(overrides)), *options]


def for_resuming(overrides: Sequence[str]) -> list[str]:
    """A resumed run has its own taggers and layers, whose keys Hydra must not look for in the defaults."""
    resumes = any(override.startswith("resume=") and override != "resume=null" for override in overrides)
    return [f"++{each}" if resumes and each.startswith(_OWN) else each for each in overrides]


def is_sweep(arguments: Sequence[str]) -> bool:
    return not {"-m", "--multirun", "hydra.mode=MULTIRUN"}.isdisjoint(arguments)


def quoted(override: str, sweep: bool = False) -> str:
    """The override with its path in quotes, if it has one. In a sweep, a comma outside quotes separates paths."""
    match = _PATHS.fullmatch(override)
    if not match:
        return override
    values = _SWEEP_VALUE.findall(match[2]) if sweep else [match[2]]
    return f"{match[1]}=" + ",".join(v if v == "null" or re.fullmatch(_QUOTED, v) else literal(v) for v in values)


def literal(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def sweep_folder(arguments: Sequence[str]) -> Path:
    """Where the sweep's runs go, each in a folder with its number."""
    given = {match[1].lstrip("+"): match[2] for match in map(_PATHS.fullmatch, arguments) if match}
    name = given.get("hydra.sweep.dir") or given.get("output_dir", "null")
    return new_folder() if name == "null" else user_path(name[1:-1] if re.fullmatch(_QUOTED, name) else name)


def new_folder() -> Path:
    return Path("outputs") / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
