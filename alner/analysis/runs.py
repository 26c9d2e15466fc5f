"""Runs' folders, as tidy tables."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from alner.analysis.curves import Curve
from alner.errors import FileError, require_choice
from alner.storage import read_json, user_path

RUN_VERSION = 1
_BEFORE_THEIR_KEYS = (
    {f"loop.{name}": "False" for name in ("self_training", "train_on_audit")}
    | {f"hints.{name}": "None" for name in ("terms", "model", "predictions", "llm.model")}
    | {f"hints.{name}_options": "None" for name in ("terms", "predictions")}
    | {f"data.{name}": "None" for name in ("spans_field", "span_keys", "ends", "records", "sheet", "outside")}
    | {f"mistakes.{name}": "0.0" for name in ("miss", "swap", "shift", "spurious", "accept")}
)
"""What a run had that was saved before these settings existed."""
_GAINED: dict[str, dict[str, Any]] = {
    "MCDropout": {"candidates": None},
    "TransformerCRF": {"tuned_layers": None, "cache_dir": None, "cache_gb": 10.0},
    "BiLSTMCRF": {"encoder": None, "cache_dir": None},
}
CONFIG, PROVENANCE, FINISHED, FAILED = "config.yaml", "provenance.json", "finished.json", "error.txt"

_NO_STRATEGY = ("seed", "output_dir", "resume", "device", "cache_dir", "cache_gb", "loop.budget", "loop.budget_unit")
_DATA_PATHS = tuple(
    f"data.{name}" for name in ("train", "dev", "test", "validation", "rules", "abbreviations", "encoding")
)


def with_later_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Give a run's config, in which each part has the settings that it has gained since, as they were in effect."""
    whole = dict(config)
    for group in ("model", "consumer", "committee"):
        if isinstance(part := config.get(group), Mapping):
            whole[group] = _GAINED.get(_class_of(part), {}) | dict(part)
    if _class_of(config.get("model")) == "FrozenTransformerCRF" and "candidates" in (whole.get("committee") or {}):
        whole["committee"]["candidates"] = None  # its committee screens nothing
    return whole


def _class_of(part: object) -> str:
    return str(part.get("_target_")).rpartition(".")[2] if isinstance(part, Mapping) else ""


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    config: dict[str, Any]
    provenance: dict[str, Any]
    curve: Curve

    @classmethod
    def read(cls, path: Path) -> "Run":
        provenance = read_json(path / PROVENANCE, RUN_VERSION)
        try:
            config = yaml.safe_load((path / CONFIG).read_bytes())
            if not isinstance(config, dict) or not {"seed", "loop"} <= config.keys():
                raise yaml.YAMLError
        except yaml.YAMLError:
            raise FileError(path / CONFIG, "this is no run's config. Undo the last change to it.") from None
        return cls(path, config, provenance, _read_curve(path))

    @property
    def is_finished(self) -> bool:
        return (self.path / FINISHED).exists()

    @property
    def seed(self) -> int:
        return self.config["seed"]

    @property
    def data(self) -> tuple[str, str]:
        """Hashes of the pool and the test set. Runs can be compared only if these are the same."""
        corpora = self.provenance["corpora"]
        return corpora["train"]["sha256"], corpora["test"]["sha256"]

    @property
    def is_random(self) -> bool:
        return self.settings.get("acquisition") == "Random"

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those that make a strategy, by their keys. A group's own key has its class."""
        skipped = (*_NO_STRATEGY, *_DATA_PATHS)
        values = flattened({key: value for key, value in with_later_settings(self.config).items() if key != "tracker"})
        own = {k: v for k, v in values if k not in skipped and k.rpartition(".")[2] not in skipped}
        validation = self.provenance["corpora"].get("validation")  # its sentences leave the pool
        return _BEFORE_THEIR_KEYS | own | {"data.validation": validation["sha256"][:8] if validation else "None"}


