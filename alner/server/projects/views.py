"""An item as a person sees it."""

from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from alner.corpus.document import Range, tokens_touching
from alner.errors import AlnerError
from alner.server.errors import Conflict
from alner.server.projects import items, leasing
from alner.server.projects.settings import Strict
from alner.server.store import recent, texts
from alner.server.store.tables import Answer, Item, Project, StoredSpans

_CONTEXT = 400  # characters
_MAX_JOINED = 10  # sentences

_ANSWERS = (
    select(Answer)
    .where(Answer.project_id == bindparam("project"), Answer.item == bindparam("item"))
    .order_by(Answer.number)
)


class LabelledSpan(Strict):
    start: int
    end: int
    label: str


class ItemView(BaseModel):
    """Offsets count code points in `text`, except for `start` and `end`, which say where that is in its document."""

    number: int
    document: str
    document_row: int
    fields: dict[str, Any]
    start: int
    end: int
    before: str
    text: str
    after: str
    tokens: list[Range]
    breaks: list[int]
    asked: list[Range] | None
    suggested: list[LabelledSpan]
    spans: list[LabelledSpan] | None
    """Those that were given before, if any were."""
    status: Literal["new", "done", "skip", "draft", "settled"]
    comment: str
    types: list[str]
    pages: list[int]
    """In a plain project, the items of its document."""


def view(db: Session, project: Project, item: Item, user: str, rows: Range | None = None) -> ItemView:
    """With `rows`, joined with its neighbours, whose labels it then shows too."""
    placed = recent.document(db, project, item.document_row)
    document, (start, end) = placed.document, placed.extent(*rows) if rows else (item.start, item.end)
    own = answers_to(db, item)
    earlier = next((answer for answer in reversed(own) if answer.user == user), None)
    if own and earlier is None and not leasing.was_given(db, item, user):  # a lead, who looks at others' work
        earlier = next((answer for answer in own if answer.number == item.answer), own[-1])
    given = None if earlier is None or earlier.status == "skip" else earlier.all_spans
    shows = item.role != "audit" and (project.settings["suggestions"] or item.asked is not None)
    suggested = (item.suggested or []) * shows
    for other in neighbours(db, project, item, rows) if rows else ():
        if other.answer is not None:
            given = [
                *(suggested if given is None else given),
                *db.get_one(Answer, (project.id, other.answer)).all_spans,
            ]
    is_as_posed = (start, end) == (item.start, item.end) and not (
        earlier and earlier.status != "skip" and not earlier.asked
    )
    asked = (earlier and earlier.asked) or item.asked if is_as_posed else None
    return ItemView(
        number=item.number,
        document=document.id,
        document_row=placed.row,
        fields={key: value for key, value in document.meta.items() if len(str(value)) <= 200},
        start=start,
        end=end,
        before=document.text[max(start - _CONTEXT, 0) : start],
        text=document.text[start:end],
        after=document.text[end : end + _CONTEXT],
        tokens=(document.tokens[slice(*tokens_touching(document.tokens, start, end))] - start).tolist(),
        breaks=[at - start for at in breaks_of(placed, earlier, start, end)],
        asked=items.shifted(asked, -start),
        suggested=shown(project, suggested, start),
        spans=None if given is None else shown(project, given, start),
        status=earlier.status if earlier else "new",
        comment=earlier.comment if earlier else "",
        types=project.types,
        pages=_pages(db, project, placed) if project.kind == "plain" else [],
    )


def shown(project: Project, spans: StoredSpans, start: int) -> list[LabelledSpan]:
    return [LabelledSpan(**span._asdict()) for span in sorted(items.named(project, spans, -start))]


def answers_to(db: Session, item: Item) -> list[Answer]:
    return list(db.scalars(_ANSWERS, {"project": item.project_id, "item": item.number}))


def breaks_of(placed: texts.Placed, answer: Answer | None, start: int, end: int) -> list[int]:
    """Where the further sentences within `start:end` start: as the answer has them, and outside it the document."""
    starts = placed.document.tokens[placed.document.breaks[:-1], 0]
    own = starts[(start < starts) & (starts < end)].tolist()
    if answer is None or answer.breaks is None:
        return own
    return sorted({*answer.breaks, *(at for at in own if not answer.start < at < answer.end)})


def widened(db: Session, project: Project, item: Item, start: int, end: int) -> Range:
    """The rows of the item, with the sentences that `start:end` touches, and whatever items those are in."""
    placed = recent.document(db, project, item.document_row)
    first, last = tokens_touching(placed.document.tokens, min(start, item.start), max(end, item.end))
    row = placed.row + int(placed.document.breaks.searchsorted(first, "right")) - 1
    end_row = placed.row + int(placed.document.breaks.searchsorted(last))
    if (row, end_row) == (item.row, item.end_row):
        return row, end_row
    if project.kind == "plain":
        raise Conflict("A page cannot be joined with another.")
    others = [other for edge in (row, end_row - 1) if (other := items.covering(db, project, edge))]
    row, end_row = min([row, *(other.row for other in others)]), max([end_row, *(other.end_row for other in others)])
    if end_row - row > _MAX_JOINED:
        raise AlnerError(f"No more than {_MAX_JOINED} sentences can be joined.")
    return row, end_row


def neighbours(db: Session, project: Project, item: Item, rows: Range) -> list[Item]:
    within = Item.row >= rows[0], Item.row < rows[1], Item.number != item.number, Item.state != "merged"
    return list(db.scalars(items.current(project).where(*within)))


def _pages(db: Session, project: Project, placed: texts.Placed) -> list[int]:
    within = items.current(project).where(Item.row >= placed.row, Item.row < placed.row + placed.rows)
    return list(db.scalars(within.with_only_columns(Item.number).order_by(Item.row)))
