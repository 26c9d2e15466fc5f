"""A project's hints as they are stored. `hint_sources` reads them from files, and the worker uses them."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

import safetensors.numpy
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.policy.hints import MAX_HINTS
from alner.server.errors import Conflict, NotFound
from alner.server.projects import managing, seeding, starting
from alner.server.store.site import ChatServer, Site
from alner.server.store.tables import Hint, Project
from alner.storage import Checkpoint

LANGUAGE_MODEL = "language_model"

TypeMap = Mapping[str, str | None]

_MAX_BYTES = 200 << 20  # of one hint


def of_project(db: Session, project_id: int) -> list[Hint]:
    """In the order in which they were added."""
    return list(db.scalars(select(Hint).where(Hint.project_id == project_id).order_by(Hint.number)))


def described(db: Session, project_id: int) -> list[dict[str, Any]]:
    """What a lead sees of each hint. Its `report` is None until the worker has tried it."""
    project = db.get_one(Project, project_id)
    return [
        {name: getattr(hint, name) for name in ("number", "name", "kind", "counts", "report")}
        | {name: hint.state.get(name) for name in ("host", "budget")}
        | {"types": type_map_of(project, hint)}
        for hint in of_project(db, project_id)
    ]


def type_map_of(project: Project, hint: Hint) -> dict[str, str | None]:
    """For each of a hint's own types, the present name of the project's, or None if it is ignored."""
    return {own: None if place is None else project.type_names[place] or None for own, place in hint.types.items()}


def state_of(hint: Hint) -> Checkpoint:
    """The state that was stored."""
    return Checkpoint(hint.state, safetensors.numpy.load(hint.arrays))


def store(db: Session, project: Project, by: str, state: Checkpoint, type_map: TypeMap) -> int:
    """Give a locked project a hint, in place of any with the same name, and return its number.

    Raises:
        AlnerError: If the hint is too large, or the project has too many.
    """
    name, kind = state.values["name"], state.values["kind"]
    arrays = safetensors.numpy.save(state.arrays)
    if len(arrays) > _MAX_BYTES:
        raise AlnerError(f"{name} has over {_MAX_BYTES >> 20} MB. Run it on the text, and give its predictions.")
    hints = of_project(db, project.id)
    replaced = next((hint for hint in hints if hint.name == name), None)
    if replaced:
        db.delete(replaced)
    elif len(hints) >= MAX_HINTS:
        raise Conflict(f"The project has {MAX_HINTS} hints, which is the most. Remove one first.")
    host = state.values.get("host")
    counts = replaced.counts if replaced and (replaced.kind, replaced.state.get("host")) == (kind, host) else {}
    fields = {"name": name, "kind": kind, "state": state.values, "arrays": arrays, "counts": counts}
    db.add(hint := Hint(project_id=project.id, number=project.tick(), types=_places(project, type_map), **fields))
    _note_change(db, project, by, f"{'replaced' if replaced else 'added'} the hint {name}")
    return hint.number


def require_llm(site: Site) -> ChatServer:
    """Return the site's language model. Raises an `AlnerError` if it has none."""
    if site.llm is None:
        raise AlnerError("No language model is set. Give --llm-url and --llm-model, as the server must have them too.")
    return site.llm


def add_language_model(site: Site, project_id: int, by: str, host: str, budget: int) -> int:
    """Let the worker send up to `budget` sentences to the site's language model, and return the hint's number.

    Raises:
        Conflict: If `host`, which the lead has agreed to, is not that of the site's language model.
    """
    llm = require_llm(site)
    if host != llm.host:
        raise Conflict(f"The language model is now at {llm.host}. Reload the page, and agree to that if you want it.")
    state = Checkpoint({"kind": LANGUAGE_MODEL, "name": llm.model, "host": host, "budget": budget})
    with site.changing(project_id) as (db, project):
        for earlier in of_project(db, project_id):
            if earlier.kind == LANGUAGE_MODEL:
                earlier.name = llm.model  # so that it is replaced
        managing.note(db, project, by, f"agreed that up to {budget:,} sentences are sent to {host}")
        return store(db, project, by, state, {})


def change_types(site: Site, project_id: int, by: str, number: int, type_map: TypeMap) -> None:
    """Say which of the project's types some of a hint's stand for. The worker then tries the hint anew."""
    with site.changing(project_id) as (db, project):
        hint = _numbered(db, project, number)
        if unknown := type_map.keys() - hint.types.keys():
            raise AlnerError(f"{hint.name} has no type {min(unknown)[:100]!r}. Its types are: {', '.join(hint.types)}.")
        hint.types = hint.types | _places(project, type_map)
        hint.report = None
        _note_change(db, project, by, f"changed the types of the hint {hint.name}")


def remove(site: Site, project_id: int, by: str, number: int) -> None:
    """Drop a hint, with the queue and the suggestions that it had a part in."""
    with site.changing(project_id) as (db, project):
        hint = _numbered(db, project, number)
        db.delete(hint)
        starting.withdraw_work(db, project)
        _note_change(db, project, by, f"removed the hint {hint.name}")
    seeding.draw(site, project_id)


def number_of(site: Site, project_id: int, name: str) -> int:
    """Return the number of the hint with this name. Raises `NotFound` if there is none."""
    with site.reading() as db:
        numbers = {hint.name: hint.number for hint in of_project(db, project_id)}
    if name not in numbers:
        raise NotFound(f"The project has no hint {name!r}. Its hints are: {', '.join(numbers) or 'none'}.")
    return numbers[name]


def records(db: Session, project_id: int) -> Iterator[dict[str, Any]]:
    """The hints as JSON values, for a backup or a copy. Consent to a language model holds for one project alone."""
    for hint in of_project(db, project_id):
        if hint.kind != LANGUAGE_MODEL:
            fields = {name: getattr(hint, name) for name in ("number", "name", "kind", "types", "state")}
            yield fields | {"arrays": base64.b64encode(hint.arrays).decode()}


def row_of(record: dict[str, Any]) -> dict[str, Any]:
    """The row for one of `records`. Raises a `ValueError` if it is none of those."""
    if record["kind"] == LANGUAGE_MODEL:
        raise ValueError
    return record | {"arrays": base64.b64decode(record["arrays"]), "counts": {}}


def _numbered(db: Session, project: Project, number: int) -> Hint:
    if (hint := db.get(Hint, (project.id, number))) is None:
        raise NotFound("There is no such hint. Somebody may have removed or replaced it.")
    return hint


def _places(project: Project, type_map: TypeMap) -> dict[str, int | None]:
    return {own: None if ours is None else managing.place_of_type(project, ours) for own, ours in type_map.items()}


def _note_change(db: Session, project: Project, by: str, what: str) -> None:
    project.version += 1
    project.revised = project.tick()
    managing.note(db, project, by, what)
