"""Compiled forward-backward for BIOES tags, in O(n) a token for n types, where a full table takes O(n²).

It needs two things. A tag's emission is the sum of a score for its type and one for its role. And a step from one
entity straight into one of another type is the sum of a score for leaving the first and one for entering the second.
All such steps then pass through one pooled state, OTHER, from which each type takes what it has not put in itself.

Shapes: `scores` is [T, n + 4], with the types and then the roles B, I, E and S; O scores 0. `steps` is [7, 7, n], from
row to column, with the states below for each type. Steps between O and the edge are those of type 0. Tags are numbered
as in `Tagset`. The recurrences are those of `sum_product`. A sentence whose scores lie too far apart for probabilities
gets NaN, and is for that module.
"""

import math

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.crf.compilation import parallel, serial
from alner.crf.simd import exponentiate

BEGIN, INSIDE, END, SINGLE, OUT, EDGE, OTHER = range(7)
ROLES = 4

_WIDEST_SCORES = 100.0


@parallel
def marginals(scores: Floats, offsets: Ints, phi: Floats) -> Floats:
    """[T, K] Each tag's marginal, for `phi = exp(steps)`."""
    types = phi.shape[2]
    found = np.empty((len(scores), 1 + ROLES * types))
    unconstrained, no_counts, no_margins = np.empty((0, 0), np.bool_), np.empty((0, 0, 0)), np.zeros(len(scores))
    for s in prange(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1]
        log_z, inner, outer = _sweep(scores[first:last], no_margins[first:last], unconstrained, phi, 1.0, no_counts)
        for t in range(last - first):
            found[first + t, 0] = outer[t + 1] if math.isfinite(log_z) else math.nan
            for c in range(types):
                for role in range(ROLES):
                    found[first + t, 1 + ROLES * c + role] = inner[t + 1, role, c]
    return found


@parallel
def weighted_loss(
    scores: Floats,
    margins: Floats,
    offsets: Ints,
    phi: Floats,
    allowed: Bools,
    is_partial: Bools,
    weights: Floats,
    blocks: Ints,
) -> tuple[Floats, Floats, Floats]:
    """Each sentence's log Z, less log Z(allowed) if it `is_partial`, times its weight; and the gradients of their sum.

    `margins` [T] is what O scores. The gradients are for `scores`, and for `steps` in each block of sentences.
    """
    values, of_scores = np.empty(len(offsets) - 1), np.zeros(scores.shape, dtype=np.float32)
    counts = np.zeros((len(blocks) - 1, *phi.shape))
    for block in prange(len(blocks) - 1):
        for s in range(blocks[block], blocks[block + 1]):
            own = slice(offsets[s], offsets[s + 1])
            log_z, inner, _ = _sweep(scores[own], margins[own], allowed[:0], phi, weights[s], counts[block])
            _add_by_part(inner, of_scores[own])
            if is_partial[s]:
                within, inner, _ = _sweep(scores[own], margins[own], allowed[own], phi, -weights[s], counts[block])
                _add_by_part(inner, of_scores[own])
                log_z -= within
            values[s] = weights[s] * log_z
        counts[block] *= phi
    return values, of_scores, counts


@serial
def _sweep(
    scores: Floats, margins: Floats, allowed: Bools, phi: Floats, weight: float, counts: Floats
) -> tuple[float, Floats, Floats]:
    """log Z of one sentence, and `weight` times its marginals: [n + 2, 4, types] inside entities, and [n + 2] of O.

    Rows 0 and n + 1 are the edge. If `counts` has rows, `weight` times each step's expected count / phi is added.
    """
    psi, psi_out, log_z = _scaled_emissions(scores, margins, allowed)
    alpha, alpha_out = np.empty(psi.shape), np.empty(len(psi))
    log_z += _forward(psi, psi_out, phi, alpha, alpha_out)
    psi_out[-1] *= weight / alpha_out[-1]
    _backward(psi, psi_out, phi, alpha, alpha_out, counts)
    return log_z, alpha, alpha_out


