"""A first queue for a worker that has many answers to take in before it can fit."""

import numpy as np

from alner.server.models import freshness, hints
from alner.server.store.tables import Item
from alner.server.work import items
from alner.server.worker.assignment import Assignment
from alner.server.worker.learners import learner_for
from alner.server.worker.pool import Pool
from alner.server.worker.queue import Queue
from alner.taggers import Tagger

MANY_LABELS = 2000
"""With fewer, the first fit comes soon enough."""

_BATCHES = 5


def queue_by_saved_model(assignment: Assignment, pool: Pool, queue: Queue, saved: Tagger) -> None:
    """If few items wait, let the saved model choose some, through a learner that has only the free sentences.

    A committee, self-tagging and hints need the labels, so a project with one of those waits for its first fit.
    """
    project = assignment.project
    settings = project.settings
    if settings.get("committee", "none") != "none" or settings["self_tagging"]:
        return
    with assignment.site.reading() as db:
        is_worth_it = freshness.trained_on(db, project) >= MANY_LABELS and not hints.of_project(db, project.id)
        if not is_worth_it or not queue.is_running_dry(settings["batch_size"]):
            return
        taken = items.current(project).where((Item.wanted > 0) | (Item.state != "open"))
        extents = db.execute(taken.with_only_columns(Item.row, Item.end_row)).all()
    is_free = np.ones(project.rows, dtype=bool)
    for row, end_row in extents:
        is_free[row:end_row] = False
    if not len(free := pool.where(is_free)):
        return
    assignment.tell("Selecting")
    learner = learner_for(assignment, free)
    learner.engine.resume([], saved)
    queue.replace(learner.rank(_BATCHES * settings["batch_size"]), project.clock)
