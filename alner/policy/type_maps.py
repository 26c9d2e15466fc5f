"""Which of a project's types each type of another system stands for."""

import re
from collections.abc import Mapping, Sequence

from alner.errors import AlnerError

_SYNONYMS = (
    ("per", "pers", "person", "people", "name"),
    ("loc", "location", "place", "gpe"),
    ("org", "organization", "organisation", "company", "corporation"),
    ("misc", "miscellaneous", "oth", "other"),
    ("disease", "disorder", "illness"),
    ("chem", "chemical", "simplechemical"),
    ("species", "organism", "taxon"),
)


def same_name(name: str, types: Sequence[str]) -> str | None:
    """Return the type with this name, apart from letter case and punctuation, if there is one."""
    if name in types:
        return name
    return next((label for label in types if _plain(label) == _plain(name)), None)


def proposed_map(own: Sequence[str], types: Sequence[str]) -> dict[str, str | None]:
    """Map each of another system's types to the type of the same name or a usual synonym, or else to None."""
    return {name: same_name(name, types) or _synonym(name, types) for name in own}


def checked_map(
    given: Mapping[str, str | None], own: Sequence[str] | None, types: Sequence[str], system: str
) -> dict[str, str | None]:
    """Return a user's map, with each name spelt as its owner spells it.

    Args:
        given: From the other system's types to the project's. None ignores a type.
        own: The other system's types, if they are known.
        types: The project's types.
        system: What messages call the other system.

    Raises:
        AlnerError: If a name is unknown on its side, or every type is ignored.
    """
    type_map: dict[str, str | None] = {}
    for name, label in given.items():
        source = str(name) if own is None else same_name(str(name), own)
        if source is None:
            raise AlnerError(f"{system} has no type {name!r}. Its types are: {', '.join(own or ())}. Mend `types`.")
        type_map[source] = None if label is None else same_name(str(label), types)
        if label is not None and type_map[source] is None:
            raise AlnerError(f"There is no type {label!r} for {system} to find. The types are: {', '.join(types)}.")
    if not any(type_map.values()):
        raise AlnerError(f"Every type of {system} is ignored, so it would find nothing. Map one at least, in `types`.")
    return type_map


def _synonym(name: str, types: Sequence[str]) -> str | None:
    synonyms = next((group for group in _SYNONYMS if _plain(name) in group), ())
    return next((label for label in types if _plain(label) in synonyms), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.casefold())
