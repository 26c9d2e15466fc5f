"""Who gets which item. There is always one, as long as there is text: without the worker's, a random sentence."""

import random
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Text, and_, bindparam, exists, func, select
from sqlalchemy.orm import Session

from alner.policy import dispatch, draws
from alner.server.errors import Conflict, NotFound
from alner.server.projects import goals
from alner.server.store import recent, texts
from alner.server.store.tables import COUNTS, Answer, Item, Lease, Member, Project, User
from alner.server.text.samples import seed_of
from alner.server.work import items

LEASE_SECONDS = 15 * 60
FIRST = -1
"""The rank of an item that has been handed out, and may need a second person, or another in the first one's place."""


_USER = bindparam("user", type_=Text)
_HOLDERS_ANSWERS = Answer.project_id == Lease.project_id, Answer.item == Lease.item, Answer.user == Lease.user, COUNTS
_IS_MEMBER = exists().where(Member.project_id == Lease.project_id, Member.user == Lease.user).correlate(Lease)
_KEEPS_A_DRAFT = and_(
    exists().where(*_HOLDERS_ANSWERS).correlate(Lease),
    ~exists().where(*_HOLDERS_ANSWERS, Answer.is_first).correlate(Lease),
    exists().where(User.name == Lease.user, User.is_active, User.is_admin | _IS_MEMBER).correlate(Lease),
)
"""The lease's holder has answered without finishing, and can still come back."""
_OTHERS_LEASES = Lease.user != _USER, (Lease.expires > bindparam("now")) | _KEEPS_A_DRAFT
_HELD_BY_OTHERS = select(func.count()).where(
    Lease.project_id == Item.project_id, Lease.item == Item.number, *_OTHERS_LEASES
)
_ANOTHER_HOLDER = select(Lease.user).where(
    Lease.project_id == bindparam("project"), Lease.item == bindparam("item"), *_OTHERS_LEASES
)
_ANSWERED = exists().where(
    Answer.project_id == Item.project_id, Answer.item == Item.number, Answer.user == _USER, Answer.is_first, COUNTS
)
_AVAILABLE = items.CURRENT.where(
    Item.state == "open",
    (Item.wanted == 0) | (Item.answered + _HELD_BY_OTHERS.scalar_subquery() < Item.wanted),
    ~_ANSWERED,
)
"""Open items that the user has not answered, and for which others do not hold all the places that are left."""
_HAS_COLLEAGUES = exists().where(
    Member.project_id == bindparam("project"), Member.user != _USER, User.name == Member.user, User.is_active
)
_WAS_WITHDRAWN = exists().where(
    Answer.project_id == Item.project_id, Answer.item == Item.number, Answer.user == _USER, Answer.is_first, ~COUNTS
)
_IS_FOR_OTHERS = and_(_WAS_WITHDRAWN, _HAS_COLLEAGUES)
"""Of an available item: the user's answer to it was withdrawn, and somebody else could give a better one."""
_QUEUED = _AVAILABLE.where(~_IS_FOR_OTHERS).order_by(Item.rank, Item.number).limit(1)
_LAST_RESORT = _AVAILABLE.order_by(Item.rank, Item.number).limit(1)
_QUEUED_ELSEWHERE = _QUEUED.where(Item.document_row.not_in(bindparam("documents", expanding=True)))
_OTHERS_DOCUMENTS = (
    select(
        select(Item.document_row)
        .where(Item.project_id == Lease.project_id, Item.number == Lease.item)
        .scalar_subquery()
    )
    .select_from(Lease)
    .where(Lease.project_id == bindparam("project"), Lease.user != _USER, Lease.expires > bindparam("now"))
)
_AVAILABLE_BY_NUMBER = _AVAILABLE.where(Item.number == bindparam("item"))
_AVAILABLE_IN_ROWS = (
    _AVAILABLE.where(Item.row >= bindparam("row"), Item.row < bindparam("end_row"), ~_IS_FOR_OTHERS)
    .order_by(Item.row)
    .limit(1)
)
_FINISHED_BY_NUMBER = items.CURRENT.where(Item.number == bindparam("item"), _ANSWERED)
_RESERVED = items.CURRENT.where(Item.state == "reserved", Item.role == bindparam("role")).order_by(Item.rank).limit(1)
_HELD = (
    select(Lease)
    .where(Lease.project_id == bindparam("project"), Lease.user == _USER, Lease.expires > 0)
    .order_by(Lease.expires.desc())
)


