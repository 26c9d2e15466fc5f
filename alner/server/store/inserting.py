"""Many rows at once."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import insert
from sqlalchemy.orm import Session

T = TypeVar("T")


def batched(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """The values in lists of that size. By default, one of those suits a query's IN."""
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def insert_all(db: Session, table: Any, records: Iterable[dict[str, Any]]) -> None:
    """Insert records that all have the same keys."""
    for batch in batched(records, 5000):
        db.connection().execute(insert(table), batch)
