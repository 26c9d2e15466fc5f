"""How much of what holds a project's latest model has seen."""

from typing import Any

from sqlalchemy import func
from sqlalchemy.orm import Session

from alner.server.projects import items
from alner.server.store import models
from alner.server.store.tables import Item, Model, Project

_IS_TRAINED_ON = Item.answer.is_not(None), Item.role != "audit"


def trained_on(db: Session, project: Project, *conditions: Any) -> int:
    """Count the sentences whose labels hold and are not the audit's, among the items that meet the `conditions`."""
    query = items.current(project).where(*_IS_TRAINED_ON, *conditions)
    return db.scalar(query.with_only_columns(func.sum(Item.end_row - Item.row))) or 0


def of_model(db: Session, project: Project) -> dict[str, Any] | None:
    """Describe the model that is downloaded and predicts, if there is one.

    Returns:
        The `time` at which it was saved; the sentences that there are to train on, as `labelled`; how many of those it
        has `seen` as they are now; and whether it `is_current`: it is of the chosen tagger, has the types' present
        names, and has seen them all and none that was taken back. `seen` is None for a model that release 0.1 saved.
    """
    if (model := models.latest(db, project.id, "trained")) is None:
        return None
    about = {"time": model.at, "labelled": trained_on(db, project)}
    if model.clock is None:
        return about | {"seen": None, "is_current": False}
    unseen = trained_on(db, project, Item.changed > model.clock)
    changed = items.current(project).where(Item.changed > model.clock, Item.answered > 0, Item.role != "audit")
    is_as_set = model.tagger == project.settings["tagger"] and not _renamed(project, model)
    is_current = is_as_set and db.scalar(changed.limit(1)) is None
    return about | {"seen": about["labelled"] - unseen, "is_current": is_current}


def warnings(db: Session, project: Project) -> list[str]:
    """What whoever downloads the model should know of it."""
    model = models.latest(db, project.id, "trained")
    about = of_model(db, project)
    if model is None or about is None:
        return []
    found = [f"This model says {former} for the type {name}." for former, name in _renamed(project, model)]
    if about["seen"] is not None and about["seen"] < about["labelled"]:
        found.append(f"This model has learnt from {about['seen']:,} of the {about['labelled']:,} labelled sentences.")
    if not about["labelled"]:
        found.append("Nothing is labelled yet. This model knows only what the model to start from knew.")
    return found


def _renamed(project: Project, model: Model) -> list[tuple[str, str]]:
    """The model's name and the project's, for each type that they name differently."""
    names = zip(model.types or (), project.types, strict=False)
    return [(former, name) for former, name in names if former != name]
