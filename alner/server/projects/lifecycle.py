"""Making, naming and deleting projects."""

import time
import uuid
from typing import Literal

from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.corpus import limits
from alner.corpus.language import AUTO
from alner.errors import AlnerError
from alner.server.errors import Conflict, NotFound
from alner.server.projects.settings import Language, Name, Settings, Strict, checked
from alner.server.store.site import Site
from alner.server.store.tables import LogEntry, Member, Project, Training

_LONGEST_BUILD = 24 * 3600  # seconds, after which a copy that is not finished was cut off


class NewProject(Strict):
    name: Name
    kind: Literal["active", "plain"] = "active"
    """In an `active` one, the model chooses sentences. In a `plain` one, all documents are annotated."""
    language: Language = AUTO
    """A code such as `de`. `auto` finds it from the first text."""
    types: list[Name] = Field([], max_length=limits.TYPES["spans"])
    settings: Settings = Settings()


class TypeName(Strict):
    name: Name


def create(site: Site, new: NewProject, by: str, state: str = "live") -> Project:
    """Make an empty project.

    Args:
        site: Where it is kept.
        new: What the lead has chosen.
        by: Who makes it, for its log.
        state: One that is `building` is hidden, and has a placeholder for a name until `rename` gives it its own.
            So it blocks no name if its process is killed.

    Returns:
        The project.

    Raises:
        Conflict: If the name is taken.
    """
    with site.writing() as db:
        _clear_abandoned(db)
        _require_free(db, new.name)
        project = Project(**new.model_dump(exclude={"types"}), type_names=[], renamed_types={}, state=state)
        if state == "building":
            project.name = uuid.uuid4().hex
        for name in new.types:
            add_type(project, name)
        db.add(project)
        db.flush()
        db.add(Training(project_id=project.id))
        note(db, project, by, "created the project")
    return project


def named(db: Session, name: str) -> Project:
    """A deleted one too."""
    if (project := db.scalar(select(Project).where(Project.name == name, Project.state != "building"))) is None:
        raise NotFound(f"There is no project {name!r}. `alner project list` shows them.")
    return project


def note(db: Session, project: Project, by: str, what: str, is_export: bool = False) -> None:
    db.add(LogEntry(project_id=project.id, user=by, what=what, exported=project.clock if is_export else None))


def rename(db: Session, project: Project, name: str) -> None:
    """Give a locked project this name, or raise `Conflict` if another has it."""
    if name != project.name:
        _require_free(db, name)
        project.name = name


def members(db: Session, project: Project) -> list[str]:
    return list(db.scalars(select(Member.user).where(Member.project_id == project.id).order_by(Member.user)))


def roles(db: Session, project: Project) -> dict[str, str]:
    """Each member's role, by their name."""
    return dict(db.execute(select(Member.user, Member.role).where(Member.project_id == project.id)).all())


def add_type(project: Project, name: str) -> None:
    name = checked(TypeName, {"name": name}).name
    if name in project.types:
        raise Conflict(f"There is a type {name} already.")
    if len(project.types) >= limits.TYPES["spans"]:
        raise AlnerError(f"A project has {limits.TYPES['spans']} types at most.")
    project.type_names = [*project.type_names, name]


def place_of_type(project: Project, name: str) -> int:
    """An answer that was under way while its type was renamed still finds it."""
    if name in project.types:
        return project.type_names.index(name)
    if name not in project.former_types:
        raise AlnerError(f"There is no type {name[:100]!r}. The types are: {', '.join(project.types)}.")
    return project.former_types[name]


def set_deleted(site: Site, project_id: int, by: str, is_deleted: bool) -> None:
    """A deleted project is out of everybody's reach, and all of it is kept."""
    with site.changing(project_id, ("live", "deleted")) as (db, project):
        project.state = "deleted" if is_deleted else "live"
        note(db, project, by, "deleted the project" if is_deleted else "brought the project back")


def _clear_abandoned(db: Session) -> None:
    """Delete what is left of copies and restores that were cut off."""
    recent = select(LogEntry.id).where(LogEntry.project_id == Project.id, LogEntry.at > time.time() - _LONGEST_BUILD)
    db.execute(delete(Project).where(Project.state == "building", ~recent.exists()))


def _require_free(db: Session, name: str) -> None:
    """A restore by release 0.1 that was cut off has left an unfinished project under its real name."""
    db.execute(delete(Project).where(Project.name == name, Project.state == "building"))
    if other := db.scalar(select(Project).where(Project.name == name)):
        kind = "deleted project" if other.state == "deleted" else "project"
        raise Conflict(f"There is a {kind} {name} already. Choose another name.")
