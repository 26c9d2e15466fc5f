"""What people get next: the model's choice of sentences."""

from typing import Any

from sqlalchemy import delete, func
from sqlalchemy.orm import Session

from alner.loop import Query
from alner.server.store import projection
from alner.server.store.inserting import insert_all
from alner.server.store.tables import Item, Project
from alner.server.work import items, leases
from alner.server.worker.assignment import Assignment
from alner.server.worker.pool import Pool


class Queue:
    """A project's items that have not been handed out yet."""

    def __init__(self, assignment: Assignment, pool: Pool) -> None:
        self._assignment = assignment
        self._pool = pool

    def is_running_dry(self, batch: int) -> bool:
        """Whether less than half a batch is waiting, in a project in which the model chooses."""
        project = self._assignment.project
        with self._assignment.site.reading() as db:
            waiting = items.current(project).where(*items.WAITING).with_only_columns(func.count())
            return project.kind == "active" and (db.scalar(waiting) or 0) < batch / 2

    def replace(self, queries: list[Query], clock: int, may_be_labelled: bool = False) -> None:
        """Queue these in place of what waits, but for those that were handed out or held out after that `clock`.

        For a goal, they `may_be_labelled` in part already, and are then asked again.
        """
        chosen = [self._fields(query) for query in queries]
        with self._assignment.changing() as (db, project):
            db.execute(delete(Item).where(Item.project_id == project.id, Item.away == "", *items.WAITING))
            since = items.current(project).where(Item.changed > clock).with_only_columns(Item.row, Item.end_row)
            taken = {row for rows in db.execute(since) for row in range(*rows)}
            for place, row in enumerate(fields["row"] for fields in chosen) if may_be_labelled else ():
                if row not in taken and (item := items.covering(db, project, row)):
                    taken.add(row)
                    if place < 2 * project.settings["batch_size"]:  # since those stay when the queue is replaced
                        _ask_again(db, project, item)
            free = enumerate(fields for fields in chosen if fields["row"] not in taken)
            insert_all(db, Item, (items.fields(project, "chosen", "open", rank=rank, **each) for rank, each in free))

    def _fields(self, query: Query) -> dict[str, Any]:
        return self._pool.place_of(query.id) | {
            "suggested": items.stored(self._assignment.project, query.suggested, query.start),
            "asked": items.shifted(query.asked, query.start),
            "confidence": list(query.confidence) or None,
        }


def _ask_again(db: Session, project: Project, item: Item) -> None:
    """Put a new question about an item's text in its place. The labels stay, since they are the text's."""
    text = items.passage_at(db, project, item.row) or item
    earlier = db.scalars(items.starting_in(project, text.row, text.end_row)).all()
    if any(each.state == "open" for each in earlier):
        return
    place = {name: getattr(text, name) for name in ("document_row", "row", "end_row", "start", "end")}
    for each in earlier:
        each.away, each.changed = "retired", project.tick()
    db.add(again := Item(**items.fields(project, "again", "open", **place)))
    leases.put_first(project, again)
    projection.conclude_documents(db, project, [item.document_row], project.clock)
