from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.projects import answering, items, leasing, progress, views
from alner.server.projects.views import ItemView
from alner.server.store import recent
from alner.server.store.tables import Item, Project
from alner.server.web.access import AsMember, Number, ProjectAccess

router = APIRouter(prefix="/projects/{project_id}", tags=["annotating"])

Offset = Annotated[int | None, Query(ge=0, lt=1 << 31)]


class Next(BaseModel):
    next: ItemView | None
    """None when nothing is left for this user."""


class Saved(Next):
    answer: int
    is_first: bool
    """Whether the user has finished one more item."""
    unused: str | None
    """Why the answer is only kept in the history, if it is."""


@router.post("/next")
def next_item(access: AsMember) -> Next:
    """The item that the user holds, for another 15 minutes; or else a new one."""
    with access.site.changing(access.project.id) as (db, project):
        item = leasing.next_item(db, project, access.user.name)
    return Next(next=_shown(access, project, item))


@router.post("/items/{number}/answers")
def answer(access: AsMember, number: Number, given: answering.Submission) -> Saved:
    """Also corrects an earlier answer. When this returns, the answer is on disk."""
    with access.site.changing(access.project.id) as (db, project):
        item = items.numbered(db, project, number)
        saved = answering.save(db, project, item, access.user, given)
        unused = answering.why_unused(db, project, item, saved)
        following = None if given.status == "settled" else leasing.next_item(db, project, access.user.name)
    return Saved(answer=saved.number, is_first=saved.is_first, unused=unused, next=_shown(access, project, following))


@router.get("/items/{number}")
def get_item(access: AsMember, number: Number, start: Offset = None, end: Offset = None) -> ItemView:
    """With `start` and `end` in its document, joined with the sentences that those touch. An answer makes that last."""
    with access.site.reading() as db:
        item = _reachable(db, access, number)
        rows = None if start is None or end is None else views.widened(db, access.project, item, start, end)
        if rows and any(
            leasing.is_held_by_another(db, o, access.user.name)
            for o in views.neighbours(db, access.project, item, rows)
        ):
            raise Conflict("Somebody else is labelling that sentence. Save this one, and join them later with Back.")
        return views.view(db, access.project, item, access.user.name, rows)


@router.get("/items/{number}/document")
def get_source(access: AsMember, number: Number) -> dict[str, Any]:
    with access.site.reading() as db:
        document = recent.document(db, access.project, _reachable(db, access, number).document_row).document
    return {"name": document.id, "text": document.text, "fields": document.meta}


@router.get("/earlier")
def earlier_item(access: AsMember, steps: Annotated[int, Query(ge=1, lt=1 << 31)] = 1) -> ItemView:
    """The item that the user finished so many steps ago."""
    with access.site.reading() as db:
        return views.view(
            db, access.project, leasing.earlier(db, access.project, access.user.name, steps), access.user.name
        )


@router.get("/documents")
def list_documents(access: AsMember, first_row: Offset = None) -> dict[str, Any]:
    """Of a plain project, a page at a time."""
    if access.project.kind != "plain":
        raise Conflict("In this project, the model chooses what is asked.")
    return progress.documents(access.site, access.project, first_row or 0)


@router.post("/documents/{row}/open")
def open_document(access: AsMember, row: Number) -> Next:
    with access.site.changing(access.project.id) as (db, project):
        item = leasing.open_document(db, project, row, access.user.name, access.user.is_admin)
    return Next(next=_shown(access, project, item))


def _shown(access: ProjectAccess, project: Project, item: Item | None) -> ItemView | None:
    """After the project's lock is given up, so that nobody waits while a long document is read."""
    with access.site.reading() as db:
        return views.view(db, project, item, access.user.name) if item else None


def _reachable(db: Session, access: ProjectAccess, number: int) -> Item:
    item = items.numbered(db, access.project, number)
    if not access.user.is_admin and not leasing.was_given(db, item, access.user.name):
        raise NotFound("This item has not been given to you.")
    return item
