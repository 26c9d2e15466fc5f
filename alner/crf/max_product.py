"""Compiled best paths on ragged arrays, with the shapes of `sum_product`.

best[t, j] = emissions[t, j] + max_i (best[t - 1, i] + transitions[i, j])    (Viterbi 1967)
"""

import math

import numpy as np
from numba import prange

from alner.arrays import Floats, Ints
from alner.crf.compilation import parallel, serial
from alner.crf.simd import max_of_sums, widened


@parallel
def best_paths(emissions: Floats, offsets: Ints, transitions: Floats) -> Ints:
    """[T] O(K²) a token."""
    path, wide = np.empty(len(emissions), dtype=np.int64), widened(transitions, -math.inf)
    for s in prange(len(offsets) - 1):
        best_path(emissions[offsets[s] : offsets[s + 1]], wide, path[offsets[s] : offsets[s + 1]])
    return path


@serial
def best_path(scores: Floats, transitions: Floats, path: Ints) -> None:
    """Keeps no back pointers, so that a step is a plain vector maximum. The way back finds them in O(K)."""
    (length, tags), width = scores.shape, transitions.shape[1]
    best = np.empty((length, width))
    for j in range(tags):
        best[0, j] = transitions[tags, j] + scores[0, j]
    for t in range(1, length):
        max_of_sums(best, (t - 1) * width, 1, tags, transitions, best, t)
        for j in range(tags):
            best[t, j] += scores[t, j]
    following = tags
    for t in range(length - 1, -1, -1):
        highest, choice = -math.inf, 0
        for i in range(tags):
            score = best[t, i] + transitions[i, following]
            if score > highest:
                highest, choice = score, i
        path[t] = following = choice


@parallel
def top_paths(emissions: Floats, offsets: Ints, transitions: Floats, k: int) -> tuple[Ints, Floats]:
    """The k best paths [k, T] and their scores [k, S], which are -inf where there are fewer. O(k K²) a token."""
    paths, scores = np.empty((k, len(emissions)), dtype=np.int64), np.empty((k, len(offsets) - 1))
    for s in prange(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1]
        _top_paths(emissions[first:last], transitions, paths[:, first:last], scores[:, s])
    return paths, scores


@serial
def _top_paths(scores: Floats, transitions: Floats, paths: Ints, totals: Floats) -> None:
    """Keeps the k best prefixes that end in each tag. The edge is one more step, with one tag."""
    (length, tags), k = scores.shape, len(paths)
    best = np.full((length + 1, tags + 1, k), -math.inf)
    origin = np.zeros((length + 1, tags + 1, k), dtype=np.int32)  # tag * k + rank, one token earlier
    for j in range(tags):
        best[0, j, 0] = transitions[tags, j] + scores[0, j]
    for t in range(1, length + 1):
        for j in range(tags) if t < length else range(tags, tags + 1):
            emission = scores[t, j] if t < length else 0.0
            for i in range(tags):
                for rank in range(k):
                    score, place = best[t - 1, i, rank] + transitions[i, j] + emission, k - 1
                    if not score > best[t, j, place]:
                        break
                    while place and score > best[t, j, place - 1]:
                        best[t, j, place], origin[t, j, place] = best[t, j, place - 1], origin[t, j, place - 1]
                        place -= 1
                    best[t, j, place], origin[t, j, place] = score, i * k + rank
    for wanted in range(k):
        totals[wanted], state = best[length, tags, wanted], origin[length, tags, wanted]
        for t in range(length - 1, -1, -1):
            paths[wanted, t] = state // k
            state = origin[t, state // k, state % k]
