"""The types of all settings. The values of a group's options stand in `conf/`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING


@dataclass
class Data:
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    dataset: str | None = None
    subset: str | None = None
    revision: str | None = None
    language: str = "en"
    encoding: str = "utf-8"
    scheme: str | None = None
    token_column: str | None = None
    tag_column: str | None = None
    split_seed: int = 0
    group_by: str = "auto"
    drop_types: list[str] = field(default_factory=list)
    min_length: int | None = None
    max_length: int | None = None


@dataclass
class Loop:
    passive: bool = MISSING
    budget: float | None = MISSING
    budget_unit: str = MISSING
    batch_size: int = MISSING
    seed_size: int = MISSING
    subsample: int | None = MISSING


@dataclass
class Settings:
    """`model`, `acquisition` and `selection` are a class (`_target_`) and its arguments, so any package can add one."""

    data: Data = field(default_factory=Data)
    model: Any = MISSING
    acquisition: Any = MISSING
    selection: Any = MISSING
    loop: Loop = field(default_factory=Loop)
    seed: int = MISSING
    device: str = MISSING
    output_dir: str | None = MISSING
    resume: str | None = MISSING


@dataclass
class _Part:
    _target_: str = MISSING


@dataclass
class _FeatureCRF(_Part):
    language: str = MISSING
    scheme: str = MISSING
    l2: float = MISSING
    miss_margin: float = MISSING
    tolerance: float = MISSING
    max_iterations: int = MISSING


@dataclass
class _FrozenTransformerCRF(_FeatureCRF):
    encoder: str | None = MISSING
    revision: str | None = MISSING
    layers: list[int] | None = MISSING
    vector_norm: float = MISSING
    cache_dir: str | None = MISSING
    device: str = MISSING


@dataclass
class _TokenUtility(_Part):
    aggregate: str = MISSING


@dataclass
class _Diverse(_Part):
    threshold: float = MISSING


def register() -> None:
    store = ConfigStore.instance()
    store.store("schema", Settings)
    store.store("feature_crf", _FeatureCRF, group="schema")
    store.store("frozen_transformer_crf", _FrozenTransformerCRF, group="schema")
    store.store("token_utility", _TokenUtility, group="schema")
    store.store("diverse", _Diverse, group="schema")
