"""Many rows at once."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from sqlalchemy import insert
from sqlalchemy.orm import Session

_BATCH = 5000  # rows


def insert_all(db: Session, table: Any, records: Iterable[dict[str, Any]]) -> None:
    """Insert records that all have the same keys."""
    rest = iter(records)
    while batch := list(islice(rest, _BATCH)):
        db.connection().execute(insert(table), batch)
