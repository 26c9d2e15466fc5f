"""The one writer of a project's record. A change is made whole or not at all, and can be undone in any order."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner import labels
from alner.corpus.document import Range
from alner.server.labels import effects
from alner.server.projects import lifecycle
from alner.server.store import projection, record
from alner.server.store.inserting import batched, insert_all
from alner.server.store.record import Changes, Effects, Kind, Stretch
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Attachment, Change, Edit, Item, Project
from alner.server.text import seed_set
from alner.server.work import items

_MOVES_ITEMS = {"resets", "takes_out", "adds_types"}


@dataclass
class Proposal:
    """A change before it is made. One without `what` changes nothing.

    Attributes:
        kind: Its kind.
        what: What it does, as in "removed 3 spans". It must hold none of the project's text.
        outcome: What whoever asked for it is told.
        effects: What it does besides its answers and edits.
        answers: The columns of its answers, but for their numbers.
        edits: The same for its edits.
        attachments: The same for what hangs on its spans.
        finish: Writes whatever else belongs to it, and is given its number.
    """

    kind: Kind
    what: str = ""
    outcome: dict[str, Any] = field(default_factory=dict)
    effects: Effects = field(default_factory=lambda: Effects())
    answers: list[dict[str, Any]] = field(default_factory=list)
    edits: list[dict[str, Any]] = field(default_factory=list)
    attachments: list[dict[str, Any]] = field(default_factory=list)
    finish: Callable[[Session, Project, int], None] | None = None

    def add_edit(self, document_row: int, rows: Range, edit: labels.Edit) -> None:
        """Let it make an edit in those sentences of a document."""
        place = {"document_row": document_row, "row": rows[0], "end_row": rows[1]}
        self.edits.append(place | {"removed": edit.removed, "added": edit.added, "beside": edit.beside or None})


Plan = Callable[[Session, Project], Proposal]


def make(site: Site, project_id: int, by: str, plan: Plan, preview: bool = False) -> dict[str, Any]:
    """Plan a change while others go on working, and then append it in one short transaction.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name.
        plan: Reads the project, and writes nothing. It is called again, under the lock, if its text has changed since.
        preview: Only say what would happen.

    Returns:
        The proposal's `outcome`, with the number of the `change`, or None if none was made.
    """
    seen = up_to_date(site, project_id)
    with site.reading() as db:
        proposal = plan(db, seen)
    if preview or not proposal.what:
        return proposal.outcome | {"change": None}
    with site.changing(project_id) as (db, project):
        if _is_overtaken(db, project, seen, proposal):
            projection.follow_changes(db, project)
            proposal = plan(db, project)
        number = append(db, project, by, proposal) if proposal.what else None
        moves_items = number and any(
            _MOVES_ITEMS & each.effects.keys() for each in _with_retracted(db, project, number)
        )
    projection.catch_up(site, project)
    if moves_items:
        seed_set.draw(site, project_id)
    return proposal.outcome | {"change": number}


def up_to_date(site: Site, project_id: int) -> Project:
    """Give a project at a moment when its projection has followed all changes."""
    while True:
        with site.reading() as db:
            project = db.get_one(Project, project_id)
        if project.projected == project.last_change:
            return project
        projection.catch_up(site, project)


def append(db: Session, project: Project, by: str, proposal: Proposal, is_undoable: bool = True) -> int:
    """Add a change to a locked project's record, and return its number. The projection is left to follow.

    Raises:
        Conflict: If it would leave two types with one name, or merge a type into one that has gone.
    """
    number = project.last_change = project.tick()
    db.info[record.APPENDING] = True
    if proposal.kind == "reset":
        proposal.effects["resets"] = number
    own = {"project_id": project.id, "change": number}
    about = {"kind": proposal.kind, "what": proposal.what, "effects": proposal.effects, "is_undoable": is_undoable}
    db.add(Change(project_id=project.id, number=number, user=by, **about))
    insert_all(db, Answer, (_numbered(project, each) | own for each in proposal.answers))
    for table, rows in ((Edit, proposal.edits), (Attachment, proposal.attachments)):
        insert_all(db, table, (each | own | {"number": project.tick()} for each in rows))
    if proposal.finish:
        proposal.finish(db, project, number)
    stale = {each["document_row"] for each in (*proposal.answers, *proposal.edits)}
    if proposal.effects.keys() - {"adds", "adds_types", "merges"}:
        involved = list(_with_retracted(db, project, number))
        effects.follow(db, project, involved)
        stale.update(row for change in involved for row in _documents_of(db, project, change))
    projection.mark_stale(db, project, stale)
    lifecycle.note(db, project, by, f"{proposal.what} (change {number})")
    return number


def append_answer(db: Session, project: Project, stretch: Stretch, fields: dict[str, Any]) -> tuple[Answer, Stretch]:
    """Add one person's answer about a stretch of a locked project, and conclude what holds there.

    Returns:
        The answer, and the stretch with it.
    """
    values = {"project_id": project.id, "at": time.time()} | _numbered(project, fields)
    insert_all(db, Answer, [values])
    answer = Answer(**values)
    stretch = Stretch(stretch.document_row, stretch.items, [*stretch.answers, answer], stretch.edits, stretch.changes)
    projection.conclude(db, project, stretch, answer)
    return answer, stretch


def append_answers(db: Session, project: Project, document_row: int, answers: list[dict[str, Any]]) -> None:
    """Add some answers about one document of a locked project, and conclude what holds in it."""
    if answers:
        insert_all(db, Answer, [_numbered(project, each) | {"project_id": project.id} for each in answers])
        projection.conclude_documents(db, project, [document_row], project.clock)


def _numbered(project: Project, fields: dict[str, Any]) -> dict[str, Any]:
    number = project.tick()
    return {"number": number, "key": str(number)} | fields


def _is_overtaken(db: Session, project: Project, seen: Project, proposal: Proposal) -> bool:
    """Whether anything that a plan rests on has changed since the project was `seen`."""
    if any(getattr(project, name) != getattr(seen, name) for name in ("last_change", "rows", "type_names", "purges")):
        return True
    rows = {row for each in (*proposal.answers, *proposal.edits) for row in range(each["row"], each["end_row"])}
    changed = items.current(project).where(Item.changed > seen.clock).with_only_columns(Item.row, Item.end_row)
    return any(not rows.isdisjoint(range(*each)) for each in db.execute(changed).all())


def _with_retracted(db: Session, project: Project, number: int) -> Iterator[Change]:
    """A change, the changes that it retracts, those that these retract, and so on."""
    changes: Changes = record.changes_of(db, project)
    waiting = [number]
    while waiting:
        yield (change := changes.all[waiting.pop()])
        waiting += (each for each in change.effects.get("retracts", ()) if each in changes.all)


def _documents_of(db: Session, project: Project, change: Change) -> Iterator[int]:
    """The first rows of the documents whose labels depend on whether a change is in force."""
    own = change.effects
    answered = select(Answer.document_row).where(Answer.project_id == project.id).distinct()
    if "retires" in own or "resets" in own:
        yield from db.scalars(answered)
        return
    if change.kind in ("edit", "update"):
        yield from db.scalars(select(Edit.document_row).filter_by(project_id=project.id, change=change.number))
    if change.kind in ("upload", "update"):
        yield from db.scalars(answered.where(Answer.change == change.number))
    for numbers in batched(own.get("retracts", ())):
        yield from db.scalars(answered.where(Answer.number.in_(numbers)))
    if rows := own.get("takes_out"):
        yield from db.scalars(answered.where(Answer.document_row >= rows[0], Answer.document_row < rows[1]))
    yield from (row for row, _ in own.get("takes_out_documents", ()))
    yield from own.get("brings_back_documents", ())
