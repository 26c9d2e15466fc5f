"""The labels that hold now, as documents."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.corpus import Document, Provenance, Span
from alner.corpus.alignment import complement, covered, runs
from alner.corpus.document import tokens_touching
from alner.corpus.segmentation import breaks_at
from alner.labels import Labels
from alner.labels.matching import squeezed
from alner.labels.twins import from_twin
from alner.server.labels import attachments
from alner.server.labels.attachments import Attached
from alner.server.labels.stamps import Stamp
from alner.server.store import projection, record, texts
from alner.server.store.inserting import batched
from alner.server.store.record import Changes
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, LabelledPassage, Project
from alner.server.store.texts import Placed
from alner.server.text import names
from alner.server.work import items, versions

_AT_ONCE = 1000  # rows
_PASSAGES = select(LabelledPassage.__table__)


class Labelled(NamedTuple):
    """A passage with its document."""

    placed: Placed
    passage: LabelledPassage

    @property
    def labels(self) -> Labels:
        """With offsets into the document, and with the ids of the types."""
        return projection.labels_of(self.passage)


def passages_of(db: Session, project: Project, numbers: Iterable[int]) -> Iterator[LabelledPassage]:
    """The passages that are opened by the items with these numbers."""
    for batch in batched(sorted(numbers)):
        found: Any = db.execute(_PASSAGES.filter_by(project_id=project.id).where(LabelledPassage.item.in_(batch))).all()
        yield from found


def in_order(site: Site, project: Project, *conditions: Any) -> Iterator[Labelled]:
    """Yield the passages that meet the SQL `conditions`, in the order of the text. They are read a batch at a time."""
    query = _PASSAGES.where(LabelledPassage.project_id == project.id, *conditions).order_by(LabelledPassage.row)
    placed = None
    for row in range(0, project.rows, _AT_ONCE):
        with site.reading() as db:
            batch: Any = db.execute(query.where(LabelledPassage.row.between(row, row + _AT_ONCE - 1))).all()
            for passage in batch:
                if placed is None or placed.row != passage.document_row:
                    placed = texts.document_at(db, project.id, passage.document_row, even_if_out=True)
                yield Labelled(placed, passage)


def as_document(project: Project, placed: Placed, labels: Labels, provenance: Provenance) -> Document:
    """Turn labels into a document of the text that they are about, with its sentences as they were mended."""
    whole = placed.document
    start, end = labels.extent
    tokens = whole.tokens[slice(*tokens_touching(whole.tokens, start, end))] - start
    breaks = breaks_at(tokens, [at - start for at in labels.breaks(texts.sentence_starts(placed, start, end))])
    text = Document(f"{whole.id}:{start}-{end}", whole.text[start:end], tokens, breaks)
    return named(project, labels).shifted(-start).on(text, provenance, project.types)


def provenance_of(project: Project, passages: Collection[LabelledPassage]) -> Provenance:
    """Labels count as imported only if no person of the project has given any of them."""
    people = sorted({name for passage in passages for name in passage.authors.split(", ")} - {""})
    is_flat = any(projection.is_flat(project, passage) for passage in passages)
    return Provenance("person" if people else "imported", ", ".join(people), flat=is_flat)


def finished(site: Site, project: Project) -> Iterator[Document]:
    """Yield what a project exports. No two of the documents have the same id.

    A plain project gives each document that has labels and no open page, in their order. Its skipped pages are
    unlabelled. Any other project gives each labelled passage, with the fields `document` and `start`, which say where
    it is from; but a document whole if a relation joins two of its passages. After those come the sentences that only
    repeat a labelled one, with its labels.
    """
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
        unfinished = _unfinished(db, project)
        changes = record.changes_of(db, project)
    attached_to = attachments_of(site, project)
    found = (Labelled(_renamed(placed, ids), passage) for placed, passage in in_order(site, project))
    twins = _Twins(project)
    for row, passages in groupby(found, key=lambda labelled: labelled.placed.row):
        pages, attached = list(passages), attached_to(row)
        is_whole = project.kind == "plain" or _are_related(pages, attached)
        for page in pages if project.kind != "plain" else ():
            twins.add(page, is_whole)
        if not is_whole:
            yield from (
                attachments.onto(_exported(project, changes, each), attached, each.passage.start) for each in pages
            )
        elif row not in unfinished:
            yield attachments.onto(_whole(project, changes, pages), attached)
    yield from twins.documents(site, ids)


def attachments_of(site: Site, project: Project) -> Callable[[int], list[Attached]]:
    """Give a function from a document's first row to what hangs on its spans."""
    with site.reading() as db:
        rows = attachments.documents_with_any(db, project)

    def attached_to(row: int) -> list[Attached]:
        if row not in rows:
            return []
        with site.reading() as db:
            return attachments.of_document(db, project, row)

    return attached_to


