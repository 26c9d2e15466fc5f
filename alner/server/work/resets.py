"""A project's questions across resets. A reset retires all items, and its undoing brings them back."""

from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from alner.server.labels import search_index
from alner.server.store.inserting import batched, insert_all
from alner.server.store.record import Changes
from alner.server.store.tables import FinalFit, Finishing, Flag, Hint, Item, Model, Project, Training
from alner.server.work import items

_PLACE = ("document_row", "row", "end_row", "start", "end")


def follow(db: Session, project: Project, changes: Changes) -> None:
    """Let those items of a locked project be current that were made since the last reset in force.

    Where two of them overlap, one that somebody was given goes first, and then the earlier. A plain project gets new
    pages for the text that is then left without any.
    """
    project.reset_at = max((before for _, before in changes.having("resets")), default=0)
    project.handed_out = 0
    db.execute(delete(Item).where(Item.project_id == project.id, Item.role == "gone"))
    columns = (Item.number, Item.away, Item.role, Item.wanted, *(getattr(Item, name) for name in _PLACE))
    every = db.execute(select(*columns).where(Item.project_id == project.id)).all()
    is_taken = bytearray(project.rows)

    def take(item: Any) -> str:
        """Give the item its text if that is free, and say how it is then `away`."""
        if any(is_taken[item.row : item.end_row]):
            return "retired"
        is_taken[item.row : item.end_row] = b"\1" * (item.end_row - item.row)
        return "out" if changes.is_out(item.document_row) else ""

    moved: dict[str, list[int]] = {"": [], "out": [], "retired": []}
    for item in sorted(every, key=lambda item: (not item.wanted, item.number)):
        if (away := take(item) if item.number >= project.reset_at else "retired") != item.away:
            moved[away].append(item.number)
    for away, numbers in moved.items():
        for batch in batched(numbers):
            same = Item.project_id == project.id, Item.number.in_(batch)
            db.execute(update(Item).where(*same).values(away=away), execution_options={"synchronize_session": False})
    pages = [item for item in every if item.away != "retired" and item.role in ("page", "repeat")]
    free = ((page, take(page)) for page in sorted(pages, key=lambda page: page.row) if project.kind == "plain")
    places = ({name: getattr(page, name) for name in _PLACE} | {"away": away} for page, away in free)
    insert_all(
        db, Item, (items.fields(project, "page", "open", **each) for each in places if each["away"] != "retired")
    )
    db.execute(update(Finishing).filter_by(project_id=project.id).values(arrays=None))
    forget_training(db, project, Model.origin != "start", Model.version.is_(None))


def forget_training(db: Session, project: Project, *of_models: Any) -> None:
    """Delete the models that meet these conditions, and all that training has found out."""
    db.execute(delete(Model).where(Model.project_id == project.id, *of_models))
    db.execute(delete(FinalFit).where(FinalFit.project_id == project.id))
    db.get_one(Training, project.id).summary = {}
    db.execute(update(Finishing).filter_by(project_id=project.id).values(report=None))
    db.execute(update(Hint).where(Hint.project_id == project.id).values(report=None))
    db.execute(update(Training).where(Training.project_id == project.id).values(errors=None, review=None))
    db.execute(delete(Flag).where(Flag.project_id == project.id, Flag.decision.is_(None)))
    search_index.forget(db, project)
