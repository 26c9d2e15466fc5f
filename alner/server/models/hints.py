"""A project's hints as they are stored. `hint_sources` reads them from files, and the worker uses them."""

import base64
import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any, Literal, NamedTuple

import safetensors.numpy
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.policy.hints import MAX_HINTS
from alner.server.errors import Conflict, NotFound
from alner.server.models import initial_model
from alner.server.projects import lifecycle
from alner.server.store.site import ChatServer, Site
from alner.server.store.tables import Hint, Project
from alner.server.text import seed_set
from alner.storage import Checkpoint

LANGUAGE_MODEL = "language_model"

TypeMap = Mapping[str, str | None]

_MAX_BYTES = 200 << 20  # of one hint


class Stored(NamedTuple):
    """What has become of a hint that was given.

    Attributes:
        number: By which it is changed or removed.
        name: Its own, or that with a number if another hint has it.
        outcome: `added`; `added beside` another of its name; `replaced` that one; or `kept`, as it was there already.
    """

    number: int
    name: str
    outcome: Literal["added", "added beside", "replaced", "kept"]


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
    places = {own: None if place is None else project.successor(place) for own, place in hint.types.items()}
    return {own: None if place is None else project.type_names[place] for own, place in places.items()}


def state_of(hint: Hint) -> Checkpoint:
    """The state that was stored."""
    return Checkpoint(hint.state, safetensors.numpy.load(hint.arrays))


def store(
    db: Session,
    project: Project,
    by: str,
    state: Checkpoint,
    type_map: TypeMap,
    *,
    replace: bool = False,
    is_map_chosen: bool = False,
) -> Stored:
    """Give a locked project a hint. Another of the same name stays beside it, unless that is to be replaced.

    A hint that the project has already is not added twice, and keeps its map of types unless a new one was chosen.

    Raises:
        AlnerError: If the hint is too large, or the project has too many.
    """
    name, kind = state.values["name"], state.values["kind"]
    arrays = safetensors.numpy.save(state.arrays)
    if len(arrays) > _MAX_BYTES:
        raise AlnerError(f"{name} has over {_MAX_BYTES >> 20} MB. Run it on the text, and give its predictions.")
    hints = [hint for hint in of_project(db, project.id) if hint.kind != LANGUAGE_MODEL]
    earlier = next((hint for hint in hints if hint.name == name), None) if replace else None
    if not earlier and (earlier := next((hint for hint in hints if _is_same(hint, state, arrays)), None)):
        if not is_map_chosen:
            return Stored(earlier.number, earlier.name, "kept")
        name = earlier.name
    fields = {"kind": kind, "arrays": arrays, "counts": {}, "types": _places(project, type_map)}
    return _put(db, project, by, state.values | {"name": name}, fields, earlier)


def has_untried(db: Session, project_id: int) -> bool:
    """Whether the worker has yet to report on one of a project's hints."""
    return None in db.scalars(select(Hint.report).where(Hint.project_id == project_id)).all()


def require_llm(site: Site) -> ChatServer:
    """Return the site's language model. Raises an `AlnerError` if it has none."""
    if site.llm is None:
        raise AlnerError("No language model is set. Give --llm-url and --llm-model, as the server must have them too.")
    return site.llm


def add_language_model(site: Site, project_id: int, by: str, host: str, budget: int) -> Stored:
    """Let the worker send up to `budget` sentences to the site's language model, in place of any earlier consent.

    Raises:
        Conflict: If `host`, which the lead has agreed to, is not that of the site's language model.
    """
    llm = require_llm(site)
    if host != llm.host:
        raise Conflict(f"The language model is now at {llm.host}. Reload the page, and agree to that if you want it.")
    values = {"kind": LANGUAGE_MODEL, "name": llm.model, "host": host, "budget": budget}
    with site.changing(project_id) as (db, project):
        earlier = next((hint for hint in of_project(db, project_id) if hint.kind == LANGUAGE_MODEL), None)
        counts = earlier.counts if earlier and earlier.state["host"] == host else {}
        lifecycle.note(db, project, by, f"agreed that up to {budget:,} sentences are sent to {host}")
        fields = {"kind": LANGUAGE_MODEL, "arrays": safetensors.numpy.save({}), "counts": counts, "types": {}}
        return _put(db, project, by, values, fields, earlier)


