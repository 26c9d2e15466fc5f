"""Short rounds for slow models: which of the free sentences are scored."""

import numpy as np

from alner.arrays import Floats, Ints
from alner.errors import AlnerError, require_at_least, require_share
from alner.storage import Bundle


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

    def draw(self, free: Ints, least: int, round_number: int, rng: np.random.Generator) -> Ints:
        """Sorted rows out of `free`."""
        size = max(self.size or len(free), least)
        if size >= len(free) or (self.full_pass_every and (round_number - 1) % self.full_pass_every == 0):
            return free
        ranked = self._rows[np.lexsort((rng.random(len(self._rows)), -self._utility))]
        again = ranked[np.isin(ranked, free)][: round(self.rescore * size)]
        return np.sort(np.concatenate([again, rng.choice(np.setdiff1d(free, again), size - len(again), replace=False)]))

    def note(self, rows: Ints, utility: Floats) -> None:
        if self.rescore:
            self._rows, latest = np.unique(np.concatenate([rows, self._rows]), return_index=True)
            self._utility = np.concatenate([utility, self._utility])[latest]

    def state(self) -> Bundle:
        return Bundle({}, {"rows": self._rows, "utility": self._utility})

    def restore(self, state: Bundle) -> None:
        self._rows, self._utility = state.arrays["rows"], state.arrays["utility"]
