"""The compiled back end, for tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from alner.arrays import Bools, Floats, Ints
from alner.crf import max_product, sum_product
from alner.crf.backend import Potentials

_UNCONSTRAINED = np.empty((0, 0), dtype=bool)


class _Summed(torch.autograd.Function):
    """log Z, or with `allowed` the log-likelihood. The kernel gives the gradients along with the value."""

    @staticmethod
    def forward(ctx: Any, allowed: Bools, *potentials: Any) -> Tensor:
        chain = Potentials(*potentials)
        values, ctx.marginals, ctx.counts = _sweep(chain, allowed, with_counts=any(ctx.needs_input_grad))
        ctx.lengths, ctx.sign = chain.offsets[1:] - chain.offsets[:-1], -1.0 if len(allowed) else 1.0
        return _like(ctx.sign * values, chain.emissions)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        weights = ctx.sign * _array(upstream)
        emissions = _like(ctx.marginals * weights.repeat(ctx.lengths)[:, None], upstream)
        counts = _like(np.einsum("s,sij->ij", weights, ctx.counts), upstream)
        return None, emissions, None, counts[:-1, :-1], counts[-1, :-1], counts[:-1, -1]


def log_partition(chain: Potentials) -> Tensor:
    return _summed(chain, _UNCONSTRAINED)


def log_likelihood(chain: Potentials, allowed: Tensor) -> Tensor:
    return _summed(chain, allowed.contiguous().numpy())


def marginals(chain: Potentials) -> Tensor:
    return _like(_sweep(chain)[1], chain.emissions)


def entropy(chain: Potentials) -> Tensor:
    """H = log Z - E[score]."""
    emissions, offsets, transitions = _arrays(chain)
    log_z, marginals, counts = _sweep(chain, with_counts=True)
    expected = np.add.reduceat(np.einsum("tk,tk->t", marginals, np.nan_to_num(emissions, neginf=0)), offsets[:-1])
    expected += np.einsum("sij,ij->s", counts, np.nan_to_num(transitions, neginf=0))
    return _like(np.maximum(log_z - expected, 0), chain.emissions)


def messages(chain: Potentials) -> tuple[Tensor, Tensor]:
    before, after = (side - side.max(1, keepdims=True) for side in sum_product.log_messages(*_arrays(chain)))
    return _like(before, chain.emissions), _like(after, chain.emissions)


def best_path(chain: Potentials) -> Tensor:
    return torch.from_numpy(max_product.best_paths(*_arrays(chain)))


def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    paths, scores = max_product.top_paths(*_arrays(chain), k)
    return torch.from_numpy(paths), _like(scores - _sweep(chain)[0], chain.emissions)


def _summed(chain: Potentials, allowed: Bools) -> Tensor:
    # A Function reports that its inputs need gradients even where none are recorded.
    inputs = chain if torch.is_grad_enabled() else [x.detach() if isinstance(x, Tensor) else x for x in chain]
    return _Summed.apply(allowed, *inputs)


def _sweep(
    chain: Potentials, allowed: Bools = _UNCONSTRAINED, with_counts: bool = False
) -> tuple[Floats, Floats, Floats]:
    return sum_product.forward_backward(*_arrays(chain), allowed, np.arange(len(chain.offsets)), with_counts)


def _arrays(chain: Potentials) -> tuple[Floats, Ints, Floats]:
    return _array(chain.emissions), chain.offsets, joined(*chain[2:])


def joined(transitions: Tensor, start: Tensor, end: Tensor) -> Floats:
    """[K + 1, K + 1], as the kernels take them."""
    table = np.zeros((len(start) + 1, len(start) + 1))
    table[:-1, :-1], table[-1, :-1], table[:-1, -1] = as_numpy(transitions), as_numpy(start), as_numpy(end)
    return table


def as_numpy(tensor: Tensor) -> Floats:
    """In float32 or float64."""
    return (tensor if tensor.dtype in (torch.float32, torch.float64) else tensor.float()).numpy(force=True)


def _array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(as_numpy(tensor), dtype=np.float64)


def _like(array: Floats, other: Tensor) -> Tensor:
    """Half precision is too coarse for a sentence's log Z, so it gives float32."""
    return torch.from_numpy(array if other.dtype == torch.float64 else array.astype(np.float32))
