"""Tables with a row for each entity, which starts with the user's own columns."""

import json
import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from alner import tables
from alner.corpus.prediction import Entity, own_names
from alner.errors import AlnerError, FileError
from alner.storage import write_text

log = logging.getLogger(__name__)


Types = dict[str, list[str]]
"""For each of the user's columns, the names of the Python types that its values have."""

_OWN_TYPES = {"start": "int64", "end": "int64", "label": "string", "text": "string", "probability": "float64"}
_ARROW_TYPES = {
    ("bool",): "bool",
    ("float",): "float64",
    ("float", "int"): "float64",
    ("int",): "int64",
    ("int", "long"): "int64",
    ("long",): "int64",
}


def require_room(row: dict[str, Any], path: Path) -> None:
    """Raise an `AlnerError` if the table at that path would cut off one of a row's cells."""
    if path.suffix.lower() == ".xlsx":
        for name, value in row.items():
            if len(_text(value) or "") > tables.MAX_SHEET_CELL:
                found = f"the column {name!r} has over {tables.MAX_SHEET_CELL:,} characters here"
                raise AlnerError(f"{found}, which a sheet's cell cannot hold. Write CSV or parquet.")


def write_part(rows: Sequence[dict[str, Any]], entities: Sequence[list[Entity]], path: Path) -> Types:
    """Keep the entities of some rows for `write_table`, and return the types in the rows' columns."""
    names = dict.fromkeys(name for row in rows for name in row)
    rows = [{name: None if _is_nan(value) else value for name, value in row.items()} for row in rows]
    repeated = [row for row, found in zip(rows, entities, strict=True) for _ in found]
    columns = {name: [row.get(name) for row in repeated] for name in names}
    own = [[*entity, entity.concept] for found in entities for entity in found]
    write_text(path, json.dumps({"columns": columns, "entities": own}))
    return {name: sorted({_type_of(row.get(name)) for row in rows} - {"NoneType"}) for name in names}


def write_table(parts: Sequence[Path], types: Iterable[Types], count: int, path: Path, with_concepts: bool) -> None:
    """Write parts with `count` entities as one table, whole or not at all. A column of mixed types becomes text."""
    merged: dict[str, set[str]] = {}
    for of_part in types:
        for name, found in of_part.items():
            merged.setdefault(name, set()).update(found)
    column_types = {name: _ARROW_TYPES.get(tuple(sorted(found)), "string") for name, found in merged.items()}
    own_types = _OWN_TYPES | ({"concept": "string"} if with_concepts else {})
    names = own_names(column_types, own_types)
    for name in (name for name in names if names[name] != name):
        log.warning("Your column `%s` is called `%s` in %s.", name, names[name], path)
    schema = {names[name]: kind for name, kind in column_types.items()} | own_types
    chunks = (_read_part(part, column_types)[: len(schema)] for part in parts)
    suffix = path.suffix.lower()
    if suffix == ".xlsx" and count > tables.MAX_SHEET_ROWS:
        raise FileError(
            path, f"a sheet holds {tables.MAX_SHEET_ROWS:,} rows, and there are {count:,}. Write CSV or parquet."
        )
    tables.write_table(schema, chunks, path, "entities")


def _is_nan(value: object) -> bool:
    """It is how pandas writes a missing cell."""
    return isinstance(value, float) and math.isnan(value)


def _type_of(value: object) -> str:
    """A `long` is a whole number that int64 holds, and float64 would round."""
    if isinstance(value, int) and abs(value) > 1 << 53:
        return "long" if abs(value) < 1 << 63 else "str"
    return type(value).__name__


def _read_part(path: Path, types: dict[str, str]) -> tables.Columns:
    """The user's columns, the entities' own, and their concepts."""
    part = json.loads(path.read_bytes())
    entities = part["entities"]
    columns = [part["columns"].get(name, [None] * len(entities)) for name in types]
    typed = [
        list(map(_text, cells)) if kind == "string" else cells
        for cells, kind in zip(columns, types.values(), strict=True)
    ]
    return [*typed, *([entity[place] for entity in entities] for place in range(len(_OWN_TYPES) + 1))]


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
