"""The taggers, strategies and committees that a lead can choose: presets of alner's own parts, and every plug-in.

To describe a plug-in, it must be imported, and it imports torch. So the server has another process do that, once.
"""

import logging
import sys
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from alner import registry
from alner.errors import AlnerError
from alner.lifetime import children

if TYPE_CHECKING:
    from alner.taggers import Tagger

log = logging.getLogger(__name__)

Setting = Literal["tagger", "strategy", "committee"]


@dataclass(frozen=True)
class Choice:
    """One value of a project's setting.

    Attributes:
        title: What the pages show.
        overrides: What it stands for, as `alner train` takes it.
        gives: For a tagger, its abilities: `probabilities`, `token vectors` and `dropout`.
        needs: For a strategy or a committee, the abilities that the tagger must have.
    """

    title: str
    overrides: list[str] = field(default_factory=list)
    gives: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()


_SPARSE = frozenset({"probabilities", "token vectors"})
_NEURAL = _SPARSE | {"dropout"}

PRESETS: dict[Setting, dict[str, Choice]] = {
    "tagger": {
        name: Choice(title, [f"model={name}"], gives)
        for name, title, gives in [
            ("frozen_transformer_crf", "Pretrained encoder (recommended)", _NEURAL),
            ("feature_crf", "Word features: fastest, and needs no download", _SPARSE),
            ("bilstm_crf", "BiLSTM: slow without a GPU", _NEURAL),
            ("transformer_crf", "Fine-tuned transformer: the most accurate, with slower fits", _NEURAL),
        ]
    },
    "strategy": {
        "uncertainty": Choice("What the model is unsure of (recommended)"),
        "uncertainty_per_second": Choice("The same, for the time that it takes", ["cost=seconds"]),
        "rare_types": Choice("The same, favouring rare types", ["balance=boost"]),
        "disagreement": Choice("What a committee disagrees on", ["acquisition=vote_entropy"]),
        "random": Choice("Random sentences", ["acquisition=random"]),
    },
    "committee": {
        "none": Choice("One model", ["committee=none"]),
        "bagging": Choice("Bagging", ["committee=bagging"]),
        "mc_dropout": Choice("Dropout", ["committee=mc_dropout"], needs=frozenset({"dropout"})),
        "heterogeneous": Choice("Different learners", ["committee=heterogeneous"]),
    },
}

_REGISTRIES: dict[Setting, registry.Registry] = {
    "tagger": registry.taggers,
    "strategy": registry.utilities,
    "committee": registry.committees,
}


def choices() -> dict[Setting, dict[str, Choice]]:
    """Return each setting's values by name, the presets first.

    Raises:
        FileError: If a plug-in file cannot be imported.
    """
    if "torch" in sys.modules:
        return _with_plugins()
    if registry.plugin_files() or any(parts.outside() for parts in _REGISTRIES.values()):
        return _from_another_process()
    return PRESETS


def choice(setting: Setting, name: str) -> Choice | None:
    """Return the value of this name, if there is one. For a preset, no plug-in is looked at."""
    return PRESETS[setting].get(name) or choices()[setting].get(name)


@cache
def _from_another_process() -> dict[Setting, dict[str, Choice]]:
    with children(1) as pool:
        return pool.submit(_with_plugins).result()


def _with_plugins() -> dict[Setting, dict[str, Choice]]:
    found = {setting: dict(presets) for setting, presets in PRESETS.items()}
    for setting, parts in _REGISTRIES.items():
        for name in parts.outside():
            try:
                found[setting].setdefault(name, _described(setting, name, parts[name]))
            except (AlnerError, TypeError) as error:  # such as a constructor that needs an argument
                log.warning("The plug-in %s is not offered to projects. %s", name, error)
    return found


@cache
def _described(setting: Setting, name: str, part: Any) -> Choice:
    """A project has a plug-in with its default arguments, so those decide what it gives or needs."""
    title = f"{name} (plug-in)"
    if setting == "committee":
        return Choice(title, [f"committee={name}"])
    made = part()
    if setting == "strategy":
        needs = {"probabilities": made.needs_probabilities, "token vectors": made.needs_token_vectors}
        return Choice(title, [f"acquisition={name}"], needs=_those_that_hold(needs))
    selection = [] if made.gives_token_vectors else ["selection=top"]
    return Choice(title, [f"model={name}", *selection], abilities_of(made))


def abilities_of(tagger: "Tagger") -> frozenset[str]:
    """Return what a tagger gives, in the words of `Choice.gives`."""
    return _those_that_hold(
        {
            "probabilities": tagger.gives_probabilities,
            "token vectors": tagger.gives_token_vectors,
            "dropout": bool(tagger.dropout_layers),
        }
    )


def _those_that_hold(abilities: dict[str, bool]) -> frozenset[str]:
    return frozenset(ability for ability, holds in abilities.items() if holds)
