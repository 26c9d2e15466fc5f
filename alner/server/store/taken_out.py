"""Single documents that are taken out of a project, while the rest of their upload stays.

Copies of a project share their uploads, so the mark is the project's own: an item that covers the document. It belongs
to no epoch, and so outlasts a reset. Its `rank` is the number of the change that took the document out.
"""

from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from alner.server.store.tables import Item

EPOCH = -1


def marks(project_id: int) -> Select[Any]:
    """A query for the marks of a project's documents that are taken out."""
    return select(Item).where(Item.project_id == project_id, Item.epoch == EPOCH, Item.role == "gone")


def documents(db: Session, project_id: int, rows: range) -> dict[int, int]:
    """For each document that is taken out and starts in these rows: by its first row, the row after its last."""
    within = marks(project_id).where(Item.row >= rows.start, Item.row < rows.stop)
    return dict(db.execute(within.with_only_columns(Item.row, Item.end_row)).all())
