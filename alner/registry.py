"""The names of all taggers, utilities, selection rules, committees and stopping rules.

Settings, saved models, committees, combinations and the server all look their parts up here. A part is built in, or
it becomes known in one of three ways:

- An installed package declares an entry point, in a group such as `alner.taggers` or `alner.utilities`.
- A program calls `register`, as in `@registry.utilities.register("gini")`.
- A Python file that calls `register` is named by `alner --plugin FILE`, `add_plugin` or `$ALNER_PLUGINS`.

A part is imported when it is first looked up, so listing the names of built-in and installed parts loads no torch.
"""

import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from alner.errors import AlnerError, FileError

__all__ = ["Registry", "add_plugin", "committees", "selections", "stopping_rules", "taggers", "utilities"]

PLUGINS_VARIABLE = "ALNER_PLUGINS"
PLUGIN_HINT = "A part of your own needs its package installed, or its file named, as in: alner --plugin my_parts.py ..."

Class = TypeVar("Class", bound=type)


class Registry(MutableMapping[str, Any]):
    """The parts of one kind: a mapping from their names to their classes.

    Args:
        group: The group of entry points in which installed packages declare such parts.
        base: The class that they all derive from, as `package:Class`.
        built_in: For each of alner's own parts, the name of its class in that package.
        has_name: Whether a part is saved under its class attribute `name`, which must then be its name here.

    Examples:
        >>> from alner import registry
        >>> registry.utilities["margin"](aggregate="max").aggregate
        'max'
    """

    def __init__(self, group: str, base: str, built_in: Mapping[str, str], has_name: bool = False) -> None:
        self.group = group
        self._base = base
        self._has_name = has_name
        package = base.partition(":")[0]
        self.built_in = {name: f"{package}:{attribute}" for name, attribute in built_in.items()}
        """Where each of alner's own parts is, as `package:Class`."""
        self._registered: dict[str, type] = {}

    def register(self, name: str) -> Callable[[Class], Class]:
        """Make a class known under a name, in this process.

        Args:
            name: Letters, digits and underscores, beginning with a letter.

        Returns:
            A decorator that registers the class and returns it.

        Raises:
            AlnerError: If the name is not valid or belongs to another class, or the class is of another kind.

        Examples:
            >>> from alner import registry
            >>> from alner.acquisition import TokenUtility
            >>> @registry.utilities.register("gini")
            ... class Gini(TokenUtility):
            ...     def of_tokens(self, marginals):
            ...         return 1 - marginals.square().sum(-1)
            >>> del registry.utilities["gini"]
        """
        if not isinstance(name, str):
            raise AlnerError('`register` takes a name. Write it as @registry.taggers.register("my_tagger").')

        def decorate(part: Class) -> Class:
            self[name] = part
            return part

        return decorate

    def named(self, name: str, argument: str = "`name`") -> Any:
        """Look a class up for a user who typed its name.

        Args:
            name: The part's name.
            argument: What the error calls the place where the name was given.

        Returns:
            The class.

        Raises:
            AlnerError: If there is no such part, or it cannot be imported.
        """
        if not isinstance(name, str) or name not in self:
            raise AlnerError(f"{argument} is {name!r}. Choose one of: {', '.join(self)}. {PLUGIN_HINT}")
        return self[name]

    def outside(self) -> list[str]:
        """Return the names of the parts that are not built in, sorted. This imports the plug-in files, if any."""
        _import_plugins()
        return sorted({*self._registered, *self._installed})

    def registered_as(self, target: str) -> type | None:
        """Return the registered class with this `target_of`, if any. One from a notebook cannot be imported."""
        _import_plugins()
        return next((part for part in self._registered.values() if target_of(part) == target), None)

    def __getitem__(self, name: str) -> Any:
        if name in self.built_in:
            return pkgutil.resolve_name(self.built_in[name])
        _import_plugins()
        if name in self._registered:
            return self._registered[name]
        entry = self._installed[name]
        try:
            part = entry.load()
        except Exception as error:
            raise AlnerError(
                f"The plug-in {name} cannot be imported from {entry.value} ({type(error).__name__}: {error}). "
                "Mend its package, or uninstall it."
            ) from error
        if isinstance(part, type):
            self._adopt(name, part)
        return part

    def __setitem__(self, name: str, part: type) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name.lower() in ("none", "null", "true", "false"):
            raise AlnerError(f"A part cannot be named {name!r}. Choose a name of letters, digits and underscores.")
        earlier = self._registered.get(name, part)
        if name in self.built_in or target_of(earlier) != target_of(part):  # a notebook's cell may be run again
            raise AlnerError(f"There is a part named {name} in {self.group} already. Choose another name.")
        self._adopt(name, part)
        self._registered[name] = part

    def __delitem__(self, name: str) -> None:
        del self._registered[name]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self.outside()

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self.outside()])

    def __len__(self) -> int:
        return len(self.built_in) + len(self.outside())

    @cached_property
    def _installed(self) -> dict[str, Any]:
        return {entry.name: entry for entry in entry_points(group=self.group) if entry.name not in self.built_in}

    def _adopt(self, name: str, part: type) -> None:
        """Check an outside class. It gets its own `name`, since with an inherited one it would load as its parent."""
        if not isinstance(part, type) or not issubclass(part, pkgutil.resolve_name(self._base)):
            raise AlnerError(f"{name} cannot be in {self.group}. Derive its class from {self._base.replace(':', '.')}.")
        if not self._has_name:
            return
        if (declared := vars(part).get("name", name)) != name:
            raise AlnerError(f"{part.__name__} has the `name` {declared!r}, but is known as {name!r}. Use one name.")
        part.name = name  # type: ignore[attr-defined]


