"""Another tagger's learning curve on the sample of an earlier run."""

from collections import defaultdict
from collections.abc import Iterable

from alner.loop.answers import Answer, Entry, Query
from alner.loop.gold import Evaluator
from alner.loop.learner import ActiveLearner
from alner.loop.simulation import Schedule, Simulation


class Replay(Simulation):
    """Teaches the answers of a log again, `every` of its rounds at a time. None is all at once."""

    def __init__(
        self,
        learner: ActiveLearner,
        log: Iterable[Entry],
        every: int | None,
        test: Evaluator,
        schedule: Schedule,
        dev: Evaluator | None = None,
    ) -> None:
        super().__init__(learner, self._recorded, test, schedule, dev)
        batches = defaultdict(list)
        for entry in log:
            batches[-(-entry.round // every) if every else 0].append(entry.answer)
        self._batches: list[list[Answer]] = [batches[number] for number in sorted(batches)]

    @property
    def is_over(self) -> bool:
        return super().is_over or len(self.curve) >= len(self._batches)

    def _queries(self) -> list[Query]:
        return [self.learner.query(answer.query_id) for answer in self._batches[len(self.curve)]]

    def _recorded(self, queries: list[Query]) -> list[Answer]:
        return self._batches[len(self.curve)]
