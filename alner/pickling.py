"""Pickling objects that have loaded something from outside, such as a model's weights or a database."""

from functools import cached_property
from typing import Any, Self


class ReloadsWhenUnpickled:
    """A pickle leaves out the values of its cached properties. A plain copy shares them."""

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {name: value for name, value in vars(self).items() if not _is_cached(kind, name)}

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other


def _is_cached(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), cached_property)
