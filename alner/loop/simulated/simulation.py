"""Active learning against a simulated oracle, a round at a time."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from alner.acquisition.timing import UNITS
from alner.analysis import Curve, Point
from alner.corpus import Corpus, Document
from alner.errors import require_at_least, require_choice
from alner.loop.answers import Answer, Query
from alner.loop.learner import ActiveLearner
from alner.loop.simulated.consumer import Consumer
from alner.loop.simulated.gold import Evaluator, SimulatedOracle
from alner.metrics.spans import Scores, TypeScores
from alner.storage import Checkpoint
from alner.taggers import Tagger

_COSTS = ("sentences", "tokens_read", "tokens_asked", "seconds")
_QUICKEST = 0.2  # of the mean time so far: the least that a batch's sentences may take on average


@dataclass(frozen=True)
class Schedule:
    """Sizes are in sentences. The batch that passes the budget is labelled whole; without one, the pool is used up."""

    budget: float | None = 30_000
    budget_unit: str = "tokens_asked"
    batch_size: int = 50
    seed_size: int = 20
    batch_seconds: float | None = None
    """Fills each batch after the seed set to this predicted time, in place of `batch_size`."""
    audit_size: int = 0
    """Sentences that are labelled with the seed set, and paid for like it."""
    stop_early: bool = True
    """If not, the stopping rule is only recorded."""

    def __post_init__(self) -> None:
        require_choice("loop.budget_unit", self.budget_unit, UNITS)
        for name in ("budget", "batch_size", "seed_size", "batch_seconds"):
            require_at_least(f"loop.{name}", getattr(self, name), 1)
        require_at_least("loop.audit_size", self.audit_size, 0)

    def next_size(self, curve: Curve) -> int:
        """How many sentences to ask next. 0 ends the run."""
        if not curve:
            return self.seed_size
        if self.budget is not None and curve[-1][self.budget_unit] >= self.budget:
            return 0
        if self.batch_seconds is None:
            return self.batch_size
        mean = curve[-1]["seconds"] / max(curve[-1]["sentences"], 1)
        return math.ceil(self.batch_seconds / max(_QUICKEST * mean, 0.1))


class Simulation:
    """Each round selects a batch, has it labelled, fits, and scores. Round 0 is the random seed set."""

    def __init__(
        self,
        learner: ActiveLearner,
        oracle: SimulatedOracle,
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
        consumer: Consumer | None = None,
    ) -> None:
        self.learner, self.oracle, self.test, self.schedule, self.dev = learner, oracle, test, schedule, dev
        self.consumer = consumer
        self.curve: Curve = []
        self.type_curves: list[dict[str, Any]] = []
        """A row for each round and type."""

    @property
    def other_taggers(self) -> dict[str, Tagger]:
        """Besides the learner's, by the name of their folder."""
        return {"consumer": self.consumer.tagger} if self.consumer else {}

    @property
    def labels(self) -> dict[str, Corpus]:
        """By the name of their folder. A modelled time is named so, lest it be read back as a recorded one."""
        labelled = self.learner.labelled()
        return {".": labelled.with_documents([self._with_kind_of_time(each) for each in labelled.documents])}

    def _with_kind_of_time(self, document: Document) -> Document:
        if self.oracle.has_recorded_time(document.id):
            return document
        given = document.provenance
        return replace(document, provenance=replace(given, seconds=None, modelled_seconds=given.seconds))

    @property
    def has_stopped(self) -> bool:
        return self.schedule.stop_early and self.learner.monitor.should_stop

    @property
    def is_over(self) -> bool:
        return self.has_stopped or not (self.schedule.next_size(self.curve) and self.learner.remaining)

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
            if not self.curve:
                queries += self.learner.propose_audit(self.schedule.audit_size)
            answers = self._teach(queries)
            times = {"fit_time": _timed(self._fit), "select_time": select_time}
            spent, scores = self._spent(queries, answers), self.test(self.learner.tagger)
            self._note_types(scores)
            point = {"round": len(self.curve)} | {unit: spent.pop(unit) for unit in _COSTS} | _headline(scores)
            point |= times | spent | self._other_scores()
            point |= {name: value for name, value in self.learner.monitor.history[-1].items() if name not in point}
            point |= {"dev_f1": self.dev(self.learner.tagger).f1} if self.dev else {}
            point |= self._consumed(self.consumer) if self.consumer and self.consumer.is_due(len(self.curve)) else {}
            self.curve.append(point)
            yield point
        if self.consumer and self.curve and "consumer_f1" not in self.curve[-1]:
            self.curve[-1] = self.curve[-1] | self._consumed(self.consumer)
            yield self.curve[-1]

    def state(self) -> Checkpoint:
        state = self.learner.state()
        if self.consumer and self.consumer.tagger.tagset is not None:
            state = state.with_parts({"consumer": self.consumer.tagger.state()})
        return Checkpoint(
            state.values | {"curve": self.curve.copy(), "type_curves": self.type_curves.copy()}, state.arrays
        )

    def restore(self, state: Checkpoint) -> None:
        self.learner.restore(state)
        self.curve, self.type_curves = state.values["curve"], state.values["type_curves"]
        if self.consumer and (consumer := state.part("consumer")):
            self.consumer.tagger.restore(consumer)

    def _queries(self) -> list[Query]:
        return self.learner.propose(*self._batch())

    def _batch(self) -> tuple[int, float | None]:
        return self.schedule.next_size(self.curve), self.schedule.batch_seconds if self.curve else None

    def _teach(self, queries: list[Query]) -> list[Answer]:
        answers = self.oracle(queries)
        self.learner.teach(answers)
        return answers

    def _fit(self) -> None:
        self.learner.fit()

    def _other_scores(self) -> Point:
        return {}

    def _spent(self, queries: list[Query], answers: list[Answer]) -> Point:
        self_tagging, before = self.learner.annotation.self_tags, self.curve[-1] if self.curve else {}
        bills = [self.oracle.bill(*pair, self_tagging) for pair in zip(queries, answers, strict=True)]
        spent = {unit: before.get(unit, 0) + sum(bill[unit] for bill in bills) for unit in bills[0]}
        return spent | (
            {"annotation_rate": spent["tokens_asked"] / max(spent["tokens_read"], 1)} if self_tagging else {}
        )

    def _note_types(self, scores: Scores) -> None:
        counts = Counter(span.label for item in self.learner.examples().items for span in item.spans)
        for label in sorted({*counts, *scores.per_type}):
            own = scores.per_type.get(label, TypeScores(0, 0, 0)).to_dict()
            self.type_curves.append({"round": len(self.curve), "type": label, "labelled": counts[label], **own})

    def _consumed(self, consumer: Consumer) -> Point:
        times = {"fit_time": _timed(lambda: consumer.fit(self.learner))}
        return {f"consumer_{name}": value for name, value in (_headline(self.test(consumer.tagger)) | times).items()}


def _headline(scores: Scores) -> Point:
    return {name: getattr(scores, name) for name in ("precision", "recall", "f1", "macro_f1")}


def _timed(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
