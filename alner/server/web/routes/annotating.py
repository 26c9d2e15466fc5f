from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.projects import answering, items, leasing, progress, views
from alner.server.projects.views import ItemView
from alner.server.store import recent
from alner.server.store.tables import Item, Project
from alner.server.web.access import AsMember, Number, Visit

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
def next_item(visit: AsMember) -> Next:
    """The item that the user holds, for another 15 minutes; or else a new one."""
    with visit.site.changing(visit.project.id) as (db, project):
        item = leasing.next_item(db, project, visit.user.name)
    return Next(next=_shown(visit, project, item))


@router.post("/items/{number}/answers")
def answer(visit: AsMember, number: Number, given: answering.Submission) -> Saved:
    """Also corrects an earlier answer. When this returns, the answer is on disk."""
    with visit.site.changing(visit.project.id) as (db, project):
        item = items.numbered(db, project, number)
        saved = answering.save(db, project, item, visit.user, given)
        unused = answering.why_unused(db, project, item, saved)
        following = None if given.status == "settled" else leasing.next_item(db, project, visit.user.name)
    return Saved(answer=saved.number, is_first=saved.is_first, unused=unused, next=_shown(visit, project, following))


@router.get("/items/{number}")
def get_item(visit: AsMember, number: Number, start: Offset = None, end: Offset = None) -> ItemView:
    """With `start` and `end` in its document, joined with the sentences that those touch. An answer makes that last."""
    with visit.site.reading() as db:
        item = _reachable(db, visit, number)
        rows = None if start is None or end is None else views.widened(db, visit.project, item, start, end)
        if rows and any(
            leasing.is_held_by_another(db, o, visit.user.name) for o in views.neighbours(db, visit.project, item, rows)
        ):
            raise Conflict("Somebody else is labelling that sentence. Save this one, and join them later with Back.")
        return views.view(db, visit.project, item, visit.user.name, rows)


@router.get("/items/{number}/document")
def get_source(visit: AsMember, number: Number) -> dict[str, Any]:
    with visit.site.reading() as db:
        document = recent.document(db, visit.project, _reachable(db, visit, number).document_row).document
    return {"name": document.id, "text": document.text, "fields": document.meta}


@router.get("/earlier")
def earlier_item(visit: AsMember, steps: Annotated[int, Query(ge=1, lt=1 << 31)] = 1) -> ItemView:
    """The item that the user finished so many steps ago."""
    with visit.site.reading() as db:
        return views.view(
            db, visit.project, leasing.earlier(db, visit.project, visit.user.name, steps), visit.user.name
        )


@router.get("/documents")
def list_documents(visit: AsMember, first_row: Offset = None) -> dict[str, Any]:
    """Of a plain project, a page at a time."""
    if visit.project.kind != "plain":
        raise Conflict("In this project, the model chooses what is asked.")
    return progress.documents(visit.site, visit.project, first_row or 0)


@router.post("/documents/{row}/open")
def open_document(visit: AsMember, row: Number) -> Next:
    with visit.site.changing(visit.project.id) as (db, project):
        item = leasing.open_document(db, project, row, visit.user.name, visit.user.is_admin)
    return Next(next=_shown(visit, project, item))


def _shown(visit: Visit, project: Project, item: Item | None) -> ItemView | None:
    """After the project's lock is given up, so that nobody waits while a long document is read."""
    with visit.site.reading() as db:
        return views.view(db, project, item, visit.user.name) if item else None


def _reachable(db: Session, visit: Visit, number: int) -> Item:
    item = items.numbered(db, visit.project, number)
    if not visit.user.is_admin and not leasing.was_given(db, item, visit.user.name):
        raise NotFound("This item has not been given to you.")
    return item
