"""Best paths and span probabilities in plain NumPy, for a packaged model, which has neither torch nor numba.

Each step of a recurrence handles one position of all the sentences that are that long.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from alner.arrays import Bools, Floats, Ints, offsets_of

_MAX_SUMS = 1 << 18  # in one array, so that it stays in the processor's cache
_LOWEST = -200.0  # a score below the best, at which the probabilities still cannot underflow


class NumpyChain:
    """As `Chain.of_table`, with what decoding needs.

    Args:
        emissions: [T, K] A score for each token and tag.
        lengths: The number of tokens in each sentence.
        table: [K + 1, K + 1] The scores of the transitions, with the sentence's edge last. None is no transitions.
    """

    def __init__(self, emissions: Floats, lengths: Ints, table: Floats | None) -> None:
        self.offsets = offsets_of(lengths)
        self._emissions = emissions
        self._lengths = lengths
        self._table = table

    def best_path(self) -> Ints:
        """[T] best[t, j] = emissions[t, j] + max_i (best[t - 1, i] + transitions[i, j])    (Viterbi 1967)"""
        if self._table is None:
            return self._emissions.argmax(1)
        table = self._table.astype(self._emissions.dtype)
        best = [table[-1, :-1, None] + self._emissions[self._steps[0]].T]
        for tokens in self._steps[1:]:
            best.append(_max_of_sums(best[-1][:, : len(tokens)], table[:-1, :-1]) + self._emissions[tokens].T)
        path = np.empty(len(self._emissions), dtype=np.int64)
        following = np.full(len(self._lengths), -1)
        for tokens, scores in zip(self._steps[::-1], best[::-1], strict=True):
            tags = (scores + table[:-1, following[: len(tokens)]]).argmax(0)
            path[tokens] = following[: len(tokens)] = tags
        return path

    def path_avoiding(self, tag: int, tokens: Bools) -> Ints:
        """As `Distribution.path_avoiding`."""
        emissions = self._emissions.copy()
        emissions[tokens, tag] = -np.inf
        return NumpyChain(emissions, self._lengths, self._table).best_path()

    def marginals(self) -> Floats:
        """[T, K] The probability of each tag at each token."""
        _, forward, backward = self._messages
        return forward * backward

    def span_probability(self, firsts: Sequence[int], patterns: Sequence[Bools]) -> Floats:
        """As `Distribution.span_probability`: the forward recurrence over the allowed tags, closed by the backward."""
        if not len(firsts):
            return np.zeros(0)
        starts = np.array(firsts)
        pattern_offsets = offsets_of([len(pattern) for pattern in patterns])
        room = self.offsets[self.offsets.searchsorted(starts, side="right")] - starts
        lengths = np.minimum(np.diff(pattern_offsets), room)
        allowed = np.concatenate(patterns)
        potentials, forward, backward = self._messages
        reached = forward[starts] * allowed[pattern_offsets[:-1]]
        for place in range(1, lengths.max()):
            longer = np.flatnonzero(lengths > place)
            step = potentials[starts[longer] + place] * allowed[pattern_offsets[longer] + place]
            reached[longer] = self._moved(reached[longer]) * step
        return (reached * backward[starts + lengths - 1]).sum(1)

    @cached_property
    def _steps(self) -> list[Ints]:
        """For each position, the tokens that stand there, with the longest sentence's first."""
        order = np.argsort(-self._lengths, kind="stable")
        counts = (-self._lengths[order]).searchsorted(-np.arange(self._lengths.max()))
        starts = self.offsets[order]
        return [starts[:count] + position for position, count in enumerate(counts.tolist())]

    @cached_property
    def _weights(self) -> Floats:
        assert self._table is not None
        return np.exp(self._table.astype(np.float64))

    def _moved(self, rows: Floats) -> Floats:
        """The weight that these rows of probabilities pass on to each tag of the next token."""
        return rows.sum(1, keepdims=True) if self._table is None else rows @ self._weights[:-1, :-1]

    @cached_property
    def _messages(self) -> tuple[Floats, Floats, Floats]:
        """[T, K] thrice: potentials, scaled so that each forward row sums to 1; forward; backward (Rabiner 1989)."""
        shifted = self._emissions - self._emissions.max(1, keepdims=True)
        potentials = np.exp(np.maximum(shifted, _LOWEST), dtype=np.float64)
        if self._table is None:
            potentials /= potentials.sum(1, keepdims=True)
            return potentials, potentials, np.ones_like(potentials)
        forward = np.empty_like(potentials)
        for position, tokens in enumerate(self._steps):
            incoming = self._moved(forward[tokens - 1]) if position else self._weights[-1, :-1]
            potentials[tokens] /= (incoming * potentials[tokens]).sum(1, keepdims=True)
            forward[tokens] = incoming * potentials[tokens]
        backward = np.empty_like(potentials)
        lasts, to_edge = self.offsets[1:] - 1, self._weights[:-1, -1]
        backward[lasts] = to_edge / (forward[lasts] @ to_edge)[:, None]
        for tokens in self._steps[:0:-1]:
            backward[tokens - 1] = (potentials[tokens] * backward[tokens]) @ self._weights[:-1, :-1].T
        return potentials, forward, backward


def _max_of_sums(best: Floats, transitions: Floats) -> Floats:
    """[K, sentences] For each tag j, max_i (best[i] + transitions[i, j])."""
    result = np.empty(best.shape, dtype=best.dtype)
    width = max(_MAX_SUMS // transitions.size, 1)
    for first in range(0, best.shape[1], width):
        columns = slice(first, first + width)
        (best[:, None, columns] + transitions[:, :, None]).max(0, out=result[:, columns])
    return result
