"""Repairing labels: bulk changes, taking things back, and the review of likely errors."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from alner.server.labels import edits, flags, retractions, undo
from alner.server.models import audit_errors
from alner.server.projects import progress
from alner.server.projects.settings import Name, Strict
from alner.server.store.site import Site
from alner.server.web.access import AsLead, AsReviewer, Number, ProjectAccess
from alner.server.work import counts

router = APIRouter(prefix="/projects/{project_id}", tags=["repairs"])

Natural = Annotated[int, Field(ge=0, lt=1 << 31)]


class Previewable(Strict):
    preview: bool = False
    """Say what would happen, and change nothing."""


class Withdrawal(Previewable):
    annotator: Name
    since: float = Field(default=0, ge=0)
    """A Unix time. Earlier answers stay."""


class TypeRemoval(Previewable):
    name: Name
    into: Name | None = None
    """The type that its spans get. Without one, they are removed."""


class TakingOut(Previewable):
    upload: Natural
    """Its `number` in the project's status."""


class Items(Strict):
    items: list[Natural] = Field(min_length=1, max_length=1000)


class Undoing(Strict):
    change: Natural | None = None
    """Its number. By default it is the last change of labels that were there. To undo an undo is to redo."""


class Verdict(Strict):
    decision: flags.Decision
    """`open` puts a flag that was kept back in the queue."""
    accepts_flattery: bool = False
    """Needed to take the model's version of an audit sentence, which flatters the estimate of F1."""


@router.get("/changes")
def list_changes(access: AsReviewer, with_undone: bool = False) -> list[dict[str, Any]]:
    """The changes that are in force, or the undone ones too, the newest first."""
    with access.site.reading() as db:
        return undo.listed(db, access.project, with_undone)


@router.post("/changes/relabel")
def relabel(access: AsLead, given: edits.Relabelling) -> dict[str, Any]:
    """Changes some hits of a search. One that was overtaken or would overlap a span is named and left out."""
    return edits.relabel(*_by(access), given)


@router.post("/changes/withdraw")
def withdraw(access: AsLead, given: Withdrawal) -> dict[str, Any]:
    """Withdraws a person's answers. Other answers to those items hold again, and the rest are asked again."""
    return retractions.withdraw(*_by(access), given.annotator, given.since, given.preview)


@router.post("/changes/remove-type")
def remove_type(access: AsLead, given: TypeRemoval) -> dict[str, Any]:
    """Removes a type, or merges it into another."""
    return retractions.remove_type(*_by(access), given.name, given.into, given.preview)


@router.post("/changes/take-out")
def take_out(access: AsLead, given: TakingOut) -> dict[str, Any]:
    """Takes an upload out of the project, with the answers to its text. Nothing is erased."""
    return retractions.take_out(*_by(access), given.upload, given.preview)


@router.post("/changes/reopen")
def reopen(access: AsReviewer, given: Items) -> dict[str, Any]:
    """Withdraws the settlements of some items."""
    return retractions.reopen(*_by(access), given.items)


@router.post("/changes/undo")
def undo_change(access: AsReviewer, given: Undoing) -> dict[str, Any]:
    """Undoes any change. A reviewer can undo only their own."""
    return undo.undo(*_by(access), given.change, only_own=not access.user.leads)


@router.get("/review")
def get_queue(access: AsReviewer, with_audit: bool = False) -> dict[str, Any]:
    """The likeliest label errors, and each annotator's shares of flagged and of implausibly fast answers."""
    with access.site.reading() as db:
        found = flags.queue(db, access.project, access.user.name, with_audit)
        flagged = found.pop("flagged")
        people = [person | {"flagged": flagged.get(person["user"])} for person in counts.people(db, access.project)]
        return found | {"people": people, "worker": progress.worker_of(db, access.project)}


@router.post("/review", status_code=202)
def rank_labels(access: AsReviewer) -> dict[str, bool]:
    """Has the worker rank the labels anew. Until it has, the queue says `is_wanted`."""
    flags.ask_for_ranking(access.site, access.project.id)
    return {"is_wanted": True}


@router.post("/review/next")
def hold_next_flag(access: AsReviewer, with_audit: bool = False) -> dict[str, Any]:
    """The queue as `GET review` gives it. Its first flag is kept from other reviewers for three minutes."""
    flags.hold_next(*_by(access), with_audit)
    return get_queue(access, with_audit)


@router.post("/review/back", status_code=204)
def take_back(access: AsReviewer) -> None:
    """Takes back the reviewer's last decision."""
    flags.take_back(*_by(access))


@router.post("/review/{number}")
def decide(access: AsReviewer, number: Number, given: Verdict) -> dict[str, int | None]:
    """Keeps a flagged sentence's labels or takes the model's. Either way, it is not flagged again."""
    return {"change": flags.decide(*_by(access), number, given.decision, given.accepts_flattery)}


@router.get("/errors")
def get_errors(access: AsReviewer) -> dict[str, Any]:
    """The saved model's `errors` on the audit, or null, and how many audit sentences were `corrected` towards it."""
    return audit_errors.described(access.site, access.project)


def _by(access: ProjectAccess) -> tuple[Site, int, str]:
    return access.site, access.project.id, access.user.name
