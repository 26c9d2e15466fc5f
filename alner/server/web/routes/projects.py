from typing import Any

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.server.labels import agreement, retractions
from alner.server.models import freshness
from alner.server.projects import backup, former_members, lifecycle, progress, updates
from alner.server.projects.roles import Person
from alner.server.projects.settings import Name, Strict
from alner.server.store.site import Site
from alner.server.store.tables import Member, Project, User
from alner.server.web.access import Admin, AnyUser, AsAdmin, AsLead, AsMember, AsReviewer, Number
from alner.server.work import counts

router = APIRouter(prefix="/projects", tags=["projects"])


class Members(Strict):
    names: list[Name] = Field(max_length=10_000)


class Decision(Strict):
    name: Name
    is_same_person: bool
    """If so, the account gets the person's role and work. If not, their work is kept under another name."""


class TypeChange(lifecycle.TypeName):
    former: Name | None = None
    """The type to rename. Without it, one is added."""


class Copy(Strict):
    name: Name


@router.get("")
def list_projects(caller: AnyUser) -> list[dict[str, Any]]:
    """An annotator's own. An administrator gets all, the deleted ones too, with the state of each one's model."""
    is_admin = caller.user.is_admin
    assigned = Project.state == "live", Project.id.in_(select(Member.project_id).where(Member.user == caller.user.name))
    query = select(Project).where(*([Project.state != "building"] if is_admin else assigned))
    with caller.site.reading() as db:
        projects = db.scalars(query.order_by(Project.name)).all()
        listed = [_for(db, each, caller.user.name) for each in projects]
        pairs = zip(projects, listed, strict=True)
        return [about | (_training(db, each) if about["role"] != "annotator" else {}) for each, about in pairs]


@router.post("", status_code=201)
def create_project(caller: Admin, given: lifecycle.NewProject) -> dict[str, Any]:
    return described(caller.site, lifecycle.create(caller.site, given, caller.user.name).id, caller.user.name)


@router.get("/{project_id}")
def get_project(access: AsMember) -> dict[str, Any]:
    return described(access.site, access.project.id, access.user.name)


@router.patch("/{project_id}", status_code=204)
def change_project(access: AsLead, given: updates.ProjectChange) -> None:
    updates.apply(access.site, access.project.id, access.user.name, given)


@router.put("/{project_id}/members", status_code=204)
def assign(access: AsLead, given: Members) -> None:
    updates.assign(access.site, access.project.id, access.user.name, given.names)


@router.get("/{project_id}/former-members")
def list_former_members(access: AsLead) -> list[dict[str, Any]]:
    """The people of the backup that the project was restored from, about whom no lead has decided yet."""
    with access.site.reading() as db:
        return former_members.described(db, access.project)


@router.post("/{project_id}/former-members", status_code=204)
def decide_on_former_member(access: AsLead, given: Decision) -> None:
    """Say whether the account with a name from the backup is the same person."""
    decide = former_members.confirm if given.is_same_person else former_members.set_apart
    decide(access.site, access.project.id, access.user.name, given.name)


@router.post("/{project_id}/types", status_code=204)
def change_types(access: AsLead, given: TypeChange) -> None:
    updates.change_types(access.site, access.project.id, access.user.name, given.name, given.former)


@router.get("/{project_id}/status")
def get_status(access: AsReviewer) -> dict[str, Any]:
    """Progress, people, comments, the worker, and the monitor's curves, estimate and advice."""
    with access.site.reading() as db:
        return progress.status(db, access.project)


@router.get("/{project_id}/agreement")
def get_agreement(access: AsReviewer) -> dict[str, Any]:
    return agreement.agreement(access.site, access.project)


@router.post("/{project_id}/copy", status_code=201)
def copy_project(access: AsAdmin, given: Copy) -> dict[str, Any]:
    return described(
        access.site, backup.copy(access.site, access.project.id, access.user.name, given.name).id, access.user.name
    )


@router.post("/{project_id}/reset", status_code=204)
def reset_project(access: AsLead) -> None:
    """People's answers become history. The final models are kept, and the reset can be undone."""
    retractions.reset(access.site, access.project.id, access.user.name)


@router.delete("/{project_id}", status_code=204)
def delete_project(access: AsAdmin) -> None:
    """It is kept, out of reach."""
    lifecycle.set_deleted(access.site, access.project.id, access.user.name, True)


@router.post("/{project_id}/undelete", status_code=204)
def undelete_project(caller: Admin, project_id: Number) -> None:
    lifecycle.set_deleted(caller.site, project_id, caller.user.name, False)


def described(site: Site, project_id: int, user: str) -> dict[str, Any]:
    with site.reading() as db:
        return _for(db, db.get_one(Project, project_id), user)


def _training(db: Session, project: Project) -> dict[str, Any]:
    return {"model": freshness.of_model(db, project), "worker": progress.worker_of(db, project)}


def _for(db: Session, project: Project, user: str) -> dict[str, Any]:
    about = progress.description(db, project)
    person = Person.of(db.get_one(User, user), about["roles"].get(user))
    return about | {"answered": counts.answered_by(db, project, user), "role": person and person.role}
