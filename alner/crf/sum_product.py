"""Compiled forward-backward on ragged arrays, in float64. O(K²) a token.

Shapes: `emissions`, `allowed` and `marginals` are [T, K]. `transitions` and `counts` are [K + 1, K + 1], from row to
column, with index K for the edge of the sentence.

The recurrences run on probabilities, rescaled at each token (Rabiner 1989), which takes K exponentials a token. With
phi = exp(transitions), psi = exp(emissions), c[t] the sum of alpha[t], and the edge as a token at 0 and at n + 1:

    alpha[t]    = (alpha[t - 1] @ phi) * psi[t] / c[t - 1]
    beta[t - 1] = phi @ (beta[t] * psi[t] / c[t - 1])
    log Z       = sum_t log c[t]

A sentence in which a possible tag's weight nears underflow is done again on logarithms, so any scores are exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.crf.compilation import parallel, serial
from alner.crf.simd import exponentiate, sum_of_products, widened

_TINY = 1e-100
_LOWEST_EMISSION = -240.0  # below the token's best: its exponential is below _TINY
_WIDEST_TRANSITIONS = 200.0  # the product of all three is still above underflow


class Transitions(NamedTuple):
    scores: Floats
    phi: Floats
    """exp(scores - shift), padded."""
    transposed: Floats
    shift: float
    """NaN if the scores lie too far apart for probabilities."""


@parallel
def forward_backward(
    emissions: Floats, offsets: Ints, transitions: Floats, allowed: Bools, blocks: Ints, with_counts: bool
) -> tuple[Floats, Floats, Floats]:
    """log Z [S], and its gradients: the marginals, and the expected transition counts in each block of sentences.

    If `allowed` has rows, the same for the loss `log Z - log Z(allowed)`.
    """
    size = len(transitions) if with_counts else 0
    values, marginals = np.empty(len(offsets) - 1), np.empty(emissions.shape)
    counts = np.empty((len(blocks) - 1, size, size))
    phi, transposed, shift = exponentials(transitions)
    for block in prange(len(blocks) - 1):
        table = Transitions(transitions, phi, transposed, shift)
        counts[block].fill(0.0)
        for s in range(blocks[block], blocks[block + 1]):
            tokens = slice(offsets[s], offsets[s + 1])
            values[s] = sentence(emissions[tokens], allowed[tokens], table, marginals[tokens], counts[block])
    return values, marginals, counts


@serial
def exponentials(transitions: Floats) -> tuple[Floats, Floats, float]:
    highest, lowest = -math.inf, math.inf
    for entry in transitions.ravel():
        score = float(entry)
        if score > -math.inf:
            highest, lowest = max(highest, score), min(lowest, score)
    phi = widened(transitions, -math.inf)
    flat = phi.ravel()
    for i in range(len(flat)):
        flat[i] -= highest
    exponentiate(flat, -_WIDEST_TRANSITIONS)
    transposed = np.zeros(phi.shape)
    for i in range(len(phi)):
        for j in range(len(phi)):
            transposed[j, i] = phi[i, j]
    return phi, transposed, highest if 0 <= highest - lowest < _WIDEST_TRANSITIONS else math.nan


@serial
def sentence(scores: Floats, allowed: Bools, table: Transitions, marginals: Floats, counts: Floats) -> float:
    """`forward_backward` for one sentence: sets `marginals`, and adds to `counts` if that has rows."""
    marginals.fill(0.0)
    log_z = _add(scores, table, 1.0, marginals, counts)
    if not len(allowed):
        return log_z
    path = _only_path(allowed)
    if len(path):
        return log_z - _subtract_path(scores, table.scores, path, marginals, counts)
    return log_z - _add(_masked(scores, allowed), table, -1.0, marginals, counts)


@serial
def _add(scores: Floats, table: Transitions, sign: float, marginals: Floats, counts: Floats) -> float:
    """log Z of one sentence. Adds its gradients, times `sign`."""
    psi, log_z = _scaled_emissions(scores, table.phi.shape[1])
    alpha = np.empty(psi.shape)
    log_z += _forward(psi, table.phi, alpha) + table.shift * (len(scores) + 1)
    if math.isnan(log_z) or log_z == -math.inf:
        return _add_by_logarithms(scores, table.scores, sign, marginals, counts)
    _backward(alpha, psi, table.transposed, sign, marginals)
    pairs = np.empty((1, psi.shape[1]))
    for i in range(len(counts)):
        sum_of_products(alpha, i, psi.shape[1], len(psi) - 1, psi[1:], pairs, 0)
        for j in range(len(counts)):
            counts[i, j] += pairs[0, j] * table.phi[i, j]
    return log_z


@serial
def _scaled_emissions(scores: Floats, width: int) -> tuple[Floats, float]:
    """psi [n + 2, width] with each row's maximum at 1, and the log of all that was divided out."""
    length, tags = scores.shape
    psi, shift = np.full((length + 2, width), -math.inf), 0.0
    psi[0, tags] = psi[length + 1, tags] = 0.0
    for t in range(length):
        highest = -math.inf
        for j in range(tags):
            highest = scores[t, j] if scores[t, j] > highest else highest
        for j in range(tags):
            psi[t + 1, j] = scores[t, j] - highest
        shift += highest
    exponentiate(psi.ravel(), _LOWEST_EMISSION)
    return psi, shift


