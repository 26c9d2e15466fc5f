"""Another tagger's learning curve on the sample of an earlier run."""

import math
from collections.abc import Iterable

from alner.loop.answers import Answer, Query
from alner.loop.learner import ActiveLearner
from alner.loop.log import Entry
from alner.loop.simulated.gold import Evaluator, SimulatedOracle
from alner.loop.simulated.simulation import Schedule, Simulation


class Replay(Simulation):
    """Teaches the answers of an earlier run again, and selects nothing.

    Args:
        learner: A learner without answers, on the earlier run's pool.
        oracle: Says what each answer cost.
        log: The earlier learner's `log`.
        every: So many of its rounds are taught at a time. None is all at once.
        test: Scores the tagger after each fit.
        schedule: The earlier run's.
        dev: If given, it scores the tagger too.
    """

    def __init__(
        self,
        learner: ActiveLearner,
        oracle: SimulatedOracle,
        log: Iterable[Entry],
        every: int | None,
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
    ) -> None:
        super().__init__(learner, oracle, test, schedule, dev)
        self._log = list(log)
        self._every = every

    @property
    def is_over(self) -> bool:
        return not self._next_batch()

    def _next_batch(self) -> list[Answer]:
        rest = self._log[len(self.learner.log) :]
        groups = [math.ceil(entry.round / self._every) if self._every else 0 for entry in rest]
        return [entry.answer for entry, group in zip(rest, groups, strict=True) if group == groups[0]]

    def _queries(self) -> list[Query]:
        return [self.learner.query(answer.query_id) for answer in self._next_batch()]

    def _teach(self, queries: list[Query]) -> list[Answer]:
        answers = self._next_batch()
        self.learner.teach(answers)
        return answers