class Runs:
    """Several runs, as tables. `load_runs` reads them from their folders.

    A run's `strategy` names the settings in which it differs from the others, apart from the seed. Those that only
    follow from its choice of a part, such as the sizes of a BiLSTM, are left out.

    Args:
        found: The runs.
        failed: The folders of the jobs that ended in an error.
    """

    def __init__(self, found: Iterable[Run], failed: Iterable[Path] = ()) -> None:
        self.all = list(found)
        self.failed = list(failed)
        self.strategy = _strategies(self.all)

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its strategy and seed, whether it has finished, and its number of rounds."""
        return pd.DataFrame(
            self._keys(run) | {"finished": run.is_finished, "rounds": len(run.curve)} for run in self.all
        )

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each run and round, with the columns of `curve.csv`."""
        return pd.DataFrame(self._keys(run) | point for run in self.all for point in run.curve)

    @property
    def types(self) -> pd.DataFrame:
        """A row for each run, round and type, with the columns of `types.csv`."""
        options: dict[str, Any] = {"dtype": {"type": str}, "keep_default_na": False}
        tables = [
            pd.read_csv(run.path / "types.csv", **options).assign(**self._keys(run)) for run in self.all if run.curve
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def by_strategy(self) -> dict[str, dict[int, Run]]:
        """The runs of each, by seed. Raises if they are not all finished and on the same data."""
        groups, left_out = self.comparable()
        if left_out or len(groups) > 1:
            run, reason = next(iter(left_out.items()), None) or (
                groups[1].all[0],
                "its data differ from the others', or only some are passive",
            )
            raise FileError(run.path, f"{reason}. Load the runs without it, or use Runs.comparable().")
        found: dict[str, dict[int, Run]] = {}
        for run in self.all:
            found.setdefault(self.strategy[run], {})[run.seed] = run
        return found

    def display_names(self, names: Mapping[str, str] | None) -> dict[str, str]:
        """Each strategy's name, or the one that `names` has for it. An unknown key raises an `AlnerError`."""
        own = {name: name for name in self.strategy.values()}
        for name in names or ():
            require_choice("A key of `names`", name, own)
        return own | dict(names or {})

    def by_consumer(self) -> dict[str, "Runs"]:
        """The runs that have one, by its class."""
        consumers = dict.fromkeys(run.settings.get("consumer", "None") for run in self.all)
        return {c: Runs(run for run in self.all if run.settings.get("consumer") == c) for c in consumers if c != "None"}

    def comparable(self) -> tuple[list["Runs"], dict[Run, str]]:
        """The finished runs in groups with the same pool and test set, largest first; and why any other is left out.

        Passive runs have no curve, and so a group of their own.
        """
        groups: dict[object, dict[object, Run]] = {}
        left_out = {}
        for run in sorted(self.all, key=lambda run: -len(run.curve)):
            group = groups.setdefault((run.data, run.settings.get("loop.passive")), {}) if run.is_finished else {}
            if not run.is_finished:
                left_out[run] = f"it is unfinished, after {len(run.curve)} rounds"
            elif (first := group.setdefault((self.strategy[run], run.seed), run)) is not run:
                left_out[run] = f"it repeats the strategy and seed of {first.path}"
        kept = ([run for run in self.all if run in group.values()] for group in groups.values())
        return [Runs(group) for group in sorted(kept, key=len, reverse=True)], left_out

    def _keys(self, run: Run) -> dict[str, Any]:
        return {"run": str(run.path), "strategy": self.strategy[run], "seed": run.seed, "test_set": run.data[1][:8]}


def load_runs(*folders: str | Path) -> Runs:
    """Read every run in these `folders`, however deep.

    Raises:
        FileError: If a folder holds no run, or a run's files are damaged.

    Examples:
        >>> load_runs("outputs/sweep").curves.groupby("strategy").f1.max()
    """
    paths: dict[Path, Path] = {}
    failed: list[Path] = []
    for folder in map(user_path, folders):
        found = [path.parent for path in folder.rglob(PROVENANCE) if (path.parent / CONFIG).exists()]
        errors = sorted(path.parent for path in folder.rglob(FAILED))
        if not found and not errors:
            raise FileError(folder, "there is no run here. Give the folder of a run, or of a sweep.")
        paths |= {path.resolve(): path for path in sorted(found, key=lambda path: (len(str(path)), path))}
        failed += errors
    return Runs(map(Run.read, paths.values()), failed)


def _strategies(runs: Sequence[Run]) -> dict[Run, str]:
    """A part's setting is named only if it differs between the runs that have that same part."""

    def scope(run: Run, key: str) -> tuple[str, str | None]:
        return key, run.settings.get(key.rpartition(".")[0])

    values = defaultdict(set)
    for run in runs:
        for key, value in run.settings.items():
            values[scope(run, key)].add(value)
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    named = {run: [key for key in keys if key in run.settings and len(values[scope(run, key)]) > 1] for run in runs}
    return {
        run: ", ".join(f"{key}={run.settings[key]}" for key in own) or "the only strategy" for run, own in named.items()
    }


def _read_curve(folder: Path) -> Curve:
    if not (path := folder / "curve.csv").exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        try:
            curve = [{name: float(value) for name, value in row.items() if value != ""} for row in rows]
            if all({"round", "tokens_asked", "f1"} <= point.keys() for point in curve):
                return curve
        except (ValueError, TypeError):
            pass
    raise FileError(path, f"this was changed by hand. `alner train resume={folder}` writes it again.", rows.line_num)


def flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings as text, by keys such as `loop.budget`. A group's own key has the name of its class."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif key == "_target_":
            yield prefix[:-1], str(value).rpartition(".")[2]
        else:
            yield prefix + str(key), str(value)
