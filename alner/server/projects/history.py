"""Starting again, which keeps everything; and purging, which does not."""

import shutil
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.errors import Conflict, NotFound
from alner.server.projects import items, listing, managing, seeding
from alner.server.store import models, word_index
from alner.server.store.inserting import insert_all
from alner.server.store.site import Site
from alner.server.store.tables import (
    COUNTS,
    Answer,
    FinalFit,
    Flag,
    Hint,
    Item,
    Lease,
    Model,
    Project,
    ProjectUpload,
    StoredDocument,
    Training,
    Upload,
)

_DERIVED = "hints, listed, mentions, trainings, word_index"  # further tables that hold some of the text
_PLACE = ("document_row", "row", "end_row", "start", "end")


def reset(site: Site, project_id: int, by: str) -> None:
    """Start a project afresh. People's answers become history.

    The text, the settings, imported labels and the final models stay. None of those models is current any more.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name, for the project's log.
    """
    with site.changing(project_id) as (db, project):
        columns = items.current(project).with_only_columns(Item.__table__)
        pages = db.execute(columns.where(Item.role == "page").order_by(Item.row)).all()
        its_answer = (Answer.project_id == Item.project_id) & (Answer.item == Item.number) & (Answer.user == "")
        its_answer &= COUNTS
        imported = db.execute(items.current(project).add_columns(Answer).join(Answer, its_answer)).all()
        project.epoch += 1
        project.version += 1
        project.handed_out = 0
        project.revised = project.tick()
        insert_all(db, Item, (items.fields(project, "page", "open", **_place(page)) for page in pages))
        _import_again(db, project, imported)
        _forget_training(db, project, Model.origin != "start", Model.version.is_(None))
        managing.note(db, project, by, "reset the project")
    seeding.draw(site, project_id)


def versions_to_purge(site: Site, project_id: int, name: str) -> dict[str, int]:
    """How many final models a purge of this document would erase, for each project that has some."""
    with site.reading() as db:
        holding = _holders({place.upload_id for place in _places(db, project_id, name)})
        found = {project.name: len(models.versions(db, project.id)) for project in db.scalars(holding).all()}
    return {holder: count for holder, count in found.items() if count}


def purge(site: Site, project_id: int, by: str, name: str) -> list[str]:
    """Erase every document of that name, with its answers, from the project and its copies.

    Their caches and models go too, with every version of the final models, since those hold words of the text. A worker
    on another machine deletes its own caches when it next looks.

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
        for upload_id, first, sentences in places:
            _erase_document(db, upload_id, first, sentences)
            if name in (upload := db.get_one(Upload, upload_id)).name:
                upload.name = "(purged)"
        for project in projects:
            project.purges += 1
            project.version += 1
            versions = len(models.versions(db, project.id))
            erased = f", which erased {counted(versions, 'final model')}" if versions else ""
            _forget_training(db, project)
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


def _place(item: Any) -> dict[str, int]:
    """Where the item was before any join."""
    return {name: (item.before_join or {}).get(name, getattr(item, name)) for name in _PLACE}


def _import_again(db: Session, project: Project, imported: Iterable[Any]) -> None:
    """Give each imported answer a new item, in the project's present epoch."""
    new_items = []
    answers = []
    for item, answer in imported:
        role = (item.before_join or {}).get("role", item.role)
        fields = items.fields(project, role, "closed", **_place(item), wanted=1, answered=1)
        number = fields["number"]
        values = {column.name: getattr(answer, column.name) for column in Answer.__table__.columns}
        new_items.append(fields | {"answer": number})
        answers.append(values | {"number": number, "item": number, "key": str(number), "amends": None, "made_by": None})
    insert_all(db, Item, new_items)
    insert_all(db, Answer, answers)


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


def _forget_training(db: Session, project: Project, *of_models: Any) -> None:
    db.execute(delete(Model).where(Model.project_id == project.id, *of_models))
    db.execute(delete(FinalFit).where(FinalFit.project_id == project.id))
    db.get_one(Training, project.id).summary = {}
    db.execute(update(Hint).where(Hint.project_id == project.id).values(report=None))
    db.execute(update(Training).where(Training.project_id == project.id).values(errors=None, review=None))
    db.execute(delete(Flag).where(Flag.project_id == project.id, Flag.decision.is_(None)))
    listing.forget(db, project)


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
