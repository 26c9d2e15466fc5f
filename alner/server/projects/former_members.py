"""The people of a restored backup. It names them, but a name does not show that an account here is the same person."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.labels import search_index
from alner.server.projects import lifecycle
from alner.server.store import projection
from alner.server.store.accounts import user_named
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Change, Flag, Lease, Member, Project, User


def remember(db: Session, project: Project, roles: Mapping[str, str]) -> None:
    """Record who had which role in a project that has just been restored, and who else had answered. Assign nobody."""
    authors = db.scalars(select(Answer.user).where(Answer.project_id == project.id).distinct())
    # No account's name is empty or has one of these signs: those are imports, linked tools' users, and `set_apart`'s.
    people = [name for name in authors if name and ":" not in name and "(" not in name]
    project.former_members = {**dict.fromkeys(people), **roles}
    project.restored_at = project.clock
    db.execute(update(Lease).where(Lease.project_id == project.id, Lease.expires > 0).values(expires=1))


def undecided(db: Session, project: Project) -> dict[str, str | None]:
    """The former role, if any, of each name on which no lead has decided, and under which nobody has worked since."""
    former = sorted((project.former_members or {}).items())
    return {name: role for name, role in former if not _has_answered_since(db, project, name)}


def described(db: Session, project: Project) -> list[dict[str, Any]]:
    """Each undecided person's `name`, their former `role`, their `answers`, and whether the name `has_account` here."""
    answers = select(func.count()).where(Answer.project_id == project.id)
    return [
        {
            "name": name,
            "role": role,
            "answers": db.scalar(answers.where(Answer.user == name)),
            "has_account": db.get(User, name) is not None,
        }
        for name, role in undecided(db, project).items()
    ]


def confirm(site: Site, project_id: int, by: str, name: str) -> None:
    """Take the account of this name for the backup's person. It gets their role, if they had one, and their work.

    Raises:
        NotFound: If there is no such account, or nothing is left to decide about the name.
    """
    with site.changing(project_id) as (db, project):
        role = _decide(db, project, name)
        user = user_named(db, name).name
        if role:
            db.merge(Member(project_id=project.id, user=user, role=role))
        given = f", and gave them the role {role}" if role else ""
        lifecycle.note(db, project, by, f"confirmed that {user} is the person in the backup{given}")


def set_apart(site: Site, project_id: int, by: str, name: str) -> str:
    """Keep the work of the backup's person under a name that no account can have, and return that name.

    Their labels go on counting. An account with their name, now or later, gets none of their answers, drafts or items.

    Raises:
        NotFound: If nothing is left to decide about the name.
        Conflict: If that account has answered since the restore.
    """
    with site.changing(project_id) as (db, project):
        _decide(db, project, name)
        apart = f"{name} (former)"
        while db.scalar(select(exists().where(Answer.project_id == project.id, Answer.user == apart))):
            apart += " (former)"
        for table in (Answer, Flag):
            db.execute(update(table).filter_by(project_id=project.id, user=name).values(user=apart))
        db.execute(delete(Lease).filter_by(project_id=project.id, user=apart))  # of an earlier namesake with no answer
        db.execute(update(Lease).filter_by(project_id=project.id, user=name).values(user=apart, expires=None))
        changes = update(Change).filter_by(project_id=project.id, user=name)
        db.execute(changes.where(Change.number <= project.restored_at).values(user=apart))
        search_index.forget(db, project)
        theirs = select(Answer.document_row).filter_by(project_id=project.id, user=apart)
        projection.mark_stale(db, project, db.scalars(theirs))
        project.last_change = project.tick()
        project.restart()
        lifecycle.note(db, project, by, f"kept the work of {name} in the backup under the name {apart}")
    projection.catch_up(site, project)
    return apart


def _decide(db: Session, project: Project, name: str) -> str | None:
    """Take a name off the list, and return its former role."""
    former = dict(project.former_members or {})
    if name not in former:
        raise NotFound(f"There is nothing to decide about {name!r}. No backup had that name, or a lead has decided.")
    if _has_answered_since(db, project, name):
        raise Conflict(f"{name} has answered here since the restore, and so counts as the person in the backup.")
    role = former.pop(name)
    project.former_members = former
    return role


def _has_answered_since(db: Session, project: Project, name: str) -> bool:
    theirs = Answer.project_id == project.id, Answer.user == name
    return bool(db.scalar(select(exists().where(*theirs, Answer.number > project.restored_at))))
