"""Short rounds for slow models: which of the free sentences are scored."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.errors import AlnerError, require_at_least, require_share
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger


class Batch(NamedTuple):
    """What is wanted: up to `n` of the `free` rows of the pool, in that `round`, given those already `asked`."""

    pool: Words
    free: Ints
    asked: Ints
    n: int
    round: int

    def after(self, scored: Ints, chosen: Ints) -> Batch:
        """What is still wanted once some rows have been scored, and some of those chosen. Their duplicates go too."""
        if len(chosen) == self.n:
            return self._replace(n=0)
        free = self.free[~np.isin(self.pool.keys[self.free], self.pool.keys[scored])]
        return self._replace(free=free, asked=np.concatenate([self.asked, chosen]), n=self.n - len(chosen))


class Shortlist:
    """Scores only a part of the pool in each round (Tsvigun et al. 2022). Give it to a learner as `subsample`.

    Args:
        size: The sentences that are scored in a round. None is all.
        rescore: The share of them that are those whose last utility was highest. The rest are random.
        full_pass_every: If given, the whole pool is scored in round 1, and again after so many rounds.

    Raises:
        AlnerError: If a value is out of range, or `rescore` or `full_pass_every` is given without a `size`.

    Examples:
        >>> ActiveLearner(pool, subsample=Shortlist(1000, rescore=0.7, full_pass_every=5))
    """

    def __init__(self, size: int | None = None, rescore: float = 0.0, full_pass_every: int | None = None) -> None:
        require_at_least("size", size, 1)
        require_share("rescore", rescore)
        require_at_least("full_pass_every", full_pass_every, 1)
        if size is None and (rescore or full_pass_every):
            raise AlnerError("`rescore` and `full_pass_every` choose a part of the pool. Set `size` too.")
        self.size = size
        self.rescore = rescore
        self.full_pass_every = full_pass_every
        self._rows: Ints = np.empty(0, dtype=np.int64)
        self._utility: Floats = np.empty(0)

    @property
    def is_whole_pool(self) -> bool:
        """Whether every free sentence is scored in every round."""
        return self.size is None

    def fit(self, tagger: Tagger, examples: Examples, rng: np.random.Generator) -> None:
        """Is called after each fit of the tagger, with the same examples."""

    def draw(self, batch: Batch, rng: np.random.Generator) -> Ints:
        """Give the free rows that are to be scored for a batch, sorted. It changes nothing."""
        free = batch.free
        size = max(self.size or len(free), batch.n)
        if size >= len(free) or (self.full_pass_every and (batch.round - 1) % self.full_pass_every == 0):
            return free
        ranked = self._rows[np.lexsort((rng.random(len(self._rows)), -self._utility))]
        again = ranked[np.isin(ranked, free)][: round(self.rescore * size)]
        others = rng.choice(free[~np.isin(free, again)], size - len(again), replace=False)
        return np.sort(np.concatenate([again, others]))

    def note(self, rows: Ints, utility: Floats) -> None:
        """Remember the utility that these rows had, for later draws."""
        if self.rescore:
            self._rows, latest = np.unique(np.concatenate([rows, self._rows]), return_index=True)
            self._utility = np.concatenate([utility, self._utility])[latest]

    def state(self) -> Checkpoint:
        """What it remembers, to be saved."""
        return Checkpoint({}, {"rows": self._rows, "utility": self._utility})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        self._rows = state.arrays["rows"]
        self._utility = state.arrays["utility"]