@serial
def _scaled_emissions(scores: Floats, margins: Floats, allowed: Bools) -> tuple[Floats, Floats, float]:
    """psi of the entities' tags and of O, with each token's best at 1; and the log of all that was divided out."""
    length, types = len(scores), scores.shape[1] - ROLES
    parts, shift = np.empty((length, types + ROLES + 1)), 0.0
    for t in range(length):
        best_type, best_role = float(scores[t, 0]), float(scores[t, types])
        for c in range(types):
            best_type = scores[t, c] if scores[t, c] > best_type else best_type
        for role in range(ROLES):
            best_role = max(best_role, scores[t, types + role])
        highest = max(best_type + best_role, margins[t])
        for c in range(types):
            parts[t, c] = scores[t, c] - best_type
        for role in range(ROLES):
            parts[t, types + role] = scores[t, types + role] + best_type - highest
        parts[t, -1] = margins[t] - highest
        shift += highest
    flat, too_low = parts.ravel(), 0
    for i in range(len(flat)):
        too_low += flat[i] < -_WIDEST_SCORES
    exponentiate(flat, -_WIDEST_SCORES)
    psi, psi_out = np.empty((length + 2, ROLES, types)), np.ones(length + 2)
    psi[length + 1] = 0.0
    for t in range(length):
        psi_out[t + 1] = parts[t, -1]
        for role in range(ROLES):
            of_role = parts[t, types + role]
            for c in range(types):
                psi[t + 1, role, c] = of_role * parts[t, c]
    for t in range(len(allowed)):
        psi_out[t + 1] *= allowed[t, 0]
        for c in range(types):
            for role in range(ROLES):
                psi[t + 1, role, c] *= allowed[t, 1 + ROLES * c + role]
    return psi, psi_out, math.nan if too_low else shift


@serial
def _forward(psi: Floats, psi_out: Floats, phi: Floats, alpha: Floats, alpha_out: Floats) -> float:
    """Fills alpha, and divides psi[t] by c[t - 1]. Gives the sum of log c."""
    steps, _, types = psi.shape
    alpha[0], alpha_out[0] = 0.0, 1.0
    log_z, total = 0.0, 1.0
    for t in range(1, steps):
        left, right = EDGE if t == 1 else OUT, EDGE if t == steps - 1 else OUT
        out, scale = alpha_out[t - 1], 1 / total
        pooled, into_out = 0.0, out * phi[left, right, 0]
        for c in range(types):
            ended, single = alpha[t - 1, END, c], alpha[t - 1, SINGLE, c]
            pooled += ended * phi[END, OTHER, c] + single * phi[SINGLE, OTHER, c]
            into_out += ended * phi[END, right, c] + single * phi[SINGLE, right, c]
        psi_out[t] *= scale
        total = alpha_out[t] = into_out * psi_out[t]
        for role in (BEGIN, SINGLE):
            for c in range(types):
                ended, single = alpha[t - 1, END, c], alpha[t - 1, SINGLE, c]
                others = pooled - ended * phi[END, OTHER, c] - single * phi[SINGLE, OTHER, c]
                into = out * phi[left, role, c] + abs(others) * phi[OTHER, role, c]
                alpha[t, role, c] = into + ended * phi[END, role, c] + single * phi[SINGLE, role, c]
        for role in (INSIDE, END):
            for c in range(types):
                begun, inside = alpha[t - 1, BEGIN, c], alpha[t - 1, INSIDE, c]
                alpha[t, role, c] = begun * phi[BEGIN, role, c] + inside * phi[INSIDE, role, c]
        for role in range(ROLES):
            for c in range(types):
                psi[t, role, c] *= scale
                alpha[t, role, c] *= psi[t, role, c]
                total += alpha[t, role, c]
        log_z += math.log(total)
    return log_z


