"""A project's goal, and what the worker last said of the way there."""

import base64
from typing import Any, Literal

import safetensors.numpy
from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.certification import Goal
from alner.server.errors import Conflict
from alner.server.projects import lifecycle
from alner.server.projects.choices import choice
from alner.server.projects.settings import Name, Strict
from alner.server.store.site import Site
from alner.server.store.tables import Finishing, Item, Project
from alner.server.text import holdouts
from alner.server.work import items
from alner.storage import Checkpoint


class Wanted(Strict):
    """A goal for the whole of a project's text, at 95% confidence."""

    recall: float = Field(gt=0, le=1)
    precision: float | None = Field(default=None, gt=0, le=1)
    measure: Literal["exact", "masked"] = "exact"
    types: list[Name] | None = None
    """Those that count. By default all do."""


def set_goal(site: Site, project_id: int, by: str, wanted: Wanted | None) -> None:
    """Give a project a goal, or with None take it away. A sample goes on if only the recall or the precision changes.

    Raises:
        Conflict: If the project is plain, or its tagger gives no probabilities.
    """
    with site.changing(project_id) as (db, project):
        row = db.get(Finishing, project.id)
        if wanted is None and (row is None or row.goal is None):
            return
        row = row or Finishing(project_id=project.id)
        row.goal = _stored(project, wanted) if wanted else None
        row.report = None
        db.add(row)
        db.execute(
            delete(Item).where(Item.project_id == project.id, Item.away == "", *items.WAITING, Item.role == "chosen")
        )
        project.restart()
        lifecycle.note(db, project, by, f"set the goal of {goal_of(project, row)}" if wanted else "removed the goal")
    holdouts.replenish(site, project_id)


def goal_of(project: Project, row: Finishing | None) -> Goal | None:
    """The goal, with the names that its types have now."""
    if row is None or row.goal is None:
        return None
    ids = {project.successor(type_id) for type_id in row.goal["types"] or ()}
    names = tuple(project.type_names[type_id] for type_id in ids if type_id is not None)
    return Goal(row.goal["recall"], row.goal["precision"], row.goal["measure"], names)


def basis_of(project: Project) -> list[Any]:
    """What tells whether a project still has the text and the types that it had."""
    return [project.rows, project.text_revised, project.purges, sorted(project.types), project.nests]


def state_of(row: Finishing) -> Checkpoint | None:
    """The worker's `Finisher.state`, if it has stored one."""
    return Checkpoint(row.state, safetensors.numpy.load(row.arrays) if row.arrays else {}) if row.state else None


def is_only_queued(db: Session, project: Project) -> bool:
    """Whether a random sentence would be of no use to the goal, since a sample has begun or the goal is reached."""
    row = db.get(Finishing, project.id)
    return bool(row and row.report and row.basis == basis_of(project) and row.report["stage"] != "reading")


def described(db: Session, project: Project) -> dict[str, Any] | None:
    """Say how far the goal is. None if there is no goal.

    Returns:
        The `goal`, also `in_words`; a `message`; and the `stage`, which is `checking` while the worker has not caught
        up with a change that may void a certificate. Otherwise, the fields of an `Outlook` are there too.
    """
    row = db.get(Finishing, project.id)
    if row is None or (goal := goal_of(project, row)) is None:
        return None
    about = {"goal": goal.to_dict(), "in_words": str(goal)}
    if row.report is None:
        return about | {"stage": "checking", "message": "The worker is working out the way."}
    if row.basis != basis_of(project):
        void = "The text or the types have changed, so the sample and any certificate are void. " * (
            row.report["stage"] != "reading"
        )
        return about | {"stage": "checking", "message": f"{void}The worker is working out the way."}
    if row.report["stage"] == "certified" and _has_changed(db, project, row):
        return about | {
            "stage": "checking",
            "message": "Labels have changed, so the certificate is void until the worker has checked it.",
        }
    awaited = [item.number for each in row.report["awaited"] if (item := items.covering(db, project, each))]
    return about | {name: value for name, value in row.report.items() if name != "certificate"} | {"awaited": awaited}


def certificate_of(db: Session, project: Project) -> dict[str, Any]:
    """The certificate without its hash. Raises `Conflict` unless there is one that holds."""
    if (found := described(db, project)) is None:
        raise Conflict(
            "The project has no goal, and so no certificate. Set one under Progress, or by `alner project finish`."
        )
    if found["stage"] != "certified":
        raise Conflict(f"There is no certificate now. {found['message']}")
    return dict((db.get_one(Finishing, project.id).report or {})["certificate"])


def record_of(db: Session, project_id: int) -> list[dict[str, Any]]:
    """The goal and the frozen labels as JSON values, for a backup or a copy. The worker makes the report anew."""
    if (row := db.get(Finishing, project_id)) is None:
        return []
    arrays = row.arrays and base64.b64encode(row.arrays).decode()
    return [{"goal": row.goal, "state": row.state, "basis": row.basis, "arrays": arrays}]


def row_of(record: dict[str, Any]) -> dict[str, Any]:
    """The row for one of those. Raises a `ValueError` if it is damaged."""
    if record["goal"]:
        Wanted.model_validate(record["goal"] | {"types": None})
    return record | {"arrays": record["arrays"] and base64.b64decode(record["arrays"])}


def _has_changed(db: Session, project: Project, row: Finishing) -> bool:
    clock = row.clock or 0
    changed = items.current(project).where(Item.changed > clock, Item.answered > 0)
    return max(project.last_change, project.revised or 0) > clock or db.scalar(select(changed.exists())) is True


def _stored(project: Project, wanted: Wanted) -> dict[str, Any]:
    if project.kind != "active":
        raise Conflict("In a plain project, people read everything. To finish with less reading, make an active one.")
    if (tagger := choice("tagger", project.settings["tagger"])) and "probabilities" not in tagger.gives:
        raise Conflict("A goal needs a tagger that gives probabilities. Choose another under Settings.")
    types = [lifecycle.place_of_type(project, name) for name in wanted.types or ()]
    return wanted.model_dump() | {"types": types or None}
