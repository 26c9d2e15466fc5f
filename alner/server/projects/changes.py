"""Changes to many labels at once. Each is one transaction, and the last one can be undone.

A change voids answers, and may put copies with other labels in their place. An undo voids the copies and brings back
the rest. So no answer is ever altered, and `adjudicating` needs to know nothing of changes.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.errors import Conflict, Forbidden
from alner.server.projects import items, managing, passages, seeding
from alner.server.store import taken_out, texts
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Change, Flag, Hint, Item, Project, ProjectUpload

_LISTED = 20


class Changing:
    """A change while it is made, in a locked project. Call `finish` at its end.

    One that is not undoable belongs to no epoch, and does not stand in the way of undoing earlier ones.
    """

    def __init__(self, db: Session, project: Project, by: str, is_undoable: bool = True) -> None:
        self.is_undoable = is_undoable
        epoch = project.epoch if is_undoable else -1
        self._db = db
        self._project = project
        self.change = Change(project_id=project.id, number=project.tick(), epoch=epoch, user=by, before={})
        self.items: set[int] = set()
        """Those whose answers it has touched."""

    def void(self, answer: Answer) -> None:
        """Let an answer count for nothing."""
        answer.voided_by = self.change.number
        self.items.add(answer.item)

    def amend(self, answer: Answer, **labels: Any) -> None:
        """Put a copy with these other fields in an answer's place."""
        number = self._project.tick()
        identity = {"number": number, "key": f"copy {number}", "amends": answer.arrival, "made_by": self.change.number}
        self._db.add(answer.copy(**identity, **labels))
        self.void(answer)

    def take_out_documents(self, rows: Iterable[int]) -> None:
        """Take the documents that start in these rows out of the project, with their items. Void answers first."""
        db, project = self._db, self._project
        db.flush()
        passages.conclude_afresh(db, project, self.items)
        for row in rows:
            if taken_out.documents(db, project.id, range(row, row + 1)):
                continue
            placed = texts.document_at(db, project.id, row)
            end_row = row + placed.rows
            move_items(db, project, (row, end_row), project.epoch, -self.change.number)
            mark = {"epoch": taken_out.EPOCH, "rank": self.change.number, **items.place(placed, row, end_row)}
            db.add(Item(**items.fields(project, "gone", "closed", **mark)))

    def finish(self, what: str, restarts_worker: bool = False) -> Change:
        """Bring up to date what holds, and record the change under these words.

        A worker follows amended answers by itself. For anything else, it must start afresh.
        """
        self.change.what = what
        self.change.before = self.change.before | {"restarts_worker": restarts_worker}
        self._db.add(self.change)
        _conclude(self._db, self._project, self.change, self.items)
        managing.note(self._db, self._project, self.change.user, f"{what} (change {self.change.number})")
        return self.change


def listed(db: Session, project: Project) -> list[dict[str, Any]]:
    """The latest changes that are in force, the newest first. Only that one can be undone."""
    found = db.scalars(_in_force(project).limit(_LISTED))
    return [{"number": change.number, "user": change.user, "what": change.what, "time": change.at} for change in found]


