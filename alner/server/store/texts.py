"""A project's documents, by the rows of their sentences."""

import time
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, delete, exists, func, insert, select
from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.corpus import Document
from alner.corpus.flat_fields import stored_fields, with_typed_fields
from alner.server.errors import NotFound
from alner.server.store.site import Site
from alner.server.store.tables import Project, ProjectUpload, StoredDocument, TakenOut, Upload

_BATCH_CHARACTERS = 300_000
_PAGE = 500  # documents
_ABANDONED = 24 * 3600

_DOCUMENTS = StoredDocument.__table__
_HOLDING = (
    select(ProjectUpload.__table__)
    .where(ProjectUpload.project_id == bindparam("project"), ProjectUpload.first_row <= bindparam("row"))
    .order_by(ProjectUpload.first_row.desc())
    .limit(1)
    .subquery()
)
_BEFORE = _DOCUMENTS.alias()
_FIRST = select(func.max(_BEFORE.c.first)).where(
    _BEFORE.c.upload_id == _HOLDING.c.upload_id, _BEFORE.c.first <= bindparam("row") - _HOLDING.c.first_row
)
_IS_OUT = exists().where(
    TakenOut.project_id == bindparam("project"), TakenOut.row == _HOLDING.c.first_row + _DOCUMENTS.c.first
)
_DOCUMENT_AT = select(_HOLDING.c.first_row, _HOLDING.c.taken_out, _IS_OUT.label("is_out"), _DOCUMENTS).where(
    _DOCUMENTS.c.upload_id == _HOLDING.c.upload_id, _DOCUMENTS.c.first == _FIRST.scalar_subquery()
)
_DOCUMENT_ROW = select(_HOLDING.c.first_row + _FIRST.scalar_subquery())


class Placed(NamedTuple):
    """A purged document has no tokens, and still as many `rows`."""

    row: int
    rows: int
    document: Document

    @property
    def is_purged(self) -> bool:
        return not self.document.text

    def extent(self, row: int, end_row: int) -> tuple[int, int]:
        """Where those sentences start and end in the text."""
        tokens, breaks = self.document.tokens, self.document.breaks
        return tokens.item(breaks[row - self.row], 0), tokens.item(breaks[end_row - self.row] - 1, 1)


def sentence_starts(placed: Placed, start: int, end: int) -> list[int]:
    """Where the document's own sentences start, after `start` and before `end`."""
    tokens, breaks = placed.document.tokens, placed.document.breaks
    first = breaks.searchsorted(tokens[:, 0].searchsorted(start, "right"))
    last = breaks.searchsorted(tokens[:, 0].searchsorted(end))
    return tokens[breaks[first:last], 0].tolist()


def store(site: Site, name: str, documents: Iterable[tuple[int, Document]]) -> Upload:
    """Each with its number of sentences, in short transactions. No project has them until one holds the upload."""
    with site.writing() as db:
        unheld = Upload.id.not_in(select(ProjectUpload.upload_id)), Upload.at < time.time() - _ABANDONED
        db.execute(delete(Upload).where(*unheld))
        db.add(upload := Upload(name=name, documents=0, sentences=0))
    try:
        for batch in _batches(_record(upload, *pair) for pair in documents):
            with site.writing() as db:
                db.connection().execute(insert(StoredDocument), batch)
    except BaseException:
        discard(site, upload)
        raise
    with site.writing() as db:
        return db.merge(upload)


def append(db: Session, upload: Upload, documents: Iterable[Document]) -> None:
    """Add documents to an upload. It must be the last of the one project that holds it, and that must be locked."""
    for batch in _batches(_record(upload, len(document.breaks) - 1, document) for document in documents):
        db.connection().execute(insert(StoredDocument), batch)


