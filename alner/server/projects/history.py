"""Starting again, which keeps everything; and purging, which does not."""

import shutil
from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.projects import items, managing, seeding
from alner.server.projects.importing import insert_all
from alner.server.store.site import Site
from alner.server.store.tables import (
    Answer,
    Item,
    Lease,
    Model,
    Project,
    ProjectUpload,
    StoredDocument,
    Training,
    Upload,
)

_PLACE = ("document_row", "row", "end_row", "start", "end")


def reset(site: Site, project_id: int, by: str) -> None:
    """People's answers so far become history. The text, the settings and imported labels stay."""
    with site.changing(project_id) as (db, project):
        own = items.current(project).with_only_columns(Item.__table__)
        pages = db.execute(own.where(Item.role == "page").order_by(Item.row)).all()
        its_answer = (Answer.project_id == Item.project_id) & (Answer.item == Item.number) & (Answer.user == "")
        imported = db.execute(items.current(project).add_columns(Answer).join(Answer, its_answer)).all()
        project.epoch, project.version, project.handed_out = project.epoch + 1, project.version + 1, 0
        insert_all(db, Item, (items.fields(project, "page", "open", **_place(page)) for page in pages))
        _import_again(db, project, imported)
        _forget_training(db, project, Model.origin != "start")
        managing.note(db, project, by, "reset the project")
    seeding.draw(site, project_id)


def purge(site: Site, project_id: int, by: str, name: str) -> list[str]:
    """Erase every document of that name, with its answers, from the project and its copies, which it names.

    Their models and caches go too. A worker on another machine deletes its own caches when it next looks.
    """
    with site.writing() as db:  # what an import that was killed has left
        with_it = select(StoredDocument.upload_id).where(StoredDocument.name == name)
        db.execute(delete(Upload).where(Upload.id.not_in(select(ProjectUpload.upload_id)), Upload.id.in_(with_it)))
    with site.reading() as db:
        uploads = select(ProjectUpload.upload_id).where(ProjectUpload.project_id == project_id)
        named = StoredDocument.upload_id.in_(uploads), StoredDocument.name == name, StoredDocument.text != ""
        places = db.execute(
            select(StoredDocument.upload_id, StoredDocument.first, StoredDocument.sentences).where(*named)
        ).all()
    if not places:
        _overwrite(site)
        raise NotFound(f"The project has no document {name!r}. Give its name as the editor or an export shows it.")
    with site.writing() as db:
        holders = select(ProjectUpload.project_id).where(
            ProjectUpload.upload_id.in_({place.upload_id for place in places})
        )
        projects = db.scalars(
            select(Project).where(Project.id.in_(holders)).order_by(Project.id).with_for_update()
        ).all()
        for upload_id, first, sentences in places:
            for placement in db.scalars(select(ProjectUpload).where(ProjectUpload.upload_id == upload_id)).all():
                _erase_items(
                    db,
                    placement.project_id,
                    range(placement.first_row + first, placement.first_row + first + sentences),
                )
            same = StoredDocument.upload_id == upload_id, StoredDocument.first == first
            db.execute(update(StoredDocument).where(*same).values(name="", text="", layout=b"", meta=None))
            if name in (upload := db.get_one(Upload, upload_id)).name:
                upload.name = "(purged)"
        for project in projects:
            project.purges, project.version = project.purges + 1, project.version + 1
            _forget_training(db, project)
            managing.note(db, project, by, f"purged {len(places)} documents")
    for folder in (folder for project in projects for folder in site.caches.glob(f"{project.uid}-*")):
        shutil.rmtree(folder, ignore_errors=True)
    site.clear_scratch()
    _overwrite(site)
    return [project.name for project in projects]


def _place(item: Any) -> dict[str, int]:
    """Where the item was before any join."""
    return {name: (item.before_join or {}).get(name, getattr(item, name)) for name in _PLACE}


def _import_again(db: Session, project: Project, imported: Iterable[Any]) -> None:
    new_items, answers = [], []
    for item, answer in imported:
        role = (item.before_join or {}).get("role", item.role)
        own = items.fields(project, role, "closed", **_place(item), wanted=1, answered=1)
        values = {column.name: getattr(answer, column.name) for column in Answer.__table__.columns}
        new_items.append(own | {"answer": own["number"]})
        answers.append(values | {"number": own["number"], "item": own["number"], "key": str(own["number"])})
    insert_all(db, Item, new_items)
    insert_all(db, Answer, answers)


def _erase_items(db: Session, project_id: int, rows: range) -> None:
    within = Item.project_id == project_id, Item.row >= rows.start, Item.row < rows.stop
    for table in (Answer, Lease):
        db.execute(
            delete(table).where(table.project_id == project_id, table.item.in_(select(Item.number).where(*within)))
        )
    db.execute(delete(Item).where(*within))


def _forget_training(db: Session, project: Project, *models: Any) -> None:
    db.execute(delete(Model).where(Model.project_id == project.id, *models))
    db.get_one(Training, project.id).summary = {}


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
            connection.cursor().execute("VACUUM (FULL, ANALYZE) uploads, documents, answers, model_parts")
    finally:
        connection.invalidate()