def undo(site: Site, project_id: int, by: str, number: int | None = None, only_own: bool = False) -> str:
    """Undo the last change, and say what was done. Answers that came after it stay.

    Raises:
        Conflict: If there is none, or the last one is not that with this `number`.
        Forbidden: With `only_own`, if it is somebody else's.
    """
    with site.changing(project_id) as (db, project):
        change = db.scalar(_in_force(project).limit(1))
        if change is None:
            raise Conflict("There is no change to undo.")
        if number not in (None, change.number):
            raise Conflict(f"That is not the last change, which is: {change.user} {change.what}. Nothing was undone.")
        if only_own and change.user != by:
            raise Forbidden("The last change is somebody else's, so only a lead can undo it.")
        project.tick()
        _restore_types(db, project, change.before)
        _bring_back_upload(db, project, change)
        for mark in db.scalars(taken_out.marks(project_id).where(Item.rank == change.number)).all():
            _bring_back_document(db, project, mark)
        answers = Answer.project_id == project_id
        touched = set(db.scalars(select(Answer.item).where(answers, Answer.voided_by == change.number)))
        db.execute(update(Answer).where(answers, Answer.voided_by == change.number).values(voided_by=None))
        db.execute(update(Answer).where(answers, Answer.made_by == change.number).values(voided_by=change.number))
        db.execute(
            update(Flag).filter_by(project_id=project_id, change=change.number).values(decision=None, change=None)
        )
        change.is_undone = True
        _conclude(db, project, change, touched)
        managing.note(db, project, by, f"undid change {change.number}")
        later = Answer.number > change.number, Answer.amends.is_(None), Answer.status != "draft", COUNTS
        overtaken = touched.intersection(db.scalars(select(Answer.item).where(answers, *later)))
    if "upload" in change.before:
        seeding.draw(site, project_id)
    stay = f" The answers that came since stay, for {counted(len(overtaken), 'item')}." if overtaken else ""
    return f"Undone: {change.user} {change.what}.{stay}"


def move_items(db: Session, project: Project, rows: Sequence[int], from_epoch: int, to_epoch: int) -> None:
    """Take the items in `rows[0]:rows[1]` out of the project, or bring them back."""
    within = Item.project_id == project.id, Item.epoch == from_epoch, Item.row >= rows[0], Item.row < rows[1]
    project.text_revised = project.tick()
    db.execute(update(Item).where(*within).values(epoch=to_epoch, changed=project.clock))


def bring_back_documents(db: Session, project: Project, rows: Collection[int]) -> None:
    """Give a locked project back those of the documents in these rows that were taken out singly, with their items."""
    for mark in db.scalars(taken_out.marks(project.id).where(Item.row.in_(rows))).all():
        _bring_back_document(db, project, mark)
        project.version += 1
        project.revised = project.clock


def _in_force(project: Project) -> Any:
    """A reset ends the earlier ones' undoing."""
    current = Change.project_id == project.id, Change.epoch == project.epoch, ~Change.is_undone
    return select(Change).where(*current).order_by(Change.number.desc())


def _conclude(db: Session, project: Project, change: Change, numbers: Iterable[int]) -> None:
    db.flush()
    passages.conclude_afresh(db, project, numbers)
    if change.before["restarts_worker"]:
        project.version += 1
        project.revised = project.clock


def _restore_types(db: Session, project: Project, before: dict[str, Any]) -> None:
    if "type" not in before:
        return
    type_id, name = before["type"]
    if name in project.types:
        raise Conflict(f"There is a new type {name} now. Rename it, and then undo this.")
    project.type_names = [name if place == type_id else own for place, own in enumerate(project.type_names)]
    former = {own: place for own, place in project.former_types.items() if own != name}
    project.former_types = former | before["former_types"]
    for number, types in before["hints"]:
        db.execute(update(Hint).filter_by(project_id=project.id, number=number).values(types=types))


def _bring_back_upload(db: Session, project: Project, change: Change) -> None:
    if (rows := change.before.get("upload")) is None:
        return
    db.get_one(ProjectUpload, (project.id, rows[0])).taken_out = None
    _bring_back_items(db, project, rows, change.number)


def _bring_back_document(db: Session, project: Project, mark: Item) -> None:
    _bring_back_items(db, project, (mark.row, mark.end_row), mark.rank)
    db.delete(mark)


def _bring_back_items(db: Session, project: Project, rows: Sequence[int], change_number: int) -> None:
    """Meanwhile, an answer that was under way may have come, or an earlier change may have been undone."""
    gaps = Item.project_id == project.id, Item.epoch == project.epoch, Item.row >= rows[0], Item.row < rows[1]
    db.execute(delete(Item).where(*gaps))  # which stood for the missing text
    move_items(db, project, rows, -change_number, project.epoch)
    has_answers = exists().where(Answer.project_id == Item.project_id, Answer.item == Item.number)
    answered = items.starting_in(project, *rows).where(has_answers).with_only_columns(Item.number)
    passages.conclude_afresh(db, project, db.scalars(answered))
