"""Command lines as people type them, made fit for Hydra's grammar."""

import argparse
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
    *(f"hints.{name}" for name in ("terms", "model", "predictions")),
    "replay",
)
"""The settings that say where a run's inputs are."""
LAYER_PATH = re.compile(r"data\.layers\.\w+\.(?:train|test)")

_PATH_KEYS = "|".join(
    [LAYER_PATH.pattern, *map(re.escape, (*PATHS, "output_dir", "resume", "hydra.sweep.dir", "hints.llm.url"))]
)
_PATHS = re.compile(rf"(\+{{0,2}}(?:{_PATH_KEYS}))=(.*)", re.DOTALL)
_SAVED_WITH_A_RUN = ("model.", "consumer.", "data.layers.")
_OVERRIDE = re.compile(r"~|[+\w][^=\s]*=")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SWEEP_VALUE = re.compile(rf"(?:{_QUOTED})(?=,|$)|[^,]+")


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """Put paths in quotes, and options last, since Hydra takes overrides only in one unbroken run."""
    overrides = [argument for argument in arguments if _OVERRIDE.match(argument)]
    options = [argument for argument in arguments if argument not in overrides]
    return [*(quoted(override, is_sweep(arguments)) for override in for_resuming(overrides)), *options]


def for_resuming(overrides: Sequence[str]) -> list[str]:
    """A resumed run has its own taggers and layers, whose keys Hydra must not look for in the defaults."""
    resumes = any(override.startswith("resume=") and override != "resume=null" for override in overrides)
    return [f"++{each}" if resumes and each.startswith(_SAVED_WITH_A_RUN) else each for each in overrides]


def config_folders(arguments: Sequence[str]) -> list[Path]:
    """Return the folder that `--config-dir` adds to Hydra's search path, if there is one."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=Path, action="append", default=[])
    parser.add_argument("--cfg", "-c")  # or else -c would be taken for -cd
    return parser.parse_known_args(arguments)[0].config_dir


def is_sweep(arguments: Sequence[str]) -> bool:
    """Say whether the command line itself asks for several runs."""
    return not {"-m", "--multirun", "hydra.mode=MULTIRUN"}.isdisjoint(arguments)


def quoted(override: str, sweep: bool = False) -> str:
    """Put an override's path in quotes, if it has one. In a sweep, a comma outside quotes separates paths."""
    match = _PATHS.fullmatch(override)
    if not match:
        return override
    values = _SWEEP_VALUE.findall(match[2]) if sweep else [match[2]]
    return f"{match[1]}=" + ",".join(v if v == "null" or re.fullmatch(_QUOTED, v) else literal(v) for v in values)


def literal(text: str) -> str:
    """Quote a value, so that Hydra's grammar takes it as it is."""
    return QuotedString(text, Quote.single).with_quotes()


def sweep_folder(arguments: Sequence[str]) -> Path:
    """Return where the sweep's runs go, each in a folder with its number."""
    given = {match[1].lstrip("+"): match[2] for match in map(_PATHS.fullmatch, arguments) if match}
    name = given.get("hydra.sweep.dir") or given.get("output_dir", "null")
    return new_folder() if name == "null" else user_path(name[1:-1] if re.fullmatch(_QUOTED, name) else name)


def new_folder() -> Path:
    """Return a path under `outputs` that no other run has."""
    return Path("outputs") / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
