"""Erasing a document for good, with all that holds words of it."""

import shutil
from collections.abc import Iterator
from typing import Any, NamedTuple

import safetensors.numpy
from sqlalchemy import Select, String, Text, cast, delete, select, update
from sqlalchemy.orm import Session

from alner.corpus import Document
from alner.corpus.words import text_keys
from alner.errors import counted
from alner.labels.matching import squeezed
from alner.server.errors import Conflict, NotFound
from alner.server.models import hints
from alner.server.projects import lifecycle
from alner.server.store import models, texts, word_index
from alner.server.store.site import Site
from alner.server.store.tables import (
    Answer,
    Attachment,
    Edit,
    Finishing,
    Flag,
    Hint,
    Item,
    LabelledPassage,
    Lease,
    LinkedAnnotation,
    Listed,
    Mention,
    ModelPart,
    Project,
    ProjectUpload,
    Retracted,
    StoredDocument,
    Training,
    Upload,
)
from alner.server.work import resets
from alner.storage import Checkpoint

_WITH_TEXT = (
    Upload,
    StoredDocument,
    Answer,
    Edit,
    Attachment,
    LabelledPassage,
    ModelPart,
    Hint,
    Listed,
    Mention,
    Training,
    Finishing,
    LinkedAnnotation,
)
"""The tables that hold some of a document's text or labels, besides the index of words."""

_COMPARED = 100  # texts of one name, by which a twin is known


class _Place(NamedTuple):
    upload_id: int
    first: int
    sentences: int
    text: str

    @property
    def rows(self) -> range:
        """Those of its sentences, counted in its upload."""
        return range(self.first, self.first + self.sentences)


def versions_to_purge(site: Site, project_id: int, name: str) -> dict[str, int]:
    """How many final models a purge of this document would erase, for each project that has some."""
    with site.reading() as db:
        holding = _holders({place.upload_id for place in _places(db, project_id, name)})
        found = {project.name: len(models.versions(db, project.id)) for project in db.scalars(holding).all()}
    return {holder: count for holder, count in found.items() if count}


def twins(site: Site, project_id: int, name: str) -> list[str]:
    """The projects that have this document's text of their own, as a restored one has. A purge here passes them by."""
    with site.reading() as db:
        places = _places(db, project_id, name)
        same = select(StoredDocument.upload_id).where(StoredDocument.name == name)
        uploads = set(db.scalars(same.where(StoredDocument.text.in_([place.text for place in places[:_COMPARED]]))))
        elsewhere = uploads - {place.upload_id for place in places}
        return [project.name for project in db.scalars(_holders(elsewhere))]


def purge(site: Site, project_id: int, by: str, name: str) -> list[str]:
    """Erase every document of that name, with its answers and exported sentences, from the project and its copies.

    Their caches and models go too, with every version of the final models and the hints that are alner's models, since
    those hold words of the text. Their lists lose the document's own names. A worker on another machine deletes its own
    caches when it next looks.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name, for the projects' logs.
        name: The document's name.

    Returns:
        The names of the projects that had the document.

    Raises:
        NotFound: If the project has no such document.
        Conflict: If it is deleted, but a running backup or download keeps it on disk.
    """
    with site.writing() as db:  # what an import that was killed has left
        with_it = select(StoredDocument.upload_id).where(StoredDocument.name == name)
        db.execute(delete(Upload).where(Upload.id.not_in(select(ProjectUpload.upload_id)), Upload.id.in_(with_it)))
    with site.reading() as db:
        places = _places(db, project_id, name)
    if not places:
        _overwrite(site)
        raise NotFound(f"The project has no document {name!r}. Give its name as the editor or an export shows it.")
    with site.writing() as db:
        projects = db.scalars(_holders({place.upload_id for place in places}).with_for_update()).all()
        documents = [
            placed.document for place in places for placed in texts.overlapping(db, place.upload_id, place.rows)
        ]
        for place in places:
            _erase_document(db, place)
            if name in (upload := db.get_one(Upload, place.upload_id)).name:
                upload.name = "(purged)"
        for project in projects:
            project.purges += 1
            project.restart()
            versions = len(models.versions(db, project.id))
            erased = f", which erased {counted(versions, 'final model')}" if versions else ""
            resets.forget_training(db, project)
            _erase_from_hints(db, project, by, documents)
            lifecycle.note(db, project, by, f"purged {counted(len(places), 'document')}{erased}")
        word_index.compact(db)
    for folder in (folder for project in projects for folder in site.caches.glob(f"{project.uid}-*")):
        shutil.rmtree(folder, ignore_errors=True)
    site.clear_scratch()
    _overwrite(site)
    return [project.name for project in projects]