taggers = Registry(
    "alner.taggers",
    "alner.taggers:Tagger",
    {
        "feature_crf": "FeatureCRF",
        "frozen_transformer_crf": "FrozenTransformerCRF",
        "bilstm_crf": "BiLSTMCRF",
        "transformer_crf": "TransformerCRF",
        "maxent": "MaxEnt",
        "naive_bayes": "NaiveBayes",
        "svm": "SVM",
        "hmm": "HMM",
    },
    has_name=True,
)
"""The values of `model`, `consumer` and `committee.members`, and what a saved model names."""

utilities = Registry(
    "alner.utilities",
    "alner.acquisition:Utility",
    {
        "margin": "Margin",
        "least_confidence": "LeastConfidence",
        "entropy": "Entropy",
        "sequence_least_confidence": "SequenceLeastConfidence",
        "sequence_margin": "SequenceMargin",
        "sequence_entropy": "SequenceEntropy",
        "mnlp": "MNLP",
        "vote_entropy": "VoteEntropy",
        "bald": "BALD",
        "kl_to_mean": "BALD",
        "f_complement": "FComplement",
        "variation_ratio": "VariationRatio",
        "random": "Random",
        "longest": "Longest",
        "shortest": "Shortest",
        "cheapness": "Cheapness",
        "density": "Density",
        "rarity": "Rarity",
    },
)
"""The values of `acquisition` and `acquisition.criteria`."""

selections = Registry(
    "alner.selections",
    "alner.acquisition:Selection",
    {"diverse": "Diverse", "top": "Top", "coreset": "Coreset", "badge": "Badge"},
)
"""The values of `selection`."""

committees = Registry(
    "alner.committees",
    "alner.taggers:Committee",
    {"bagging": "Bagging", "mc_dropout": "MCDropout", "heterogeneous": "Heterogeneous"},
)
"""The values of `committee`."""

stopping_rules = Registry(
    "alner.stopping_rules",
    "alner.loop:Rule",
    {
        "intrinsic": "Intrinsic",
        "stable_predictions": "StablePredictions",
        "agreement_slope": "AgreementSlope",
        "target_f1": "TargetF1",
    },
    has_name=True,
)
"""The values of `stopping`."""


hints = Registry(
    "alner.hints",
    "alner.hints:Hint",
    {"terms": "Terms", "hugging_face": "HuggingFaceModel", "spacy": "SpacyModel", "predictor": "Predictor"}
    | {"predictions": "Predictions"},
)
"""The kinds of hint that a saved model or a project can hold."""


def add_plugin(path: str | Path) -> None:
    """Make the parts that a Python file registers known to this process, and to those that it starts.

    The file is imported when a name is next looked up. Modules in its folder can be imported from it.

    Args:
        path: A `.py` file. It is code that will be run, so name only files that you trust.

    Raises:
        FileError: If there is no such Python file.
    """
    files = dict.fromkeys([*plugin_files(), _python_file(path)])
    os.environ[PLUGINS_VARIABLE] = os.pathsep.join(map(str, files))


def plugin_files() -> list[Path]:
    """Return the files that `$ALNER_PLUGINS` names, without importing them."""
    return [_python_file(name) for name in os.environ.get(PLUGINS_VARIABLE, "").split(os.pathsep) if name]


def target_of(part: Any) -> str:
    """Return the dotted path of a class or a function, as a config's `_target_` has it."""
    return f"{part.__module__}.{part.__qualname__}"


def _python_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.suffix != ".py" or "." in path.stem or not path.is_file():
        raise FileError(path, f"there is no such plug-in. Name a .py file in --plugin or ${PLUGINS_VARIABLE}.")
    return path.resolve()


def _import_plugins() -> None:
    """Import each file as an ordinary module, so that a run's config can name its classes."""
    for path in plugin_files():
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        found = find_spec(path.stem)
        if found is None or Path(found.origin or "").resolve() != path:
            raise FileError(path, f"Python has another module named {path.stem}. Rename this file.")
        try:
            import_module(path.stem)
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            message = f"this plug-in cannot be imported. {type(error).__name__}: {error}"
            raise FileError(path, message, lines[-1] if lines else None) from error
