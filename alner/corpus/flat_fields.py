"""Compatibility: provenance and known types as flat fields among the user's own. All of it is in this module.

A document has the typed fields `provenance` and `known_types`. Programs and stored files of format version 1 know them
as entries of `meta`, and as top-level fields of a record: `round`, `seconds`, `known_types` and so on. So

- an entry of `meta` with such a name and a fitting value sets the typed field, and
- the typed fields show in `meta` under each of those names that the user has not taken.

A stored record has one more field, `alner_provenance`, where the flat fields cannot say everything. It holds alner's
value, or null, for each name whose top-level field is the user's or missing. Its `user_fields` holds the user's value
for each name whose top-level field alner needs.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from alner.corpus.provenance import IMPORTED, LABEL_SOURCES, Provenance
from alner.errors import AlnerError

if TYPE_CHECKING:
    from alner.corpus.document import Document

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
_NOTHING: Mapping[str, Any] = {}


def _updating_the_document(method: Any) -> Any:
    def changed(self: Meta, *arguments: Any, **keywords: Any) -> Any:
        result = method(self, *arguments, **keywords)
        if self._document is not None and (document := self._document()) is not None:
            _synchronise(document, self)
        return result

    return changed


class Meta(dict[str, Any]):
    """A document's `meta`: a dict that knows which of its entries are the user's.

    All the entries that one is made with are the user's, whatever their names. `|` keeps that knowledge.
    """

    __slots__ = ("_document", "_shown", "_taken")

    def __init__(self, user_fields: Any = ()) -> None:
        super().__init__(user_fields)
        self._taken = tuple(_FITS.keys() & self.keys())  # the flat names that are the user's
        self._shown = _NOTHING  # the entries that show typed fields
        self._document: weakref.ref[Document] | None = None

    def user_fields(self) -> Meta:
        """A copy without the entries that show typed fields."""
        return Meta({name: value for name, value in self.items() if name not in self._shown})

    def __or__(self, other: Any) -> Any:
        taken = other._taken if isinstance(other, Meta) else ()
        return _restored({**self, **other}, (*self._taken, *taken), self._shown)

    def __reduce__(self) -> Any:
        return _restored, (dict(self), self._taken, self._shown)

    __setitem__ = _updating_the_document(dict.__setitem__)
    __delitem__ = _updating_the_document(dict.__delitem__)
    __ior__ = _updating_the_document(dict.__ior__)
    clear = _updating_the_document(dict.clear)
    pop = _updating_the_document(dict.pop)
    setdefault = _updating_the_document(dict.setdefault)
    update = _updating_the_document(dict.update)


def _restored(entries: Mapping[str, Any], taken: tuple[str, ...], shown: Mapping[str, Any]) -> Meta:
    meta = Meta(entries)
    meta._taken = taken
    meta._shown = shown
    return meta


def attach_meta(document: Document) -> None:
    """Give a new document a `Meta` of its own, which agrees with its typed fields."""
    given = document.meta
    meta = _restored(given, given._taken, given._shown) if isinstance(given, Meta) else _restored(given, (), _NOTHING)
    meta._document = weakref.ref(document)
    object.__setattr__(document, "meta", meta)
    if meta or document.provenance is not IMPORTED or document.known_types is not None:
        _synchronise(document, meta)


def _synchronise(document: Document, meta: Meta) -> None:
    """Set the typed fields from the entries of `meta` that are new or changed, and then show them all in it."""
    entries = dict(meta)
    overflow = _checked_overflow(entries.pop(OVERFLOW, {}))
    displaced = overflow.pop(_DISPLACED, {})
    values = _typed_values(document)
    has_source = "source" in values or overflow.get("source") or _FITS["source"](entries.get("source"))
    given: dict[str, Any] = {}
    taken = []
    for name in _FITS:
        if name not in entries:
            if name in meta._shown:
                values.pop(name, None)
        elif name in meta._taken or name in overflow:
            taken.append(name)
        elif name in meta._shown and entries[name] is meta._shown[name]:
            given[name] = entries[name]
        elif _is_ours(name, entries[name], document.is_raw, bool(has_source)):
            given[name] = entries[name]
            values[name] = _typed(name, entries[name])
        else:
            taken.append(name)
    values |= {name: value for name, value in overflow.items() if value is not None}
    _set_typed_fields(document, values)

    values = _typed_values(document)
    # An entry that still agrees with its typed field keeps the form that it was given in, such as a list.
    agreeing = {name: v for name, v in given.items() if _typed(name, v) == values.get(name, _DEFAULTS[name])}
    flat = {name: value for name, value in values.items() if _is_ours(name, value, document.is_raw, has_source=True)}
    meta._taken = (*taken, *displaced)
    meta._shown = {name: value for name, value in (flat | agreeing).items() if name not in meta._taken} or _NOTHING
    for name in (*(given.keys() - meta._shown.keys()), OVERFLOW):
        dict.pop(meta, name, None)
    dict.update(meta, {**meta._shown, **displaced})


def stored_fields(document: Document) -> dict[str, Any]:
    """The user's fields and the typed ones as plain data. Given as `meta` to a `Document`, they restore both."""
    record = dict(document.meta)
    user_fields, values = document.user_meta, _typed_values(document)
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
    if name == "audit":
        return bool(value)
    if name == "self_tagged":
        return tuple(map(tuple, value))
    return tuple(value) if name == "known_types" and value is not None else value


def _typed_values(document: Document) -> dict[str, Any]:
    """The typed fields that say something, by name. A round's source is always stated."""
    values = vars(document.provenance) | {"known_types": document.known_types}
    stated = ("source",) if document.provenance.round is not None else ()
    return {name: value for name, value in values.items() if value != _DEFAULTS[name] or name in stated}


def _set_typed_fields(document: Document, values: dict[str, Any]) -> None:
    known_types = values.pop("known_types", None)
    object.__setattr__(document, "known_types", None if known_types is None else tuple(known_types))
    object.__setattr__(document, "provenance", Provenance(**values) if values else IMPORTED)


def _checked_overflow(overflow: object) -> dict[str, Any]:
    def fits(name: str, value: Any) -> bool:
        if name == _DISPLACED:
            return isinstance(value, dict) and value.keys() <= _FITS.keys()
        if name in ("suggested", "self_tagged") and value is not None:
            return _is_list_of(Collection, value) and all(len(v) == 2 and _is_list_of(Integral, v) for v in value)
        if value is None:
            return name in _DEFAULTS
        return value in LABEL_SOURCES if name == "source" else name in _FITS and _FITS[name](value)

    if not isinstance(overflow, dict) or not all(fits(*item) for item in overflow.items()):
        raise AlnerError(f"the field `{OVERFLOW}` is not as alner writes it. Export the file again, or leave it out.")
    return dict(overflow)
