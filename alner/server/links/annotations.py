"""From a linked tool's annotations to the project's answers.

An annotation is all of one person's labels for a document, and may come twice or out of order. The latest state of each
is stored. A person's latest one for a document stands, and only the sentences in which that changes get new answers.
So an annotation that is sent again undoes nothing that a lead has repaired since.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.corpus import Span
from alner.corpus.document import Range, tokens_touching
from alner.errors import counted
from alner.server.links import audit
from alner.server.links.access import Linked
from alner.server.projects import holdouts, items, managing, passages, versions
from alner.server.projects.changes import Changing
from alner.server.store import recent
from alner.server.store.tables import COUNTS, Answer, Item, LinkedAnnotation, Project, Ranges, StoredSpans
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
    """Of what was sent, if the tool sends everything each time. Otherwise it is the key of the annotation's source."""


class _Version:
    """The labels that stand for one person and document."""

    def __init__(self, spans: StoredSpans, unlabelled: Ranges) -> None:
        self.spans = spans
        self._spans = np.array(spans, dtype=np.int64).reshape(-1, 3)
        self._unlabelled = np.array(unlabelled, dtype=np.int64).reshape(-1, 2)

    def within(self, extent: Range) -> StoredSpans | None:
        """None if that text is not labelled."""
        return None if _touching(self._unlabelled, extent) else _touching(self._spans, extent)


def _touching(ranges: Ints, extent: Range) -> list[list[int]]:
    """The rows of the array whose first two numbers share a character with the extent."""
    return ranges[(ranges[:, 0] < extent[1]) & (extent[0] < ranges[:, 1])].tolist()


def stored(link: Linked, keys: Iterable[str]) -> dict[str, LinkedAnnotation]:
    """What has come so far of the annotations with these keys."""
    found: dict[str, LinkedAnnotation] = {}
    rest = iter(keys)
    with link.site.reading() as db:
        while batch := list(islice(rest, 500)):
            query = select(LinkedAnnotation).filter_by(project_id=link.project.id)
            found |= {each.key: each for each in db.scalars(query.where(LinkedAnnotation.key.in_(batch)))}
    return found


def keys_of(link: Linked, user: str, start: str) -> set[str]:
    """The keys, among those with this start, of the annotations that a person has now."""
    theirs = select(LinkedAnnotation.key).filter_by(project_id=link.project.id, user=user)
    standing = LinkedAnnotation.document_row.is_not(None), LinkedAnnotation.key.startswith(start, autoescape=True)
    with link.site.reading() as db:
        return set(db.scalars(theirs.where(*standing)))


def is_known(record: LinkedAnnotation | None, at: float) -> bool:
    """Whether an annotation's state at that time is no news. One that was withdrawn is news if the tool has it."""
    if record is None:
        return False
    return record.is_deleted or record.at > at or (record.at == at and record.document_row is not None)


def take_in(link: Linked, annotations: Iterable[Annotation]) -> list[str]:
    """Store annotations and their answers, and add the types that they need. Give what their sender should know."""
    notes: list[str] = []
    rest = iter(annotations)
    while batch := list(islice(rest, _AT_ONCE)):
        with link.site.changing(link.project.id) as (db, project):
            audit_size = project.settings["audit_size"]
            for annotation in batch:
                labels = [*(annotation.types or ()), *(span.label for span in annotation.spans or ())]
                notes += add_types(db, project, link, labels)
                notes += _take_in(db, project, annotation)
        if project.settings["audit_size"] != audit_size:
            holdouts.replenish(link.site, project.id)
    return list(dict.fromkeys(notes))


def withdraw(link: Linked, keys: Iterable[str], for_good: bool = False) -> None:
    """Withdraw the answers of annotations that the tool no longer has.

    With `for_good`, they are ignored if they come again, or come only now.
    """
    rest = iter(keys)
    while batch := list(islice(rest, _AT_ONCE)):
        with link.site.changing(link.project.id) as (db, project):
            records = [record_of(db, project, key) for key in batch]
            for record in records:
                record.is_deleted = record.is_deleted or for_good
            changing = Changing(db, project, link.title, is_undoable=False)
            clear(db, project, changing, records)
            _finish(changing)


def clear(db: Session, project: Project, changing: Changing, records: Iterable[LinkedAnnotation]) -> None:
    """Take annotations away from the documents that have them now, as part of a change."""
    for record in records:
        if (row := record.document_row) is not None:
            before = _standing(db, project, record.user, row)
            record.spans = None
            record.document_row = None
            _follow(db, project, changing, Annotation(record.key, time.time(), record.user, row, None), before)


