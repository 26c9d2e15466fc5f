"""Another tagger's learning curve on the sample of an earlier run."""

from collections.abc import Iterable

from alner.loop.answers import Answer, Entry, Query
from alner.loop.learner import ActiveLearner
from alner.loop.simulated.gold import Evaluator, SimulatedOracle
from alner.loop.simulated.simulation import Schedule, Simulation


class Replay(Simulation):
    """Teaches the answers of a log again, `every` of its rounds at a time. None is all at once."""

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
        self._log, self._every = list(log), every

    @property
    def is_over(self) -> bool:
        return not self._next_batch()

    def _next_batch(self) -> list[Answer]:
        rest = self._log[len(self.learner.log) :]
        groups = [-(-entry.round // self._every) if self._every else 0 for entry in rest]
        return [entry.answer for entry, group in zip(rest, groups, strict=True) if group == groups[0]]

    def _queries(self) -> list[Query]:
        return [self.learner.query(answer.query_id) for answer in self._next_batch()]

    def _teach(self, queries: list[Query]) -> list[Answer]:
        answers = self._next_batch()
        self.learner.teach(answers)
        return answers
