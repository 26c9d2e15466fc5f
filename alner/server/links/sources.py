"""Which text each of a tool's tasks or documents has now. Both are called sources here.

When a source's text is replaced, or the source is deleted, its annotations are withdrawn. If the former text came by
the link and nothing else in the tool has it, it is taken out of the project with everybody's labels for it, since it
may hold what was redacted. It comes back if the tool shows it again.

A source is stored as a `LinkedAnnotation` without a user, whose `digest` is that of its text.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.labels import changes
from alner.server.labels.changes import Proposal
from alner.server.links import annotations, pooling
from alner.server.links.access import Linked
from alner.server.store import projection, texts
from alner.server.store.inserting import batched
from alner.server.store.record import changes_of
from alner.server.store.tables import LinkedAnnotation, Project, StoredDocument

_AT_ONCE = 200  # sources in a transaction


class Source(NamedTuple):
    """One of a tool's tasks or documents, as a request shows it."""

    origin: str
    """The tool's project. The keys of its annotations start with this."""
    name: str
    """The tool's id for it."""
    text: str = ""
    at: float | None = None
    """When it was last changed, by the tool's clock, if the tool says."""

    @property
    def key(self) -> str:
        return f"{self.origin}source/{self.name}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def origin_of(link: Linked, their_project: object) -> str:
    """How the keys of all that belongs to one of the tool's projects start."""
    return link.name(f"{their_project!s:.40}/")


def place(link: Linked, shown: Sequence[Source]) -> dict[str, int | None]:
    """Add these sources' texts to the pool, and withdraw what is known of any that they had before.

    Returns:
        By each source's name, the row of its document, or None if its text is blank or cannot be split. A source is
        left out if it was deleted or changed since, or if a lead has purged its text.
    """
    known = annotations.stored(link, (source.key for source in shown))
    purged = _purged_rows(link)
    current = [source for source in shown if _is_current(source, known.get(source.key), purged)]
    rows = pooling.add(link, {source.text: _document_name(source, known.get(source.key)) for source in current})
    changed = (source for source in current if _has_changed(source, known.get(source.key), rows.get(source.text)))
    for batch in batched(changed, _AT_ONCE):
        named = pooling.rows_of_names(link, [source.name for source in batch if source.key not in known])
        with link.site.changing(link.project.id) as (db, project):
            left = _move(db, project, batch, rows, named)
            _bring_back(db, project, link, {rows[source.text] for source in batch if source.text in rows})
            _leave(db, project, link, left, "replaced", is_undoable=False)
    return {source.name: rows.get(source.text) for source in current}


def delete(link: Linked, deleted: Sequence[Source]) -> None:
    """Withdraw what is known of these sources, in one change that a lead can undo."""
    known = annotations.stored(link, (source.key for source in deleted))
    named = pooling.rows_of_names(link, [source.name for source in deleted if source.key not in known])
    with link.site.changing(link.project.id) as (db, project):
        left = _move(db, project, deleted, {}, named)
        for source in deleted:
            annotations.record_of(db, project, source.key).is_deleted = True
        _leave(db, project, link, left, "deleted", is_undoable=True)


def unlisted(link: Linked, listed: Mapping[Source, Collection[str]], arrival: float) -> list[str]:
    """Find the annotations that sources no longer have.

    Args:
        link: The tool.
        listed: For each source that `place` has taken, the keys of all its annotations.
        arrival: When the lists came. It stands in for a source's `at`, after which an annotation is new and not gone.

    Returns:
        Their keys. An earlier release stored annotations without their source. Such a one is gone if none of the
        sources with its text has it.
    """
    by_key = {source.key: source for source in listed}
    present = {key for keys in listed.values() for key in keys}
    rows = {record.document_row for record in annotations.stored(link, by_key).values()} - {None}
    with link.site.reading() as db:
        records = _by_row(db, link.project, rows)
    gone = []
    for of_row in records.values():
        holders = [by_key.get(record.key) for record in of_row if not record.user]
        for record in (each for each in of_row if each.user and each.key not in present):
            source = by_key.get(record.digest) if record.digest else holders[0] if holders and all(holders) else None
            if source and record.key.startswith(source.origin) and record.at <= (source.at or arrival):
                gone.append(record.key)
    return gone


