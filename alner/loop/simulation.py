"""Active learning against a simulated oracle, a round at a time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from alner.acquisition.cost import UNITS
from alner.analysis import Curve, Point
from alner.corpus.alignment import covered
from alner.errors import require_at_least, require_choice
from alner.loop.answers import Answer, Query
from alner.loop.consumer import Consumer
from alner.loop.gold import Evaluator
from alner.loop.learner import ActiveLearner
from alner.storage import Bundle
from alner.taggers import Tagger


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
        oracle: Callable[[list[Query]], list[Answer]],
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
        consumer: Consumer | None = None,
    ) -> None:
        self.learner, self.oracle, self.test, self.schedule, self.dev = learner, oracle, test, schedule, dev
        self.consumer = consumer
        self.curve: Curve = []

    @property
    def is_over(self) -> bool:
        return not (self.schedule.next_size(self.curve) and self.learner.remaining)

    def rounds(self) -> Iterator[Point]:
        """Run, and give each round's point of the curve as it is finished.

        If the consumer's last fit is off its schedule, it is a step of its own, and the last point is given again.
        """
        while not self.is_over:
            started = time.perf_counter()
            queries = self._queries()
            select_time = time.perf_counter() - started
            if not queries:
                break
            answers = self.oracle(queries)
            self.learner.teach(answers)
            fit_time = _timed(self.learner.fit)
            point = {"round": len(self.curve)} | self._costs(queries, answers) | self._scores(self.learner.tagger)
            point |= {"fit_time": fit_time, "select_time": select_time}
            point |= {"dev_f1": self.dev(self.learner.tagger).f1} if self.dev else {}
            point |= self._consumed(self.consumer) if self.consumer and self.consumer.is_due(len(self.curve)) else {}
            self.curve.append(point)
            yield point
        if self.consumer and self.curve and "consumer_f1" not in self.curve[-1]:
            self.curve[-1] = self.curve[-1] | self._consumed(self.consumer)
            yield self.curve[-1]

    def state(self) -> Bundle:
        state = self.learner.state()
        if self.consumer and self.consumer.tagger.tagset is not None:
            state = state.with_parts({"consumer": self.consumer.tagger.state()})
        return Bundle(state.values | {"curve": self.curve.copy()}, state.arrays)

    def restore(self, state: Bundle) -> None:
        self.learner.restore(state)
        self.curve = state.values["curve"]
        if self.consumer and (consumer := state.part("consumer")):
            self.consumer.tagger.restore(consumer)

    def _queries(self) -> list[Query]:
        return self.learner.propose(self.schedule.next_size(self.curve))

    def _costs(self, queries: list[Query], answers: list[Answer]) -> Point:
        costs = [_cost(query, answer) for query, answer in zip(queries, answers, strict=True)]
        spent = self.curve[-1] if self.curve else {}
        return {unit: spent.get(unit, 0) + sum(cost[unit] for cost in costs) for unit in costs[0]}

    def _scores(self, tagger: Tagger) -> Point:
        scores = self.test(tagger)
        return {name: getattr(scores, name) for name in ("precision", "recall", "f1", "macro_f1")}

    def _consumed(self, consumer: Consumer) -> Point:
        fit_time = _timed(lambda: consumer.fit(self.learner))
        return {f"consumer_{name}": v for name, v in (self._scores(consumer.tagger) | {"fit_time": fit_time}).items()}


def _timed(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _cost(query: Query, answer: Answer) -> Point:
    read = 0 if answer.skip else len(query.tokens)
    asked = read if answer.asked is None else int(covered(np.array(query.tokens), answer.asked).sum())
    return {
        "sentences": int(not answer.skip),
        "tokens_read": read,
        "tokens_asked": asked,
        "seconds": answer.seconds or 0,
    }