def change_types(site: Site, project_id: int, by: str, number: int, type_map: TypeMap) -> None:
    """Say which of the project's types some of a hint's stand for. The worker then tries the hint anew."""
    with site.changing(project_id) as (db, project):
        hint = _numbered(db, project, number)
        if unknown := type_map.keys() - hint.types.keys():
            raise AlnerError(f"{hint.name} has no type {min(unknown)[:100]!r}. Its types are: {', '.join(hint.types)}.")
        hint.types = hint.types | _places(project, type_map)
        hint.report = None
        _note_change(db, project, by, f"changed the types of the hint {hint.name}")


def try_again(site: Site, project_id: int, number: int) -> None:
    """Have the worker open a hint and ask it anew, at once. What it has cached and counted stays."""
    with site.changing(project_id) as (db, project):
        hint = _numbered(db, project, number)
        if hint.report is not None:  # or else that is still to come
            hint.report = None
            project.restart()


def remove(site: Site, project_id: int, by: str, number: int) -> None:
    """Drop a hint, with the queue and the suggestions that it had a part in."""
    with site.changing(project_id) as (db, project):
        hint = _numbered(db, project, number)
        db.delete(hint)
        initial_model.withdraw_work(db, project)
        _note_change(db, project, by, f"removed the hint {hint.name}")
    seed_set.draw(site, project_id)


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


def _put(
    db: Session, project: Project, by: str, values: dict[str, Any], fields: dict[str, Any], replaced: Hint | None
) -> Stored:
    """Add the row of a hint whose state has these `values`, under a name that no other has."""
    taken = [hint.name for hint in of_project(db, project.id) if hint is not replaced]
    if len(taken) >= MAX_HINTS:
        raise Conflict(f"The project has {MAX_HINTS} hints, which is the most. Remove or replace one.")
    if replaced:
        db.delete(replaced)
    name = _free_name(values["name"], taken)
    db.add(
        hint := Hint(project_id=project.id, number=project.tick(), name=name, state=values | {"name": name}, **fields)
    )
    _note_change(db, project, by, f"{'replaced' if replaced else 'added'} the hint {name}")
    return Stored(hint.number, name, "replaced" if replaced else "added" if name == values["name"] else "added beside")


def _free_name(wanted: str, taken: Collection[str]) -> str:
    """`names.csv`, or else `names (2).csv` and so on."""
    stem, ending = posixpath.splitext(wanted)
    if not ending[1:].isalpha():  # such as in "qwen2.5"
        stem, ending = wanted, ""
    names = (f"{stem} ({number}){ending}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name not in taken)


def _is_same(hint: Hint, state: Checkpoint, arrays: bytes) -> bool:
    """Whether a stored hint has this content, and this name but for a number."""
    if re.sub(r" \(\d+\)(?=(\.\w+)?$)", "", hint.name) != state.values["name"] != hint.name:
        return False
    return hint.state == json.loads(json.dumps(state.values | {"name": hint.name})) and hint.arrays == arrays


def _numbered(db: Session, project: Project, number: int) -> Hint:
    if (hint := db.get(Hint, (project.id, number))) is None:
        raise NotFound("There is no such hint. Somebody may have removed or replaced it.")
    return hint


def _places(project: Project, type_map: TypeMap) -> dict[str, int | None]:
    return {own: None if ours is None else lifecycle.place_of_type(project, ours) for own, ours in type_map.items()}


def _note_change(db: Session, project: Project, by: str, what: str) -> None:
    project.revise()
    lifecycle.note(db, project, by, what)
