"""When a learner that serves people fits, and how far ahead it chooses."""

from collections.abc import Iterator

import numpy as np

from alner.loop.answers import Query
from alner.loop.cascade import LARGE_POOL, Cascade
from alner.loop.learner import ActiveLearner
from alner.loop.shortlist import Shortlist

MIN_LABELS_TO_CHOOSE = 10
MAX_QUEUED = 400
_SLICE = 4096  # tokens that are encoded in one step


class Pacer:
    """Drives a learner for people who do not wait for it. A web project's worker and its simulation both use this.

    People take sentences from a queue. Whenever answers have come, the model is fitted and the queue is chosen anew.

    Args:
        learner: The learner to drive.
        batch_size: The labelled sentences between two of the monitor's readings.
        handed_out: The items that people have been given so far.
    """

    def __init__(self, learner: ActiveLearner, batch_size: int, handed_out: int = 0) -> None:
        self.learner = learner
        self.batch_size = batch_size
        self.handed_out = handed_out
        """The count when the queue was last chosen."""
        self._has_chosen = False

    def encode_pool(self) -> Iterator[None]:
        """Compute a small pool's frozen vectors, a slice at each step. Until all are there, a cascade selects."""
        learner, selector = self.learner, self.learner.engine.selector
        if not learner.tagger.caches_vectors or not learner.engine.selects_by_model:
            return
        if selector.shortlist.is_whole_pool:
            selector.shortlist = Cascade()
        words = learner.pool.words
        if len(words) > LARGE_POOL:
            return
        for chunk in words.take(np.argsort(words.lengths, kind="stable")).chunks(_SLICE):
            selector.tagger.prepare(chunk)
            yield
        if isinstance(selector.shortlist, Cascade):
            selector.shortlist = Shortlist()

    def fit(self) -> None:
        """Fit the model. The monitor's rules expect a batch between two readings, so it takes none before that.

        Between readings, the student waits for the learner's `finish`, since the next sentences matter more.
        """
        history = self.learner.monitor.history
        at_last_reading = history[-1]["sentences"] if history else 0
        if self.learner.engine.labelled_count - at_last_reading >= self.batch_size:
            self.learner.fit()
        else:
            self.learner.refit(finish=False)

    def queue(self, handed_out: int) -> list[Query] | None:
        """Choose enough for three more fits at the present pace. None, while the present queue should stay.

        That is while the seed set is asked. A costly hint is asked about all that is queued, so with one a queue also
        stays for a batch.

        Args:
            handed_out: The items that people have been given so far.
        """
        if self.learner.engine.is_sampling:  # its order is fixed, and no random sentence can stand in for it
            return self.learner.rank(MAX_QUEUED)
        if not self._can_choose():
            return None
        pace = handed_out - self.handed_out
        if self._has_chosen and pace < self.batch_size and any(hint.is_costly for hint in self.learner.hints):
            return None
        self._has_chosen = True
        self.handed_out = handed_out
        return self.learner.rank(min(max(2 * self.batch_size, 3 * pace), MAX_QUEUED))

    def _can_choose(self) -> bool:
        learner = self.learner
        if not learner.engine.has_model:
            return learner.goal is not None and not learner.remaining
        labelled = learner.engine.labelled_count + sum(map(len, learner.engine.extra_examples.values()))
        return (
            learner.engine.has_initial_model
            or bool(learner.hints)
            or labelled >= min(self.batch_size, MIN_LABELS_TO_CHOOSE)
        )
