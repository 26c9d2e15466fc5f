"""Finding labels and text."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from alner.server.errors import Forbidden
from alner.server.labels.search import Page, Search, hits, mentions, own_hits
from alner.server.projects.settings import Prose, Strict
from alner.server.text import unlabelled
from alner.server.web.access import AsMember, AsReviewer, ProjectAccess

router = APIRouter(prefix="/projects/{project_id}", tags=["search"])


class TextSearch(Strict):
    text: Prose = Field(max_length=200)
    """As in a search of the labels."""
    first_row: int = Field(default=0, ge=0, lt=1 << 31)
    """The `more_from` of the last reply."""


class Rows(Strict):
    rows: list[Annotated[int, Field(ge=0, lt=1 << 31)]] = Field(min_length=1, max_length=1000)
    """Those of some hits in the unlabelled text."""


@router.get("/search")
def search_labels(access: AsMember, given: Annotated[Page, Query()]) -> dict[str, Any]:
    """Spans or items in their context. An annotator finds only their own, and no comments."""
    find = hits if access.user.reviews else own_hits
    found = find(access.site, access.project, _allowed(access, given), given.offset, given.limit)
    return found if access.user.reviews else found | {"hits": [hit | {"comment": ""} for hit in found["hits"]]}


@router.get("/mentions")
def group_mentions(access: AsMember, given: Annotated[Search, Query()]) -> dict[str, Any]:
    """The commonest mentions among the spans that a search finds, with their types and unmarked occurrences."""
    return mentions(access.site, access.project, _allowed(access, given), are_own=not access.user.reviews)


@router.get("/unlabelled")
def search_text(access: AsReviewer, given: Annotated[TextSearch, Query()]) -> dict[str, Any]:
    """Sentences that nobody has been given. A reply may be short or empty and still have a `more_from`."""
    return unlabelled.unlabelled(access.site, access.project, given.text, given.first_row)


@router.post("/queue")
def ask_first(access: AsReviewer, given: Rows) -> dict[str, list[int | None]]:
    """Sends sentences to the front of the queue, and gives each one's item, or null if it cannot be asked."""
    return {"items": unlabelled.ask_first(access.site, access.project.id, access.user.name, given.rows)}


def _allowed(access: ProjectAccess, search: Search) -> Search:
    """Annotators do not see each other's answers, and an item's comments are everybody's."""
    if access.user.reviews:
        return search
    if search.comment or (search.annotator or access.user.name).lower() != access.user.name:
        raise Forbidden("Only a reviewer or a lead can search comments, or other people's labels.")
    return search.model_copy(update={"annotator": access.user.name})
