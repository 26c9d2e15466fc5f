"""Compiled forward-backward on ragged arrays, in float64. O(K²) a token.

Shapes: `emissions`, `allowed` and `marginals` are [T, K]. `transitions` and `counts` are [K + 1, K + 1], from row to
column, with index K for the edge of the sentence. A sentence is the tokens `first:last`.

The recurrences run on probabilities, rescaled at each token (Rabiner 1989), which takes K exponentials a token:

    alpha[t, j] = psi[t, j] * sum_i alpha[t - 1, i] * phi[i, j] / c[t]
    beta[t, i]  = sum_j phi[i, j] * psi[t + 1, j] * beta[t + 1, j] / c[t + 1]
    log Z       = sum_t log c[t]

A sentence in which a possible tag's weight nears underflow is done again on logarithms, so any scores are exact.
"""

import math

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.crf.compilation import parallel, serial

_TINY = 1e-100
_WIDEST = 200.0  # of the range of transition scores: exp(-_WIDEST) * _TINY is still far from underflow


@parallel
def forward_backward(
    emissions: Floats, offsets: Ints, transitions: Floats, allowed: Bools, blocks: Ints, with_counts: bool
) -> tuple[Floats, Floats, Floats]:
    """log Z [S], and its gradients: the marginals, and the expected transition counts in each block of sentences.

    If `allowed` has rows, the same for the loss `log Z - log Z(allowed)`.
    """
    tags = emissions.shape[1]
    values = np.empty(len(offsets) - 1)
    marginals = np.empty(emissions.shape)
    counts = np.empty((len(blocks) - 1 if with_counts else 0, tags + 1, tags + 1))
    factors, shift = _factors(transitions)
    for block in prange(len(blocks) - 1):
        its_counts = counts[block] if with_counts else np.empty((0, 0))
        sentences = slice(blocks[block], blocks[block + 1])
        its_offsets = offsets[blocks[block] : blocks[block + 1] + 1]
        _block(emissions, its_offsets, transitions, factors, shift, allowed, values[sentences], marginals, its_counts)
    return values, marginals, counts


@serial
def _block(
    emissions: Floats,
    offsets: Ints,
    transitions: Floats,
    factors: Floats,
    shift: float,
    allowed: Bools,
    values: Floats,
    marginals: Floats,
    counts: Floats,
) -> None:
    counts.fill(0.0)
    pairs = np.zeros(counts.shape)  # counts that still lack their factor phi[i, j]
    for s in range(len(values)):
        first, last = offsets[s], offsets[s + 1]
        scores, out = emissions[first:last], marginals[first:last]
        out.fill(0.0)
        values[s] = _add_sentence(scores, transitions, factors, shift, 1.0, out, pairs, counts)
        if len(allowed):
            path = _only_path(allowed[first:last])
            if len(path):
                values[s] -= _subtract_path(scores, transitions, path, out, counts)
            else:
                scores = _masked(scores, allowed[first:last])
                values[s] -= _add_sentence(scores, transitions, factors, shift, -1.0, out, pairs, counts)
    for i in range(len(counts)):
        for j in range(len(counts)):
            counts[i, j] += pairs[i, j] * factors[i, j]


@serial
def _factors(transitions: Floats) -> tuple[Floats, float]:
    """phi = exp(transitions - shift). The shift is NaN if the scores lie too far apart for probabilities."""
    highest, lowest = -math.inf, math.inf
    for score in transitions.ravel():
        if score > -math.inf:
            highest, lowest = max(highest, score), min(lowest, score)
    factors = np.empty(transitions.shape)
    for i in range(len(factors)):
        for j in range(len(factors)):
            factors[i, j] = math.exp(transitions[i, j] - highest)
    return factors, highest if 0 <= highest - lowest < _WIDEST else math.nan


@serial
def _add_sentence(
    scores: Floats,
    transitions: Floats,
    factors: Floats,
    shift: float,
    sign: float,
    marginals: Floats,
    pairs: Floats,
    counts: Floats,
) -> float:
    """log Z of one sentence. Adds its gradients, times `sign`."""
    alpha, psi = np.empty(scores.shape), np.empty(scores.shape)
    log_z, final = _forward(scores, factors, alpha, psi)
    if math.isnan(log_z + shift):
        return _add_by_logarithms(scores, transitions, sign, marginals, counts)
    _backward(alpha, psi, factors, sign / final, marginals, pairs)
    return log_z + shift * (len(scores) + 1)


@serial
def _forward(scores: Floats, factors: Floats, alpha: Floats, psi: Floats) -> tuple[float, float]:
    """Fills `alpha`, and `psi` already divided by c. Gives log Z, or NaN near underflow, and the edge's own c."""
    length, tags = scores.shape
    incoming = factors[tags, :tags].copy()
    log_z, product = 0.0, 1.0
    for t in range(length):
        highest, total = -math.inf, 0.0
        for j in range(tags):
            highest = max(highest, scores[t, j])
        for j in range(tags):
            possible = incoming[j] > 0 and scores[t, j] != -math.inf
            psi[t, j] = math.exp(scores[t, j] - highest) if possible else 0.0
            alpha[t, j] = psi[t, j] * incoming[j]
            if possible and alpha[t, j] < _TINY:
                return math.nan, 0.0
            total += alpha[t, j]
        if total == 0:
            return math.nan, 0.0
        for j in range(tags):
            alpha[t, j] /= total
            psi[t, j] /= total
            incoming[j] = 0.0
        for i in range(tags):
            weight = alpha[t, i]
            if weight > 0:
                for j in range(tags):
                    incoming[j] += weight * factors[i, j]
        log_z, product = log_z + highest, product * total
        if not _TINY < product < 1 / _TINY:
            log_z, product = log_z + math.log(product), 1.0
    final = 0.0
    for i in range(tags):
        final += alpha[length - 1, i] * factors[i, tags]
    return (log_z + math.log(product) + math.log(final) if final > 0 else math.nan), final


@serial
def _backward(alpha: Floats, psi: Floats, factors: Floats, scale: float, marginals: Floats, pairs: Floats) -> None:
    length, tags = alpha.shape
    beta, ahead = np.empty(tags), np.empty(tags)
    for i in range(tags):
        beta[i] = factors[i, tags] * scale
        if len(pairs):
            pairs[i, tags] += alpha[length - 1, i] * scale
    for t in range(length - 1, -1, -1):
        for j in range(tags):
            marginals[t, j] += alpha[t, j] * beta[j]
            ahead[j] = psi[t, j] * beta[j]
        for i in range(tags if t else 0):
            weight, total = alpha[t - 1, i], 0.0
            if weight > 0 and len(pairs):
                for j in range(tags):
                    total += factors[i, j] * ahead[j]
                    pairs[i, j] += weight * ahead[j]
            elif weight > 0:
                for j in range(tags):
                    total += factors[i, j] * ahead[j]
            beta[i] = total
    for j in range(tags if len(pairs) else 0):
        pairs[tags, j] += ahead[j]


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
