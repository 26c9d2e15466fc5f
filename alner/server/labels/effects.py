"""What follows from a project's changes besides its labels: its types, its text, its questions and its flags.

Each is derived from all changes that are in force. So doing, undoing and redoing are the same here, in any order.
"""

from collections.abc import Sequence

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from alner.server.errors import Conflict
from alner.server.store import record, texts
from alner.server.store.inserting import insert_all
from alner.server.store.record import Changes
from alner.server.store.tables import Change, Flag, Item, LabelledPassage, Model, Project, TakenOut
from alner.server.work import resets

_OF_TEXT = {"takes_out", "takes_out_documents", "brings_back_documents"}


def follow(db: Session, project: Project, involved: Sequence[Change]) -> None:
    """Bring a locked project up to its changes, after those that are `involved` have come into force or gone out of it.

    Raises:
        Conflict: If two types would have one name, or one would be merged into a type that has gone.
    """
    changes = record.changes_of(db, project)
    effects = {name for change in involved for name in change.effects}
    if effects & {"retires", "renames"}:
        follow_types(db, project, changes)
    if effects & _OF_TEXT:
        _follow_text(db, project, changes)
    if "resets" in effects:
        resets.follow(db, project, changes)
    for change in involved:
        if change.kind == "edit":
            flags = update(Flag).filter_by(project_id=project.id, change=change.number)
            db.execute(flags.values(decision=None if change.number in changes.retracted else "take"))
    kinds = {change.kind for change in involved} - {"undo", "edit"}  # a worker follows edits by itself
    if kinds == {"rename"}:
        project.restart()
    elif kinds:
        project.revise()


def follow_types(db: Session, project: Project, changes: Changes) -> None:
    """Give a locked project the types that its changes leave it. Raises `Conflict` as `follow` does."""
    names = changes.type_names(project.type_names)
    successors: dict[int, int | None] = {}
    for type_id, _, into in (each for _, retired in changes.having("retires") for each in retired):
        if into in successors and type_id not in successors:
            raise Conflict(f"{names[type_id]} cannot be merged into {names[into]}, which has gone. Undo that first.")
        if type_id not in successors:
            successors = {own: into if now == type_id else now for own, now in successors.items()} | {type_id: into}
    present = ["" if type_id in successors else name for type_id, name in enumerate(names)]
    if twice := [name for name in present if name and present.count(name) > 1]:
        raise Conflict(f"There is a new type {twice[0]} now. Rename it, and then undo this.")
    pairs = enumerate(zip(project.type_names, present, strict=True))
    if renamed := {before: type_id for type_id, (before, now) in pairs if before and now and before != now}:
        with_these_names = Model.project_id == project.id, Model.origin != "final", Model.types.is_(None)
        db.execute(update(Model).where(*with_these_names).values(types=project.type_names))
        project.renamed_types = project.renamed_types | renamed
    project.type_names = present
    project.retired_types = [[type_id, names[type_id], now] for type_id, now in successors.items()]


def _follow_text(db: Session, project: Project, changes: Changes) -> None:
    before = set(texts.rows_taken_out(db, project))
    by_first_row = {rows.start: number for number, rows in changes.uploads_out.items()}
    for holding, _ in texts.holdings(db, project.id):
        holding.taken_out = by_first_row.get(holding.first_row)
    db.execute(delete(TakenOut).filter_by(project_id=project.id))
    documents = changes.documents_out.items()
    insert_all(db, TakenOut, ({"project_id": project.id, "row": row, "end_row": end} for row, end in documents))
    project.text_revised = project.tick()
    after = set(texts.rows_taken_out(db, project))
    for rows in before - after:
        _move_items(db, project, rows, "out", "")
    for rows in after - before:
        _move_items(db, project, rows, "", "out")
        within = LabelledPassage.row >= rows.start, LabelledPassage.row < rows.stop
        if db.connection().execute(delete(LabelledPassage).filter_by(project_id=project.id).where(*within)).rowcount:
            _ask_repeats(db, project)


def _ask_repeats(db: Session, project: Project) -> None:
    """Labelled text has gone, so the sentences that were not asked because it had them may need labels."""
    repeats = update(Item).filter_by(project_id=project.id, role="repeat", answered=0).where(Item.away != "retired")
    as_page = {"role": "page", "state": "open", "wanted": 0}
    db.execute(repeats.values(changed=project.clock, **(as_page if project.kind == "plain" else {"away": "retired"})))


def _move_items(db: Session, project: Project, rows: range, was_away: str, away: str) -> None:
    within = Item.project_id == project.id, Item.row >= rows.start, Item.row < rows.stop
    db.execute(delete(Item).where(*within, Item.away == "", Item.role == "gone"))
    db.execute(update(Item).where(*within, Item.away == was_away).values(away=away, changed=project.clock))
