"""The plain torch back end, for any device. It works on logarithms, one step of all sentences at a time.

alpha[t, j] = emissions[t, j] + logsumexp_i (alpha[t - 1, i] + transitions[i, j])    (Lafferty et al. 2001)
"""

import math

import torch
from torch import Tensor

from alner.crf.backend import Potentials
from alner.crf.steps import Steps

_NEVER = -1e30  # stands in for -inf, whose differences and gradients are NaN


def log_partition(chain: Potentials) -> Tensor:
    chain, steps = _prepared(chain)
    _, alphas, shifts = _forward(chain, steps)
    return with_infinities(steps.final(shifts) + (steps.final(alphas) + chain.end).logsumexp(-1))


def log_likelihood(chain: Potentials, allowed: Tensor) -> Tensor:
    constrained = chain._replace(emissions=chain.emissions.masked_fill(~allowed, -math.inf))
    return log_partition(constrained) - log_partition(chain)


def marginals(chain: Potentials) -> Tensor:
    before, after = messages(chain)
    return (before + chain.emissions + after).softmax(-1)


def entropy(chain: Potentials) -> Tensor:
    """h[t, j] = sum_i p(i | j) (h[t - 1, i] - log p(i | j)) for the paths up to tag j (Hernando et al. 2005)."""
    chain, steps = _prepared(chain)
    _, alphas, _ = _forward(chain, steps)
    entropies = [torch.zeros_like(alphas[0])]
    for alpha, size in zip(alphas, steps.sizes[1:], strict=False):
        log_p = (alpha[:size, :, None] + chain.transitions).log_softmax(1)
        entropies.append((log_p.exp() * (entropies[-1][:size, :, None] - log_p)).sum(1))
    log_p = (steps.final(alphas) + chain.end).log_softmax(-1)
    return (log_p.exp() * (steps.final(entropies) - log_p)).sum(-1)


def messages(chain: Potentials) -> tuple[Tensor, Tensor]:
    chain, steps = _prepared(chain)
    mirrored = chain._replace(transitions=chain.transitions.T, start=chain.end, end=chain.start)
    back = Steps(chain.offsets, chain.emissions.device, reverse=True)
    before, after = steps.join(_forward(chain, steps)[0]), back.join(_forward(mirrored, back)[0])
    return with_infinities(before), with_infinities(after)


def best_path(chain: Potentials) -> Tensor:
    return _top_paths(chain, 1)[0][0]


def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    paths, scores = _top_paths(chain, k)
    return paths, with_infinities(scores) - log_partition(chain)


def _forward(chain: Potentials, steps: Steps) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
    """For each step: the incoming message, alpha with its maximum at 0, and all that was taken off to keep it there."""
    incoming: list[Tensor] = []
    alphas: list[Tensor] = []
    shifts: list[Tensor] = []
    for emissions in steps.split(chain.emissions):
        size = len(emissions)
        if alphas:
            incoming.append((alphas[-1][:size, :, None] + chain.transitions).logsumexp(1))
        else:
            incoming.append(chain.start.expand_as(emissions))
        alpha = incoming[-1] + emissions
        shift = alpha.detach().amax(-1)
        alphas.append(alpha - shift[:, None])
        shifts.append(shifts[-1][:size] + shift if shifts else shift)
    return incoming, alphas, shifts


@torch.no_grad()
def _top_paths(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    """Viterbi with the k best prefixes for each tag. A state is `tag * k + rank`."""
    chain, steps = _prepared(chain)
    first, *rest = steps.split(chain.emissions)
    bests, origins = [torch.nn.functional.pad((chain.start + first)[..., None], (0, k - 1), value=_NEVER)], []
    for emissions in rest:
        extended = bests[-1][: len(emissions), None] + chain.transitions.T[..., None]  # [S, to, from, rank]
        scores, origin = extended.flatten(2).topk(k)
        bests.append((scores + emissions[..., None]).clamp(min=_NEVER))
        origins.append(origin.flatten(1))
    state, path, totals = first.new_zeros((0, k), dtype=torch.long), [], []
    for t in reversed(range(len(bests))):
        if len(state):
            state = origins[t].gather(1, state)
        total, ending = (bests[t] + chain.end[:, None]).flatten(1).topk(k)
        state = torch.cat([state, ending[len(state) :]])
        path.append(state // k)
        totals.append(total)
    return steps.join(path[::-1]).T, steps.final(totals[::-1]).T


def _prepared(chain: Potentials) -> tuple[Potentials, Steps]:
    scores = (chain.emissions, chain.transitions, chain.start, chain.end)
    dtype = torch.promote_types(chain.emissions.dtype, torch.float32)
    emissions, *others = (tensor.to(dtype).clamp(min=_NEVER) for tensor in scores)
    return Potentials(emissions, chain.offsets, *others), Steps(chain.offsets, emissions.device)


def with_infinities(values: Tensor) -> Tensor:
    return values.masked_fill(values < _NEVER / 2, -math.inf)
