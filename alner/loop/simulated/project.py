"""A simulation of a web project with one annotator: the same sentences, in the same order, audit included."""

import time
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from alner.analysis import Point
from alner.corpus import Span
from alner.errors import require_at_least
from alner.loop.answers import Answer, Query
from alner.loop.pacing import Pacer
from alner.loop.simulated.simulation import Simulation
from alner.policy import dispatch, draws
from alner.storage import Checkpoint


class ProjectSimulation(Simulation):
    """Hands out one sentence at a time, as the server does. A round ends whenever the monitor takes a reading.

    The annotator gets the next sentence as they save, so it is chosen before the model has seen that answer.

    Args:
        refit_every: The answers between two turns of the worker. At 1, it keeps up with every answer.
        others: As for `Simulation`. The schedule's `seed_size`, `batch_size` and `audit_size` are the project's.
    """

    def __init__(self, refit_every: int, *others: Any) -> None:
        super().__init__(*others)
        require_at_least("refit_every", refit_every, 1)
        self._refit_every = refit_every
        self._pacer = Pacer(self.learner, self.schedule.batch_size)
        self._encoding = self._pacer.encode_pool()
        self._queue: list[Query] = []
        self._handed_out = 0

    @property
    def is_over(self) -> bool:
        is_used_up = bool(self._handed_out) and not self.learner.pending
        return self.has_stopped or is_used_up or (bool(self.curve) and not self.schedule.next_size(self.curve))

    def state(self) -> Checkpoint:
        counts = {"handed_out": self._handed_out, "handed_out_at_choice": self._pacer.handed_out}
        values = counts | {"queue": [asdict(query) for query in self._queue]}
        return super().state().with_parts({"project": Checkpoint(values)})

    def restore(self, state: Checkpoint) -> None:
        super().restore(state)
        if saved := state.part("project"):
            self._handed_out = saved.values["handed_out"]
            self._pacer.handed_out = saved.values["handed_out_at_choice"]
            self._queue = [self._saved_query(fields) for fields in saved.values["queue"]]

    def _start(self) -> None:
        for _ in self._encoding:
            pass
        if not self.curve and not self._handed_out:
            self.learner.draw_holdouts(self.schedule.audit_size)

    def _round(self) -> tuple[list[Query], list[Answer], Point]:
        self._start()
        learner, times = self.learner, {"fit_time": 0.0, "select_time": 0.0}
        if not self._handed_out:
            self._queue = learner.rank(self.schedule.seed_size or 2 * self.schedule.batch_size)
            self._hand_out()
        queries: list[Query] = []
        answers: list[Answer] = []
        readings = len(learner.monitor.history)
        while learner.pending and len(learner.monitor.history) == readings:
            for _ in range(self._refit_every):
                queries += (shown := learner.pending)
                answers += self._teach(shown)
                self._hand_out()
            self._work(times)
        if len(learner.monitor.history) == readings:  # the pool is used up
            learner.fit()
        return queries, answers, times

    def _work(self, times: Point) -> None:
        """The worker's turn."""
        started = time.perf_counter()
        self._pacer.fit()
        fitted = time.perf_counter()
        if (queue := self._pacer.queue(self._handed_out)) is not None:
            self._queue = queue
        times["fit_time"] += fitted - started
        times["select_time"] += time.perf_counter() - fitted

    def _hand_out(self) -> None:
        """Make the next sentence pending, if any is left."""
        if any(self._pose_from(origin) for origin in dispatch.origins(self._handed_out)):
            self._handed_out += 1

    def _pose_from(self, origin: dispatch.Origin) -> list[Query]:
        learner, ledger = self.learner, self.learner.engine.ledger
        if origin == "queue":
            first, self._queue = self._queue[:1], self._queue[1:]
            is_seed_set = self._pacer.handed_out == 0
            return learner.pose(first, selected=not is_seed_set)
        is_free = ~ledger.taken()
        if origin == "audit":
            return learner.propose_audit(1) if is_free[ledger.rows(ledger.held_for_audit)].any() else []
        if origin == "validation":
            rows = ledger.rows(ledger.held_for_validation).tolist()
        else:
            is_free[ledger.held_out()] = False
            rows = chain(draws.random_tries(len(is_free), learner.engine.seed, self._handed_out), range(len(is_free)))
        row = next((row for row in rows if is_free[row]), None)
        return [] if row is None else learner.pose([learner.query(learner.pool[row].id)], selected=False)

    def _saved_query(self, fields: dict[str, Any]) -> Query:
        asked = fields["asked"] and tuple(map(tuple, fields["asked"]))
        suggested = tuple(map(Span._make, fields["suggested"]))
        return replace(
            self.learner.query(fields["id"]), asked=asked, suggested=suggested, confidence=fields["confidence"]
        )
