"""Keeps a learner's way to a project's goal in the database."""

from dataclasses import asdict

import numpy as np
import safetensors.numpy

from alner.loop import ActiveLearner
from alner.server.projects import goals
from alner.server.store.tables import Finishing
from alner.server.worker.assignment import Assignment
from alner.server.worker.pool import Pool


class GoalKeeper:
    """Gives the learner the frozen labels and the samples of an earlier worker, and stores its own."""

    def __init__(self, assignment: Assignment, pool: Pool, learner: ActiveLearner) -> None:
        self._assignment = assignment
        self._pool = pool
        self._learner = learner
        self._stored_frozen: object = ...
        self._stored_at: object = None
        with assignment.site.reading() as db:
            row = db.get(Finishing, assignment.project.id)
            state = row and goals.state_of(row)
        if learner.engine.finisher and state:
            learner.engine.finisher.restore(state)

    def store(self, clock: int, fits: int) -> None:
        """Say how far the goal is, now that the learner has all labels up to the `clock`, and has had so many fits.

        Frozen labels must be stored before any of their sample is asked, or a crash would give a second try for free.
        """
        engine = self._learner.engine
        if (finisher := engine.finisher) is None or self._stored_at == (clock, fits):
            return
        outlook = self._learner.outlook()
        report = asdict(outlook) | {
            "message": str(outlook),
            "costs": [[recall, *hours] for recall, hours in outlook.costs.items()],
        }
        report["awaited"] = [self._pool.place_of(query_id)["row"] for query_id in outlook.awaited]
        if outlook.stage == "certified":
            report["certificate"] = engine.certificate()
        state = finisher.state()
        with self._assignment.changing() as (db, project):
            row = db.get_one(Finishing, project.id)
            row.report, row.state, row.clock = report, state.values, clock
            row.basis = goals.basis_of(self._assignment.project)
            if finisher.frozen is not self._stored_frozen:
                row.arrays = safetensors.numpy.save(
                    {name: np.ascontiguousarray(each) for name, each in state.arrays.items()}
                )
        self._stored_frozen = finisher.frozen
        self._stored_at = clock, fits
