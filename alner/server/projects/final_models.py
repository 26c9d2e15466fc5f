"""A project's final models: asking for one, and saying how they stand."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.policy.final_models import KINDS, PACKABLE
from alner.server.errors import Conflict, NotFound
from alner.server.projects import freshness, items, managing, progress
from alner.server.store.site import Site
from alner.server.store.tables import FinalFit, Item, Model, Project


def ask_for(site: Site, project_id: int, by: str, kind: str) -> None:
    """Have a worker fit a model of this kind, unless one is being fitted.

    Raises:
        Conflict: If nothing is labelled.
    """
    with site.changing(project_id) as (db, project):
        if not db.scalar(items.current(project).where(Item.answer.is_not(None)).limit(1)):
            raise Conflict("Nothing is labelled yet, so there is nothing to train on.")
        db.execute(delete(FinalFit).filter_by(project_id=project.id, kind=kind).where(FinalFit.error != ""))
        if db.get(FinalFit, (project.id, kind)) is None:
            db.add(FinalFit(project_id=project.id, kind=kind))
            managing.note(db, project, by, f"asked for a final model of the kind {kind}")


def call_off(site: Site, project_id: int, kind: str) -> None:
    """End the fit of this kind, if there is one. An earlier model stays."""
    with site.changing(project_id) as (db, project):
        db.execute(delete(FinalFit).filter_by(project_id=project.id, kind=kind))


def of_project(db: Session, project_id: int) -> dict[str, Model]:
    """The latest model of each kind that has one."""
    whole = select(Model).where(Model.project_id == project_id, Model.origin == "final", Model.is_whole)
    return {model.facts["kind"]: model for model in db.scalars(whole.order_by(Model.id)) if model.facts}


def required(db: Session, project_id: int, kind: str) -> Model:
    """The latest model of a kind. Raises `NotFound` if there is none."""
    if (model := of_project(db, project_id).get(kind)) is None:
        raise NotFound("There is no such model. Train it first, under Results.")
    return model


def described(db: Session, project: Project) -> dict[str, Any]:
    """Describe the `worker`, and each of the `kinds` by its `fit` that is under way or has failed, and its `model`."""
    worker = progress.worker_of(db, project)
    models = of_project(db, project.id)
    kinds = []
    for kind in KINDS:
        fit, model = db.get(FinalFit, (project.id, kind)), models.get(kind)
        about_fit = fit and {"activity": fit.activity, "error": fit.error}
        kinds.append({"kind": kind, "fit": about_fit, "model": model and _about(db, project, model)})
    return {"kinds": kinds, "worker": {"is_running": worker["is_running"]}}


def is_current(db: Session, project: Project, model: Model) -> bool:
    """Whether the labels, the hints and the names of the types are as they were for its fit."""
    changed = items.current(project).where(Item.changed > (model.clock or 0), Item.answered > 0)
    is_revised = freshness.is_revised_since(project, model)
    return model.types == project.types and not is_revised and not db.scalar(changed.limit(1))


def package_name(project: Project) -> str:
    """The name under which a project's wheels are installed and imported."""
    plain = unicodedata.normalize("NFKD", project.name).encode("ascii", "ignore").decode().lower()
    words = re.findall(r"[a-z0-9]+", plain[:60])
    if not words or words[0][0].isdigit():
        words = ["project", *(words or [str(project.id)])]
    return "_".join([*words, "tagger"])


def package_version(model: Model) -> str:
    """A later model has a higher one, so that pip replaces the earlier."""
    made = datetime.fromtimestamp(model.at, UTC)
    return f"{made.year}.{made.month}.{made.day}.{made.hour * 10_000 + made.minute * 100 + made.second}"


def _about(db: Session, project: Project, model: Model) -> dict[str, Any]:
    facts = model.facts or {}
    offered = {"model": True, "wheel": model.tagger in PACKABLE, "huggingface": model.tagger == "transformer_crf"}
    forms = [form for form, is_offered in offered.items() if is_offered]
    return {"time": model.at, "is_current": is_current(db, project, model), "forms": forms, **facts}
