"""From a linked tool's annotations to the project's answers.

An annotation is all of one person's labels for a document, and may come twice or out of order. The latest state of each
is stored. A person's latest one for a document stands, and only the sentences in which that changes get new answers.
So an annotation that is sent again undoes nothing that a lead has repaired since.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.corpus import Span
from alner.corpus.document import Range, tokens_touching
from alner.errors import counted
from alner.server.links.access import Linked
from alner.server.projects import items, managing, passages, versions
from alner.server.projects.adjudicating import overlap
from alner.server.projects.changes import Changing
from alner.server.store import recent
from alner.server.store.tables import Answer, Item, LinkedAnnotation, Project, Ranges, StoredSpans
from alner.server.store.texts import Placed

_AT_ONCE = 20  # annotations in a transaction


@dataclass(frozen=True)
class Annotation:
    """One person's labels for a document. Offsets count code points from its start."""

    key: str
    at: float
    user: str
    document_row: int
    spans: Sequence[Span] | None
    """None if the person has cancelled it."""
    unlabelled: Sequence[Range] = ()
    """A sentence that one of these touches gets no answer."""
    types: Sequence[str] | None = None
    """The types that the tool offers. None is all of the project's."""
    suggested: Collection[Span] | None = None
    """Those of the spans that the model had suggested. None if the person saw no suggestions."""
    seconds: float | None = None
    digest: str = ""


class _Version(NamedTuple):
    """The labels that stand for one person and document."""

    spans: StoredSpans
    unlabelled: Ranges

    def within(self, extent: Range) -> StoredSpans | None:
        """None if that text is not labelled."""
        if any(overlap(gap, extent) for gap in self.unlabelled):
            return None
        return [span for span in self.spans if overlap(span, extent)]


def stored(link: Linked, keys: Iterable[str]) -> dict[str, LinkedAnnotation]:
    """What has come so far of the annotations with these keys."""
    found: dict[str, LinkedAnnotation] = {}
    rest = iter(keys)
    with link.site.reading() as db:
        while batch := list(islice(rest, 500)):
            query = select(LinkedAnnotation).filter_by(project_id=link.project.id)
            found |= {each.key: each for each in db.scalars(query.where(LinkedAnnotation.key.in_(batch)))}
    return found


def take_in(link: Linked, annotations: Iterable[Annotation]) -> list[str]:
    """Store annotations and their answers, and add the types that they need. Give what their sender should know."""
    notes: list[str] = []
    rest = iter(annotations)
    while batch := list(islice(rest, _AT_ONCE)):
        with link.site.changing(link.project.id) as (db, project):
            for annotation in batch:
                labels = [*(annotation.types or ()), *(span.label for span in annotation.spans or ())]
                notes += add_types(db, project, link, labels)
                notes += _take_in(db, project, annotation)
    return list(dict.fromkeys(notes))


def delete(link: Linked, keys: Iterable[str]) -> None:
    """Withdraw the answers of deleted annotations. One that has not arrived yet is ignored when it does."""
    for key in keys:
        with link.site.changing(link.project.id) as (db, project):
            record = _record(db, project, key)
            record.is_deleted = True
            _clear(db, project, record)


def add_types(db: Session, project: Project, link: Linked, names: Iterable[str]) -> list[str]:
    """Give a locked project the types that it lacks under any name, and say so."""
    new = [name for name in dict.fromkeys(names) if name not in project.types and name not in project.former_types]
    for name in new:
        managing.add_type(project, name)
        managing.note(db, project, link.title, f"added the type {name}")
        project.tick()
    return [f"The project lacked the type {name}, and now has it." for name in new]


def in_audit(db: Session, project: Project) -> int:
    """Count the audit's items whose labels were given in a linked tool, and so not blindly or in a random order."""
    holds = (Answer.project_id == Item.project_id) & (Answer.number == Item.answer)
    found = items.current(project).join(Answer, holds).where(Item.role == "audit", Answer.user.contains(":"))
    return db.scalars(found.with_only_columns(func.count(Item.number))).one()


def _take_in(db: Session, project: Project, given: Annotation) -> list[str]:
    record = _record(db, project, given.key)
    if record.is_deleted or record.at >= given.at:
        return ["An annotation was no newer than what had come of it before, and changes nothing."]
    has_moved = record.document_row not in (None, given.document_row)
    if not has_moved and record.user not in ("", given.user):
        _clear(db, project, record)
    before = _standing(db, project, given.user, given.document_row)
    record.at, record.user, record.document_row, record.digest = given.at, given.user, given.document_row, given.digest
    record.spans = None if given.spans is None else [list(span) for span in given.spans]
    record.unlabelled = [list(gap) for gap in given.unlabelled]
    _follow(db, project, given, before)
    return ["A text has changed. It is a new document now, and the old one keeps its labels."] if has_moved else []