def _are_related(pages: list[Labelled], attached: list[Attached]) -> bool:
    """Whether a relation joins two of a document's passages."""
    starts = [page.passage.start for page in pages]
    ends = ((each.spans[head], each.spans[tail]) for each in attached for head, tail, _ in each.relations)
    return any(bisect_right(starts, head[0]) != bisect_right(starts, tail[0]) for head, tail in ends)


def of_annotator(site: Site, project: Project, annotator: str) -> Iterator[Document]:
    """Yield the passages in which a person's answer is the strongest, as an active project's export has them."""
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
        changes = record.changes_of(db, project)
    attached_to = attachments_of(site, project)
    for placed, passage in in_order(site, project, LabelledPassage.user == annotator):
        excerpt = _exported(project, changes, Labelled(_renamed(placed, ids), passage))
        yield attachments.onto(excerpt, attached_to(placed.row), passage.start)


def each_version(site: Site, project: Project, annotator: str | None) -> Iterator[Document]:
    """Yield what each annotator or one of them has said, whether or not it holds. The ids end in `@name`."""
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
        answered = select(Answer.document_row).filter_by(project_id=project.id).where(Answer.user != "").distinct()
        rows = sorted(db.scalars(answered))
    for batch in batched(rows):
        with site.reading() as db:
            for stretch in (each for each in record.stretches_in(db, project, batch) if each.items):
                placed = _renamed(texts.document_at(db, project.id, stretch.document_row), ids)
                shown = {part.item.number: part.item for part in stretch.parts()}
                people = {annotator} if annotator else {statement.author for statement in stretch.statements} - {""}
                said = [each for person in people for each in versions.opinions(stretch.statements, person)]
                for statement in sorted(said, key=lambda statement: (statement.extent, statement.author)):
                    if item := shown.get(statement.question):
                        provenance = Provenance("person", statement.author, audit=item.role == "audit")
                        excerpt = _with_place(
                            as_document(project, placed, statement.labels, provenance), placed, statement.extent[0]
                        )
                        yield replace(excerpt, id=f"{excerpt.id}@{statement.author}")


def unfinished_documents(site: Site, project: Project) -> int:
    """Count the documents that have labels and that `finished` leaves out, because they have an open page too."""
    with site.reading() as db:
        return len(_unfinished(db, project))


def labelled_sentences(db: Session, project: Project) -> int:
    """Count the sentences that have any labels."""
    rows = select(func.sum(LabelledPassage.end_row - LabelledPassage.row)).filter_by(project_id=project.id)
    return db.scalar(rows) or 0


