"""The Triton back end: forward-backward and the best path in one launch a batch. The rest is the torch back end's."""

import math
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor
from torch.autograd.function import once_differentiable

from alner.arrays import Ints, row_of_item
from alner.crf import triton_kernels
from alner.crf.backend import Potentials
from alner.crf.torch_backend import entropy, messages, top_k, with_infinities
from alner.errors import AlnerError

__all__ = ["best_path", "entropy", "log_likelihood", "log_partition", "marginals", "messages", "top_k"]

MAX_TAGS = 128  # their transitions must fit in the registers of one program


class _LogPartition(torch.autograd.Function):
    """In float64, since a likelihood is the difference of two."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, table: Tensor, offsets: Ints, with_counts: bool) -> Tensor:
        log_z, ctx.marginals, ctx.counts = _sweep(emissions, table, offsets, with_counts)
        ctx.offsets = offsets
        return log_z

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        weights = upstream.to(ctx.marginals.dtype)
        of_table = (weights[:, None, None] * ctx.counts).sum(0) if len(ctx.counts) else None
        return weights[row_of_item(ctx.offsets), None] * ctx.marginals, of_table, None, None


def log_partition(chain: Potentials) -> Tensor:
    emissions, table = _inputs(chain)
    log_z = _LogPartition.apply(emissions, table, chain.offsets, table.requires_grad)
    return with_infinities(log_z).to(emissions.dtype)


def log_likelihood(chain: Potentials, allowed: Tensor) -> Tensor:
    """The constrained sentences and the free ones go into one launch."""
    emissions, table = _inputs(chain)
    both = torch.cat([emissions.masked_fill(~allowed, -math.inf), emissions])
    offsets = np.concatenate([chain.offsets, chain.offsets[1:] + len(emissions)])
    constrained, free = with_infinities(_LogPartition.apply(both, table, offsets, table.requires_grad)).chunk(2)
    return (constrained - free).to(emissions.dtype)


@torch.no_grad()
def marginals(chain: Potentials) -> Tensor:
    return _sweep(*_inputs(chain), chain.offsets, False)[1]


@torch.no_grad()
def best_path(chain: Potentials) -> Tensor:
    emissions, table = _inputs(chain)
    origins, path = (
        torch.empty_like(emissions, dtype=torch.int32),
        emissions.new_empty(len(emissions), dtype=torch.long),
    )
    _launch(triton_kernels.best_path, emissions, chain.offsets, table, origins, path)
    return path


def _sweep(emissions: Tensor, table: Tensor, offsets: Ints, with_counts: bool) -> tuple[Tensor, Tensor, Tensor]:
    log_z = emissions.new_empty(len(offsets) - 1, dtype=torch.float64)
    alphas, found = torch.empty_like(emissions), torch.empty_like(emissions)
    counts = table.new_zeros(len(log_z) * with_counts, *table.shape)
    _launch(triton_kernels.forward_backward, emissions, offsets, table, log_z, alphas, found)
    if with_counts:
        _launch(triton_kernels.transition_counts, found, offsets, table, alphas, counts, for_each_tag=True)
    return log_z, found, counts


def _launch(kernel: Any, scores: Tensor, offsets: Ints, *tensors: Tensor, for_each_tag: bool = False) -> None:
    """One program for each sentence of the `scores` [T, K], or a small one for each sentence and tag."""
    tags = scores.shape[1]
    width = max(triton.next_power_of_2(tags), 2)
    grid = len(offsets) - 1, tags if for_each_tag else 1
    arguments = scores, torch.from_numpy(offsets).to(scores.device), *tensors, tags
    with torch.cuda.device_of(scores):
        kernel[grid](*arguments, WIDTH=width, num_warps=1 if for_each_tag else warps_for(width))


def warps_for(width: int) -> int:
    """With more than 8, a thread has too few registers for its part of the table."""
    return min(max(width * width // 512, 1), 8)


def _inputs(chain: Potentials) -> tuple[Tensor, Tensor]:
    if chain.emissions.is_cpu and not triton.knobs.runtime.interpret:
        raise AlnerError("The triton back end needs tensors on a GPU. On the CPU, choose numba or torch.")
    if len(chain.start) > MAX_TAGS:
        raise AlnerError(f"The triton back end takes {MAX_TAGS} tags at most, not {len(chain.start)}. Choose torch.")
    dtype = torch.promote_types(chain.emissions.dtype, torch.float32)
    rows = torch.cat([chain.transitions, chain.start[None]])
    table = torch.cat([rows, torch.nn.functional.pad(chain.end, (0, 1))[:, None]], dim=1)
    return chain.emissions.to(dtype).contiguous(), table.to(dtype)
