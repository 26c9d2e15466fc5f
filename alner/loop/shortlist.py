"""Short rounds for slow models: which of the free sentences are scored."""

from typing import NamedTuple

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.errors import AlnerError, require_at_least, require_share
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger


class Batch(NamedTuple):
    """What is wanted: up to n of the `free` rows of the pool."""

    pool: Words
    free: Ints
    asked: Ints
    n: int
    round: int


class Shortlist:
    """`size` sentences a round, or all. Of them, the share `rescore` are those whose last utility was highest (Tsvigun
    et al. 2022), and the rest are random. With `full_pass_every`, all are scored in round 1 and that often after it.
    """

    def __init__(self, size: int | None = None, rescore: float = 0.0, full_pass_every: int | None = None) -> None:
        require_at_least("loop.subsample", size, 1)
        require_share("loop.rescore", rescore)
        require_at_least("loop.full_pass_every", full_pass_every, 1)
        if size is None and (rescore or full_pass_every):
            raise AlnerError("loop.rescore and loop.full_pass_every choose a part of the pool. Set loop.subsample too.")
        self.size, self.rescore, self.full_pass_every = size, rescore, full_pass_every
        self._rows: Ints = np.empty(0, dtype=np.int64)
        self._utility: Floats = np.empty(0)

    @property
    def is_whole_pool(self) -> bool:
        return self.size is None

    def fit(self, tagger: Tagger, examples: Examples, rng: np.random.Generator) -> None:
        """Is called after each fit of the tagger."""

    def draw(self, batch: Batch, rng: np.random.Generator) -> Ints:
        """Sorted rows out of the free ones."""
        free, size = batch.free, max(self.size or len(batch.free), batch.n)
        if size >= len(free) or (self.full_pass_every and (batch.round - 1) % self.full_pass_every == 0):
            return free
        ranked = self._rows[np.lexsort((rng.random(len(self._rows)), -self._utility))]
        again = ranked[np.isin(ranked, free)][: round(self.rescore * size)]
        others = rng.choice(free[~np.isin(free, again)], size - len(again), replace=False)
        return np.sort(np.concatenate([again, others]))

    def note(self, rows: Ints, utility: Floats) -> None:
        if self.rescore:
            self._rows, latest = np.unique(np.concatenate([rows, self._rows]), return_index=True)
            self._utility = np.concatenate([utility, self._utility])[latest]

    def state(self) -> Checkpoint:
        return Checkpoint({}, {"rows": self._rows, "utility": self._utility})

    def restore(self, state: Checkpoint) -> None:
        self._rows, self._utility = state.arrays["rows"], state.arrays["utility"]
