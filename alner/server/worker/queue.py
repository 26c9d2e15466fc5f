"""What people get next: the model's choice of sentences."""

from typing import Any

from sqlalchemy import delete, func

from alner.loop import Query
from alner.server.store.inserting import insert_all
from alner.server.store.tables import Item
from alner.server.work import items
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

    def replace(self, queries: list[Query], clock: int) -> None:
        """Queue these in place of what waits, but for those that were handed out or held out after that `clock`."""
        chosen = [self._fields(query) for query in queries]
        with self._assignment.changing() as (db, project):
            db.execute(delete(Item).where(Item.project_id == project.id, Item.away == "", *items.WAITING))
            since = items.current(project).where(Item.changed > clock).with_only_columns(Item.row, Item.end_row)
            taken = {row for rows in db.execute(since) for row in range(*rows)}
            free = enumerate(fields for fields in chosen if fields["row"] not in taken)
            insert_all(db, Item, (items.fields(project, "chosen", "open", rank=rank, **each) for rank, each in free))

    def _fields(self, query: Query) -> dict[str, Any]:
        return self._pool.place_of(query.id) | {
            "suggested": items.stored(self._assignment.project, query.suggested, query.start),
            "asked": items.shifted(query.asked, query.start),
            "confidence": list(query.confidence) or None,
        }
