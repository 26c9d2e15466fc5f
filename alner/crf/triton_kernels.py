"""Triton kernels for the chain. One program walks one sentence, with the whole table of transitions in registers.

`table` is [K + 1, K + 1], with the sentence's edge last. WIDTH is K rounded up to a power of 2; the tags beyond K, like
illegal steps, score NEVER. A barrier stands between the two walks, since a thread reads what others have stored.
"""

# mypy: disable-error-code="no-untyped-def"
# ruff: noqa: ANN001, ANN202  (Triton reads annotations as instructions)

import triton
import triton.language as tl

NEVER = tl.constexpr(-1e30)


@triton.jit
def _scores(pointers, mask):
    return tl.maximum(tl.load(pointers, mask=mask, other=NEVER), NEVER)


@triton.jit
def _parts(table, K, tags):
    """The transitions [from, to], the start and the end."""
    real = tags < K
    transitions = _scores(table + tags[:, None] * (K + 1) + tags[None, :], real[:, None] & real[None, :])
    return transitions, _scores(table + K * (K + 1) + tags, real), _scores(table + tags * (K + 1) + K, real)


@triton.jit
def _logsumexp(values, AXIS: tl.constexpr):
    top = tl.max(values, AXIS)
    return top + tl.log(tl.sum(tl.exp(values - tl.expand_dims(top, AXIS)), AXIS))


@triton.jit
def _softmax(values):
    weights = tl.exp(values - tl.max(values))
    return weights / tl.sum(weights)


@triton.jit
def forward_backward(emissions, offsets, table, log_z, alphas, marginals, K, WIDTH: tl.constexpr) -> None:
    """log Z [S], marginals [T, K] and `alphas` [T, K].

    alpha[t, j] = emissions[t, j] + logsumexp_i (alpha[t - 1, i] + transitions[i, j]), kept with its maximum at 0.
    """
    sentence, tags = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    first, last, real = tl.load(offsets + sentence), tl.load(offsets + sentence + 1) - 1, tags < K
    transitions, incoming, outgoing = _parts(table, K, tags)

    alpha, total, t = incoming, tl.zeros([], tl.float64), first
    while t <= last:
        alpha = incoming + _scores(emissions + t * K + tags, real)
        shift = tl.max(alpha)
        alpha, total = tl.maximum(alpha - shift, NEVER), total + shift.to(tl.float64)
        tl.store(alphas + t * K + tags, alpha, mask=real)
        incoming = _logsumexp(alpha[:, None] + transitions, 0)
        t += 1
    top = tl.max(alpha + outgoing)
    tl.store(log_z + sentence, total + top + tl.log(tl.sum(tl.exp(alpha + outgoing - top))))
    tl.debug_barrier()

    tl.store(marginals + last * K + tags, _softmax(alpha + outgoing), mask=real)
    t = last
    while t > first:
        onward = transitions + (_scores(emissions + t * K + tags, real) + outgoing)[None, :]
        t -= 1
        outgoing = _logsumexp(onward, 1)
        outgoing = tl.maximum(outgoing - tl.max(outgoing), NEVER)
        tl.store(marginals + t * K + tags, _softmax(_scores(alphas + t * K + tags, real) + outgoing), mask=real)


@triton.jit
def transition_counts(marginals, offsets, table, alphas, counts, K, WIDTH: tl.constexpr) -> None:
    """The expected transitions [S, K + 1, K + 1]. A program counts those of one sentence into one tag.

    P(i at t - 1, j at t) = marginals[t, j] * softmax_i (alphas[t - 1, i] + transitions[i, j]). Summing this inside
    `forward_backward` would take a second table in registers, for which there is no room from 65 tags.
    """
    sentence, to, tags = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.arange(0, WIDTH)
    first, last, real = tl.load(offsets + sentence), tl.load(offsets + sentence + 1) - 1, tags < K
    transitions = _scores(table + tags * (K + 1) + to, real)

    pairs, t = tl.zeros_like(transitions), first
    while t < last:
        pairs += tl.load(marginals + (t + 1) * K + to) * _softmax(_scores(alphas + t * K + tags, real) + transitions)
        t += 1
    own = counts + sentence * (K + 1) * (K + 1)
    tl.store(own + tags * (K + 1) + to, pairs, mask=real)
    tl.store(own + K * (K + 1) + to, tl.load(marginals + first * K + to))
    tl.store(own + to * (K + 1) + K, tl.load(marginals + last * K + to))


@triton.jit
def best_path(emissions, offsets, table, origins, path, K, WIDTH: tl.constexpr) -> None:
    """Viterbi, into `path` [T]. `origins` [T, K] is scratch: for each tag of the next token, the best one of this."""
    sentence, tags = tl.program_id(0), tl.arange(0, WIDTH)
    first, last, real = tl.load(offsets + sentence), tl.load(offsets + sentence + 1) - 1, tags < K
    transitions, incoming, end = _parts(table, K, tags)

    best, t = incoming, first
    while t <= last:
        best = incoming + _scores(emissions + t * K + tags, real)
        best = tl.maximum(best - tl.max(best), NEVER)
        incoming, origin = tl.max(best[:, None] + transitions, 0, return_indices=True)
        tl.store(origins + t * K + tags, origin, mask=real)
        t += 1
    tl.debug_barrier()

    tag, t = tl.argmax(best + end, 0), last
    tl.store(path + last, tag)
    while t > first:
        t -= 1
        tag = tl.load(origins + t * K + tag)
        tl.store(path + t, tag)
