"""Making and finding items."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from alner.corpus import Span
from alner.corpus.document import Range
from alner.server.errors import NotFound
from alner.server.store.tables import Item, Project, Role, State, StoredSpans
from alner.server.store.texts import Placed

_PAGE = 400  # tokens

CURRENT = select(Item).where(Item.project_id == bindparam("project"), Item.epoch == bindparam("epoch"))
"""For the queries of every answer. They are built once, since that takes as long as running them."""
_LAST_BEFORE = CURRENT.where(Item.row <= bindparam("row"), Item.state != "merged").order_by(Item.row.desc()).limit(1)


def current(project: Project) -> Select[Any]:
    return select(Item).where(Item.project_id == project.id, Item.epoch == project.epoch)


def numbered(db: Session, project: Project, number: int) -> Item:
    if (item := db.get(Item, (project.id, number))) is None:
        raise NotFound("There is no such item.")
    return item


def covering(db: Session, project: Project, row: int) -> Item | None:
    item = db.scalar(_LAST_BEFORE, {"project": project.id, "epoch": project.epoch, "row": row})
    return item if item and row < item.end_row else None


def place(placed: Placed, row: int, end_row: int) -> dict[str, int]:
    start, end = (0, 0) if placed.is_purged else placed.extent(row, end_row)
    return {"document_row": placed.row, "row": row, "end_row": end_row, "start": start, "end": end}


def fields(project: Project, role: Role, state: State, **others: Any) -> dict[str, Any]:
    """Of a new item."""
    number = project.tick()
    own = {"project_id": project.id, "epoch": project.epoch, "number": number, "changed": number}
    return own | {"role": role, "state": state, "rank": 0, "wanted": 0, "answered": 0} | others


def add(db: Session, project: Project, placed: Placed, row: int, role: Role, state: State, rank: int = 0) -> Item:
    """For one sentence."""
    db.add(item := Item(**fields(project, role, state, rank=rank, **place(placed, row, row + 1))))
    return item


def pages(placed: Placed, is_wanted: list[bool]) -> Iterator[tuple[int, int]]:
    """The rows of runs of wanted sentences that fill about a screen. None ends inside a span."""
    document, first = placed.document, None
    starts = document.tokens[document.breaks[:-1], 0]
    crossed = {
        i for s in document.spans for i in range(starts.searchsorted(s.start, "right"), starts.searchsorted(s.end))
    }
    for index, wanted in enumerate([*is_wanted, False]):
        is_full = first is not None and document.breaks[index] - document.breaks[first] >= _PAGE
        if first is not None and (not wanted or (is_full and index not in crossed)):
            yield placed.row + first, placed.row + index
            first = None
        if wanted and first is None:
            first = index


def shifted(ranges: Iterable[Sequence[int]] | None, shift: int) -> list[Range] | None:
    return None if ranges is None else [(start + shift, end + shift) for start, end in ranges]


def named(project: Project, spans: StoredSpans | None, shift: int = 0) -> list[Span]:
    return [Span(start + shift, end + shift, project.types[place]) for start, end, place in spans or ()]
