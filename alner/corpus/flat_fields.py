"""Provenance and known types in a stored record, where they are flat fields among the user's own.

A document keeps `provenance` and `known_types` apart from `meta`, which is the user's. A record has all of them at its
top level: `round`, `seconds`, `known_types` and so on. A field with such a name and a fitting value is alner's.

A record has one more field, `alner_provenance`, where the flat fields cannot say everything. It holds alner's value, or
null, for each name whose top-level field is the user's or missing. Its `user_fields` holds the user's value for each
name whose top-level field alner needs.
"""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any

from alner.corpus.document import Document
from alner.corpus.provenance import IMPORTED, LABEL_SOURCES, Provenance
from alner.errors import AlnerError

OVERFLOW = "alner_provenance"
_DISPLACED = "user_fields"


def _is_list_of(kind: Any, value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str) and all(isinstance(v, kind) for v in value)


_FITS: dict[str, Callable[[Any], bool]] = {
    "round": lambda value: isinstance(value, Integral),
    "source": lambda value: isinstance(value, str) and value in ("person", "self_tagged", "imported"),
    "annotator": lambda value: isinstance(value, str | Integral),
    "audit": lambda value: isinstance(value, Integral) and value in (0, 1),
    "seconds": lambda value: value is None or isinstance(value, Real),
    "modelled_seconds": lambda value: value is None or isinstance(value, Real),
    "known_types": lambda value: value is None or _is_list_of(str, value),
    "self_tagged": lambda value: _is_list_of(Collection, value),
}
"""The flat names, each with a test of whether a value can have alner's meaning."""
_ALSO_ON_RAW_TEXT = ("known_types", "self_tagged")
_DEFAULTS = {each.name: each.default for each in fields(Provenance)} | {"known_types": None}


def flat_fields(document: Document) -> dict[str, Any]:
    """The user's fields, and the typed ones under each flat name that the user has not taken."""
    return document.meta | {
        name: value
        for name, value in _typed_values(document).items()
        if name not in document.meta and _is_ours(name, value, document.is_raw, has_source=True)
    }


def stored_fields(document: Document) -> dict[str, Any]:
    """The user's fields and the typed ones as plain data. `with_typed_fields` restores both."""
    if not document.meta and document.provenance is IMPORTED and document.known_types is None:
        return {}
    record = flat_fields(document)
    user_fields, values = document.meta, _typed_values(document)
    overflow: dict[str, Any] = {}
    for name in _DEFAULTS:
        value = values.get(name)
        if name not in user_fields:
            if value is not None and name not in record:
                overflow[name] = value
        elif value is not None and name != "source" and _is_ours(name, value, document.is_raw, has_source=True):
            overflow.setdefault(_DISPLACED, {})[name] = user_fields[name]
            record[name] = value
        elif value is not None or name == "seconds" or _is_ours(name, record[name], is_raw=False, has_source=True):
            overflow[name] = value
    return record | {OVERFLOW: overflow} if overflow else record


def with_typed_fields(document: Document) -> Document:
    """Give a document whose `meta` has a record's fields its provenance and known types. The user's stay in `meta`.

    Raises:
        AlnerError: If the field `alner_provenance` is damaged.
    """
    if OVERFLOW not in document.meta and _FITS.keys().isdisjoint(document.meta):
        return document
    record = dict(document.meta)
    overflow = _checked_overflow(record.pop(OVERFLOW, {}))
    displaced = overflow.pop(_DISPLACED, {})
    has_source = bool(overflow.get("source")) or _FITS["source"](record.get("source"))
    values = {
        name: _typed(name, value)
        for name, value in record.items()
        if name not in overflow and _is_ours(name, value, document.is_raw, has_source)
    }
    meta = {name: value for name, value in record.items() if name not in values} | displaced
    values |= {name: value for name, value in overflow.items() if value is not None}
    known_types = values.pop("known_types", None)
    return replace(
        document,
        meta=meta,
        provenance=Provenance(**values) if values else IMPORTED,
        known_types=None if known_types is None else tuple(known_types),
    )


def _is_ours(name: str, value: object, is_raw: bool, has_source: bool) -> bool:
    """Whether a flat field has alner's meaning. Raw text has no provenance, and a round comes with a source."""
    if name not in _FITS or not _FITS[name](value):
        return False
    if is_raw:
        return name in _ALSO_ON_RAW_TEXT
    return has_source or name != "round"


def _typed(name: str, value: Any) -> Any:
    if name == "annotator":
        return str(value)
    return bool(value) if name == "audit" else value


def _typed_values(document: Document) -> dict[str, Any]:
    """The typed fields that say something, by name. A round's source is always stated."""
    values = vars(document.provenance) | {"known_types": document.known_types}
    stated = ("source",) if document.provenance.round is not None else ()
    return {name: value for name, value in values.items() if value != _DEFAULTS[name] or name in stated}


def _checked_overflow(overflow: object) -> dict[str, Any]:
    def fits(name: str, value: Any) -> bool:
        if name == _DISPLACED:
            return isinstance(value, dict) and value.keys() <= _FITS.keys()
        if name in ("suggested", "self_tagged") and value is not None:
            return _is_list_of(Collection, value) and all(len(v) == 2 and _is_list_of(Integral, v) for v in value)
        if value is None:
            return name in _DEFAULTS
        if name in ("export", "flat"):
            return isinstance(value, type(_DEFAULTS[name]))
        return value in LABEL_SOURCES if name == "source" else name in _FITS and _FITS[name](value)

    if not isinstance(overflow, dict) or not all(fits(*item) for item in overflow.items()):
        raise AlnerError(f"the field `{OVERFLOW}` is not as alner writes it. Export the file again, or leave it out.")
    return dict(overflow)