@serial
def _forward(psi: Floats, phi: Floats, alpha: Floats) -> float:
    """Fills `alpha` and divides `psi[t]` by c[t - 1]. Gives the sum of log c, or NaN near underflow."""
    steps, width = psi.shape
    for j in range(width):
        alpha[0, j] = psi[0, j]
    log_z, product, c, faint = 0.0, 1.0, 1.0, 0.0
    for t in range(1, steps):
        sum_of_products(alpha, (t - 1) * width, 1, len(phi), phi, alpha, t)
        scale, c = 1 / c, 0.0
        for j in range(width):
            factor = psi[t, j] * scale if alpha[t, j] > 0 else psi[t, j] * 0.0
            weight = alpha[t, j] * factor
            psi[t, j], alpha[t, j] = factor, weight
            c += weight
            faint += weight if weight < _TINY else 0.0
        product *= c
        if not _TINY < product < 1 / _TINY:
            log_z, product = log_z + math.log(product), 1.0
    return math.nan if faint else log_z + math.log(product)


@serial
def _backward(alpha: Floats, psi: Floats, transposed: Floats, sign: float, marginals: Floats) -> None:
    """Multiplies `psi` by beta, so that alpha[t - 1, i] phi[i, j] psi[t, j] is the probability of a transition."""
    (length, tags), width = marginals.shape, psi.shape[1]
    psi[length + 1, tags] *= sign / alpha[length + 1, tags]
    beta = np.empty((1, width))
    for t in range(length - 1, -1, -1):
        sum_of_products(psi, (t + 2) * width, 1, tags + 1, transposed, beta, 0)
        for j in range(tags):
            marginals[t, j] += alpha[t + 1, j] * beta[0, j]
            psi[t + 1, j] *= beta[0, j]


@serial
def _only_path(allowed: Bools) -> Ints:
    """The path, if each token has one allowed tag, and otherwise an empty array."""
    path = np.empty(len(allowed), dtype=np.int64)
    for t in range(len(allowed)):
        found, tag = 0, 0
        for j in range(allowed.shape[1]):
            found += allowed[t, j]
            tag += j * allowed[t, j]
        if found != 1:
            return path[:0]
        path[t] = tag
    return path


@serial
def _subtract_path(scores: Floats, transitions: Floats, path: Ints, marginals: Floats, counts: Floats) -> float:
    previous = edge = scores.shape[1]
    total = 0.0
    for t in range(len(path) + 1):
        tag = path[t] if t < len(path) else edge
        total += transitions[previous, tag]
        if len(counts):
            counts[previous, tag] -= 1
        if tag != edge:
            total += scores[t, tag]
            marginals[t, tag] -= 1
        previous = tag
    return total


@serial
def _masked(scores: Floats, allowed: Bools) -> Floats:
    masked = np.empty(scores.shape)
    for t in range(len(scores)):
        for j in range(scores.shape[1]):
            masked[t, j] = scores[t, j] if allowed[t, j] else -math.inf
    return masked


@serial
def _add_by_logarithms(scores: Floats, transitions: Floats, sign: float, marginals: Floats, counts: Floats) -> float:
    length, tags = scores.shape
    before, after = np.empty(scores.shape), np.empty(scores.shape)
    log_z = _log_messages(scores, transitions, before, after)
    if log_z == -math.inf:
        return log_z
    for t in range(length):
        for j in range(tags):
            rest = scores[t, j] + after[t, j] - log_z
            marginal = sign * math.exp(before[t, j] + rest)
            marginals[t, j] += marginal
            if len(counts):
                counts[tags, j] += marginal * (t == 0)
                counts[j, tags] += marginal * (t == length - 1)
                for i in range(tags if t else 0):
                    counts[i, j] += sign * math.exp(before[t - 1, i] + scores[t - 1, i] + transitions[i, j] + rest)
    return log_z


@parallel
def log_messages(emissions: Floats, offsets: Ints, transitions: Floats) -> tuple[Floats, Floats]:
    """[T, K] twice: for each token and tag, the log weight of all that comes before it, and of all that comes after."""
    before, after = np.empty(emissions.shape), np.empty(emissions.shape)
    for s in prange(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1]
        _log_messages(emissions[first:last], transitions, before[first:last], after[first:last])
    return before, after


@serial
def _log_messages(scores: Floats, transitions: Floats, before: Floats, after: Floats) -> float:
    length, tags = scores.shape
    terms = np.empty(tags)
    for j in range(tags):
        before[0, j], after[length - 1, j] = transitions[tags, j], transitions[j, tags]
    for t in range(1, length):
        u = length - t
        for j in range(tags):
            for i in range(tags):
                terms[i] = before[t - 1, i] + scores[t - 1, i] + transitions[i, j]
            before[t, j] = _log_sum_exp(terms)
            for i in range(tags):
                terms[i] = transitions[j, i] + scores[u, i] + after[u, i]
            after[u - 1, j] = _log_sum_exp(terms)
    for j in range(tags):
        terms[j] = before[0, j] + scores[0, j] + after[0, j]
    return _log_sum_exp(terms)


@serial
def _log_sum_exp(terms: Floats) -> float:
    highest, total = -math.inf, 0.0
    for term in terms:
        highest = max(highest, term)
    for term in terms:
        if not term <= highest - 40:  # anything smaller is below float64's resolution
            total += math.exp(term - highest)
    return highest + math.log(total)
