"""Listing a project's changes, and undoing them. An undo is a change too, and to undo it is to redo."""

from collections import defaultdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.errors import Conflict, Forbidden, NotFound
from alner.server.labels import changes
from alner.server.labels.changes import Proposal
from alner.server.store import models, record
from alner.server.store.record import Changes, Effects
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Change, Edit, Project
from alner.server.work import items

_ONLY_BY_NUMBER = ("upload", "rename", "undo")
_LINKED = 5  # items of a change


def listed(db: Session, project: Project, with_undone: bool = False) -> list[dict[str, Any]]:
    """List the changes that can be undone, the newest first.

    Returns:
        Each one's `number`, `user`, `what` and `time`; as `undone_by`, the change to undo in order to redo it; and the
        first few `items` whose spans it has edited.
    """
    known = record.changes_of(db, project)
    edited: dict[int, list[int]] = defaultdict(list)
    for change, row in db.execute(select(Edit.change, Edit.row).filter_by(project_id=project.id).distinct()):
        if len(edited[change]) < _LINKED and (item := items.covering(db, project, row)):
            edited[change].append(item.number)
    return [
        {"number": change.number, "user": change.user, "what": change.what, "time": change.at}
        | {"undone_by": known.retracted.get(change.number), "items": sorted(set(edited[change.number]))}
        for change in reversed(known.all.values())
        if change.is_undoable and change.kind != "undo" and (with_undone or change.number not in known.retracted)
    ]


def undo(site: Site, project_id: int, by: str, number: int | None = None, only_own: bool = False) -> dict[str, Any]:
    """Undo a change, as if it had never been made. Answers that came after it stay.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name.
        number: That of the change. By default it is the last one that has changed labels which were there.
        only_own: Refuse to undo anybody else's.

    Returns:
        A `message` that says what was done, and the number of this `change`.

    Raises:
        NotFound: If there is no change with that number.
        Conflict: If there is none to undo, it is undone already, or a later change of the types is in its way.
        Forbidden: With `only_own`, if it is somebody else's.
    """

    def plan(db: Session, project: Project) -> Proposal:
        known = record.changes_of(db, project)
        change = _chosen(known, number)
        if only_own and change.user != by:
            raise Forbidden("That change is somebody else's, so only a lead can undo it.")
        effects = Effects(retracts=[change.number])
        if rows := change.effects.get("adds"):
            effects["takes_out"] = rows
        if unused := _unused_types(db, project, change):
            effects["retires"] = [[type_id, project.type_names[type_id], None] for type_id in unused]
        first, is_redo = change, False
        while first.kind == "undo":
            first, is_redo = known.all[first.effects["retracts"][0]], not is_redo
        message = f"{'Redone' if is_redo else 'Undone'}: {first.user} {first.what}."
        if unused:
            message += f" Its types go with it: {', '.join(project.type_names[type_id] for type_id in unused)}."
        if overtaken := _answered_since(db, project, first):
            message += f" The answers that came since stay, for {counted(overtaken, 'item')}."
        return Proposal(
            "undo", f"{'redid' if is_redo else 'undid'} change {first.number}", {"message": message}, effects
        )

    return changes.make(site, project_id, by, plan)


def _chosen(known: Changes, number: int | None) -> Change:
    if number is None:
        found = [change for change in known.in_force if change.is_undoable and change.kind not in _ONLY_BY_NUMBER]
        if not found:
            raise Conflict("There is no change to undo. An upload or a type's new name is undone by its number.")
        return found[-1]
    if (change := known.all.get(number)) is None:
        raise NotFound(f"The project has no change {number}. `alner project changes` lists them.")
    if not change.is_undoable:
        raise Conflict(f"Change {number} was made in a linked tool, or before a reset by an earlier release. It stays.")
    if number in known.retracted:
        raise Conflict(f"That is undone already. To bring it back, undo change {known.retracted[number]}.")
    return change


def _unused_types(db: Session, project: Project, upload: Change) -> list[int]:
    """The types that an upload has brought, and that nothing else has marked, even if that is taken back for now."""
    unused = set(upload.effects.get("adds_types", ())).intersection(project.type_ids)
    if not unused or models.latest(db, project.id, "start"):
        return []
    for table, marked in ((Answer, Answer.spans), (Edit, Edit.added)):
        others = table.project_id == project.id, table.change.is_distinct_from(upload.number)
        for spans in db.scalars(select(marked).where(*others)):
            unused -= {each for span in spans for each in (span[2], project.successor(span[2]))}
    return sorted(unused)


def _answered_since(db: Session, project: Project, change: Change) -> int:
    """The number of items that an edit has changed, and that people have answered again since."""
    same_text = Edit.project_id == Answer.project_id, Edit.document_row == Answer.document_row
    is_edited = select(Edit).where(*same_text, Edit.end_row > Answer.row, Edit.row < Answer.end_row)
    later = Answer.project_id == project.id, Answer.number > change.number, Answer.user != "", Answer.status != "draft"
    query = select(Answer.item).where(*later, COUNTS, is_edited.where(Edit.change == change.number).exists())
    return len(set(db.scalars(query)))
