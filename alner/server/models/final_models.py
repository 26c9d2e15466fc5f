"""A project's final models: asking for one, keeping each as a version, and saying how they stand."""

from pathlib import PurePath
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.policy.final_models import KINDS, PACKABLE
from alner.server.errors import Conflict, NotFound
from alner.server.models import freshness, packages
from alner.server.projects import lifecycle, progress
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import FinalFit, Item, Model, Project
from alner.server.work import items


def ask_for(
    site: Site, project_id: int, by: str, kind: str, recall: float | None = None, measure: str = "exact"
) -> None:
    """Have a worker fit a model of this kind, perhaps for a wanted recall, unless one is being fitted.

    Raises:
        Conflict: If nothing is labelled.
    """
    with site.changing(project_id) as (db, project):
        if not db.scalar(items.current(project).where(items.HAS_LABELS).limit(1)):
            raise Conflict("Nothing is labelled yet, so there is nothing to train on.")
        db.execute(delete(FinalFit).filter_by(project_id=project.id, kind=kind).where(FinalFit.error != ""))
        if db.get(FinalFit, (project.id, kind)) is None:
            db.add(FinalFit(project_id=project.id, kind=kind, wanted=recall and {"recall": recall, "measure": measure}))
            lifecycle.note(db, project, by, f"asked for a final model of the kind {kind}")


def call_off(site: Site, project_id: int, kind: str) -> None:
    """End the fit of this kind, if there is one. Earlier versions stay."""
    with site.changing(project_id) as (db, project):
        db.execute(delete(FinalFit).filter_by(project_id=project.id, kind=kind))


def add_version(db: Session, project: Project, model: Model, **about: Any) -> None:
    """Let a stored model count as a locked project's next version, with these further values of its columns."""
    project.last_model_version += 1
    packages.claim(db, project)
    models.publish(db, model, version=project.last_model_version, **about)


def delete_version(site: Site, project_id: int, by: str, version: int) -> None:
    """Delete a version for good. No other gets its number. Raises `NotFound` if there is no such version."""
    with site.changing(project_id) as (db, project):
        model = required(db, project_id, version)
        db.execute(delete(Model).where(Model.id == model.id))
        lifecycle.note(db, project, by, f"deleted version {version} of the final models, of the kind {model.kind}")


def required(db: Session, project_id: int, version: int) -> Model:
    """The final model with this number. Raises `NotFound` if there is none."""
    if (model := db.scalar(select(Model).filter_by(project_id=project_id, version=version))) is None:
        raise NotFound(f"The project has no version {version} of a production model. It may have been deleted.")
    return model


def latest(db: Session, project_id: int, kind: str) -> Model:
    """The last version of a kind. Raises `NotFound` if there is none."""
    for model in reversed(models.versions(db, project_id)):
        if model.kind == kind:
            return model
    raise NotFound("There is no such model. Train it first, under Results.")


def described(db: Session, project: Project) -> dict[str, Any]:
    """Describe a project's final models.

    Returns:
        All its `versions`, the newest first; the `kinds`, each with its `fit` that is under way or has failed, and its
        last version as `model`; and whether the `worker` is running.
    """
    versions = [_about(db, project, model) for model in reversed(models.versions(db, project.id))]
    kinds = []
    for kind in KINDS:
        fit = db.get(FinalFit, (project.id, kind))
        last = next((each for each in versions if each["kind"] == kind), None)
        kinds.append({"kind": kind, "fit": fit and {"activity": fit.activity, "error": fit.error}, "model": last})
    is_running = progress.worker_of(db, project)["is_running"]
    return {"versions": versions, "kinds": kinds, "worker": {"is_running": is_running}}


def why_outdated(db: Session, project: Project, model: Model) -> list[str]:
    """Say in sentences how a model that was trained now would differ from this one. A current one has none."""
    reasons = freshness.other_origin(db, project, model)
    changed = items.current(project).where(Item.changed > (model.clock or 0), Item.answered > 0)
    if model.types != project.types or freshness.is_revised_since(project, model) or db.scalar(changed.limit(1)):
        reasons.append("The labels, the hints or the types have changed since its training.")
    return reasons


def forms_of(model: Model) -> list[str]:
    """The forms in which a version can be downloaded."""
    is_plain = model.tagger == "transformer_crf" and {"setting", "nests"}.isdisjoint(model.facts or {})
    offered = {"model": True, "wheel": model.tagger in PACKABLE, "huggingface": is_plain}
    return [form for form, is_offered in offered.items() if is_offered]


def _about(db: Session, project: Project, model: Model) -> dict[str, Any]:
    reasons = why_outdated(db, project, model)
    forms = forms_of(model)
    return {name: fact for name, fact in (model.facts or {}).items() if name != "dial"} | {
        "version": model.version,
        "time": model.at,
        "tagger": model.tagger,
        "encoder": model.encoder and _without_folders(model.encoder["name"]),
        "clock": model.clock,
        "is_current": not reasons,
        "why_outdated": reasons,
        "forms": forms,
        "package": packages.name_of(project, model) if "wheel" in forms else None,
    }


def _without_folders(encoder: str) -> str:
    """A lead is not told where the server keeps its files."""
    return PurePath(encoder).name if PurePath(encoder).is_absolute() else encoder
