"""Making and finding items."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import Select, bindparam, exists, select
from sqlalchemy.orm import Session

from alner.corpus import Span
from alner.corpus.document import Range, sentences_touching, tokens_touching
from alner.labels import Marked
from alner.server.errors import NotFound
from alner.server.store.tables import Item, LabelledPassage, Project, Role, State, StoredSpans
from alner.server.store.texts import Placed

Progress = Literal["open", "done", "skipped"]

_PAGE = 400  # tokens

WAITING = Item.state == "open", Item.wanted == 0
"""The conditions for an item that is queued, and has not been handed out."""
CURRENT = select(Item).where(Item.project_id == bindparam("project"), Item.away == "")
"""For the queries of every answer. They are built once, since that takes as long as running them."""
_LAST_BEFORE = CURRENT.where(Item.row <= bindparam("row")).order_by(Item.row.desc()).limit(1)
HAS_LABELS = exists().where(LabelledPassage.project_id == Item.project_id, LabelledPassage.item == Item.number)
"""The condition for an item by which a labelled passage is opened."""


def current(project: Project) -> Select[Any]:
    """A query for the project's items that are neither retired nor taken out."""
    return select(Item).where(Item.project_id == project.id, Item.away == "")


def starting_in(project: Project, row: int, end_row: int) -> Select[Any]:
    """A query for the current items, merged ones too, whose first sentence is in these rows."""
    return current(project).where(Item.row >= row, Item.row < end_row)


def of_document(db: Session, project: Project, placed: Placed) -> Sequence[Item]:
    """A document's items in order, without those that have become part of a neighbour."""
    within = starting_in(project, placed.row, placed.row + placed.rows)
    return db.scalars(within.where(Item.state != "merged").order_by(Item.row)).all()


def numbered(db: Session, project: Project, number: int, *, even_if_out: bool = False) -> Item:
    """The item with that number.

    Raises:
        NotFound: If the project has none. Or if its text has been taken out, unless it is wanted `even_if_out`.
    """
    if (item := db.get(Item, (project.id, number))) is None:
        raise NotFound("There is no such item.")
    if item.away == "out" and not even_if_out:
        raise NotFound("This item's text has been taken out of the project.")
    return item


def covering(db: Session, project: Project, row: int) -> Item | None:
    """The item that has the sentence in that row, if any has."""
    item = db.scalar(_LAST_BEFORE, {"project": project.id, "row": row})
    return item if item and row < item.end_row else None


def passage_at(db: Session, project: Project, row: int) -> LabelledPassage | None:
    """The labelled passage that has the sentence in that row, if any has."""
    before = select(LabelledPassage).filter_by(project_id=project.id).where(LabelledPassage.row <= row)
    passage = db.scalar(before.order_by(LabelledPassage.row.desc()).limit(1))
    return passage if passage and row < passage.end_row else None


def progress(item: Item) -> Progress:
    """Whether an item still waits for somebody, has labels, or was finished without any."""
    return "done" if item.state == "closed" else "skipped" if item.state == "skipped" else "open"


def place(placed: Placed, row: int, end_row: int) -> dict[str, int]:
    """The fields that say where an item of those sentences is."""
    start, end = (0, 0) if placed.is_purged else placed.extent(row, end_row)
    return {"document_row": placed.row, "row": row, "end_row": end_row, "start": start, "end": end}


def rows_touching(placed: Placed, start: int, end: int) -> Range:
    """The row of the first sentence that shares a character with `start:end`, and the row after the last."""
    first, after = sentences_touching(placed.document, start, end)
    return placed.row + first, placed.row + after


def tokens_in(placed: Placed, extent: Range) -> int:
    """The number of a document's tokens in that extent."""
    return len(range(*tokens_touching(placed.document.tokens, *extent)))


def fields(project: Project, role: Role, state: State, **others: Any) -> dict[str, Any]:
    """The fields of a new item, which takes the project's next number. `others` add to them, or replace them."""
    number = project.tick()
    identity = {"project_id": project.id, "away": "", "number": number, "changed": number}
    return identity | {"role": role, "state": state, "rank": 0, "wanted": 0, "answered": 0} | others


def add(db: Session, project: Project, placed: Placed, row: int, role: Role, state: State, rank: int = 0) -> Item:
    """Add an item for the sentence in that row."""
    item = Item(**fields(project, role, state, rank=rank, **place(placed, row, row + 1)))
    db.add(item)
    return item


def pages(placed: Placed, is_wanted: list[bool], spans: Iterable[Marked]) -> Iterator[tuple[int, int]]:
    """Cut a document into pages that fill about a screen. None ends inside one of the spans.

    Args:
        placed: The document.
        is_wanted: For each of its sentences, whether it is to be on a page.
        spans: Its labels.

    Yields:
        Each page's first row, and the row after its last.
    """
    document = placed.document
    starts = document.tokens[document.breaks[:-1], 0]
    inside_a_span: set[int] = set()
    for start, end, _ in spans:
        inside_a_span.update(range(starts.searchsorted(start, "right"), starts.searchsorted(end)))
    first = None
    for index, wanted in enumerate([*is_wanted, False]):
        is_full = first is not None and document.breaks[index] - document.breaks[first] >= _PAGE
        if first is not None and (not wanted or (is_full and index not in inside_a_span)):
            yield placed.row + first, placed.row + index
            first = None
        if wanted and first is None:
            first = index


def shifted(ranges: Iterable[Sequence[int]] | None, shift: int) -> list[Range] | None:
    """The ranges, moved by `shift` characters."""
    return None if ranges is None else [(start + shift, end + shift) for start, end in ranges]


def stored(project: Project, spans: Iterable[Span], shift: int = 0) -> StoredSpans:
    """Spans as they are stored, moved by `shift` characters."""
    return [[start + shift, end + shift, project.type_names.index(label)] for start, end, label in spans]


def named(project: Project, spans: Iterable[Sequence[int]] | None, shift: int = 0) -> list[Span]:
    """Stored spans with their types' present names, moved by `shift` characters, but for those of a removed type."""
    names = project.type_names
    return [Span(start + shift, end + shift, names[type_id]) for start, end, type_id in spans or () if names[type_id]]
