"""Batches that do not ask the same thing twice."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from alner.acquisition.selection import Candidates, Selection
from alner.acquisition.utilities import Margin
from alner.arrays import Floats, Ints, offsets_of, row_of_item
from alner.crf.compilation import serial
from alner.errors import require_share

_BLOCK = 256  # candidates looked at together
_MAX_CANDIDATES = 4096  # beyond the batch's own size
_MIN_SHARE = 0.2  # of the doubt on the sentence's most doubtful token, for a token to count as uncertain
_MAX_TOKENS = 32  # uncertain tokens of one sentence


@dataclass
class _Doubts:
    """A candidate's uncertain tokens."""

    row: int
    utility: float
    vectors: Floats
    """A vector of length 1 for each token."""
    shares: Floats
    """Each token's share of the sentence's doubt. They add up to 1."""
    nearest: Floats
    """Each token's highest similarity to a token of the first `compared` sentences of the batch."""
    compared: int = 0


class Diverse(Selection):
    """Take sentences greedily, discounting each uncertain token by its similarity to those already in the batch.

    A sentence's utility is spread over its tokens by their margins. A token keeps all of its part up to a cosine of
    `threshold` to its nearest token in the batch, and none at a cosine of 1. Since a discount only grows, the next
    candidates need a look only once the best so far has fallen below them (lazy greedy, Minoux 1978).

    Exact duplicates are asked once, in this batch or an earlier one.

    Args:
        threshold: The cosine above which a token counts as alike to one in the batch.

    Raises:
        AlnerError: Unless `threshold` is at least 0 and below 1.
    """

    needs_token_vectors = True

    def __init__(self, threshold: float = 0.5) -> None:
        require_share("threshold", threshold)
        self.threshold = threshold

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        ranking = candidates.distinct()[: n + _MAX_CANDIDATES]
        waiting = _doubts(candidates, ranking)
        seen = 0  # candidates that have entered the heap
        heap: list[tuple[float, int, _Doubts]] = []
        batch: list[_Doubts] = []
        taken = np.empty((0, 0), dtype=np.float32)  # the vectors of the batch's uncertain tokens
        offsets = [0]  # where each sentence of the batch starts in those
        while len(batch) < min(n, len(ranking)):
            if seen < len(ranking) and (not heap or -heap[0][0] < candidates.utility[ranking[seen]]):
                doubts = next(waiting)
                heapq.heappush(heap, (-doubts.utility, seen, doubts))
                seen += 1
            _, rank, best = heapq.heappop(heap)
            if best.compared < len(batch):
                _raise_to_nearest(best.vectors, taken[offsets[best.compared] : offsets[-1]], best.nearest)
                best.compared = len(batch)
                heapq.heappush(heap, (-self._discounted(best), rank, best))
            else:
                taken = _appended(taken, offsets[-1], best.vectors)
                offsets.append(offsets[-1] + len(best.vectors))
                batch.append(best)
        return np.array([doubts.row for doubts in batch], dtype=np.int64)

    def _discounted(self, doubts: _Doubts) -> float:
        kept = np.minimum((1 - doubts.nearest) / (1 - self.threshold), 1)
        return doubts.utility * max(float((doubts.shares * kept).sum()), 0)


def _doubts(candidates: Candidates, ranking: Ints) -> Iterator[_Doubts]:
    """Yield the candidates in the order of `ranking`, computing a block of them only when it is reached."""
    for rows in np.split(ranking, range(_BLOCK, len(ranking), _BLOCK)):
        words = candidates.words.take(rows)
        margins = (Margin().of_tokens(posterior.marginals()) for posterior in candidates.tagger.posteriors(words))
        doubt = np.maximum(np.concatenate([part.numpy(force=True) for part in margins]), 1e-12)
        tokens = _uncertain(doubt, words.offsets)
        vectors = candidates.tagger.token_vectors(words, tokens).astype(np.float32)
        vectors /= np.maximum(np.sqrt(np.einsum("td,td->t", vectors, vectors)), 1e-12)[:, None]
        edges = offsets_of(np.bincount(row_of_item(words.offsets)[tokens])).tolist()
        for row, first, last in zip(rows.tolist(), edges, edges[1:], strict=False):
            shares = doubt[tokens[first:last]]
            nearest = np.zeros(len(shares))
            yield _Doubts(row, candidates.utility[row], vectors[first:last], shares / shares.sum(), nearest)


def _uncertain(doubt: Floats, offsets: Ints) -> Ints:
    """Return the most doubtful tokens of each sentence, sentence by sentence."""
    rows = row_of_item(offsets)
    order = np.lexsort((-doubt, rows))
    place = np.arange(len(rows)) - offsets[rows]
    highest = doubt[order[offsets[rows]]]
    return order[(place < _MAX_TOKENS) & (doubt[order] >= _MIN_SHARE * highest)]


def _appended(buffer: Floats, used: int, rows: Floats) -> Floats:
    """Write `rows` after the `used` ones, in a larger buffer if they do not fit."""
    if used + len(rows) > len(buffer):
        buffer = np.resize(buffer, (2 * (used + len(rows)), rows.shape[1]))
    buffer[used : used + len(rows)] = rows
    return buffer


@serial
def _raise_to_nearest(vectors: Floats, others: Floats, nearest: Floats) -> None:
    for j in range(len(others)):
        for i in range(len(vectors)):
            cosine = np.float32(0)
            for d in range(vectors.shape[1]):
                cosine += vectors[i, d] * others[j, d]
            nearest[i] = max(nearest[i], cosine)
