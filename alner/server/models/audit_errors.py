"""The saved model's errors on the audit, as the worker has left them."""

from typing import Any

from sqlalchemy import select

from alner.server.labels import flags, search_index
from alner.server.models import freshness
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Listed, Project, Training


def described(site: Site, project: Project) -> dict[str, Any]:
    """Describe the errors.

    Returns:
        `errors`, in which each example has the number of its `item`; or None if there are none, or if the model
        `is_outdated`, since the types or the labels that count have changed. `corrected` counts the audit's sentences
        that got the model's version.
    """
    search_index.catch_up(site, project.id)
    with site.reading() as db:
        errors = db.get_one(Training, project.id).errors
        model = models.latest(db, project.id, "trained")
        audited = db.execute(select(Listed.item, Listed.text).filter_by(project_id=project.id, is_audit=True)).all()
        corrected = flags.taken_in_audit(db, project)
    has_other_types = bool(errors and errors["types"].keys() - {*project.types})
    is_outdated = has_other_types or bool(errors and model and freshness.is_revised_since(project, model))
    for kind in errors["kinds"].values() if errors else ():
        for example in kind["examples"]:
            holding = ((len(text), item) for item, text in audited if example["text"].strip("…") in text)
            example["item"] = min(holding, default=(0, None))[1]  # a short sentence may be part of a longer one too
    return {"errors": None if is_outdated else errors, "is_outdated": is_outdated, "corrected": corrected}
