"""The types of all settings. The values of a group's options stand in `conf/`."""

from dataclasses import dataclass, field
from typing import Any

from omegaconf import MISSING

from alner.corpus.language import AUTO
from alner.corpus.splitting import RULES
from alner.policy.hints import LLM_BUDGET

PARTS = ("model", "committee", "consumer", "acquisition", "selection", "annotation", "cost", "balance", "stopping")
"""The groups whose settings are a class (`_target_`) and its arguments."""


@dataclass
class Layer:
    """Further labels for the same sentences: by default in the corpus's own files, in the column of its name."""

    train: str | None = None
    test: str | None = None
    column: str | None = None
    scheme: str | None = None


@dataclass
class Data:
    """Where a run's corpora are, how to read them, and what to leave out of them."""

    train: str | None = None
    dev: str | None = None
    test: str | None = None
    validation: str | None = None
    dataset: str | None = None
    subset: str | None = None
    revision: str | None = None
    format: str | None = None
    language: str = AUTO
    encoding: str = AUTO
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
    spans_field: str | None = None
    span_keys: str | None = None
    ends: str | None = None
    records: str | None = None
    sheet: str | None = None
    outside: str | None = None
    abbreviations: list[str] = field(default_factory=list)
    rules: int = RULES
    empty: str | None = None
    keep_overlap: bool = False
    """Whether a test set keeps its sentences even if many of them are in the pool."""


@dataclass
class Tasks:
    """How one batch is chosen for several layers. The fields are those of `MultiTaskLearner`."""

    rule: str | None = MISSING
    weights: list[float] | None = MISSING


@dataclass
class Loop:
    """The sizes and the schedule of a run's rounds. `conf/loop/active.yaml` explains each."""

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
    seed_sampler: str = "random"
    refit_every: int | None = None
    self_training: bool = False  # as in a run that was saved without this key
    train_on_audit: bool | None = False


@dataclass
class LanguageModel:
    """A server that speaks OpenAI's chat protocol. Its key is in `$ALNER_LLM_KEY`, and never in the settings."""

    url: str | None = None
    model: str | None = None
    guidelines: str = ""
    budget: int = LLM_BUDGET


@dataclass
class Hints:
    """What is known before the first answer. `conf/config.yaml` explains each."""

    terms: str | None = None
    model: str | None = None
    predictions: str | None = None
    terms_options: Any = None
    predictions_options: Any = None
    types: Any = None
    llm: LanguageModel = field(default_factory=LanguageModel)
    keep: bool = True


@dataclass
class Mistakes:
    """The simulated annotators' rates of mistakes. Each is a number for all, or a list with one for each annotator."""

    miss: Any = 0.0
    swap: Any = 0.0
    shift: Any = 0.0
    spurious: Any = 0.0
    accept: Any = 0.0


@dataclass
class Finish:
    """A goal for the whole of `data.train`. The fields are those of `Goal`, and without a `recall` there is none."""

    recall: float | None = None
    precision: float | None = None
    measure: str = "exact"
    types: list[str] | None = None


@dataclass
class Settings:
    """All the settings of a run, as `compose` returns them.

    Each field of type Any is a dictionary with a class (`_target_`) and its arguments. `alner train --help` lists every
    key with its value.
    """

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
    hints: Hints = field(default_factory=Hints)
    mistakes: Mistakes = field(default_factory=Mistakes)
    finish: Finish = field(default_factory=Finish)
    tracker: Any = field(default_factory=lambda: {"_target_": None})
