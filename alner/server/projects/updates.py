"""Changing a project's name, language, settings, types and annotators. A change names only what it changes."""

from typing import Any

from pydantic import Field
from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from alner.corpus import limits
from alner.corpus.language import AUTO
from alner.server.errors import Conflict, NotFound
from alner.server.labels import changes
from alner.server.labels.changes import Proposal
from alner.server.projects import languages, lifecycle
from alner.server.projects.settings import Language, Name, Settings, Strict, checked
from alner.server.store import projection
from alner.server.store.accounts import user_named
from alner.server.store.site import Site
from alner.server.store.tables import Member, Model, Project, Rank
from alner.server.text import seed_set

_MAX_TYPES = limits.TYPES["spans"]
_MAX_MEMBERS = 10_000


class Values(Strict):
    """Some of a project's values."""

    name: Name | None = None
    language: Language | None = None
    """A code such as `de`, or `auto` to find it from the project's text."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Some of the fields of `Settings`."""
    types: dict[int, Name] = Field(default_factory=dict, max_length=_MAX_TYPES)
    """The names of some types, by their places in the project's list, from 0."""


class ProjectChange(Values):
    """What is left out stays as it is. All of it is changed, or nothing."""

    was: Values = Values()
    """The values that the sender saw. If somebody has changed one of these since, the answer is a 409."""
    new_types: list[Name] = Field(default=[], max_length=_MAX_TYPES)
    """Earlier answers do not count as free of these."""
    assign: list[Name] = Field(default=[], max_length=_MAX_MEMBERS)
    unassign: list[Name] = Field(default=[], max_length=_MAX_MEMBERS)
    roles: dict[Name, Rank] = Field(default={}, max_length=_MAX_MEMBERS)
    """Assigns these people too. A `reviewer` may also review and settle, and a `lead` manages the project."""


def apply(site: Site, project_id: int, by: str, change: ProjectChange) -> None:
    """Make a change, and note it in the project's log under the name `by`.

    Raises:
        Conflict: If it would overwrite a value that its sender has not seen, or a name is taken.
        AlnerError: If a value is not valid.
    """
    language = change.language
    if language == AUTO:
        with site.reading() as db:
            project = db.get_one(Project, project_id)
        language = languages.of_text(site, project)
    with site.changing(project_id) as (db, project):
        _require_seen(project, change)
        if language:
            languages.change(db, project, by, language)
        if change.name:
            lifecycle.rename(db, project, change.name)
        changed = _set(db, project, by, change.settings)
        _rename_types(db, project, by, change.types)
        for name in change.new_types:
            lifecycle.add_type(project, name)
            lifecycle.note(db, project, by, f"added the type {name}")
        if change.assign or change.unassign:
            added, removed = ({user_named(db, n).name for n in names} for names in (change.assign, change.unassign))
            _assign(db, project, by, (set(lifecycle.members(db, project)) | added) - removed)
        for name, role in change.roles.items():
            db.merge(Member(project_id=project.id, user=(user := user_named(db, name).name), role=role))
            lifecycle.note(db, project, by, f"gave {user} the role {role}")
    if {"examples", "audit_size"} & {*changed}:
        seed_set.draw(site, project_id)


def assign(site: Site, project_id: int, by: str, names: list[str]) -> None:
    """Make these people the annotators, and no others."""
    with site.changing(project_id) as (db, project):
        _assign(db, project, by, {user_named(db, name).name for name in names})


def change_types(site: Site, project_id: int, by: str, name: str, former: str | None = None) -> None:
    """Add a type, or give the type `former` this name."""
    name = checked(lifecycle.TypeName, {"name": name}).name
    if former is None:
        apply(site, project_id, by, ProjectChange(new_types=[name]))
        return
    with site.changing(project_id) as (db, project):
        if former not in project.types:
            raise NotFound(f"There is no type {former!r}. The types are: {', '.join(project.types)}.")
        _rename_types(db, project, by, {project.types.index(former): name})


def _require_seen(project: Project, change: ProjectChange) -> None:
    """Another person's change is in the way unless it is the same as this one."""
    stored = {"settings": Settings().model_dump() | project.settings, "types": dict(enumerate(project.types))}
    now = _flat(Values.model_construct(None, name=project.name, language=project.language, **stored))
    seen, wanted = _flat(change.was), _flat(change)
    if overwritten := [key for key in wanted if key in seen and now.get(key) not in (seen[key], wanted[key])]:
        raise Conflict(f"Somebody else has changed {', '.join(overwritten)} meanwhile, so nothing was saved.")


def _flat(given: Values) -> dict[str, Any]:
    """Values by the words for them in a message."""
    values = {f"the setting {key}": value for key, value in given.settings.items()}
    values |= {f"the name of type {place + 1}": value for place, value in given.types.items()}
    named = {"the project's name": given.name, "the language": given.language}
    return values | {words: value for words, value in named.items() if value}


def _set(db: Session, project: Project, by: str, settings: dict[str, Any]) -> list[str]:
    """Return the names of the settings whose values have changed."""
    if not settings:
        return []
    before = Settings.model_construct(**project.settings)  # which may name a plug-in that has gone
    after = checked(Settings, project.settings | settings)
    project.settings = after.model_dump()
    of_release_1 = Model.project_id == project.id, Model.origin == "start", Model.tagger.is_(None)
    db.execute(update(Model).where(*of_release_1).values(tagger=before.tagger))
    if (before.overrides(), before.splitting, before.nesting) != (after.overrides(), after.splitting, after.nesting):
        project.restart()
    if (before.keep_hints, before.chooses_encoder) != (after.keep_hints, after.chooses_encoder):
        project.revised = project.tick()
    if changed := [key for key, value in before if getattr(after, key) != value]:
        lifecycle.note(db, project, by, f"changed {', '.join(changed)}")
    return changed


def _rename_types(db: Session, project: Project, by: str, names: dict[int, str]) -> None:
    """All are renamed at once, so two can swap their names."""
    if unknown := names.keys() - range(len(project.types)):
        raise NotFound(f"There is no type at place {min(unknown)}. The types are: {', '.join(project.types)}.")
    names = {project.type_ids[place]: name for place, name in names.items()}
    before = project.type_names
    after = [names.get(place, name) for place, name in enumerate(before)]
    if taken := [name for name in names.values() if after.count(name) > 1]:
        raise Conflict(f"There is a type {taken[0]} already.")
    if renames := [[place, before[place], after[place]] for place in names if before[place] != after[place]]:
        what = ", and ".join(f"renamed the type {former} to {name}" for _, former, name in renames)
        changes.append(db, project, by, Proposal("rename", what, effects={"renames": renames}))
        projection.follow_changes(db, project)


def _assign(db: Session, project: Project, by: str, users: set[str]) -> None:
    """Whoever stays keeps their role."""
    db.execute(delete(Member).where(Member.project_id == project.id, Member.user.not_in(users)))
    db.add_all(Member(project_id=project.id, user=user) for user in sorted(users - {*lifecycle.members(db, project)}))
    lifecycle.note(db, project, by, f"assigned {', '.join(sorted(users)) or 'nobody'}")
