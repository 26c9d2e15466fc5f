"""The queue of likely label errors. The worker fills it when somebody asks, and reviewers decide on each flag."""

from collections import Counter
from typing import Any, Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, NotFound
from alner.server.projects import items, relabelling, views
from alner.server.projects.changes import Changing
from alner.server.store import recent
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Flag, Item, Project, StoredSpans, Training

Decision = Literal["keep", "take", "open"]

FLAGGED_FROM = 3.0
"""The score from which a label counts as flagged in an annotator's rate. The queue goes on below it."""

_SHOWN = 20
_OF_FLAG = (Item.project_id == Flag.project_id) & (Item.number == Flag.item)
_HOLDS = (Answer.project_id == Item.project_id) & (Answer.number == Item.answer)


def ask_for_ranking(site: Site, project_id: int) -> None:
    """Have the worker rank the labels anew."""
    with site.changing(project_id) as (db, project):
        training = db.get_one(Training, project_id)
        training.review = (training.review or {}) | {"is_wanted": True}
        project.tick()  # so that the worker looks


def queue(db: Session, project: Project, with_audit: bool) -> dict[str, Any]:
    """Describe the queue.

    Returns:
        Whether a ranking `is_wanted`; the `time` of the last, and its `problem` if it failed; the first `flags` that
        wait, whose offsets count in their `text`; how many are `waiting`; how many `audit_flags` wait; and for each
        annotator the share of their sentences that were `flagged`.
    """
    about = db.get_one(Training, project.id).review or {}
    with_answers = _flags(project).add_columns(Item, Answer).outerjoin(Answer, _HOLDS)
    flags = db.execute(with_answers.order_by(Flag.score.desc(), Flag.number)).all()
    waiting = [(flag, item) for flag, item, holds in flags if not flag.decision and _is_about(project, flag, holds)]
    in_queue = [(flag, item) for flag, item in waiting if with_audit or item.role != "audit"]
    doubtful = (
        flag for flag, *_ in flags if flag.decision == "take" or (not flag.decision and flag.score >= FLAGGED_FROM)
    )
    counts = Counter(flag.user for flag in doubtful)
    return {
        **{name: about.get(name) for name in ("is_wanted", "time", "problem")},
        "flags": [_shown(db, project, flag, item) for flag, item in in_queue[:_SHOWN]],
        "waiting": len(in_queue),
        "audit_flags": sum(item.role == "audit" for _, item in waiting),
        "flagged": {user: min(counts[user] / judged, 1) for user, judged in about.get("judged", {}).items()},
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
        item = items.numbered(db, project, flag.item)
        if (answer := _unchanged(db, project, flag, item)) is None:
            raise Conflict("This sentence has had a newer answer since it was flagged, so nothing was changed.")
        if decision == "take":
            if item.role == "audit" and not accepts_flattery:
                raise Conflict(
                    "This sentence is in the audit. To correct it towards the model flatters the estimate of F1, "
                    "since errors that the model shares stay. Send `accepts_flattery` to do so anyway."
                )
            changing = Changing(db, project, by)
            for version in relabelling.versions_of(db, project, answer):
                if spans_within(version, flag.start, flag.end) == flag.spans:
                    others = [span for span in version.all_spans if span not in flag.spans]
                    changing.amend(version, **relabelling.with_spans(version, [*others, *flag.proposed]))
            flag.change = changing.finish("took the model's version of a sentence").number
        flag.decision = None if decision == "open" else decision
        return flag.change


def taken_in_audit(db: Session, project: Project) -> int:
    """How many of the audit's sentences were corrected towards the model."""
    taken = _flags(project).where(Flag.decision == "take", Item.role == "audit")
    return db.scalar(taken.with_only_columns(func.count(Flag.number))) or 0


def confirmed(db: Session, project: Project) -> dict[tuple[int, int], StoredSpans]:
    """By an item's number and a sentence's start, the spans that a reviewer has decided on."""
    decided = db.scalars(_flags(project).where(Flag.decision.is_not(None)).order_by(Flag.number))
    return {(flag.item, flag.start): flag.proposed if flag.decision == "take" else flag.spans for flag in decided}


def spans_within(answer: Answer, start: int, end: int) -> StoredSpans:
    """Those of an answer's spans that lie in `start:end`, in order."""
    return sorted(span for span in answer.all_spans if start <= span[0] and span[1] <= end)


def _flags(project: Project) -> Any:
    return select(Flag).join(Item, _OF_FLAG).where(Flag.project_id == project.id, Item.epoch == project.epoch)


def _unchanged(db: Session, project: Project, flag: Flag, item: Item) -> Answer | None:
    """The answer that holds, if the flag is still about its labels and about types that exist."""
    answer = db.get(Answer, (project.id, item.answer)) if item.answer and item.epoch == project.epoch else None
    return answer if _is_about(project, flag, answer) else None


def _is_about(project: Project, flag: Flag, holds: Answer | None) -> bool:
    if holds is None or holds.status == "settled" or not all(project.type_names[span[2]] for span in flag.proposed):
        return False
    return spans_within(holds, flag.start, flag.end) == flag.spans


def _shown(db: Session, project: Project, flag: Flag, item: Item) -> dict[str, Any]:
    document = recent.document(db, project, item.document_row).document
    return {
        **{name: getattr(flag, name) for name in ("number", "item", "reason", "elsewhere", "score")},
        "annotator": flag.user,
        "document": document.id,
        "text": document.text[flag.start : flag.end],
        "spans": views.shown(project, flag.spans, flag.start),
        "proposed": views.shown(project, flag.proposed, flag.start),
        "is_audit": item.role == "audit",
    }
