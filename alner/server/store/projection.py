"""What holds, written down for those who read much of it: the export, the counts, the search and the worker.

A save brings its own stretch up to date. A change only names the documents that it bears on, and `catch_up` follows in
short transactions. So a change is whole from its commit on, and yet nobody waits long for it.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.corpus.document import tokens_touching
from alner.labels import Labels, Scope, overlap
from alner.labels.rule import about
from alner.server.store import recent, record
from alner.server.store.inserting import batched, insert_all
from alner.server.store.record import Part, Stretch
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, LabelledPassage, Project, Retracted, StaleDocument, State

_FEWEST, _MOST = 8, 256  # documents at once. Their number doubles while they are quick.
_TURN = 0.2  # seconds for which the project is locked
_PAUSE = 0.11  # seconds between two turns. SQLite's other writers try again every 0.1.
_PLACE = ("document_row", "row", "end_row", "start", "end")
_UNASKED = ("imported", "joined")


def catch_up(site: Site, project: Project) -> None:
    """Bring the projection up to the project's last change, unless it is there."""
    while project.projected != project.last_change:
        with site.changing(project.id, ("live", "deleted", "building")) as (db, project):
            follow_changes(db, project, time.monotonic() + _TURN)
        if site.is_sqlite and project.projected != project.last_change:
            time.sleep(_PAUSE)


def follow_changes(db: Session, project: Project, deadline: float = float("inf")) -> None:
    """Conclude a locked project's stale documents, until none is left or `time.monotonic()` passes the deadline."""
    own = StaleDocument.project_id == project.id
    size = _FEWEST
    while rows := db.scalars(select(StaleDocument.row).where(own).order_by(StaleDocument.row).limit(size)).all():
        started = time.monotonic()
        conclude_documents(db, project, rows, project.tick())
        db.execute(delete(StaleDocument).where(own, StaleDocument.row <= rows[-1]))
        if len(rows) == size and time.monotonic() > deadline:
            return
        if time.monotonic() - started < _TURN / 4:
            size = min(2 * size, _MOST)
    project.projected = project.last_change


def mark_stale(db: Session, project: Project, documents: Iterable[int]) -> None:
    """Have the documents that start in these rows concluded afresh."""
    known = db.scalars(select(StaleDocument.row).where(StaleDocument.project_id == project.id))
    insert_all(db, StaleDocument, ({"project_id": project.id, "row": row} for row in set(documents).difference(known)))


def conclude_documents(db: Session, project: Project, documents: Collection[int], clock: int) -> None:
    """Bring the projection of some hundred documents of a locked project up to the record.

    Args:
        db: The session that has locked the project.
        project: The project.
        documents: Their first rows.
        clock: The reading that an item that changes is to have as `changed`.
    """
    stretches = list(record.stretches_in(db, project, documents))
    stored = _stored(db, project, LabelledPassage.document_row.in_(documents))
    theirs = select(Answer.number).where(Answer.project_id == project.id, Answer.document_row.in_(documents))
    db.execute(delete(Retracted).where(Retracted.project_id == project.id, Retracted.answer.in_(theirs)))
    _note_retracted(db, project, (number for stretch in stretches for number in _retracted(stretch)))
    _conclude(db, project, stretches, stored, clock)
    db.flush()


def conclude(db: Session, project: Project, stretch: Stretch, new: Answer | None = None) -> None:
    """Bring one stretch's projection up to the record, after a `new` answer or a change of its items' roles."""
    is_first = stretch.answers == [new]
    stored = {} if is_first else _stored(db, project, LabelledPassage.item.in_(item.number for item in stretch.items))
    _note_retracted(db, project, _retracted(stretch) & {new.number} if new else ())
    _conclude(db, project, [stretch], stored, project.clock)


def labels_of(passage: LabelledPassage) -> Labels:
    """The labels of a stored passage, with offsets into its document."""
    content = passage.content
    scope = tuple(Scope(start, end, frozenset(types)) for start, end, types in content["scope"])
    spans, suggested, mends = (tuple(map(tuple, content.get(name, ()))) for name in ("spans", "suggested", "mends"))
    self_tags = tuple(map(tuple, content["self_tags"])) if "self_tags" in content else None
    return Labels((passage.start, passage.end), spans, scope, self_tags, suggested, mends)


def is_flat(project: Project, passage: LabelledPassage) -> bool:
    """Whether a project's spans may nest, while these were marked when they could not."""
    return project.nests and "may_nest" not in passage.content


def _stored(db: Session, project: Project, condition: Any) -> dict[int, Mapping[str, Any]]:
    query = select(LabelledPassage.__table__).where(LabelledPassage.project_id == project.id, condition)
    return {row["item"]: dict(row) for row in db.execute(query).mappings()}


def _retracted(stretch: Stretch) -> set[int]:
    return {answer.number for answer in stretch.answers} - {statement.id for statement in stretch.statements}


def _note_retracted(db: Session, project: Project, numbers: Iterable[int]) -> None:
    insert_all(db, Retracted, ({"project_id": project.id, "answer": number} for number in numbers))


