"""Keeps a linked tool's labels out of the audit, so that the estimate of F1 rests on blind labels for random text.

In a tool, people see suggestions and choose what to label, so its labels cannot measure the model. Nor can the
sentences that they leave over, which are the easier ones. So the audit asks for no more once a tool's labels come.
"""

from collections.abc import Sequence

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from alner.server.projects import holdouts, items, managing
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, LinkedAnnotation, Project, Training

_ENDED = "ended the audit, since labels from another tool are neither blind nor for random sentences"


def is_ended(db: Session, project: Project) -> bool:
    """Whether a project has annotations from a linked tool, and its audit asks for no more sentences."""
    has_annotations = exists().where(LinkedAnnotation.project_id == project.id, LinkedAnnotation.spans.is_not(None))
    return project.kind == "active" and project.settings["audit_size"] == 0 and bool(db.scalar(select(has_annotations)))


def has_blind_labels(found: Sequence[Item]) -> bool:
    """Whether the audit has labels for one of these items. A tool's labels must not replace those."""
    return any(item.role == "audit" and item.answer is not None for item in found)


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
        managing.note(db, project, by, _ENDED)


def clear_linked_labels(site: Site) -> None:
    """Take linked labels out of any audit in which an earlier release has put them, and forget its estimates."""
    holds = (Answer.project_id == Item.project_id) & (Answer.number == Item.answer)
    is_linked = Item.role == "audit", Answer.user.contains(":")
    with site.reading() as db:
        with_links = select(Project).where(Project.id.in_(select(LinkedAnnotation.project_id)))
        projects = db.scalars(with_links.where(Project.state != "building")).all()
    for stored in projects:
        with site.changing(stored.id, ("live", "deleted")) as (db, project):
            found = db.scalars(items.current(project).join(Answer, holds).where(*is_linked)).all()
            if not found:
                continue
            end(db, project, found, "alner")
            db.execute(update(Training).filter_by(project_id=project.id).values(summary={}, errors=None))
            project.version += 1
        if project.state == "live":
            holdouts.replenish(site, project.id)
