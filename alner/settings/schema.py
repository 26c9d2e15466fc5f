"""The types of all settings. The values of a group's options stand in `conf/`."""

from dataclasses import dataclass, field, make_dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from alner.acquisition import Balance, Cost, Diverse, TokenUtility, combined
from alner.loop import AgreementSlope, Partial, StablePredictions, TargetF1
from alner.taggers import Bagging, Heterogeneous, MCDropout
from alner.taggers.base import parameters_of
from alner.taggers.loading import BUILT_IN

_BUILT = ("tagger", "chunks")  # arguments that are no settings


@dataclass
class Layer:
    """Further labels for the same sentences: by default in the corpus's own files, in the column of its name."""

    train: str | None = None
    test: str | None = None
    column: str | None = None
    scheme: str | None = None


@dataclass
class Data:
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    validation: str | None = None
    dataset: str | None = None
    subset: str | None = None
    revision: str | None = None
    format: str | None = None
    language: str = "en"
    encoding: str = "utf-8"
    scheme: str | None = None
    token_column: str | None = None
    tag_column: str | None = None
    text_column: str | None = None
    split_seed: int = 0
    group_by: str = "auto"
    drop_types: list[str] = field(default_factory=list)
    min_length: int | None = None
    max_length: int | None = None
    layers: dict[str, Any] = field(default_factory=dict)
    """Each holds the keys of a `Layer`. Hydra could not add one if that were the type."""


@dataclass
class Tasks:
    rule: str | None = MISSING
    weights: list[float] | None = MISSING


@dataclass
class Loop:
    passive: bool = MISSING
    budget: float | None = MISSING
    budget_unit: str = MISSING
    batch_size: int = MISSING
    seed_size: int = MISSING
    batch_seconds: float | None = MISSING
    subsample: int | None = MISSING
    rescore: float = MISSING
    full_pass_every: int | None = MISSING
    cascade: bool | None = MISSING
    cascade_passed: float = MISSING
    cascade_sample: int | None = MISSING
    consumer_every: int | None = MISSING
    monitor: bool | None = MISSING
    validation_size: int = MISSING
    audit_size: int = MISSING
    stop_early: bool = MISSING
    partitions: int | None = MISSING


@dataclass
class Settings:
    """Each group of type Any is a class (`_target_`) and its arguments, so any package can add one."""

    data: Data = field(default_factory=Data)
    model: Any = MISSING
    committee: Any = MISSING
    consumer: Any = MISSING
    acquisition: Any = MISSING
    selection: Any = MISSING
    annotation: Any = MISSING
    cost: Any = MISSING
    balance: Any = MISSING
    stopping: Any = MISSING
    tasks: Tasks = field(default_factory=Tasks)
    loop: Loop = field(default_factory=Loop)
    seed: int = MISSING
    device: str = MISSING
    output_dir: str | None = MISSING
    resume: str | None = MISSING
    replay: str | None = MISSING


def register() -> None:
    """A group's option names one of these in its defaults, so that Hydra checks its keys and their types."""
    store = ConfigStore.instance()
    store.store("schema", Settings)
    others: dict[str, Any] = {"token_utility": TokenUtility, "diverse": Diverse, "combined": combined}
    others |= {"partial": Partial, "cost": Cost, "balance": Balance}
    others |= {rule.name: rule for rule in (StablePredictions, AgreementSlope, TargetF1)}
    committees = {"bagging": Bagging, "mc_dropout": MCDropout, "heterogeneous": Heterogeneous}
    for name, kind in (BUILT_IN | committees | others).items():
        types = {name: parameter.annotation for name, parameter in parameters_of(kind).items() if name not in _BUILT}
        fields = [(name, annotation, MISSING) for name, annotation in ({"_target_": str} | types).items()]
        store.store(name, make_dataclass(kind.__name__, fields), group="schema")
