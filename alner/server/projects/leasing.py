"""Who gets which item. There is always one, as long as there is text: without the worker's, a random sentence."""

import random
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Text, bindparam, exists, func, select
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.projects import items
from alner.server.store import recent, texts
from alner.server.store.tables import Answer, Item, Lease, Project, Role

LEASE_SECONDS = 15 * 60
FIRST = -1
"""The rank of an item that has been handed out, and may need a second person, or another in the first one's place."""

_AUDIT_EVERY = 4  # items
_RANDOM_TRIES = 20

_USER = bindparam("user", type_=Text)
_HELD_BY_OTHERS = select(func.count()).where(
    Lease.project_id == Item.project_id,
    Lease.item == Item.number,
    Lease.user != _USER,
    Lease.expires > bindparam("now"),
)
_ANSWERED = exists().where(
    Answer.project_id == Item.project_id, Answer.item == Item.number, Answer.user == _USER, Answer.is_first
)
_AVAILABLE = items.CURRENT.where(
    Item.state == "open",
    (Item.wanted == 0) | (Item.answered + _HELD_BY_OTHERS.scalar_subquery() < Item.wanted),
    ~_ANSWERED,
)
"""Open items that the user has not answered, and for which others do not hold all the places that are left."""
_QUEUED = _AVAILABLE.order_by(Item.rank, Item.number).limit(1)
_RESERVED = items.CURRENT.where(Item.state == "reserved", Item.role == bindparam("role")).order_by(Item.rank).limit(1)
_HELD = select(Lease).where(Lease.project_id == bindparam("project"), Lease.user == _USER, Lease.expires > 0)


def next_item(db: Session, project: Project, user: str) -> Item | None:
    """The one that the user holds, or else a new one. The project must be locked."""
    asking = _asking(project, user)
    for lease in db.scalars(_HELD, asking).all():
        if item := db.scalar(_AVAILABLE.where(Item.number == lease.item), asking):
            return hand_out(db, project, item, user)
        lease.expires = None
    item = next(filter(None, _offers(db, project, user)), None)
    return item and hand_out(db, project, item, user)


def open_document(db: Session, project: Project, row: int, user: str, is_admin: bool) -> Item:
    """In a plain project: the first page that is left for the user, or else the first that they may correct."""
    if project.kind != "plain":
        raise Conflict("In this project, the model chooses what is asked.")
    placed = recent.document(db, project, row)
    within = Item.row >= placed.row, Item.row < placed.row + placed.rows
    if item := db.scalar(_AVAILABLE.where(*within).order_by(Item.row).limit(1), asking := _asking(project, user)):
        for lease in db.scalars(_HELD, asking).all():
            lease.expires = None
        return hand_out(db, project, item, user)
    for item in db.scalars(items.current(project).where(*within).order_by(Item.row)).all():
        if is_admin or was_given(db, item, user):
            return item
    raise NotFound("There is no such document.") if placed.is_purged else Conflict("Somebody else has this document.")


def earlier(db: Session, project: Project, user: str, steps: int) -> Item:
    mine = (
        (Answer.project_id == Item.project_id) & (Answer.item == Item.number) & (Answer.user == user) & Answer.is_first
    )
    finished = items.current(project).join(Answer, mine).where(Item.state != "merged").order_by(Answer.number.desc())
    if (item := db.scalar(finished.offset(steps - 1).limit(1))) is None:
        raise NotFound("There is no earlier item.")
    return item


def hand_out(db: Session, project: Project, item: Item, user: str) -> Item:
    lease = Lease(project_id=project.id, item=item.number, user=user, expires=time.time() + LEASE_SECONDS)
    if item.wanted:
        db.merge(lease)
        return item
    item.wanted = 1 + (random.Random(item.row).random() < project.settings["overlap"])
    item.state, item.rank, item.changed = "open", FIRST, project.tick()
    project.handed_out += 1
    db.add(lease)
    return item


def was_given(db: Session, item: Item, user: str) -> bool:
    return db.get(Lease, (item.project_id, item.number, user)) is not None


def is_held_by_another(db: Session, item: Item, user: str) -> bool:
    held = (
        Lease.project_id == item.project_id,
        Lease.item == item.number,
        Lease.user != user,
        Lease.expires > time.time(),
    )
    return db.scalar(select(Lease.user).where(*held).limit(1)) is not None


def _offers(db: Session, project: Project, user: str) -> Iterator[Item | None]:
    def reserved(role: Role) -> Item | None:
        return db.scalar(_RESERVED, asking | {"role": role})

    queued = db.scalar(_QUEUED, asking := _asking(project, user))
    if (queued is None or queued.rank != FIRST) and project.handed_out % _AUDIT_EVERY == _AUDIT_EVERY - 1:
        yield reserved("audit")
    yield queued
    if project.kind == "active":
        yield _random(db, project)
        yield reserved("audit")
        yield reserved("validation")


def _asking(project: Project, user: str) -> dict[str, Any]:
    return {"project": project.id, "epoch": project.epoch, "user": user, "now": time.time()}


def _random(db: Session, project: Project) -> Item | None:
    for row in _free_rows(db, project):
        placed = recent.document(db, project, texts.document_row(db, project.id, row))
        if not placed.is_purged:
            return items.add(db, project, placed, row, "random", "open")
        db.add(
            Item(**items.fields(project, "gone", "closed", **items.place(placed, placed.row, placed.row + placed.rows)))
        )
    return None


def _free_rows(db: Session, project: Project) -> Iterator[int]:
    """By chance; and when few are left, from the gaps between the items."""
    rows = (random.randrange(project.rows) for _ in range(_RANDOM_TRIES * bool(project.rows)))
    yield from (row for row in rows if not items.covering(db, project, row))
    taken = items.current(project).where(Item.state != "merged").with_only_columns(Item.row, Item.end_row)
    free = 0
    for row, end_row in [*db.execute(taken.order_by(Item.row)), (project.rows, project.rows)]:
        yield from (each for each in range(free, row) if not items.covering(db, project, each))
        free = max(free, end_row)
