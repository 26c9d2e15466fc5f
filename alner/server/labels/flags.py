"""The queue of likely label errors. The worker fills it when somebody asks, and reviewers decide on each flag."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.labels.merging import merge
from alner.server.errors import Conflict, NotFound
from alner.server.labels import changes, undo
from alner.server.labels.changes import Proposal
from alner.server.store import projection, recent
from alner.server.store.site import Site
from alner.server.store.tables import Flag, LabelledPassage, Project, StoredSpans, Training
from alner.server.work import views

Decision = Literal["keep", "take", "open"]

FLAGGED_FROM = 3.0
"""The score from which a label counts as flagged in an annotator's rate. The queue goes on below it."""

_SHOWN = 20
_HELD_FOR = 180  # seconds
_REMEMBERED = 100  # of a reviewer's decisions
_OF_FLAG = (LabelledPassage.project_id == Flag.project_id) & (LabelledPassage.item == Flag.item)


def ask_for_ranking(site: Site, project_id: int) -> None:
    """Have the worker rank the labels anew."""
    with site.changing(project_id) as (db, project):
        _note(db, project, is_wanted=True, wanted_at=project.tick())


def hold_next(site: Site, project_id: int, user: str, with_audit: bool) -> None:
    """Keep the first flag of a reviewer's queue from the others for a few minutes."""
    with site.changing(project_id) as (db, project):
        if mine := _for(db, project, user, _waiting(project, _ranked(db, project)), with_audit):
            _hold(db, project, user, mine[0][0].number)


def take_back(site: Site, project_id: int, by: str) -> None:
    """Put the flag that a reviewer decided on last back at the head of their queue, with the labels that it had.

    Raises:
        Conflict: If they have none to take back, or the sentence has changed since.
    """
    with site.changing(project_id) as (db, project):
        flags = (db.get(Flag, (project_id, number)) for number in _about(db, project).get("decided", {}).get(by, []))
        if not (decided := [flag for flag in flags if flag and flag.decision]):
            raise Conflict("You have decided nothing here yet.")
        flag = decided[-1]
        _hold(db, project, by, flag.number)
    if flag.change is None:
        decide(site, project_id, by, flag.number, "open", accepts_flattery=False)
    else:
        undo.undo(site, project_id, by, flag.change, only_own=True)


def queue(db: Session, project: Project, user: str, with_audit: bool) -> dict[str, Any]:
    """Describe a reviewer's queue, which lacks the flags that others hold.

    Returns:
        Whether a ranking `is_wanted`; the `time` of the last, and its `problem` if it failed; the first `flags` that
        wait, whose offsets count in their `text`; how many are `waiting`, and how many more are
        `held_by_others`; how many `audit_flags` wait; and for each annotator
        the share of their sentences that were `flagged`.
    """
    about, flags = _about(db, project), _ranked(db, project)
    waiting = _waiting(project, flags)
    in_queue = _for(db, project, user, waiting, with_audit)
    doubtful = (
        flag for flag, *_ in flags if flag.decision == "take" or (not flag.decision and flag.score >= FLAGGED_FROM)
    )
    counts = Counter(flag.user for flag in doubtful)
    return {
        **{name: about.get(name) for name in ("is_wanted", "time", "problem")},
        "flags": [_shown(db, project, flag, passage) for flag, passage in in_queue[:_SHOWN]],
        "waiting": len(in_queue),
        "held_by_others": sum(with_audit or not passage.is_audit for _, passage in waiting) - len(in_queue),
        "audit_flags": sum(passage.is_audit for _, passage in waiting),
        "flagged": {name: min(counts[name] / judged, 1) for name, judged in about.get("judged", {}).items()},
    }


