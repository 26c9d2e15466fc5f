"""Constructor arguments: which ones a class takes, and which ones an object was given."""

import inspect
import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class NotJson:
    """Stands for an argument that JSON cannot hold."""

    type_name: str


class RemembersArguments:
    """Keeps a JSON copy of the arguments that an object is constructed with, whatever its `__init__` does with them."""

    _arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        given = dict(zip(_positional_names(cls), args, strict=False)) | kwargs
        instance._arguments = {name: _as_json(value) for name, value in given.items()}
        return instance


def parameters_of(kind: type) -> dict[str, inspect.Parameter]:
    """The parameters of a constructor, with those of the base classes that it passes `**options` on to."""
    parameters = dict(inspect.signature(kind, eval_str=True).parameters)
    if parameters.pop("options", None):
        return parameters_of(kind.__mro__[1]) | parameters
    return parameters


def takes_keyword(kind: type, name: str) -> bool:
    """Whether a constructor accepts this keyword, by its name or through `**`."""
    parameters = inspect.signature(kind).parameters
    return name in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


def _positional_names(kind: type) -> list[str]:
    """The names that positional arguments get. Those in `*args` are taken to go on to the base class."""
    names = []
    for constructor in (vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)):
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        names += [parameter.name for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]
        if not any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            break
    return names


def _as_json(value: Any) -> Any:
    """A copy of the value as it would be read back from JSON, or `NotJson`."""
    if isinstance(value, np.generic):
        value = value.item()
    return json.loads(json.dumps(value)) if _is_json(value) else NotJson(type(value).__name__)


def _is_json(value: Any) -> bool:
    """Stricter than `json.dumps`, which would turn the keys of `{1: 2}` into strings."""
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float)