def _places(db: Session, project_id: int, name: str) -> list[_Place]:
    """Where a project has documents with this name, and sentences that an export has taken from one of them.

    Two files may both have a document "1". So if the project has the document, such a sentence must be in its text.
    """
    columns = select(StoredDocument.upload_id, StoredDocument.first, StoredDocument.sentences, StoredDocument.text)
    held = columns.where(StoredDocument.upload_id.in_(_uploads_of(project_id)), StoredDocument.text != "")
    named = [_Place(*row) for row in db.execute(held.where(StoredDocument.name == name))]
    may_be_excerpt = StoredDocument.name != name, cast(StoredDocument.meta, Text).contains('"document"')
    candidates = db.execute(held.add_columns(StoredDocument.meta).where(*may_be_excerpt))
    excerpts = [_Place(*row) for *row, meta in candidates if meta.get("document") == name and "start" in meta]
    whole = "".join(squeezed(place.text) for place in named)
    return named + [excerpt for excerpt in excerpts if not named or squeezed(excerpt.text) in whole]


def _uploads_of(project_id: int) -> Select[Any]:
    return select(ProjectUpload.upload_id).where(ProjectUpload.project_id == project_id)


def _holders(upload_ids: set[int]) -> Select[Any]:
    """A query for the projects that have any of these uploads."""
    sharing = select(ProjectUpload.project_id).where(ProjectUpload.upload_id.in_(upload_ids))
    return select(Project).where(Project.id.in_(sharing)).order_by(Project.id)


def _erase_document(db: Session, place: _Place) -> None:
    """Empty a stored document, and delete its items in every project that has its upload."""
    for placement in db.scalars(select(ProjectUpload).where(ProjectUpload.upload_id == place.upload_id)).all():
        row = placement.first_row + place.first
        _erase_items(db, placement.project_id, range(row, row + place.sentences))
    same = StoredDocument.upload_id == place.upload_id, StoredDocument.first == place.first
    db.execute(update(StoredDocument).where(*same).values(name="", text="", layout=b"", meta=None))
    word_index.erase(db, place.upload_id, place.rows)


def _erase_items(db: Session, project_id: int, rows: range) -> None:
    within = Item.project_id == project_id, Item.row >= rows.start, Item.row < rows.stop
    for table in (Flag, Lease):
        db.execute(
            delete(table).where(table.project_id == project_id, table.item.in_(select(Item.number).where(*within)))
        )
    answers = select(Answer.number).filter_by(project_id=project_id, document_row=rows.start)
    db.execute(delete(Retracted).filter_by(project_id=project_id).where(Retracted.answer.in_(answers)))
    for of_text in (Answer, Edit, Attachment, LabelledPassage):
        db.execute(delete(of_text).filter_by(project_id=project_id, document_row=rows.start))
    db.execute(delete(Item).where(*within))
    linked = LinkedAnnotation.project_id == project_id, LinkedAnnotation.document_row == rows.start
    db.execute(update(LinkedAnnotation).where(*linked).values(spans=None, unlabelled=None))


def _erase_from_hints(db: Session, project: Project, by: str, documents: list[Document]) -> None:
    for row in hints.of_project(db, project.id):
        if row.kind == "terms" and (left := _terms_without(db, project, row, documents)):
            row.arrays = safetensors.numpy.save(left.arrays)
        elif row.kind in ("terms", "predictor"):
            db.delete(row)
            lifecycle.note(db, project, by, f"removed the hint {row.name}, which may hold words of a purged document")


def _terms_without(db: Session, project: Project, row: Hint, documents: list[Document]) -> Checkpoint | None:
    """The state of a list without the names that it has from these erased documents. None if nothing is left.

    If it does not say where it has a name from, the name goes unless another of the project's documents has it.
    """
    from alner.hints import Terms  # which loads torch

    terms = Terms.restored(hints.state_of(row))
    sentences = [sentence for document in documents for sentence in document.sentences]
    mentions = {sentence.text[start:end] for sentence in sentences for start, end, _ in terms.matches(sentence)}
    of_project = select(StoredDocument.first).where(StoredDocument.upload_id.in_(_uploads_of(project.id))).limit(1)
    own = [
        mention
        for mention in mentions
        if db.scalar(of_project.where(StoredDocument.text.icontains(mention, autoescape=True))) is None
    ]
    return terms.state_without(text_keys(sentence.text for sentence in sentences).tolist(), own)


def _overwrite(site: Site) -> None:
    """What a database has deleted stays in its files until then."""
    connection = site.engine.raw_connection()
    try:
        if site.is_sqlite:
            (cursor := connection.cursor()).execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchall()[0][0]:
                raise Conflict("It is deleted, but a backup or download keeps it on disk. Purge it again afterwards.")
        else:
            connection.driver_connection.autocommit = True  # type: ignore[union-attr]
            for statement in _postgresql_overwriting():
                connection.cursor().execute(statement)
    finally:
        connection.invalidate()


def _postgresql_overwriting() -> Iterator[str]:
    """The statements that write the tables anew, and the planner's statistics too, which hold samples of their values.

    ANALYZE leaves the samples of a table that has become empty. Giving a column its own type again drops them.
    """
    for table in _WITH_TEXT:
        for column in table.__table__.columns:
            if isinstance(column.type, String):
                yield f'ALTER TABLE {table.__tablename__} ALTER COLUMN "{column.name}" TYPE {column.type}'
    yield f"VACUUM (FULL, ANALYZE) word_index, {', '.join(table.__tablename__ for table in _WITH_TEXT)}"
    yield "VACUUM FULL pg_catalog.pg_statistic"