@serial
def _backward(psi: Floats, psi_out: Floats, phi: Floats, alpha: Floats, alpha_out: Floats, counts: Floats) -> None:
    """Multiplies psi and alpha by beta, from the end. That makes alpha the marginals."""
    steps, _, types = psi.shape
    onward = np.empty(types)  # for each type, the weight of going on in an entity of any other
    for t in range(steps - 1, 0, -1):
        left, right = EDGE if t == 1 else OUT, EDGE if t == steps - 1 else OUT
        pooled, beta_out = 0.0, phi[left, right, 0] * psi_out[t]
        for c in range(types):
            begins, single = psi[t, BEGIN, c], psi[t, SINGLE, c]
            onward[c] = phi[OTHER, BEGIN, c] * begins + phi[OTHER, SINGLE, c] * single
            pooled += onward[c]
            beta_out += phi[left, BEGIN, c] * begins + phi[left, SINGLE, c] * single
        for c in range(types):
            onward[c] = abs(pooled - onward[c])
        if len(counts):
            _count(psi, psi_out[t], phi, alpha, alpha_out[t - 1], onward, t, left, right, counts)
        if t == 1:
            break
        out = psi_out[t]
        psi_out[t - 1] *= beta_out
        alpha_out[t - 1] *= beta_out
        for c in range(types):
            begins, inside, ends, single = psi[t, BEGIN, c], psi[t, INSIDE, c], psi[t, END, c], psi[t, SINGLE, c]
            for role in (BEGIN, INSIDE):
                beta = phi[role, INSIDE, c] * inside + phi[role, END, c] * ends
                psi[t - 1, role, c] *= beta
                alpha[t - 1, role, c] *= beta
            for role in (END, SINGLE):
                beta = phi[role, right, c] * out + phi[role, OTHER, c] * onward[c]
                beta += phi[role, BEGIN, c] * begins + phi[role, SINGLE, c] * single
                psi[t - 1, role, c] *= beta
                alpha[t - 1, role, c] *= beta


@serial
def _count(
    psi: Floats,
    psi_out: float,
    phi: Floats,
    alpha: Floats,
    alpha_out: float,
    onward: Floats,
    t: int,
    left: int,
    right: int,
    counts: Floats,
) -> None:
    """Adds alpha[t - 1, i] * (psi * beta)[t, j] for each step from i to j."""
    types, pooled = psi.shape[2], 0.0
    for c in range(types):
        pooled += alpha[t - 1, END, c] * phi[END, OTHER, c] + alpha[t - 1, SINGLE, c] * phi[SINGLE, OTHER, c]
    counts[left, right, 0] += alpha_out * psi_out
    for c in range(types):
        ended, single = alpha[t - 1, END, c], alpha[t - 1, SINGLE, c]
        others = pooled - ended * phi[END, OTHER, c] - single * phi[SINGLE, OTHER, c]
        for role in (BEGIN, SINGLE):
            rest = psi[t, role, c]
            counts[left, role, c] += alpha_out * rest
            counts[OTHER, role, c] += others * rest
            counts[END, role, c] += ended * rest
            counts[SINGLE, role, c] += single * rest
        for role in (INSIDE, END):
            rest = psi[t, role, c]
            counts[BEGIN, role, c] += alpha[t - 1, BEGIN, c] * rest
            counts[INSIDE, role, c] += alpha[t - 1, INSIDE, c] * rest
        counts[END, right, c] += ended * psi_out
        counts[SINGLE, right, c] += single * psi_out
        counts[END, OTHER, c] += ended * onward[c]
        counts[SINGLE, OTHER, c] += single * onward[c]


@serial
def _add_by_part(inner: Floats, of_scores: Floats) -> None:
    """Adds the tags' marginals up by type, and by role."""
    types = inner.shape[2]
    for t in range(len(of_scores)):
        for c in range(types):
            of_scores[t, c] += inner[t + 1, 0, c] + inner[t + 1, 1, c] + inner[t + 1, 2, c] + inner[t + 1, 3, c]
        for role in range(ROLES):
            total = 0.0
            for c in range(types):
                total += inner[t + 1, role, c]
            of_scores[t, types + role] += total