def decide(site: Site, project_id: int, by: str, number: int, decision: Decision, accepts_flattery: bool) -> int | None:
    """Keep a flagged sentence's labels, take the model's, or put a kept one back in the queue.

    The model's version goes into every answer that had the flagged labels, so that annotators who agreed still do.

    Returns:
        The number of the change by which the model's version was taken.

    Raises:
        Conflict: If somebody else has decided or answered since; or if it would correct the audit towards the model,
            unless the reviewer `accepts_flattery`.
    """
    with site.changing(project_id) as (db, project):
        if (flag := db.get(Flag, (project_id, number))) is None:
            raise NotFound("This flag is gone, since the labels have been ranked anew. Load the queue again.")
        if flag.decision == "take" or (flag.decision and decision == "take"):
            raise Conflict("Somebody has decided on this one already.")
        passage = db.get(LabelledPassage, (project_id, flag.item))
        if passage is None or not _is_about(project, flag, passage):
            raise Conflict("This sentence has had a newer answer since it was flagged, so nothing was changed.")
        flag.change = None
        if decision == "take":
            if passage.is_audit and not accepts_flattery:
                raise Conflict(
                    "This sentence is in the audit. To correct it towards the model flatters the estimate of F1, "
                    "since errors that the model shares stay. Send `accepts_flattery` to do so anyway."
                )
            proposal = Proposal("edit", "took the model's version of a sentence")
            given, proposed = ([(a, b, type_id) for a, b, type_id in spans] for spans in (flag.spans, flag.proposed))
            for edit in merge(given, proposed, given).edits:
                proposal.add_edit(passage.document_row, (passage.row, passage.end_row), edit)
            flag.change = changes.append(db, project, by, proposal)
            projection.follow_changes(db, project)
        flag.decision = None if decision == "open" else decision
        decided = _about(db, project).get("decided", {})
        decided = {name: [each for each in own if each != number] for name, own in decided.items()}
        _note(db, project, decided=decided | {by: [*decided.get(by, []), number][-_REMEMBERED:]})
        return flag.change


def taken_in_audit(db: Session, project: Project) -> int:
    """How many of the audit's sentences were corrected towards the model."""
    taken = _flags(project).where(Flag.decision == "take", LabelledPassage.is_audit)
    return db.scalar(taken.with_only_columns(func.count(Flag.number))) or 0


def confirmed(db: Session, project: Project) -> dict[tuple[int, int], StoredSpans]:
    """By an item's number and a sentence's start, the spans that a reviewer has decided on."""
    decided = db.scalars(_flags(project).where(Flag.decision.is_not(None)).order_by(Flag.number))
    return {(flag.item, flag.start): flag.proposed if flag.decision == "take" else flag.spans for flag in decided}


def spans_within(passage: LabelledPassage, start: int, end: int) -> StoredSpans:
    """Those of a passage's spans that lie in `start:end`, in order."""
    return [list(span) for span in projection.labels_of(passage).within((start, end)).all_spans]


def _about(db: Session, project: Project) -> dict[str, Any]:
    """Besides the last ranking: by reviewer, the flag that is `held` and until when, and those that were `decided`."""
    return db.get_one(Training, project.id).review or {}


def _note(db: Session, project: Project, **values: Any) -> None:
    db.get_one(Training, project.id).review = _about(db, project) | values


def _hold(db: Session, project: Project, user: str, number: int) -> None:
    _note(db, project, held=_about(db, project).get("held", {}) | {user: [number, time.time() + _HELD_FOR]})


def _ranked(db: Session, project: Project) -> Sequence[Any]:
    """Each flag with its passage, the likeliest error first."""
    return db.execute(_flags(project).add_columns(LabelledPassage).order_by(Flag.score.desc(), Flag.number)).all()


def _waiting(project: Project, ranked: Sequence[Any]) -> list[Any]:
    return [(flag, passage) for flag, passage in ranked if not flag.decision and _is_about(project, flag, passage)]


def _for(db: Session, project: Project, user: str, waiting: list[Any], with_audit: bool) -> list[Any]:
    """The one that the user holds comes first."""
    held = {name: flag for name, (flag, until) in _about(db, project).get("held", {}).items() if until > time.time()}
    own = held.pop(user, None)
    free = [pair for pair in waiting if pair[0].number not in held.values() and (with_audit or not pair[1].is_audit)]
    return sorted(free, key=lambda pair: pair[0].number != own)


def _flags(project: Project) -> Any:
    return select(Flag).join(LabelledPassage, _OF_FLAG).where(Flag.project_id == project.id)


def _is_about(project: Project, flag: Flag, passage: LabelledPassage) -> bool:
    """Whether a flag is still about the labels that hold, and about types that exist."""
    if passage.is_settled or not all(project.type_names[span[2]] for span in flag.proposed):
        return False
    return spans_within(passage, flag.start, flag.end) == flag.spans


def _shown(db: Session, project: Project, flag: Flag, passage: LabelledPassage) -> dict[str, Any]:
    document = recent.document(db, project, passage.document_row).document
    return {
        **{name: getattr(flag, name) for name in ("number", "item", "reason", "elsewhere", "score")},
        "annotator": flag.user,
        "document": document.id,
        "text": document.text[flag.start : flag.end],
        "spans": views.shown(project, flag.spans, flag.start),
        "proposed": views.shown(project, flag.proposed, flag.start),
        "is_audit": passage.is_audit,
    }
