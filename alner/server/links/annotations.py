"""From a linked tool's annotations to the project's answers.

An annotation is all of one person's labels for a document, and may come twice or out of order. The latest state of each
is stored. A person's latest one for a document stands, and only the sentences in which that changes get new answers.
So an annotation that is sent again undoes nothing that a lead has repaired since.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.corpus import Span
from alner.corpus.document import Range
from alner.errors import counted
from alner.labels import Labels
from alner.server.labels import changes
from alner.server.labels.changes import Proposal
from alner.server.links import audit
from alner.server.links.access import Linked
from alner.server.projects import lifecycle
from alner.server.store import projection, recent, texts
from alner.server.store.inserting import batched
from alner.server.store.record import Effects, Part, fields_of, stretches_in
from alner.server.store.tables import Item, LinkedAnnotation, Project, StoredSpans
from alner.server.store.texts import Placed
from alner.server.text import holdouts
from alner.server.work import items

_AT_ONCE = 20  # annotations in a transaction

_Sent = tuple[Ints, Ints]
"""The spans and the unlabelled ranges of an annotation, a row for each."""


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


class Withdrawal:
    """Collects what a linked tool takes back in one transaction, for one change."""

    def __init__(self, db: Session, project: Project) -> None:
        self._db = db
        self._project = project
        self.answers: dict[int, int] = {}
        """By the number of each answer that is withdrawn, its item."""

    def finish(self, by: str, what: str = "", is_undoable: bool = False, documents: Sequence[int] = ()) -> None:
        """Append the change, unless it is empty. It also takes out the `documents` that start in those rows."""
        db, project = self._db, self._project
        if self.answers or documents:
            rows = [[row, row + texts.document_at(db, project.id, row).rows] for row in documents]
            effects = (
                Effects(retracts=sorted(self.answers), takes_out_documents=rows)
                if rows
                else Effects(retracts=sorted(self.answers))
            )
            what = what or f"took back labels for {counted(len(set(self.answers.values())), 'item')}"
            changes.append(db, project, by, Proposal("withdrawal", what, effects=effects), is_undoable)
            projection.follow_changes(db, project)


def stored(link: Linked, keys: Iterable[str]) -> dict[str, LinkedAnnotation]:
    """What has come so far of the annotations with these keys."""
    found: dict[str, LinkedAnnotation] = {}
    with link.site.reading() as db:
        for batch in batched(keys, 500):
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
    for batch in batched(annotations, _AT_ONCE):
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
    for batch in batched(keys, _AT_ONCE):
        with link.site.changing(link.project.id) as (db, project):
            records = [record_of(db, project, key) for key in batch]
            for record in records:
                record.is_deleted = record.is_deleted or for_good
            clear(db, project, withdrawal := Withdrawal(db, project), records)
            withdrawal.finish(link.title)


def clear(db: Session, project: Project, withdrawal: Withdrawal, records: Iterable[LinkedAnnotation]) -> None:
    """Take annotations away from the documents that have them now, as part of a change."""
    for record in records:
        if (row := record.document_row) is not None:
            before = _standing(db, project, record.user, row)
            record.spans = None
            record.document_row = None
            _follow(db, project, withdrawal, Annotation(record.key, time.time(), record.user, row, None), before)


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
        lifecycle.add_type(project, name)
        lifecycle.note(db, project, link.title, f"added the type {name}")
        project.tick()
    return [f"The project lacked the type {name}, and now has it." for name in new]


def _take_in(db: Session, project: Project, given: Annotation) -> list[str]:
    record = record_of(db, project, given.key)
    if is_known(record, given.at):
        return ["An annotation was no newer than what had come of it before, and changes nothing."]
    if (record.user, record.document_row) != (given.user, given.document_row):
        clear(db, project, withdrawal := Withdrawal(db, project), [record])
        withdrawal.finish(record.user)
    before = _standing(db, project, given.user, given.document_row)
    record.at, record.user, record.document_row, record.digest = given.at, given.user, given.document_row, given.digest
    record.spans = None if given.spans is None else [list(span) for span in given.spans]
    record.unlabelled = [list(gap) for gap in given.unlabelled]
    _follow(db, project, withdrawal := Withdrawal(db, project), given, before)
    withdrawal.finish(given.user)
    return []


def _standing(db: Session, project: Project, user: str, document_row: int | None) -> _Sent | None:
    theirs = select(LinkedAnnotation).filter_by(project_id=project.id, user=user, document_row=document_row)
    labelled = theirs.where(LinkedAnnotation.spans.is_not(None))
    last = db.scalar(labelled.order_by(LinkedAnnotation.at.desc(), LinkedAnnotation.key).limit(1))
    if last is None:
        return None
    return np.array(_stored(project, last.spans or [])).reshape(-1, 3), np.array(last.unlabelled or []).reshape(-1, 2)


def _within(sent: _Sent | None, extent: Range) -> StoredSpans | None:
    """The spans that touch an extent. None if that text is not labelled."""
    if sent is None:
        return None
    spans, gaps = (each[(each[:, 0] < extent[1]) & (extent[0] < each[:, 1])].tolist() for each in sent)
    return None if gaps else spans


def _follow(db: Session, project: Project, withdrawal: Withdrawal, cause: Annotation, before: _Sent | None) -> None:
    """Bring a person's answers for a document up to the annotation that stands now."""
    after = _standing(db, project, cause.user, cause.document_row)
    placed = recent.document(db, project, cause.document_row)
    if placed.is_purged:
        return
    stretches = list(stretches_in(db, project, [placed.row]))
    theirs = defaultdict(list)
    for answer in (answer for stretch in stretches for answer in stretch.answers if answer.user == cause.user):
        theirs[answer.item].append(answer.number)
    answered = {each.question for stretch in stretches for each in stretch.statements if each.author == cause.user}
    spans = [span for sent in (before, after) if sent for span in sent[0].tolist()]
    answers = []
    for rows, found in _runs(placed, [part for stretch in stretches for part in stretch.parts()], spans):
        old, new = (_within(sent, placed.extent(*rows)) for sent in (before, after))
        its_items = [item for part in found for item in part.items]
        if new is None and old is not None:
            withdrawal.answers |= {number: item.number for item in its_items for number in theirs[item.number]}
        elif new is not None and (new != old or not found) and not audit.has_blind_labels(found):
            audit.end(db, project, its_items, cause.user)
            item = found[0].item if found else items.add(db, project, placed, rows[0], "picked", "open")
            answers.append(_answer(project, placed, item, rows, new, cause) | {"is_first": item.number not in answered})
    changes.append_answers(db, project, placed.row, answers)