def rows_of_texts(db: Session, project_id: int, wanted: Collection[str], first_row: int = 0) -> dict[str, int]:
    """The row of the first document that has exactly each text, from `first_row` on, unless its upload is taken out."""
    row = ProjectUpload.first_row + StoredDocument.first
    held = ProjectUpload.project_id == project_id, ProjectUpload.taken_out.is_(None)
    query = select(StoredDocument.text, row).join(ProjectUpload, ProjectUpload.upload_id == StoredDocument.upload_id)
    is_late = StoredDocument.first >= first_row - ProjectUpload.first_row
    return dict(db.execute(query.where(*held, is_late, StoredDocument.text.in_(wanted)).order_by(row.desc())).all())


def discard(site: Site, upload: Upload) -> None:
    """Delete an upload, unless a project holds it."""
    with site.writing() as db:
        db.execute(delete(Upload).where(Upload.id == upload.id, Upload.id.not_in(select(ProjectUpload.upload_id))))


def document_at(db: Session, project_id: int, row: int, *, even_if_out: bool = False) -> Placed:
    """The document with the sentence in that row. One that is taken out is empty, unless it is wanted `even_if_out`."""
    record = db.execute(_DOCUMENT_AT, {"project": project_id, "row": row}).first()
    if record is None or row >= record.first_row + record.first + record.sentences:
        raise NotFound("There is no such document.")
    placed = _placed(record.first_row, record)
    return _emptied(placed) if (record.taken_out or record.is_out) and not even_if_out else placed


def document_row(db: Session, project_id: int, row: int) -> int:
    """Where the document of that sentence starts."""
    return db.execute(_DOCUMENT_ROW, {"project": project_id, "row": row}).scalar_one()


def documents(site: Site, project_id: int, rows: range, *conditions: Any) -> Iterator[Placed]:
    """Those that start in these rows, in order. No transaction stays open between them."""
    with site.reading() as db:
        held = holdings(db, project_id)
        out = set(db.scalars(select(TakenOut.row).filter_by(project_id=project_id)))
    for holding, upload in held:
        found = _in_upload(site, upload.id, holding.first_row, rows, *conditions)
        yield from (_emptied(placed) if holding.taken_out or placed.row in out else placed for placed in found)


def sentence_texts(db: Session, project_id: int) -> Iterator[tuple[int, str]]:
    """The row and the text of each sentence, but for uploads that are taken out. It is quicker than `documents`."""
    columns = select(_DOCUMENTS.c.first, _DOCUMENTS.c.sentences, _DOCUMENTS.c.text, _DOCUMENTS.c.layout)
    for holding, upload in (pair for pair in holdings(db, project_id) if not pair[0].taken_out):
        query = columns.where(_DOCUMENTS.c.upload_id == upload.id, _DOCUMENTS.c.text != "").order_by(_DOCUMENTS.c.first)
        for first, sentences, text, stored in db.execute(query.execution_options(yield_per=200)):
            if sentences == 1:
                yield holding.first_row + first, text
                continue
            layout = np.frombuffer(stored, dtype="<i4")
            starts = layout[sentences + 1 :: 2][layout[:sentences]].tolist()
            yield from enumerate((text[a:b] for a, b in pairwise([*starts, len(text)])), holding.first_row + first)


def holdings(db: Session, project_id: int) -> list[tuple[ProjectUpload, Upload]]:
    """A project's uploads in order, those that are taken out too."""
    query = select(ProjectUpload, Upload).join(Upload).where(ProjectUpload.project_id == project_id)
    return [(holding, upload) for holding, upload in db.execute(query.order_by(ProjectUpload.first_row))]


def sentence_count(db: Session, project: Project) -> int:
    """The project's sentences, without those of uploads and documents that are taken out."""
    return project.rows - sum(map(len, rows_taken_out(db, project)))


