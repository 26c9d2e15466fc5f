"""A pool that grows by a partition whenever the last one has been harvested (Tomanek 2010, chapter 5)."""

from typing import Any

from alner.analysis import Point
from alner.errors import require_at_least
from alner.loop.answers import Query
from alner.loop.monitoring.stopping import Intrinsic
from alner.loop.simulated.simulation import Simulation


class Stream(Simulation):
    """The partitions are equal runs of the corpus, in its order. The run ends when the last one is harvested."""

    def __init__(self, partitions: int, *others: Any) -> None:
        super().__init__(*others)
        require_at_least("partitions", partitions, 2)
        self._partitions = partitions
        self._current = 1

    @property
    def has_stopped(self) -> bool:
        """`Intrinsic` ends a partition, and not the run."""
        return super().has_stopped and not isinstance(self.learner.monitor.stopping, Intrinsic)

    @property
    def is_over(self) -> bool:
        return super().is_over or self._next_partition() > self._partitions

    def _next_partition(self) -> int:
        if not self.curve:
            return 1
        return int(self.curve[-1]["partition"] + self.curve[-1][f"stop_{Intrinsic.name}"])

    def _queries(self) -> list[Query]:
        for number in range(self._next_partition(), self._partitions + 1):  # past those that are used up
            self._current = number
            self.learner.engine.horizon = len(self.learner.pool) * number // self._partitions
            if queries := super()._queries():
                return queries
        return []

    def _other_scores(self) -> Point:
        return {"partition": self._current}
