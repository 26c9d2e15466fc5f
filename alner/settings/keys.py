"""The keys in `conf/` of the arguments that errors name. Each table is for `alner.errors.renaming_arguments`."""

from collections.abc import Iterable

from alner.settings.schema import Settings


def keys_in(group: str, arguments: Iterable[str]) -> dict[str, str]:
    """For arguments that keep their names as the keys of a group."""
    return {name: f"{group}.{name}" for name in arguments}


SCHEDULE = keys_in("loop", ["budget", "budget_unit", "batch_size", "seed_size", "batch_seconds", "audit_size"])
SHORTLIST = {"size": "loop.subsample"} | keys_in("loop", ["rescore", "full_pass_every"])
CASCADE = {"passed": "loop.cascade_passed", "sample": "loop.cascade_sample"}
MONITOR = {"validation": "data.validation", "validation_size": "loop.validation_size", "agreement": "loop.monitor"}
SIMULATION = {
    "every": "loop.consumer_every",
    **keys_in("loop", ["partitions", "refit_every"]),
    **keys_in("tasks", ["rule", "weights"]),
}

_LEARNER = {
    "tagger": "model",
    "utility": "acquisition",
    "subsample": "loop.subsample",
    "chunks": "+data.layers.chunk.train=FILE",
    "source": "cost.source",
    "types": "balance.types",
    "train_on_audit": "loop.train_on_audit",
    "url": "hints.llm.url",
} | {name: name for name in ("committee", "selection", "annotation", "cost", "balance", "stopping", "seed", "device")}


def keys_of(settings: Settings) -> dict[str, str]:
    """For the errors of a learner or a run as a whole. Where a name is ambiguous, it is taken to be the tagger's."""
    keys = keys_in("committee", settings.committee)
    for group in ("consumer", "model"):
        keys |= keys_in("model", getattr(settings, group))
    return keys | _LEARNER