def _runs(placed: Placed, parts: Sequence[Part], spans: StoredSpans) -> Iterator[tuple[Range, list[Part]]]:
    """Cut a document into the shortest runs of rows that divide no part and no span. Each comes with its parts."""
    tied = [*(part.rows for part in parts), *(items.rows_touching(placed, *span[:2]) for span in spans)]
    inside = {row for first, end in tied for row in range(first + 1, end)}
    starts = [row for row in range(placed.row, placed.row + placed.rows + 1) if row not in inside]
    at_row = {part.rows[0]: part for part in parts}
    for first, end in pairwise(starts):
        yield (first, end), [at_row[row] for row in range(first, end) if row in at_row]


def _answer(
    project: Project, placed: Placed, item: Item, rows: Range, spans: StoredSpans, given: Annotation
) -> dict[str, Any]:
    """The columns of an answer. A sentence break inside a span is taken away."""
    extent = placed.extent(*rows)
    tokens = items.tokens_in(placed, extent)
    mends = [(at, False) for at in texts.sentence_starts(placed, *extent) if any(a < at < b for a, b, _ in spans)]
    offered = project.type_ids if given.types is None else [lifecycle.place_of_type(project, n) for n in given.types]
    types = {*offered, *(type_id for *_, type_id in spans)}
    suggested = [span for span in _stored(project, given.suggested or ()) if span in spans]
    return {
        **items.place(placed, *rows),
        **fields_of(Labels.of(extent, spans, None, types, None, suggested, mends)),
        "item": item.number,
        "user": given.user,
        "status": "done",
        "may_nest": project.nests,
        "is_join": extent != item.extent,
        "tokens": tokens,
        "saw_suggestions": given.suggested is not None,
        "seconds": given.seconds and given.seconds * tokens / len(placed.document.tokens),
        "at": min(given.at, time.time()),
    }


def _stored(project: Project, spans: Iterable[Sequence[Any]]) -> StoredSpans:
    """Spans by the tool's names for types, as answers store them. Those types may have been renamed or removed."""
    places = project.former_types | {name: project.type_names.index(name) for name in project.types}
    return sorted(map(list, {(start, end, places[label]) for start, end, label in spans if label in places}))
