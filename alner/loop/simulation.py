"""Active learning against a simulated oracle, a round at a time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from alner.acquisition.cost import UNITS
from alner.analysis import Curve, Point
from alner.corpus.alignment import covered
from alner.errors import require_at_least, require_choice
from alner.loop.answers import Answer, Query
from alner.loop.gold import Evaluator, SimulatedOracle
from alner.loop.learner import ActiveLearner
from alner.storage import Bundle


@dataclass(frozen=True)
class Schedule:
    """Sizes are in sentences. The batch that passes the budget is labelled whole; without one, the pool is used up."""

    budget: float | None = 30_000
    budget_unit: str = "tokens_asked"
    batch_size: int = 50
    seed_size: int = 20

    def __post_init__(self) -> None:
        require_choice("loop.budget_unit", self.budget_unit, UNITS)
        for name in ("budget", "batch_size", "seed_size"):
            require_at_least(f"loop.{name}", getattr(self, name), 1)

    def next_size(self, curve: Curve) -> int:
        """How many sentences to ask next. 0 ends the run."""
        if not curve:
            return self.seed_size
        return 0 if self.budget is not None and curve[-1][self.budget_unit] >= self.budget else self.batch_size


class Simulation:
    """Each round selects a batch, has it labelled, fits, and scores. Round 0 is the random seed set."""

    def __init__(
        self,
        learner: ActiveLearner,
        oracle: SimulatedOracle,
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
    ) -> None:
        self.learner, self.oracle, self.test, self.schedule, self.dev = learner, oracle, test, schedule, dev
        self.curve: Curve = []

    def rounds(self) -> Iterator[Point]:
        """Run, and give each round's point of the curve as it is finished."""
        while True:
            started = time.perf_counter()
            queries = self.learner.propose(self.schedule.next_size(self.curve))
            select_time = time.perf_counter() - started
            if not queries:
                return
            answers = self.oracle(queries)
            self.learner.teach(answers)
            started = time.perf_counter()
            self.learner.fit()
            times = {"fit_time": time.perf_counter() - started, "select_time": select_time}
            self.curve.append(self._point(queries, answers, times))
            yield self.curve[-1]

    def state(self) -> Bundle:
        state = self.learner.state()
        return Bundle(state.values | {"curve": self.curve.copy()}, state.arrays)

    def restore(self, state: Bundle) -> None:
        self.learner.restore(state)
        self.curve = state.values["curve"]

    def _point(self, queries: list[Query], answers: list[Answer], times: Point) -> Point:
        costs = [_cost(query, answer) for query, answer in zip(queries, answers, strict=True)]
        spent = self.curve[-1] if self.curve else {}
        scores = self.test(self.learner.tagger)
        return {
            "round": len(self.curve),
            **{unit: spent.get(unit, 0) + sum(cost[unit] for cost in costs) for unit in costs[0]},
            **{name: getattr(scores, name) for name in ("precision", "recall", "f1", "macro_f1")},
            **times,
            **({"dev_f1": self.dev(self.learner.tagger).f1} if self.dev else {}),
        }


def _cost(query: Query, answer: Answer) -> Point:
    read = 0 if answer.skip else len(query.tokens)
    asked = read if answer.asked is None else int(covered(np.array(query.tokens), answer.asked).sum())
    return {
        "sentences": int(not answer.skip),
        "tokens_read": read,
        "tokens_asked": asked,
        "seconds": answer.seconds or 0,
    }