def next_item(db: Session, project: Project, user: str) -> Item | None:
    """Hand out the item that the user holds, or else a new one. The project must be locked.

    Returns:
        The item, or None if nothing is left for this user.
    """
    asking = _asking(project, user)
    for lease in db.scalars(_HELD, asking).all():
        if item := db.scalar(_AVAILABLE_BY_NUMBER, asking | {"item": lease.item}):
            return hand_out(db, project, item, user)
        lease.expires = None
    item = next(filter(None, _offers(db, project, user)), None) or db.scalar(_LAST_RESORT, asking)
    return item and hand_out(db, project, item, user)


def item_after(db: Session, project: Project, finished: Item, user: str) -> Item | None:
    """Like `next_item`, for somebody who has just finished an item. In a plain project they stay in its document."""
    if project.kind == "plain" and not finished.away:
        placed = recent.document(db, project, finished.document_row)
        for row in (finished.row, placed.row):
            if page := _first_available(db, project, user, row, placed.row + placed.rows):
                return _turn_to(db, project, page, user)
    return next_item(db, project, user)


def item_after_correction(db: Session, project: Project, corrected: Item, user: str, reviews: bool) -> Item | None:
    """Like `next_item`, after a correction. A plain project gives the next page that the user may label or correct."""
    if project.kind == "plain" and not corrected.away:
        placed = recent.document(db, project, corrected.document_row)
        end_row = (items.passage_at(db, project, corrected.row) or corrected).end_row
        for page in items.of_document(db, project, placed):
            if page.row < end_row:
                continue
            if _is_available(db, project, page, user):
                return _turn_to(db, project, page, user)
            if (reviews and page.state in ("closed", "skipped")) or _has_finished(db, project, page, user):
                return page
    return next_item(db, project, user)


def open_document(db: Session, project: Project, row: int, user: str, reviews: bool) -> Item:
    """In a plain project: the first page that is left for the user, or else one that they may correct, skips first.

    Raises:
        NotFound: If there is no document in that row.
        Conflict: If all of its pages are other people's, or the project is not plain.
    """
    require_plain(project)
    placed = recent.document(db, project, row)
    if placed.is_purged:
        raise NotFound("There is no such document.")
    if page := _first_available(db, project, user, placed.row, placed.row + placed.rows):
        return _turn_to(db, project, page, user)
    for page in sorted(items.of_document(db, project, placed), key=lambda page: items.progress(page) != "skipped"):
        if reviews or lease_of(db, page, user):
            return page
    raise Conflict("Somebody else has this document.")


def open_page(db: Session, project: Project, page: Item, user: str, reviews: bool) -> Item:
    """In a plain project: hand out that page if it is left for the user, or else give it if they may correct it.

    Raises:
        Conflict: If the page is somebody else's, or the project is not plain.
    """
    require_plain(project)
    if _is_available(db, project, page, user):
        return _turn_to(db, project, page, user)
    if reviews or lease_of(db, page, user):
        return page
    raise Conflict("Somebody else has this page.")


def require_plain(project: Project) -> None:
    """Raise `Conflict` unless people choose the project's documents themselves."""
    if project.kind != "plain":
        raise Conflict("In this project, the model chooses what is asked.")


def earlier(db: Session, project: Project, user: str, steps: int) -> Item:
    """The item that the user finished so many steps ago.

    Raises:
        NotFound: If they have not finished that many.
    """
    its_answer = (Answer.project_id == Item.project_id) & (Answer.item == Item.number)
    finished = items.current(project).join(Answer, its_answer).where(Answer.user == user, Answer.is_first, COUNTS)
    latest_first = finished.where(Item.state != "merged").order_by(Answer.number.desc())
    if (item := db.scalar(latest_first.offset(steps - 1).limit(1))) is None:
        raise NotFound("There is no earlier item.")
    return item