def _is_current(source: Source, record: LinkedAnnotation | None, purged: Collection[int]) -> bool:
    if record is None:
        return True
    is_late = source.at is not None and source.at < record.at
    if record.digest == source.digest:
        return not record.is_deleted and record.document_row not in purged
    return not record.is_deleted and not is_late


def _has_changed(source: Source, record: LinkedAnnotation | None, row: int | None) -> bool:
    return record is None or (record.digest, record.document_row) != (source.digest, row)


def _document_name(source: Source, record: LinkedAnnotation | None) -> str:
    """A later text gets a name of its own, so that a lead can purge the earlier one alone."""
    return source.name if record is None else f"{source.name}~{source.digest[:6]}"


def _purged_rows(link: Linked) -> set[int]:
    rows = range(link.project.rows if link.project.purges else 0)
    return {placed.row for placed in texts.documents(link.site, link.project.id, rows, StoredDocument.text == "")}


def _move(
    db: Session, project: Project, moved: Iterable[Source], rows: Mapping[str, int], named: Mapping[str, list[int]]
) -> list[tuple[Source, int]]:
    """Note where these sources' texts are now, and give the rows of the other texts that they had.

    Of a source that only an earlier release has seen, those are the documents that are `named` after it.
    """
    left = []
    for source in moved:
        record = annotations.record_of(db, project, source.key)
        if not _is_current(source, record, ()):  # another request was faster
            continue
        row = rows.get(source.text)
        if record.digest != source.digest:
            former = [record.document_row] if record.digest else named.get(source.name, [])
            left += [(source, each) for each in former if each is not None and each != row]
        record.at = max(record.at, source.at or 0)
        record.digest = source.digest
        record.document_row = row
    return left


def _leave(
    db: Session, project: Project, link: Linked, left: Sequence[tuple[Source, int]], cause: str, is_undoable: bool
) -> None:
    """Withdraw these sources' annotations from the documents in those rows, and take out those that nothing has."""
    records = _by_row(db, project, {row for _, row in left})
    gone: dict[str, LinkedAnnotation] = {}
    abandoned = set()
    for source, row in left:
        own = [record for record in records[row] if record.user and record.key.startswith(source.origin)]
        if len(own) == len(records[row]):
            abandoned.add(row)
        gone |= {record.key: record for record in own if row in abandoned or record.digest == source.key}
    leaving = pooling.brought_by(db, project, link, abandoned)
    if not gone and not leaving:
        return
    annotations.clear(db, project, withdrawal := annotations.Withdrawal(db, project), gone.values())
    names = list(dict.fromkeys(source.name for source, _ in left))
    shown = ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
    what = f"{cause} {counted(len(names), 'text')} ({shown}), whose labels are withdrawn"
    withdrawal.finish(link.title, what, is_undoable, leaving)


def _bring_back(db: Session, project: Project, link: Linked, shown: Collection[int]) -> None:
    """Give a locked project back those of the documents in these rows that were taken out singly."""
    if rows := sorted(changes_of(db, project).documents_out.keys() & shown):
        what = f"showed {counted(len(rows), 'text')} again"
        changes.append(
            db, project, link.title, Proposal("take-out", what, effects={"brings_back_documents": rows}), False
        )
        projection.follow_changes(db, project)


def _by_row(db: Session, project: Project, rows: Iterable[int | None]) -> defaultdict[int, list[LinkedAnnotation]]:
    """The sources and the annotations that these documents have."""
    found: defaultdict[int, list[LinkedAnnotation]] = defaultdict(list)
    query = select(LinkedAnnotation).filter_by(project_id=project.id, is_deleted=False)
    for batch in batched(rows, 500):
        for record in db.scalars(query.where(LinkedAnnotation.document_row.in_(batch))):
            found[record.document_row or 0].append(record)
    return found