def overlapping(db: Session, upload_id: int, rows: range) -> list[Placed]:
    """An upload's documents that have some of these rows, which count from its first sentence."""
    of_upload = _DOCUMENTS.c.upload_id == upload_id
    first = db.scalar(select(func.max(_DOCUMENTS.c.first)).where(of_upload, _DOCUMENTS.c.first <= rows.start)) or 0
    query = select(_DOCUMENTS).where(of_upload, _DOCUMENTS.c.first >= first, _DOCUMENTS.c.first < rows.stop)
    return [_placed(0, record) for record in db.execute(query.order_by(_DOCUMENTS.c.first))]


def of_upload(site: Site, upload: Upload, first: int = 0) -> Iterator[Placed]:
    """An upload's documents in order, from the row `first` on. Rows count from its first sentence."""
    return _in_upload(site, upload.id, 0, range(first, upload.sentences))


def _in_upload(site: Site, upload_id: int, first_row: int, rows: range, *conditions: Any) -> Iterator[Placed]:
    first, end = rows.start - first_row, rows.stop - first_row
    while first < end:
        within = StoredDocument.first >= first, StoredDocument.first < end
        query = select(_DOCUMENTS).where(StoredDocument.upload_id == upload_id, *within, *conditions)
        with site.reading() as db:
            found = db.execute(query.order_by(StoredDocument.first).limit(_PAGE).execution_options(yield_per=20))
            page = list(_up_to(_BATCH_CHARACTERS, found))
            found.close()
        yield from (_placed(first_row, record) for record in page)
        first = page[-1].first + 1 if page else end


def live_rows(site: Site, project: Project) -> Ints:
    """Those that are neither purged nor taken out."""
    is_live = np.ones(project.rows, dtype=bool)
    for placed in documents(site, project.id, range(project.rows), StoredDocument.text == "") if project.purges else ():
        is_live[placed.row : placed.row + placed.rows] = False
    with site.reading() as db:
        for rows in rows_taken_out(db, project):
            is_live[rows.start : rows.stop] = False
    return np.flatnonzero(is_live)


def rows_taken_out(db: Session, project: Project) -> Iterator[range]:
    """The rows of the uploads that are taken out, and of such single documents in the others."""
    for holding, upload in holdings(db, project.id) if project.text_revised else ():
        rows = range(holding.first_row, holding.first_row + upload.sentences)
        if holding.taken_out:
            yield rows
        else:
            single = select(TakenOut.row, TakenOut.end_row).filter_by(project_id=project.id)
            yield from (
                range(*ends) for ends in db.execute(single.where(TakenOut.row.between(rows.start, rows.stop - 1)))
            )


def _emptied(placed: Placed) -> Placed:
    return placed._replace(document=Document("", "", np.empty((0, 2), dtype=np.int64), np.zeros(1, dtype=np.int64)))


def _placed(first_row: int, record: Any) -> Placed:
    layout = np.frombuffer(record.layout, dtype="<i4").astype(np.int64)
    breaks, tokens = np.split(layout, [record.sentences + 1]) if record.text else (np.zeros(1, dtype=np.int64), layout)
    document = Document(record.name, record.text, tokens.reshape(-1, 2), breaks, meta=record.meta or {})
    return Placed(first_row + record.first, record.sentences, with_typed_fields(document))


def _record(upload: Upload, sentences: int, document: Document) -> dict[str, Any]:
    layout = (
        np.concatenate([document.breaks, document.tokens.ravel()]).astype("<i4").tobytes() if document.text else b""
    )
    place = {"upload_id": upload.id, "first": upload.sentences, "sentences": sentences}
    upload.documents, upload.sentences = upload.documents + 1, upload.sentences + sentences
    meta = stored_fields(document) or None
    return place | {"name": document.id, "text": document.text, "layout": layout, "meta": meta}


def _batches(records: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    while batch := list(islice(_up_to(_BATCH_CHARACTERS, records, lambda record: record["text"]), 2000)):
        yield batch


def _up_to(characters: int, records: Iterable[Any], text: Any = lambda record: record.text) -> Iterator[Any]:
    for record in records:
        yield record
        if (characters := characters - len(text(record))) <= 0:
            return