def record_of(db: Session, project: Project, key: str) -> LinkedAnnotation:
    """What a locked project has stored under this key, which is empty at first."""
    if (record := db.get(LinkedAnnotation, (project.id, key))) is None:
        record = LinkedAnnotation(project_id=project.id, key=key, at=0, user="", is_deleted=False, digest="")
        db.add(record)
    return record


def add_types(db: Session, project: Project, link: Linked, names: Iterable[str]) -> list[str]:
    """Give a locked project the types that it lacks under any name, and say so."""
    new = [name for name in dict.fromkeys(names) if name not in project.types and name not in project.former_types]
    for name in new:
        managing.add_type(project, name)
        managing.note(db, project, link.title, f"added the type {name}")
        project.tick()
    return [f"The project lacked the type {name}, and now has it." for name in new]


def _take_in(db: Session, project: Project, given: Annotation) -> list[str]:
    record = record_of(db, project, given.key)
    if is_known(record, given.at):
        return ["An annotation was no newer than what had come of it before, and changes nothing."]
    if (record.user, record.document_row) != (given.user, given.document_row):
        changing = Changing(db, project, record.user, is_undoable=False)
        clear(db, project, changing, [record])
        _finish(changing)
    before = _standing(db, project, given.user, given.document_row)
    record.at, record.user, record.document_row, record.digest = given.at, given.user, given.document_row, given.digest
    record.spans = None if given.spans is None else [list(span) for span in given.spans]
    record.unlabelled = [list(gap) for gap in given.unlabelled]
    changing = Changing(db, project, given.user, is_undoable=False)
    _follow(db, project, changing, given, before)
    _finish(changing)
    return []


def _finish(changing: Changing) -> None:
    """Record a withdrawal, if there was one."""
    if changing.items:
        what = f"took back labels for {counted(len(changing.items), 'item')}"
        changing.finish(what, restarts_worker=True)


def _standing(db: Session, project: Project, user: str, document_row: int | None) -> _Version | None:
    theirs = select(LinkedAnnotation).filter_by(project_id=project.id, user=user, document_row=document_row)
    labelled = theirs.where(LinkedAnnotation.spans.is_not(None))
    last = db.scalar(labelled.order_by(LinkedAnnotation.at.desc(), LinkedAnnotation.key).limit(1))
    return _Version(_stored(project, last.spans or []), last.unlabelled or []) if last else None


def _follow(db: Session, project: Project, changing: Changing, cause: Annotation, before: _Version | None) -> None:
    """Bring a person's answers for a document up to the version that stands now."""
    after = _standing(db, project, cause.user, cause.document_row)
    placed = recent.document(db, project, cause.document_row)
    if placed.is_purged:
        return
    spans = [*(before.spans if before else ()), *(after.spans if after else ())]
    taken_back: list[Item] = []
    for rows, found in _stretches(placed, items.of_document(db, project, placed), spans):
        extent = placed.extent(*rows)
        old, new = (version.within(extent) if version else None for version in (before, after))
        if new is None and old is not None:
            taken_back += found
        elif new is not None and (new != old or not found) and not audit.has_blind_labels(found):
            audit.end(db, project, found, cause.user)
            item = found[0] if found else items.add(db, project, placed, rows[0], "picked", "open")
            _answer(db, project, item, extent, new, cause)
    _void(db, project, changing, cause.user, taken_back)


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


def _void(db: Session, project: Project, changing: Changing, user: str, found: Sequence[Item]) -> None:
    """Void a person's answers to these items.

    If that cannot be undone, those that a bulk change has replaced are voided again, so that undoing that change does
    not bring them back.
    """
    theirs = select(Answer).filter_by(project_id=project.id, user=user)
    if changing.is_undoable:
        theirs = theirs.where(COUNTS)
    for item in found:
        for answer in db.scalars(theirs.where(Answer.item == item.number)):
            changing.void(answer)


def _stored(project: Project, spans: Iterable[Sequence[Any]]) -> StoredSpans:
    """Spans by the tool's names for types, as answers store them. Those types may have been renamed or removed."""
    places = project.former_types | {name: project.type_names.index(name) for name in project.types}
    return sorted(map(list, {(start, end, places[label]) for start, end, label in spans if label in places}))