def hand_out(db: Session, project: Project, item: Item, user: str) -> Item:
    """Lease the item to the user. The first time, that decides how many people are to answer it."""
    lease = Lease(project_id=project.id, item=item.number, user=user, expires=time.time() + LEASE_SECONDS)
    if item.wanted:
        db.merge(lease)
        return item
    put_first(project, item)
    project.handed_out += 1
    db.add(lease)
    return item


def put_first(project: Project, item: Item) -> None:
    """Have an item that nobody was given yet asked before the queue, and decide how many people are to answer it."""
    item.wanted = 2 if random.Random(item.row).random() < project.settings["overlap"] else 1
    item.state = "open"
    item.rank = FIRST
    item.changed = project.tick()


def lease_of(db: Session, item: Item, user: str) -> Lease | None:
    """The record that the item was given to the user, if it ever was."""
    return db.get(Lease, (item.project_id, item.number, user))


def is_held_by_another(db: Session, item: Item, user: str) -> bool:
    """Whether somebody else is labelling the item, or keeps a draft of it."""
    asking = {"project": item.project_id, "item": item.number, "user": user, "now": time.time()}
    return db.scalar(_ANOTHER_HOLDER, asking) is not None


def _is_available(db: Session, project: Project, item: Item, user: str) -> bool:
    return db.scalar(_AVAILABLE_BY_NUMBER, _asking(project, user) | {"item": item.number}) is not None


def _has_finished(db: Session, project: Project, item: Item, user: str) -> bool:
    return db.scalar(_FINISHED_BY_NUMBER, _asking(project, user) | {"item": item.number}) is not None


def _first_available(db: Session, project: Project, user: str, row: int, end_row: int) -> Item | None:
    return db.scalar(_AVAILABLE_IN_ROWS, _asking(project, user) | {"row": row, "end_row": end_row})


def _turn_to(db: Session, project: Project, page: Item, user: str) -> Item:
    """Hand out the page, and give back those that the user holds in other documents."""
    for lease in db.scalars(_HELD, _asking(project, user)).all():
        if items.numbered(db, project, lease.item, even_if_out=True).document_row != page.document_row:
            lease.expires = None
    return hand_out(db, project, page, user)


def _offers(db: Session, project: Project, user: str) -> Iterator[Item | None]:
    """An item that was handed out before and still needs somebody comes first.

    Then a plain project offers a document that nobody else is labelling, if there is one. In an active project,
    `dispatch` says where to look.
    """
    asking = _asking(project, user)
    queued = db.scalar(_QUEUED, asking)
    if queued and queued.rank == FIRST:
        yield queued
        return
    if project.kind == "plain":
        taken = db.scalars(_OTHERS_DOCUMENTS, asking).all()
        if queued and queued.document_row in taken:
            yield db.scalar(_QUEUED_ELSEWHERE, asking | {"documents": taken})
        yield queued
        return
    if queued is None and goals.is_only_queued(db, project):
        return
    audit = db.scalar(_RESERVED, asking | {"role": "audit"})
    for origin in dispatch.origins(project.handed_out, is_catching_up=bool(audit and audit.rank < 0)):
        if origin == "queue":
            yield queued
        elif origin == "random":
            yield _random(db, project)
        elif origin == "audit":
            yield audit
        else:
            yield db.scalar(_RESERVED, asking | {"role": origin})


def _asking(project: Project, user: str) -> dict[str, Any]:
    return {"project": project.id, "user": user, "now": time.time()}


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
    """At random; and when few are left, from the gaps between the items."""
    rows = draws.random_tries(project.rows, seed_of(project), project.handed_out)
    yield from (row for row in rows if not items.covering(db, project, row))
    taken = items.current(project).with_only_columns(Item.row, Item.end_row)
    free = 0
    for row, end_row in [*db.execute(taken.order_by(Item.row)), (project.rows, project.rows)]:
        yield from (each for each in range(free, row) if not items.covering(db, project, each))
        free = max(free, end_row)
