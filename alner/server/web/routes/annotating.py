"""The routes by which people get items and answer them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alner.server.errors import Forbidden, NotFound
from alner.server.store import recent
from alner.server.store.tables import Item, Project, Status
from alner.server.web.access import AsMember, Number, ProjectAccess
from alner.server.work import counts, items, leases, passages, saves, views
from alner.server.work.submissions import Submission
from alner.server.work.views import ItemView

router = APIRouter(prefix="/projects/{project_id}", tags=["annotating"])

Offset = Annotated[int | None, Query(ge=0, lt=1 << 31)]


class Next(BaseModel, use_attribute_docstrings=True):
    """What the user is to label now."""

    next: ItemView | None
    """None when nothing is left for this user."""


class Saved(Next):
    """What became of an answer."""

    answer: int
    status: Status
    """As it was stored. A lead's correction of a settlement, or of somebody else's item, is `settled`."""
    revision: int
    """For a further answer to the same item."""
    is_first: bool
    """Whether the user has finished one more item. A settlement is none."""
    unused: str | None
    """Why the answer is only kept in the history, if it is."""


@router.post("/next")
def next_item(access: AsMember) -> Next:
    """The item that the user holds, with its lease renewed; or else a new one."""
    with access.site.changing(access.project.id) as (db, project):
        item = leases.next_item(db, project, access.user.name)
    return Next(next=_shown(access, project, item))


@router.post("/items/{number}/answers")
def answer(access: AsMember, number: Number, given: Submission) -> Saved:
    """Answer an item, or correct an earlier answer. When this returns, the answer is on disk."""
    with access.site.changing(access.project.id) as (db, project):
        item = items.numbered(db, project, number, even_if_out=True)
        saved, unused = saves.save(db, project, item, access.user, given)
        is_first = saved.is_first and saved.status != "settled"
        if given.status == "settled":
            following = None
        elif is_first:
            following = leases.item_after(db, project, item, access.user.name)
        elif saved.status == "draft":
            following = leases.next_item(db, project, access.user.name)
        else:
            following = leases.item_after_correction(db, project, item, access.user.name, access.user.reviews)
    return Saved(
        answer=saved.number,
        status=saved.status,
        revision=saved.number,
        is_first=is_first,
        unused=unused,
        next=_shown(access, project, following),
    )


@router.get("/items/{number}")
def get_item(
    access: AsMember,
    number: Number,
    start: Offset = None,
    end: Offset = None,
    revision: Offset = None,
    review: bool = False,
) -> ItemView:
    """An item that was given to the user. A lead can see any.

    With `start` and `end` in its document, it is joined with the sentences or pages that those touch. An answer makes
    that last. With `revision`, the status is 409 if the user has saved the item since. With `review`, a lead gets the
    labels that hold, and everybody's comments.
    """
    if review and not access.user.reviews:
        raise Forbidden("Only a reviewer or a lead can review.")
    project = access.project
    with access.site.reading() as db:
        item = _reachable(db, access, number)
        passage = passages.load(db, project, item)
        if revision is not None:
            saves.check_revision(passage, access.user, revision)
        if start is not None and end is not None:
            passage = passages.load(db, project, item, passages.widened(db, project, passage, start, end))
            saves.check_join(db, passage, access.user)
        return views.view(db, project, passage, access.user, review)


@router.post("/items/{number}/open")
def open_page(access: AsMember, number: Number) -> Next:
    """In a plain project: take that page if it is free, or see it if it is the user's to correct."""
    with access.site.changing(access.project.id) as (db, project):
        page = items.numbered(db, project, number)
        leases.open_page(db, project, page, access.user.name, access.user.reviews)
    return Next(next=_shown(access, project, page))


@router.get("/items/{number}/document")
def get_source(access: AsMember, number: Number) -> dict[str, Any]:
    """The whole document that an item is from."""
    with access.site.reading() as db:
        document = recent.document(db, access.project, _reachable(db, access, number).document_row).document
    return {"name": document.id, "text": document.text, "fields": document.meta}


@router.get("/earlier")
def earlier_item(access: AsMember, steps: Annotated[int, Query(ge=1, lt=1 << 31)] = 1) -> ItemView:
    """The item that the user finished so many steps ago."""
    with access.site.reading() as db:
        item = leases.earlier(db, access.project, access.user.name, steps)
        return views.view(db, access.project, passages.load(db, access.project, item), access.user)


@router.get("/documents")
def list_documents(access: AsMember, first_row: Offset = None) -> dict[str, Any]:
    """The documents of a plain project, a page at a time."""
    leases.require_plain(access.project)
    return counts.documents(access.site, access.project, first_row or 0, access.user.name)


@router.post("/documents/{row}/open")
def open_document(access: AsMember, row: Number) -> Next:
    """In a plain project: the first page of that document that is left for the user, or else one to correct."""
    with access.site.changing(access.project.id) as (db, project):
        item = leases.open_document(db, project, row, access.user.name, access.user.reviews)
    return Next(next=_shown(access, project, item))


def _shown(access: ProjectAccess, project: Project, item: Item | None) -> ItemView | None:
    """After the project's lock is given up, so that nobody waits while a long document is read."""
    if item is None:
        return None
    with access.site.reading() as db:
        return views.view(db, project, passages.load(db, project, item), access.user)


def _reachable(db: Session, access: ProjectAccess, number: int) -> Item:
    item = items.numbered(db, access.project, number)
    if not access.user.reviews and leases.lease_of(db, item, access.user.name) is None:
        raise NotFound("This item has not been given to you.")
    return item
