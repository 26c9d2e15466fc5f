"""Active learning against a simulated oracle, a round at a time."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alner.acquisition.timing import UNITS, modelled_seconds
from alner.analysis import Curve, Point
from alner.corpus import Corpus, Document
from alner.errors import AlnerError, require_at_least, require_choice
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
    """How much a simulation asks in each round, and when it ends.

    Attributes:
        budget: The run ends with the batch that passes it, which is labelled whole. With None, the pool is used up.
        budget_unit: `sentences`, `tokens_read`, `tokens_asked` or `seconds`.
        batch_size: The sentences of each round after the first.
        seed_size: The sentences of the first round. With 0, that round scores what the learner makes of its hints.
        batch_seconds: Fills each batch after the seed set to this predicted time, in place of `batch_size`.
        audit_size: Random sentences that estimate F1. They are labelled with the seed set, and paid for like it.
        stop_early: Whether the monitor's stopping rule ends the run. If not, it is only recorded.

    Raises:
        AlnerError: If a size is out of range, or the unit is unknown.
    """

    budget: float | None = 30_000
    budget_unit: str = "tokens_asked"
    batch_size: int = 50
    seed_size: int = 20
    batch_seconds: float | None = None
    audit_size: int = 0
    stop_early: bool = True

    def __post_init__(self) -> None:
        require_choice("budget_unit", self.budget_unit, UNITS)
        for name in ("budget", "batch_size", "batch_seconds"):
            require_at_least(name, getattr(self, name), 1)
        for name in ("seed_size", "audit_size"):
            require_at_least(name, getattr(self, name), 0)

    def next_size(self, curve: Curve) -> int:
        """How many sentences to ask after the rounds in `curve`. 0 ends the run."""
        if not curve:
            return self.seed_size
        if self.budget is not None and curve[-1][self.budget_unit] >= self.budget:
            return 0
        if self.batch_seconds is None:
            return self.batch_size
        mean = curve[-1]["seconds"] / curve[-1]["sentences"] if curve[-1]["sentences"] else modelled_seconds(10, 0)
        return math.ceil(self.batch_seconds / max(_QUICKEST * mean, 0.1))


class Simulation:
    """Runs a learner against an oracle. Each round selects a batch, has it labelled, fits, and scores.

    Round 0 is the seed set.

    Args:
        learner: A learner without answers, whose pool is the oracle's corpus.
        oracle: Answers from the gold labels.
        test: Scores the tagger after each round.
        schedule: The sizes of the batches, and the budget.
        dev: If given, it scores the tagger too, as `dev_f1`.
        consumer: A second tagger, which is trained on the same labels and scored beside the first.

    Examples:
        >>> simulation = Simulation(ActiveLearner(train), SimulatedOracle(train), Evaluator(test), Schedule(5000))
        >>> curve = list(simulation.rounds())
    """

    def __init__(
        self,
        learner: ActiveLearner,
        oracle: SimulatedOracle,
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
        consumer: Consumer | None = None,
    ) -> None:
        if not schedule.seed_size and not learner.hints and not learner.engine.has_initial_model:
            raise AlnerError("`seed_size` is 0. It must be at least 1, unless there is a hint to make a first model.")
        self.learner = learner
        self.oracle = oracle
        self.test = test
        self.schedule = schedule
        self.dev = dev
        self.consumer = consumer
        self.curve: Curve = []
        """A point for each round, with its costs so far and its scores."""
        self.type_curves: list[dict[str, Any]] = []
        """A row for each round and type."""

    @property
    def other_taggers(self) -> dict[str, Tagger]:
        """The taggers besides the learner's, by the name of their folder in a run."""
        return {"consumer": self.consumer.tagger} if self.consumer else {}

    @property
    def labels(self) -> dict[str, Corpus]:
        """The labels so far, by the name of their folder in a run."""
        labelled = self.learner.labelled()
        return {".": labelled.with_documents([self._with_kind_of_time(each) for each in labelled.documents])}

    @property
    def has_stopped(self) -> bool:
        """Whether the stopping rule has ended the run."""
        return self.schedule.stop_early and self.learner.monitor.should_stop

    @property
    def is_over(self) -> bool:
        """Whether the run has stopped, spent its budget or used up its pool."""
        has_budget = not self.curve or self.schedule.next_size(self.curve)
        return self.has_stopped or not (has_budget and self.learner.remaining)

    def rounds(self) -> Iterator[Point]:
        """Run, and give each round's point of the curve as it is finished.

        If the consumer's last fit is off its schedule, it is a step of its own, and the last point is given again.
        """
        if not self.curve and not self.schedule.seed_size:
            yield self._before_any_answer()
        while not self.is_over:
            queries, answers, times = self._round()
            if not queries:
                break
            self.curve.append(self._point(self._spent(queries, answers), times))
            yield self.curve[-1]
        if self.consumer and self.curve and "consumer_f1" not in self.curve[-1]:
            self.curve[-1] = self.curve[-1] | self._consumed(self.consumer)
            yield self.curve[-1]

    def report(self) -> str:
        """Give a table of the last scores by type."""
        report = self.test.report(self.learner.tagger)
        if consumer := self.consumer:
            report += f"\nThe consumer, {consumer.tagger.name}\n\n{self.test.report(consumer.tagger)}"
        return report

    def deliver(self, folder: Path) -> None:
        """Write whatever else the run yields at its end."""

    def state(self) -> Checkpoint:
        """Give all that is needed to go on after the last round."""
        state = self.learner.engine.state()
        if self.consumer and self.consumer.tagger.is_fitted:
            state = state.with_parts({"consumer": self.consumer.tagger.state()})
        curves = {"curve": self.curve.copy(), "type_curves": self.type_curves.copy()}
        return Checkpoint(state.values | curves, state.arrays)

    def restore(self, state: Checkpoint) -> None:
        """Take up a `state` that a simulation with the same settings gave."""
        self.learner.engine.restore(state)
        self.curve = state.values["curve"]
        self.type_curves = state.values["type_curves"]
        if self.consumer and (consumer := state.part("consumer")):
            self.consumer.tagger.restore(consumer)

    def _before_any_answer(self) -> Point:
        """The first point of a run without a seed set."""
        self._start()
        times = {"fit_time": _timed(self._fit), "select_time": 0.0}
        self.curve.append(self._point(dict.fromkeys(_COSTS, 0), times))
        return self.curve[-1]

    def _start(self) -> None:
        """What comes before a first fit without any answer."""

    def _round(self) -> tuple[list[Query], list[Answer], Point]:
        """Select, label and fit. Give what was asked and answered, and the seconds of fitting and selecting."""
        started = time.perf_counter()
        queries = self._queries()
        select_time = time.perf_counter() - started
        if not queries:
            return [], [], {}
        if len(self.curve) == int(not self.schedule.seed_size):  # the first round in which anything is asked
            queries += self.learner.propose_audit(self.schedule.audit_size)
        answers = self._teach(queries)
        return queries, answers, {"fit_time": _timed(self._fit), "select_time": select_time}

    def _point(self, spent: Point, times: Point) -> Point:
        """Score the taggers. The order of the result's keys is that of the curve's columns."""
        if self.learner.encoder_scores:  # the encoder may have changed, and predicting adds nothing to its cache
            for evaluator in filter(None, (self.test, self.dev)):
                self.learner.tagger.prepare(evaluator.gold.words)
        scores = self._scores()
        self._note_types(scores)
        point = {"round": len(self.curve)} | {unit: spent[unit] for unit in _COSTS}
        point |= _headline(scores) | times | spent | self._other_scores()
        point |= {name: value for name, value in self.learner.monitor.history[-1].items() if name not in point}
        if self.dev:
            point["dev_f1"] = self.dev(self.learner.tagger).f1
        if self.consumer and self.consumer.is_due(len(self.curve)):
            point |= self._consumed(self.consumer)
        return point

    def _scores(self) -> Scores:
        return self.test(self.learner.tagger)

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
        """The costs up to and including this round."""
        self_tagging = self.learner.engine.annotation.self_tags
        before = self.curve[-1] if self.curve else {}
        bills = [self.oracle.bill(*pair, self_tagging) for pair in zip(queries, answers, strict=True)]
        spent = {unit: before.get(unit, 0) + sum(bill[unit] for bill in bills) for unit in bills[0]}
        if self_tagging:
            spent["annotation_rate"] = spent["tokens_asked"] / max(spent["tokens_read"], 1)
        return spent

    def _with_kind_of_time(self, document: Document) -> Document:
        """A modelled time is named so, lest it be read back as a recorded one."""
        if self.oracle.has_recorded_time(document.id):
            return document
        given = document.provenance
        return replace(document, provenance=replace(given, seconds=None, modelled_seconds=given.seconds))

    def _note_types(self, scores: Scores) -> None:
        labelled = (example for example in self.learner.examples().items if example.source != "hint")
        counts = Counter(span.label for example in labelled for span in example.spans)
        for label in sorted({*counts, *scores.per_type}):
            row = {"round": len(self.curve), "type": label, "labelled": counts[label]}
            self.type_curves.append(row | scores.per_type.get(label, TypeScores(0, 0, 0)).to_dict())

    def _consumed(self, consumer: Consumer) -> Point:
        times = {"fit_time": _timed(lambda: consumer.fit(self.learner))}
        return {f"consumer_{name}": value for name, value in (_headline(self.test(consumer.tagger)) | times).items()}


def _headline(scores: Scores) -> Point:
    return {name: getattr(scores, name) for name in ("precision", "recall", "f1", "macro_f1")}


def _timed(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
