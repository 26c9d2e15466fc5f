"""Tables of BIOES transitions in which a step from one entity into one of another type is the sum of its two ends.

Such a table is *tied*. It is stored like any other, as [K + 1, K + 1], and `by_type` takes it as `steps`.
"""

from functools import cache

import numpy as np

from alner.arrays import Bools, Floats, Ints
from alner.crf.by_type import BEGIN, EDGE, END, OTHER, OUT, ROLES, SINGLE
from alner.crf.lanes import WIDTH

_CLOSING, _OPENING = [END, SINGLE], [BEGIN, SINGLE]
_ROUNDING = 1e-5  # of float32 weights
_WIDEST_STEP = 12.0  # beyond which taking a type's own part from the pooled state could lose precision


class Tying:
    """Converts between the two forms, for three or more `types`."""

    def __init__(self, types: int) -> None:
        tags = 1 + ROLES * np.arange(types) + np.arange(ROLES)[:, None]
        self._states: Ints = np.vstack([tags, np.zeros(types, int), np.full(types, 1 + ROLES * types)])
        self._across = np.ix_(tags[_CLOSING].ravel(), tags[_OPENING].ravel())
        self._differs: Bools = np.tile(~np.eye(types, dtype=bool), (2, 2))
        self._types = types

    def steps(self, table: Floats) -> Floats:
        """[7, 7, types] for the tied table that is nearest to this one. Illegal steps must have finite scores."""
        steps = np.zeros((OTHER + 1, OTHER + 1, self._types))
        steps[:OTHER, :OTHER] = table[self._states[:, None], self._states]
        across = table[self._across].astype(np.float64) * self._differs
        steps[_CLOSING, OTHER], steps[OTHER, _OPENING] = self._ends(across.sum(1), across.sum(0))
        return steps

    def table(self, steps: Floats) -> Floats:
        """The tied table that has these `steps`."""
        table = np.zeros((2 + ROLES * self._types,) * 2)
        table[self._across] = steps[_CLOSING, OTHER].reshape(-1, 1) + steps[OTHER, _OPENING].ravel()
        table[self._states[:, None], self._states] = steps[:OTHER, :OTHER]
        return table

    def tied(self, table: Floats) -> Floats:
        """The tied table that is nearest to this one."""
        return self.table(self.steps(table))

    def gradient(self, counts: Floats) -> Floats:
        """From the gradient for `steps`: that for the table, projected onto the tied tables."""
        counts = counts[:, :, : self._types]
        steps = counts.copy()
        steps[OUT : EDGE + 1, OUT : EDGE + 1] = counts[OUT : EDGE + 1, OUT : EDGE + 1, :1]
        steps[_CLOSING, OTHER], steps[OTHER, _OPENING] = self._ends(counts[_CLOSING, OTHER], counts[OTHER, _OPENING])
        return self.table(steps)

    def phi(self, table: Floats) -> Floats | None:
        """A table as `by_type` takes it, or None if it is not tied or its scores are too large for that."""
        steps = self.steps(table)
        is_tied = np.abs(self.table(steps) - table)[self._across].max() < _ROUNDING
        if not (is_tied and np.abs(steps).max() < _WIDEST_STEP):
            return None
        return np.pad(np.exp(steps), ((0, 0), (0, 0), (0, -self._types % WIDTH)))

    def _ends(self, row_sums: Floats, column_sums: Floats) -> tuple[Floats, Floats]:
        """u and v [2, types], by least squares, for entries u_i + v_j between different types that have these sums.

        With m entries in a row, U and V the sums over one type's two tags, and the sum of all v fixed at 0:

            m u_i - V = row_sums_i        m v_j + sum(u) - U = column_sums_j
        """
        rows, columns, m = row_sums.reshape(2, -1), column_sums.reshape(2, -1), 2 * (self._types - 1)
        columns = columns - rows.sum() / m
        u_of_type = (m * rows.sum(0) + 2 * columns.sum(0)) / (m * m - 4)
        v_of_type = (m * columns.sum(0) + 2 * rows.sum(0)) / (m * m - 4)
        return (rows + v_of_type) / m, (columns + u_of_type) / m


tying_for = cache(Tying)
