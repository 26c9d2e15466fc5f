"""Short rounds on a large pool: a sparse tagger chooses the few sentences that a slow one gets to see."""

import numpy as np

from alner.acquisition import Candidates, Diverse, Margin
from alner.arrays import Floats, Ints
from alner.errors import require_at_least
from alner.loop.shortlist import Batch, Shortlist
from alner.storage import Checkpoint
from alner.taggers import Examples, FeatureCRF, Tagger

LARGE_POOL = 20_000
"""Sentences, above which a slow tagger gets a cascade unless it is told otherwise."""
_MAX_KEPT = 1000  # candidates


class Cascade(Shortlist):
    """Lets a quick `FeatureCRF` choose the candidates that a slow tagger scores. Give it to a learner as `subsample`.

    The best of the earlier candidates, which are encoded already, stay beside the new ones.

    Args:
        passed: The new candidates in a round, for each sentence of the batch.
        sample: The random sentences that the quick tagger scores in a round. None is the whole pool.

    Raises:
        AlnerError: If a value is below 1.
    """

    def __init__(self, passed: float = 1.2, sample: int | None = 10_000) -> None:
        super().__init__()
        require_at_least("passed", passed, 1)
        require_at_least("sample", sample, 1)
        self.passed = passed
        self._sample = Shortlist(sample)
        self._sieve: FeatureCRF | None = None

    @property
    def is_whole_pool(self) -> bool:
        return False

    def fit(self, tagger: Tagger, examples: Examples, rng: np.random.Generator) -> None:
        if self._sieve is None:
            self._sieve = FeatureCRF(tagger.language, transitions=tagger.fitted_tagset.transitions)
        self._sieve.fit(examples.views()[0], rng)

    def draw(self, batch: Batch, rng: np.random.Generator) -> Ints:
        is_kept, wanted = np.isin(batch.free, self._rows), round(self.passed * batch.n)
        kept, rest = batch.free[is_kept], batch.free[~is_kept]
        if len(rest) <= wanted:
            return batch.free
        rows = self._sample.draw(batch._replace(free=rest, n=wanted), rng)
        if self._sieve is None:  # the tagger was given fitted
            return np.union1d(kept, rng.choice(rows, wanted, replace=False))
        words, covered = batch.pool.take(rows), batch.pool.take(np.concatenate([batch.asked, kept]))
        passed = rows[
            Diverse()(Candidates(words, Margin()(self._sieve, words, rng), self._sieve, covered, rng), wanted)
        ]
        return np.union1d(kept, passed if len(passed) else rows)  # or else all are duplicates

    def note(self, rows: Ints, utility: Floats) -> None:
        best = np.sort(np.argsort(-utility, kind="stable")[:_MAX_KEPT])
        self._rows, self._utility = rows[best], utility[best]

    def state(self) -> Checkpoint:
        return super().state().with_parts({"sieve": self._sieve.state()} if self._sieve else {})

    def restore(self, state: Checkpoint) -> None:
        super().restore(state)
        if sieve := state.part("sieve"):
            self._sieve = FeatureCRF(**sieve.values["settings"])
            self._sieve.restore(sieve)


def usual_shortlist(tagger: Tagger, pool_size: int, cascade: Cascade) -> Shortlist:
    """The cascade for a slow tagger on a large pool, and otherwise the whole pool."""
    return cascade if tagger.is_slow and pool_size > LARGE_POOL else Shortlist()