def _conclude(
    db: Session, project: Project, stretches: Sequence[Stretch], stored: dict[int, Mapping[str, Any]], clock: int
) -> None:
    """Write what differs from the `stored` passages of these stretches, and give their items their states."""
    new = []
    for stretch in stretches:
        if stretch.changes.is_out(stretch.document_row):
            continue
        _fit_items(db, project, stretch, clock)
        for part in stretch.parts():
            passage = _passage(db, project, stretch, part)
            former = stored.get(part.item.number)
            is_same = passage is former or bool(passage and former and passage.items() <= former.items())
            if is_same:
                stored.pop(part.item.number, None)
            for item in part.items:
                if _follow(item, stretch, part) or not is_same:
                    item.changed = max(item.changed, clock)
            if passage and not is_same:
                new.append(passage | {"project_id": project.id})
    for numbers in batched(stored):
        db.execute(delete(LabelledPassage).filter_by(project_id=project.id).where(LabelledPassage.item.in_(numbers)))
    insert_all(db, LabelledPassage, new)


def _fit_items(db: Session, project: Project, stretch: Stretch, clock: int) -> None:
    """Give an item to all labelled text that nobody was asked about, and take it away when those labels go."""
    questions = {statement.question for statement in stretch.statements}
    for item in [item for item in stretch.items if item.role in _UNASKED and item.number not in questions]:
        if about(stretch.ranked, item.extent):
            continue
        item.changed = max(item.changed, clock)
        if project.kind == "plain":
            item.role, item.wanted = "page", 0
        else:
            item.away = "retired"
            stretch.items.remove(item)
    for statement in stretch.ranked:
        answer = stretch.answer(statement)
        taken = {row for item in stretch.items for row in range(item.row, item.end_row)}
        for is_taken, group in groupby(range(answer.row, answer.end_row), taken.__contains__):
            if not is_taken and statement in about(
                stretch.ranked, (place := _place(db, project, answer, [*group]))[3:]
            ):
                fields = dict(zip(_PLACE, place, strict=True)) | {"role": "joined" if answer.user else "imported"}
                item = Item(project_id=project.id, number=project.tick(), away="", wanted=0, changed=clock, **fields)
                db.add(item)
                stretch.items.append(item)
                stretch.items.sort(key=lambda each: each.row)


def _place(db: Session, project: Project, answer: Answer, rows: list[int]) -> tuple[Any, ...]:
    """The values of `_PLACE` for some of an answer's sentences."""
    row, end_row = rows[0], rows[-1] + 1
    if (row, end_row) == (answer.row, answer.end_row):
        return answer.document_row, row, end_row, answer.start, answer.end
    return answer.document_row, row, end_row, *recent.document(db, project, answer.document_row).extent(row, end_row)


def _follow(item: Item, stretch: Stretch, part: Part) -> bool:
    """Give an item the state that follows from the record, and say whether that has changed it."""
    before = item.state, item.answered
    finished = (each for each in stretch.statements if each.question == item.number and each.status != "draft")
    about_it = (each for each in stretch.ranked if overlap(each.extent, item.extent) and item.role != "again")
    item.answered = len({statement.author for statement in (*finished, *about_it)})
    if part.holding and item is part.item:
        item.wanted = max(item.wanted, 1)
    item.state = _state(item, part)
    return before != (item.state, item.answered)


def _state(item: Item, part: Part) -> State:
    if item is not part.item:
        return "merged"
    if item.wanted == 0:
        return "reserved" if item.role in ("audit", "validation") else "open"
    if part.is_settled or item.answered >= item.wanted or item.role == "repeat":
        return "closed" if part.holding else "skipped"
    return "open"


def _passage(db: Session, project: Project, stretch: Stretch, part: Part) -> dict[str, Any] | None:
    """The columns of a part's `LabelledPassage`, as the database would give them back. None if it has no labels."""
    if part.holding is None:
        return None
    labels, statements = part.holding
    strongest = stretch.answer(statements[0])
    tokens = strongest.tokens
    if (strongest.start, strongest.end) != part.extent:
        document = recent.document(db, project, stretch.document_row).document
        tokens = len(range(*tokens_touching(document.tokens, *part.extent)))
    given = [stretch.answer(each) for each in stretch.statements if overlap(each.extent, part.extent)]
    first = next((each for each in given if each.is_first and each.status == "done"), None)
    return dict(zip(_PLACE, (stretch.document_row, *part.rows, *part.extent), strict=True)) | {
        "item": part.item.number,
        "tokens": tokens,
        "content": _content(labels) | ({"may_nest": True} if strongest.may_nest else {}),
        "answer": strongest.number,
        "latest": max(each.id for each in stretch.statements if each.status != "draft"),
        "user": strongest.user,
        "authors": ", ".join(sorted({statement.author for statement in statements} - {""})),
        "at": strongest.at,
        "first_reading": first and [first.user, first.seconds and first.seconds / first.tokens],
        "is_settled": part.is_settled,
        "is_audit": any(item.role == "audit" for item in part.items) or any(each.is_audit for each in given),
    }


def _content(labels: Labels) -> dict[str, Any]:
    content: dict[str, Any] = {"scope": [[start, end, sorted(types or ())] for start, end, types in labels.scope]}
    content |= {name: [*map(list, own)] for name in ("spans", "suggested", "mends") if (own := getattr(labels, name))}
    return content if labels.self_tags is None else content | {"self_tags": [*map(list, labels.self_tags)]}
