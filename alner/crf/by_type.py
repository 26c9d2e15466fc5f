"""Compiled forward-backward for BIOES tags, in O(n) a token for n types, where a full table takes O(n²).

It needs two things. A tag's emission is the sum of a score for its type and one for its role. And a step from one
entity straight into one of another type is the sum of a score for leaving the first and one for entering the second.
All such steps then pass through one pooled state, OTHER, from which each type takes what it has not put in itself.

Shapes: `scores` is [T, n + 4], with the types and then the roles B, I, E and S; O scores 0. `steps` is [7, 7, n], from
row to column, with the states below for each type. Steps between O and the edge are those of type 0. In `phi`, which is
exp(steps), zeros fill n up to whole `lanes`. Tags are numbered as in `Tagset`.

The recurrences are those of `sum_product`. A sentence whose scores lie too far apart for probabilities gets NaN,
and is for that module.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.crf.compilation import parallel, serial
from alner.crf.lanes import across, in_lanes, spread
from alner.crf.simd import exponentiate

BEGIN, INSIDE, END, SINGLE, OUT, EDGE, OTHER = range(7)
ROLES = POOLED = 4

_WIDEST_SCORES = 100.0
_TINY = 1e-100


@parallel
def marginals(scores: Floats, offsets: Ints, phi: Floats) -> Floats:
    """[T, K] Each tag's marginal."""
    types = scores.shape[1] - ROLES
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
    """log Z of one sentence, and `weight` times its marginals: by role and type inside entities, and those of O.

    The first and last rows are the edge. If `counts` has rows, `weight` times each expected count / phi is added.
    """
    psi, psi_out, log_z = _scaled_emissions(scores, margins, allowed, phi.shape[2])
    alpha, alpha_out = np.empty((len(psi), POOLED + 1, phi.shape[2])), np.empty(len(psi))
    shared = in_lanes(psi), psi_out, in_lanes(phi), phi[:, :, 0], in_lanes(alpha), alpha_out
    log_z += _forward(*shared)
    psi_out[-1] *= weight / alpha_out[-1]
    _backward(*shared, counts)
    return log_z, alpha, alpha_out


@serial
def _scaled_emissions(scores: Floats, margins: Floats, allowed: Bools, width: int) -> tuple[Floats, Floats, float]:
    """psi of the entities' tags and of O, with each token's best at 1; and the log of all that was divided out."""
    length, types = len(scores), scores.shape[1] - ROLES
    by_type, by_role, shift = np.full((length, width), -math.inf), np.empty((length, OUT + 1)), 0.0
    for t in range(length):
        best_type, best_role = float(scores[t, 0]), float(scores[t, types])
        for c in range(types):
            best_type = scores[t, c] if scores[t, c] > best_type else best_type
        for role in range(ROLES):
            best_role = max(best_role, scores[t, types + role])
        highest = max(best_type + best_role, margins[t])
        for c in range(types):
            by_type[t, c] = scores[t, c] - best_type
        for role in range(ROLES):
            by_role[t, role] = scores[t, types + role] + best_type - highest
        by_role[t, OUT] = margins[t] - highest
        shift += highest
    is_exact = _exponentiate(by_type.ravel()) & _exponentiate(by_role.ravel())
    psi, psi_out = np.empty((length + 2, ROLES, width)), np.ones(length + 2)
    of_types, of_tags = in_lanes(by_type), in_lanes(psi)
    psi[0] = psi[length + 1] = 0.0
    for t in range(length):
        psi_out[t + 1] = by_role[t, OUT]
        for role in range(ROLES):
            for c in range(of_types.shape[1]):
                of_tags[t + 1, role, c] = by_role[t, role] * of_types[t, c]
    for t in range(len(allowed)):
        psi_out[t + 1] *= allowed[t, 0]
        for c in range(types):
            for role in range(ROLES):
                psi[t + 1, role, c] *= allowed[t, 1 + ROLES * c + role]
    return psi, psi_out, shift if is_exact else math.nan


@serial
def _exponentiate(values: Floats) -> bool:
    """In place. Says whether none was too low for that."""
    too_low = 0
    for i in range(len(values)):
        too_low += (values[i] < -_WIDEST_SCORES) & (values[i] > -math.inf)
    exponentiate(values, -_WIDEST_SCORES)
    return too_low == 0


