"""Filling a project's queue of likely label errors."""

import time
from itertools import islice
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.loop import ActiveLearner, LabelError
from alner.server.labels import flags
from alner.server.store.inserting import insert_all
from alner.server.store.tables import Flag, LabelledPassage, Project, Training
from alner.server.work import items
from alner.server.worker.assignment import Assignment
from alner.server.worker.pool import Pool

_MAX_FLAGS = 1000
_LOWEST_SCORE = -2.0


def flag_if_wanted(assignment: Assignment, pool: Pool, learner: ActiveLearner) -> bool:
    """Rank the labels if somebody has asked for that, and say whether they had."""
    project = assignment.project
    with assignment.site.reading() as db:
        review = db.get_one(Training, project.id).review or {}
    if not review.get("is_wanted") or review.get("wanted_at", 0) > project.clock:  # the learner lacks labels since
        return False
    assignment.tell("Looking for label errors")
    try:
        errors, problem = learner.label_errors(), None
    except AlnerError as error:
        errors, problem = [], str(error)
    with assignment.site.reading() as db:
        confirmed = flags.confirmed(db, project)
        found = (_flag(db, project, pool, error) for error in errors if error.score >= _LOWEST_SCORE)
        new = (flag for flag in found if flag and confirmed.get((flag["item"], flag["start"])) != flag["spans"])
        kept = list(islice(new, _MAX_FLAGS))
        judged = _judged(db, project)
    with assignment.changing() as (db, project):
        db.execute(delete(Flag).where(Flag.project_id == project.id, Flag.decision.is_(None)))
        insert_all(db, Flag, [flag | {"project_id": project.id, "number": project.tick()} for flag in kept])
        training = db.get_one(Training, project.id)
        outcome = {"is_wanted": None, "time": time.time(), "problem": problem, "judged": judged}
        training.review = (training.review or {}) | outcome
    return True


def _flag(db: Session, project: Project, pool: Pool, error: LabelError) -> dict[str, Any] | None:
    """None if a reviewer has settled the sentence, or its labels have changed since the learner was taught them."""
    sentence = error.sentence
    passage = items.passage_at(db, project, pool.place_of(sentence.id)["row"])
    if passage is None or passage.is_settled:
        return None
    spans = flags.spans_within(passage, sentence.start, sentence.end)
    given, proposed = (items.stored(project, each, sentence.start) for each in (error.given, error.proposed))
    if not all(span in spans for span in given):
        return None
    return {
        "item": passage.item,
        "user": passage.user,
        "start": sentence.start,
        "end": sentence.end,
        "spans": spans,
        "proposed": sorted([*(span for span in spans if span not in given and span not in proposed), *proposed]),
        "reason": error.reason,
        "elsewhere": error.elsewhere,
        "score": error.score,
    }


def _judged(db: Session, project: Project) -> dict[str, int]:
    """The number of sentences for which each annotator's labels hold."""
    own = LabelledPassage
    sentences = select(own.user, func.sum(own.end_row - own.row)).where(own.project_id == project.id)
    return dict(db.execute(sentences.where(~own.is_settled, own.user != "").group_by(own.user)).all())