class _Twins:
    """Remembers the labelled sentences of an export, and then finds those that repeat one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_taken = bytearray(project.rows)
        self._first: dict[str, tuple[LabelledPassage, int, str]] = {}  # by squeezed text: its passage, start and text

    def add(self, labelled: Labelled, is_whole: bool) -> None:
        """With `is_whole`, all of its document is in the export."""
        placed, passage = labelled
        self._take(*((placed.row, placed.row + placed.rows) if is_whole else (passage.row, passage.end_row)))
        for row in range(passage.row, passage.end_row):
            start, end = placed.extent(row, row + 1)
            text = placed.document.text[start:end]
            self._first.setdefault(squeezed(text), (passage, start, text))

    def documents(self, site: Site, ids: dict[int, str]) -> Iterator[Document]:
        """A sentence that somebody has skipped stays without labels."""
        project = self._project
        with site.reading() as db:
            skipped = items.current(project).where(Item.state == "skipped", Item.role != "repeat")
            for row, end_row in db.execute(skipped.with_only_columns(Item.row, Item.end_row)):
                self._take(row, end_row)
            sentences = texts.sentence_texts(db, project.id) if self._first and 0 in self._is_taken else ()
            free = ((row, text) for row, text in sentences if row < project.rows and not self._is_taken[row])
            repeats = [(row, first) for row, text in free if (first := self._first.get(squeezed(text)))]
            placed = None
            for row, (passage, start, text) in repeats:
                if placed is None or row >= placed.row + placed.rows:
                    placed = _renamed(texts.document_at(db, project.id, row), ids)
                labels = projection.labels_of(passage).within((start, start + len(text))).shifted(-start)
                if not placed.is_purged and labels.scope:
                    sentence = placed.document.sentences[row - placed.row]
                    yield _with_place(from_twin(sentence, named(project, labels), text), placed, sentence.start)

    def _take(self, row: int, end_row: int) -> None:
        self._is_taken[row:end_row] = b"\1" * (end_row - row)


def _unfinished(db: Session, project: Project) -> set[int]:
    if project.kind != "plain":
        return set()
    labelled = select(LabelledPassage.document_row).filter_by(project_id=project.id)
    has_open_page = items.current(project).where(Item.state == "open", Item.document_row.in_(labelled))
    return set(db.scalars(has_open_page.with_only_columns(Item.document_row)))


def _renamed(placed: Placed, ids: dict[int, str]) -> Placed:
    return placed._replace(document=replace(placed.document, id=ids[placed.row])) if placed.row in ids else placed


def named(project: Project, labels: Labels) -> Labels:
    """Labels with the names of their types in place of the ids."""
    return labels.retyped(lambda type_id: project.type_names[type_id] or None)


def _exported(project: Project, changes: Changes, labelled: Labelled) -> Document:
    placed, passage = labelled
    stamp = Stamp.of(project, changes.clock_for(passage.latest), placed.row, passage.start)
    provenance = replace(provenance_of(project, [passage]), audit=passage.is_audit, export=str(stamp))
    return _with_place(as_document(project, placed, labelled.labels, provenance), placed, passage.start)


def _with_place(excerpt: Document, placed: Placed, start: int) -> Document:
    """Say in its fields where an excerpt is from. A user's own field `document` or `start` gets `_` after its name."""
    meta = dict(placed.document.meta)
    for name, value in {"document": placed.document.id, "start": start}.items():
        free = name
        while free in meta:
            free += "_"
        if free != name:
            meta[free] = meta[name]
        meta[name] = value
    return replace(excerpt, meta=meta)


def _whole(project: Project, changes: Changes, pages: list[Labelled]) -> Document:
    """A document with the labels of all of its pages. Its known types are those that were looked for on every page."""
    placed = pages[0].placed
    whole = placed.document
    parts = [as_document(project, placed, page.labels, Provenance()) for page in pages]
    shifts = [page.passage.start for page in pages]

    def joined(ranges_of: Callable[[Document], Iterable[Any] | None]) -> tuple[Any, ...]:
        own = ((shift, each) for part, shift in zip(parts, shifts, strict=True) for each in ranges_of(part) or ())
        return tuple((start + shift, end + shift, *rest) for shift, (start, end, *rest) in own)

    between = complement([page.labels.extent for page in pages], len(whole.text))
    skipped = runs(whole.tokens, covered(whole.tokens, between))
    mends = Labels((0, len(whole.text)), mends=tuple(mend for page in pages for mend in page.labels.mends))
    stamp = Stamp.of(project, changes.clock_for(max(page.passage.latest for page in pages)), placed.row, 0)
    provenance = replace(
        provenance_of(project, [page.passage for page in pages]),
        self_tagged=joined(lambda part: part.provenance.self_tagged) or None,
        suggested=joined(lambda part: part.provenance.suggested),
        audit=project.kind != "plain" and any(page.passage.is_audit for page in pages),
        export=str(stamp),
    )
    return replace(
        whole,
        breaks=breaks_at(whole.tokens, mends.breaks(texts.sentence_starts(placed, 0, len(whole.text)))),
        spans=tuple(map(Span._make, joined(lambda part: part.spans))),
        unlabelled=tuple(sorted([*skipped, *joined(lambda part: part.unlabelled)])),
        provenance=provenance,
        known_types=tuple(name for name in project.types if all(name in (p.known_types or [name]) for p in parts)),
    )
