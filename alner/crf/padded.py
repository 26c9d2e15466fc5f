"""The CRF layer's two common calls on the CPU, each as one kernel that reads the padded batch in place.

Packing a batch with torch and unpacking its gradient would take longer than the chain itself. Shapes: `emissions` are
[S, L, K], and `mask` and `tags` are [S, L].
"""

import math

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.crf.compilation import BLOCKS, parallel, serial
from alner.crf.max_product import best_path
from alner.crf.simd import widened
from alner.crf.sum_product import Transitions, exponentials, sentence

UNLABELLED = -100


@parallel
def log_likelihood(
    emissions: Floats, mask: Bools, tags: Ints, transitions: Floats, gradient: Floats, with_counts: bool
) -> tuple[float, Floats]:
    """The sum over the batch, and the gradient of `transitions`. Fills `gradient`, that of `emissions`."""
    size = len(transitions) if with_counts else 0
    losses, counts = np.empty(len(mask)), np.zeros((min(BLOCKS, len(mask)), size, size))
    phi, transposed, shift = exponentials(transitions)
    for block in prange(len(counts)):
        table = Transitions(transitions, phi, transposed, shift)
        for s in range(block * len(mask) // len(counts), (block + 1) * len(mask) // len(counts)):
            losses[s] = _loss(emissions[s], mask[s], tags[s], table, gradient[s], counts[block])
    return _negated_sums(losses, counts)


@serial
def _loss(emissions: Floats, mask: Bools, tags: Ints, table: Transitions, gradient: Floats, counts: Floats) -> float:
    scores, places = _gathered(emissions, mask)
    allowed, marginals = np.zeros(scores.shape, dtype=np.bool_), np.empty(scores.shape)
    for t, place in enumerate(places):
        if tags[place] == UNLABELLED:
            allowed[t].fill(True)
        else:
            allowed[t, tags[place]] = True
    loss = sentence(scores, allowed, table, marginals, counts)
    gradient.fill(0)
    for t, place in enumerate(places):
        for j in range(scores.shape[1]):
            gradient[place, j] = -marginals[t, j]
    return loss


@serial
def _negated_sums(losses: Floats, counts: Floats) -> tuple[float, Floats]:
    total = np.zeros(counts.shape[1:])
    for block in counts:
        for i in range(len(total)):
            for j in range(len(total)):
                total[i, j] -= block[i, j]
    return -losses.sum(), total


@parallel
def best_paths(emissions: Floats, mask: Bools, offsets: Ints, transitions: Floats) -> Ints:
    path, wide = np.empty(offsets[-1], dtype=np.int64), widened(transitions, -math.inf)
    for s in prange(len(mask)):
        best_path(_gathered(emissions[s], mask[s])[0], wide, path[offsets[s] : offsets[s + 1]])
    return path


@serial
def _gathered(emissions: Floats, mask: Bools) -> tuple[Floats, Ints]:
    places, length = np.empty(len(mask), dtype=np.int64), 0
    for place in range(len(mask)):
        places[length] = place
        length += mask[place]
    scores = np.empty((length, emissions.shape[1]))
    for t in range(length):
        for j in range(emissions.shape[1]):
            scores[t, j] = emissions[places[t], j]
    return scores, places[:length]


@serial
def offsets_of_mask(mask: Bools) -> Ints:
    """[S + 1], or nothing if a sentence is empty."""
    offsets = np.zeros(len(mask) + 1, dtype=np.int64)
    for s in range(len(mask)):
        length = 0
        for place in range(mask.shape[1]):
            length += mask[s, place]
        if not length:
            return offsets[:0]
        offsets[s + 1] = offsets[s] + length
    return offsets


@serial
def tags_are_valid(tags: Ints, mask: Bools, size: int) -> bool:
    valid = True
    for s in range(len(mask)):
        for place in range(mask.shape[1]):
            tag = tags[s, place]
            valid &= (not mask[s, place]) | ((tag >= 0) & (tag < size)) | (tag == UNLABELLED)
    return valid
