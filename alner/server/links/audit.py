"""Keeps a linked tool's labels out of the audit, so that the estimate of F1 rests on blind labels for random text.

In a tool, people see suggestions and choose what to label, so its labels cannot measure the model. Nor can the
sentences that they leave over, which are the easier ones. So the audit asks for no more once a tool's labels come.
"""

from collections.abc import Sequence

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from alner.server.projects import lifecycle
from alner.server.store.record import Part
from alner.server.store.tables import Item, LinkedAnnotation, Project

_ENDED = "ended the audit, since labels from another tool are neither blind nor for random sentences"


def is_ended(db: Session, project: Project) -> bool:
    """Whether a project has annotations from a linked tool, and its audit asks for no more sentences."""
    has_annotations = exists().where(LinkedAnnotation.project_id == project.id, LinkedAnnotation.spans.is_not(None))
    return project.kind == "active" and project.settings["audit_size"] == 0 and bool(db.scalar(select(has_annotations)))


def has_blind_labels(found: Sequence[Part]) -> bool:
    """Whether the audit has labels for one of these parts. A tool's labels must not replace those."""
    return any(part.holding and item.role == "audit" for part in found for item in part.items)


def end(db: Session, project: Project, labelled: Sequence[Item], by: str) -> None:
    """End a locked project's audit, and take out of it the items that a tool has `labelled`.

    Afterwards, `holdouts.replenish` gives the sentences that it was still to ask back to the pool.
    """
    for item in labelled:
        if item.role == "audit":
            item.role = "picked"
            item.changed = project.tick()
    if project.kind == "active" and project.settings["audit_size"]:
        project.settings = project.settings | {"audit_size": 0}
        lifecycle.note(db, project, by, _ENDED)
