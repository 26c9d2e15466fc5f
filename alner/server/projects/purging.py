"""Erasing a document for good, with all that holds words of it."""

import shutil
from collections.abc import Sequence
from typing import Any

import safetensors.numpy
from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from alner.corpus import Document
from alner.corpus.words import text_keys
from alner.errors import counted
from alner.server.errors import Conflict, NotFound
from alner.server.projects import hints, history, managing
from alner.server.store import models, texts, word_index
from alner.server.store.site import Site
from alner.server.store.tables import (
    Answer,
    Flag,
    Hint,
    Item,
    Lease,
    Project,
    ProjectUpload,
    StoredDocument,
    Upload,
)
from alner.storage import Checkpoint

_DERIVED = "hints, listed, mentions, trainings, word_index"  # further tables that hold some of the text


def versions_to_purge(site: Site, project_id: int, name: str) -> dict[str, int]:
    """How many final models a purge of this document would erase, for each project that has some."""
    with site.reading() as db:
        holding = _holders({place.upload_id for place in _places(db, project_id, name)})
        found = {project.name: len(models.versions(db, project.id)) for project in db.scalars(holding).all()}
    return {holder: count for holder, count in found.items() if count}


def purge(site: Site, project_id: int, by: str, name: str) -> list[str]:
    """Erase every document of that name, with its answers, from the project and its copies.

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
            placed.document
            for upload_id, first, sentences in places
            for placed in texts.overlapping(db, upload_id, range(first, first + sentences))
        ]
        for upload_id, first, sentences in places:
            _erase_document(db, upload_id, first, sentences)
            if name in (upload := db.get_one(Upload, upload_id)).name:
                upload.name = "(purged)"
        for project in projects:
            project.purges += 1
            project.version += 1
            versions = len(models.versions(db, project.id))
            erased = f", which erased {counted(versions, 'final model')}" if versions else ""
            history.forget_training(db, project)
            _erase_from_hints(db, project, by, documents)
            managing.note(db, project, by, f"purged {counted(len(places), 'document')}{erased}")
        word_index.compact(db)
    for folder in (folder for project in projects for folder in site.caches.glob(f"{project.uid}-*")):
        shutil.rmtree(folder, ignore_errors=True)
    site.clear_scratch()
    _overwrite(site)
    return [project.name for project in projects]


def _places(db: Session, project_id: int, name: str) -> Sequence[Any]:
    """The `upload_id`, `first` and `sentences` of each of a project's documents with this name."""
    uploads = select(ProjectUpload.upload_id).where(ProjectUpload.project_id == project_id)
    named = StoredDocument.upload_id.in_(uploads), StoredDocument.name == name, StoredDocument.text != ""
    return db.execute(
        select(StoredDocument.upload_id, StoredDocument.first, StoredDocument.sentences).where(*named)
    ).all()


def _holders(upload_ids: set[int]) -> Select[Any]:
    """A query for the projects that have any of these uploads."""
    sharing = select(ProjectUpload.project_id).where(ProjectUpload.upload_id.in_(upload_ids))
    return select(Project).where(Project.id.in_(sharing)).order_by(Project.id)


def _erase_document(db: Session, upload_id: int, first: int, sentences: int) -> None:
    """Empty a stored document, and delete its items in every project that has its upload."""
    for placement in db.scalars(select(ProjectUpload).where(ProjectUpload.upload_id == upload_id)).all():
        row = placement.first_row + first
        _erase_items(db, placement.project_id, range(row, row + sentences))
    same = StoredDocument.upload_id == upload_id, StoredDocument.first == first
    db.execute(update(StoredDocument).where(*same).values(name="", text="", layout=b"", meta=None))
    word_index.erase(db, upload_id, range(first, first + sentences))


def _erase_items(db: Session, project_id: int, rows: range) -> None:
    within = Item.project_id == project_id, Item.row >= rows.start, Item.row < rows.stop
    for table in (Answer, Flag, Lease):
        db.execute(
            delete(table).where(table.project_id == project_id, table.item.in_(select(Item.number).where(*within)))
        )
    db.execute(delete(Item).where(*within))


def _erase_from_hints(db: Session, project: Project, by: str, documents: list[Document]) -> None:
    for row in hints.of_project(db, project.id):
        if row.kind == "terms" and (left := _terms_without(db, project, row, documents)):
            row.arrays = safetensors.numpy.save(left.arrays)
        elif row.kind in ("terms", "predictor"):
            db.delete(row)
            managing.note(db, project, by, f"removed the hint {row.name}, which may hold words of a purged document")


def _terms_without(db: Session, project: Project, row: Hint, documents: list[Document]) -> Checkpoint | None:
    """The state of a list without the names that it has from these erased documents. None if nothing is left.

    If it does not say where it has a name from, the name goes unless another of the project's documents has it.
    """
    from alner.hints import Terms  # which loads torch

    terms = Terms.restored(hints.state_of(row))
    sentences = [sentence for document in documents for sentence in document.sentences]
    mentions = {sentence.text[start:end] for sentence in sentences for start, end, _ in terms.matches(sentence)}
    uploads = select(ProjectUpload.upload_id).where(ProjectUpload.project_id == project.id)
    of_project = select(StoredDocument.first).where(StoredDocument.upload_id.in_(uploads)).limit(1)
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
            connection.cursor().execute(f"VACUUM (FULL, ANALYZE) uploads, documents, answers, model_parts, {_DERIVED}")
    finally:
        connection.invalidate()
