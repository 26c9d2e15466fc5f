"""Starting a project again, which keeps people's answers as history."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from alner.server.projects import items, listing, managing, seeding
from alner.server.store.inserting import insert_all
from alner.server.store.site import Site
from alner.server.store.tables import (
    COUNTS,
    Answer,
    FinalFit,
    Flag,
    Hint,
    Item,
    Model,
    Project,
    Training,
)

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
        forget_training(db, project, Model.origin != "start", Model.version.is_(None))
        managing.note(db, project, by, "reset the project")
    seeding.draw(site, project_id)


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


def forget_training(db: Session, project: Project, *of_models: Any) -> None:
    """Delete the models that meet these conditions, and all that training has found out."""
    db.execute(delete(Model).where(Model.project_id == project.id, *of_models))
    db.execute(delete(FinalFit).where(FinalFit.project_id == project.id))
    db.get_one(Training, project.id).summary = {}
    db.execute(update(Hint).where(Hint.project_id == project.id).values(report=None))
    db.execute(update(Training).where(Training.project_id == project.id).values(errors=None, review=None))
    db.execute(delete(Flag).where(Flag.project_id == project.id, Flag.decision.is_(None)))
    listing.forget(db, project)