def _clear(db: Session, project: Project, record: LinkedAnnotation) -> None:
    """Take an annotation's labels away from the person who has them now."""
    if record.document_row is not None:
        before = _standing(db, project, record.user, record.document_row)
        record.spans = None
        _follow(db, project, Annotation(record.key, time.time(), record.user, record.document_row, None), before)


def _record(db: Session, project: Project, key: str) -> LinkedAnnotation:
    if (record := db.get(LinkedAnnotation, (project.id, key))) is None:
        db.add(record := LinkedAnnotation(project_id=project.id, key=key, at=0, user="", is_deleted=False))
    return record


def _standing(db: Session, project: Project, user: str, document_row: int | None) -> _Version | None:
    theirs = select(LinkedAnnotation).filter_by(project_id=project.id, user=user, document_row=document_row)
    labelled = theirs.where(LinkedAnnotation.spans.is_not(None))
    last = db.scalar(labelled.order_by(LinkedAnnotation.at.desc(), LinkedAnnotation.key).limit(1))
    return _Version(_stored(project, last.spans or []), last.unlabelled or []) if last else None


def _follow(db: Session, project: Project, cause: Annotation, before: _Version | None) -> None:
    """Bring a person's answers for a document up to the version that stands now."""
    after = _standing(db, project, cause.user, cause.document_row)
    placed = recent.document(db, project, cause.document_row)
    if placed.is_purged:
        return
    spans = [*(before.spans if before else ()), *(after.spans if after else ())]
    taken_back: list[Item] = []
    for rows, found in _stretches(placed, items.of_document(db, project, placed), spans):
        extent = placed.extent(*rows)
        old, new = (version and version.within(extent) for version in (before, after))
        if new is None and old is not None:
            taken_back += found
        elif new is not None and (new != old or not found):
            item = found[0] if found else items.add(db, project, placed, rows[0], "picked", "open")
            _answer(db, project, item, extent, new, cause)
    if taken_back:
        _withdraw(db, project, cause.user, taken_back)


def _stretches(placed: Placed, existing: Sequence[Item], spans: StoredSpans) -> Iterator[tuple[Range, list[Item]]]:
    """Cut a document into the shortest runs of rows that divide no item and no span. Each comes with its items."""
    tied = [
        *((item.row, item.end_row) for item in existing),
        *(items.rows_touching(placed, *span[:2]) for span in spans),
    ]
    inside = {row for first, end in tied for row in range(first + 1, end)}
    starts = [row for row in range(placed.row, placed.row + placed.rows + 1) if row not in inside]
    at_row = {item.row: item for item in existing}
    for first, end in pairwise(starts):
        yield (first, end), [at_row[row] for row in range(first, end) if row in at_row]


def _answer(db: Session, project: Project, item: Item, extent: Range, spans: StoredSpans, given: Annotation) -> None:
    db.flush()
    passage = passages.load(db, project, item, extent)
    whole = passage.placed.document
    tokens = len(range(*tokens_touching(whole.tokens, *extent)))
    starts = versions.sentence_starts(passage.placed, *extent)
    breaks = [at for at in starts if not any(start < at < end for start, end, _ in spans)]
    offered = project.type_ids if given.types is None else [managing.place_of_type(project, n) for n in given.types]
    number = project.tick()
    answer = Answer(
        project_id=project.id,
        number=number,
        item=item.number,
        user=given.user,
        key=f"linked {number}",
        status="done",
        is_first=not any(earlier.is_first for earlier in passage.answers_to(item, given.user)),
        start=extent[0],
        end=extent[1],
        tokens=tokens,
        spans=spans,
        breaks=None if breaks == starts else breaks,
        kept_suggestions=[span for span in _stored(project, given.suggested or ()) if span in spans] or None,
        types=sorted({*offered, *(type_id for *_, type_id in spans)}),
        saw_suggestions=given.suggested is not None,
        seconds=given.seconds and given.seconds * tokens / len(whole.tokens),
        at=min(given.at, time.time()),
    )
    item.wanted = max(item.wanted, 1)
    item.answered += answer.is_first
    item.changed = number
    passages.conclude(project, passage.with_answer(answer))
    db.add(answer)


def _withdraw(db: Session, project: Project, user: str, found: Sequence[Item]) -> None:
    """Those that a bulk change has replaced are voided again, so that undoing that change does not bring them back."""
    theirs = select(Answer).filter_by(project_id=project.id, user=user)
    changing = Changing(db, project, user)
    for item in found:
        for answer in db.scalars(theirs.where(Answer.item == item.number)):
            changing.void(answer)
    changing.change.epoch = -1  # no epoch of the project, so that nobody can undo it here
    changing.finish(f"took back their labels for {counted(len(found), 'item')}", restarts_worker=True)


def _stored(project: Project, spans: Iterable[Sequence[Any]]) -> StoredSpans:
    """Spans by the tool's names for types, as answers store them. Those types may have been renamed or removed."""
    places = project.former_types | {name: project.type_names.index(name) for name in project.types}
    return sorted(map(list, {(start, end, places[label]) for start, end, label in spans if label in places}))