@serial
def _forward(psi: Any, psi_out: Floats, phi: Any, outside: Floats, alpha: Any, alpha_out: Floats) -> float:
    """Fills alpha, and divides psi[t] by c[t - 1]. Gives the sum of log c.

    The pooled weight of the entities that end at t is kept as alpha[t, POOLED]: for each type, that of all others.
    """
    steps, _, groups = psi.shape
    for c in range(groups):
        for state in range(POOLED + 1):
            alpha[0, state, c] = spread(0.0)
    alpha_out[0] = 1.0
    log_z, product, total = 0.0, 1.0, 1.0
    for t in range(1, steps):
        left, right = EDGE if t == 1 else OUT, EDGE if t == steps - 1 else OUT
        out, scale = alpha_out[t - 1], 1 / total
        into_out = inner = pooled = spread(0.0)
        for c in range(groups):
            begun, inside = alpha[t - 1, BEGIN, c], alpha[t - 1, INSIDE, c]
            ended, single, others = alpha[t - 1, END, c], alpha[t - 1, SINGLE, c], alpha[t - 1, POOLED, c]
            into_out += ended * phi[END, right, c] + single * phi[SINGLE, right, c]
            for role in range(ROLES):
                if role in (BEGIN, SINGLE):
                    into = out * phi[left, role, c] + others * phi[OTHER, role, c]
                    into += ended * phi[END, role, c] + single * phi[SINGLE, role, c]
                else:
                    into = begun * phi[BEGIN, role, c] + inside * phi[INSIDE, role, c]
                psi[t, role, c] *= scale
                alpha[t, role, c] = into * psi[t, role, c]
                inner += alpha[t, role, c]
            alpha[t, POOLED, c] = alpha[t, END, c] * phi[END, OTHER, c] + alpha[t, SINGLE, c] * phi[SINGLE, OTHER, c]
            pooled += alpha[t, POOLED, c]
        of_all = across(pooled)
        for c in range(groups):
            alpha[t, POOLED, c] = of_all - alpha[t, POOLED, c]
        psi_out[t] *= scale
        alpha_out[t] = (out * outside[left, right] + across(into_out)) * psi_out[t]
        total = alpha_out[t] + across(inner)
        product *= total
        if not _TINY < product < 1 / _TINY:
            log_z, product = log_z + math.log(product), 1.0
    return log_z + math.log(product)


@serial
def _backward(
    psi: Any, psi_out: Floats, phi: Any, outside: Floats, alpha: Any, alpha_out: Floats, counts: Floats
) -> None:
    """Multiplies psi and alpha by beta, from the end. That makes alpha the marginals."""
    steps, _, groups = psi.shape
    of_steps = in_lanes(counts)
    for t in range(steps - 1, 0, -1):
        left, right = EDGE if t == 1 else OUT, EDGE if t == steps - 1 else OUT
        was_out, goes_out = alpha_out[t - 1], psi_out[t]
        pooled = from_out = spread(0.0)
        for c in range(groups):
            pooled += phi[OTHER, BEGIN, c] * psi[t, BEGIN, c] + phi[OTHER, SINGLE, c] * psi[t, SINGLE, c]
            from_out += phi[left, BEGIN, c] * psi[t, BEGIN, c] + phi[left, SINGLE, c] * psi[t, SINGLE, c]
        of_all = across(pooled)
        for c in range(groups):
            begins, inside, ends, single = psi[t, BEGIN, c], psi[t, INSIDE, c], psi[t, END, c], psi[t, SINGLE, c]
            onward = of_all - (phi[OTHER, BEGIN, c] * begins + phi[OTHER, SINGLE, c] * single)
            for role in range(ROLES):
                before = alpha[t - 1, role, c]
                if role in (BEGIN, INSIDE):
                    beta = phi[role, INSIDE, c] * inside + phi[role, END, c] * ends
                    if len(counts):
                        of_steps[role, INSIDE, c] += before * inside
                        of_steps[role, END, c] += before * ends
                else:
                    beta = phi[role, right, c] * goes_out + phi[role, OTHER, c] * onward
                    beta += phi[role, BEGIN, c] * begins + phi[role, SINGLE, c] * single
                    if len(counts):
                        of_steps[role, right, c] += before * goes_out
                        of_steps[role, OTHER, c] += before * onward
                        of_steps[role, BEGIN, c] += before * begins
                        of_steps[role, SINGLE, c] += before * single
                psi[t - 1, role, c] *= beta
                alpha[t - 1, role, c] = before * beta
            if len(counts):
                of_steps[left, BEGIN, c] += was_out * begins
                of_steps[left, SINGLE, c] += was_out * single
                of_steps[OTHER, BEGIN, c] += alpha[t - 1, POOLED, c] * begins
                of_steps[OTHER, SINGLE, c] += alpha[t - 1, POOLED, c] * single
        if len(counts):
            counts[left, right, 0] += was_out * goes_out
        beta_out = outside[left, right] * goes_out + across(from_out)
        psi_out[t - 1] *= beta_out
        alpha_out[t - 1] *= beta_out


@serial
def _add_by_part(inner: Floats, of_scores: Floats) -> None:
    """Adds the tags' marginals up by type, and by role."""
    types, by_tag = of_scores.shape[1] - ROLES, in_lanes(inner)
    for t in range(len(of_scores)):
        for role in range(ROLES):
            total = spread(0.0)
            for c in range(by_tag.shape[2]):
                total += by_tag[t + 1, role, c]
            of_scores[t, types + role] += across(total)
        for c in range(types):
            of_scores[t, c] += inner[t + 1, 0, c] + inner[t + 1, 1, c] + inner[t + 1, 2, c] + inner[t + 1, 3, c]
