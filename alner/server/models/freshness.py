"""How much of what holds a project's latest model has seen."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.policy.initial import LINEAR_TAGGERS
from alner.server.store import models
from alner.server.store.tables import Item, LabelledPassage, Model, Project, Training
from alner.server.work import items


def trains_on_audit(project: Project) -> bool:
    """Whether the project's models learn from its audit too."""
    return project.settings["tagger"] in LINEAR_TAGGERS


def trained_on(db: Session, project: Project, changed_since: int = -1) -> int:
    """Count the sentences whose labels hold and are trained on, and have changed since that reading of the clock."""
    own = LabelledPassage
    query = select(func.sum(own.end_row - own.row)).where(own.project_id == project.id)
    if changed_since >= 0:
        changed = select(Item.number).where(Item.project_id == project.id, Item.changed > changed_since)
        query = query.where(own.item.in_(changed))
    return db.scalar(query if trains_on_audit(project) else query.where(~own.is_audit)) or 0


def of_model(db: Session, project: Project) -> dict[str, Any] | None:
    """Describe the model that is downloaded and predicts, if there is one.

    Returns:
        The `time` at which it was saved; the sentences that there are to train on, as `labelled`; how many of those it
        has `seen` as they are now; and whether it `is_current`: it is of the project's tagger and encoder, has the
        present hints and names of types, and has seen them all and none that was taken back. `seen` is None for a
        model that release 0.1 saved, or that came from a backup. `has_audit` says whether the audit's sentences are
        among those to train on.
    """
    if (model := models.latest(db, project.id, *models.AT_WORK)) is None:
        return None
    about = {"time": model.at, "labelled": trained_on(db, project), "has_audit": trains_on_audit(project)}
    if model.clock is None:
        return about | {"seen": None, "is_current": False}
    unseen = trained_on(db, project, model.clock)
    changed = items.current(project).where(Item.changed > model.clock, Item.answered > 0, *_roles(project))
    is_as_set = not other_origin(db, project, model) and not _renamed(project, model)
    is_current = is_as_set and not is_revised_since(project, model) and db.scalar(changed.limit(1)) is None
    return about | {"seen": about["labelled"] - unseen, "is_current": is_current}


def warnings(db: Session, project: Project) -> list[str]:
    """What whoever downloads the model should know of it."""
    model = models.latest(db, project.id, *models.AT_WORK)
    about = of_model(db, project)
    if model is None or about is None:
        return []
    found = other_origin(db, project, model)
    found += [f"This model says {former} for the type {name}." for former, name in _renamed(project, model)]
    if about["seen"] is not None and about["seen"] < about["labelled"]:
        found.append(f"This model has learnt from {about['seen']:,} of the {about['labelled']:,} labelled sentences.")
    if model.clock is not None and is_revised_since(project, model):
        found.append("This model was made before the last change of the hints, the types or the labels that count.")
    if not about["labelled"]:
        found.append("Nothing is labelled yet. This model knows only what the hints or the model to start from knew.")
    return found


def other_origin(db: Session, project: Project, model: Model) -> list[str]:
    """Say so if a model, or the teacher of a student, was made with another tagger or encoder than the project has."""
    teacher = (model.facts or {}).get("teacher")
    tagger = project.settings["tagger"]
    if (own := teacher or model.tagger or tagger) != tagger:
        return [f"This model was made with the tagger {own}, and the project now has {tagger}."]
    encoder = db.get_one(Training, project.id).encoder
    if encoder and model.encoder and model.encoder["revision"] != encoder["revision"]:
        return ["This model was made with another encoder than the project now has."]
    if encoder and teacher and not model.encoder:
        return ["It is not known with which encoder this model was made."]
    return []


def is_revised_since(project: Project, model: Model) -> bool:
    """Whether the hints, the types or the labels that count were changed after all that the model has seen."""
    return (model.clock or 0) < (project.revised or 0)


def present_name(project: Project, model: Model, name: str) -> str:
    """What the project now calls a stored model's type, even if another type has taken that name; "" if it is gone."""
    if model.types and name in model.types and (renamed := project.type_names[model.types.index(name)]):
        return renamed
    if name in project.types:
        return name
    return project.type_names[project.former_types[name]] if name in project.former_types else ""


def _roles(project: Project) -> list[Any]:
    """The conditions on the role of an item that is trained on."""
    return [] if trains_on_audit(project) else [Item.role != "audit"]


def _renamed(project: Project, model: Model) -> list[tuple[str, str]]:
    """The model's name and the project's, for each type that they name differently."""
    names = zip(model.types or (), project.type_names, strict=False)
    return [(former, name) for former, name in names if name and former and former != name]
