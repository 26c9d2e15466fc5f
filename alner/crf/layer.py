"""pytorch-crf's layer, on alner's kernels."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torchcrf
from numpy.typing import ArrayLike
from torch import Tensor
from torch.autograd.function import once_differentiable

from alner.arrays import Bools, Floats, Ints
from alner.crf import padded
from alner.crf.chain import Chain
from alner.crf.numba_backend import as_numpy, joined
from alner.crf.padded import UNLABELLED
from alner.errors import require_choice


class CRF(torchcrf.CRF):
    """A drop-in `torchcrf.CRF`, with the same parameters and state dict. `distribution` gives all the rest.

    Unlike there, a token that the mask leaves out is skipped wherever it stands, and the tag -100 marks a token
    without a label.

    Args:
        num_tags: The number of tags, K.
        batch_first: Whether the first axis of the inputs is the sentences, and not the tokens.
        legal: The transitions that are allowed, of shape [K + 1, K + 1], as from `Tagset.legal`. They hold in the
            likelihood as well as in decoding.
        backend: As for `Chain`.

    Raises:
        ValueError: If `legal` has another shape.
    """

    def __init__(
        self, num_tags: int, batch_first: bool = False, legal: ArrayLike | None = None, backend: str | None = None
    ) -> None:
        super().__init__(num_tags, batch_first)
        self.backend = backend
        illegal = None if legal is None else ~torch.as_tensor(legal, dtype=torch.bool)
        if illegal is not None and illegal.shape != (num_tags + 1, num_tags + 1):
            raise ValueError(f"`legal` must be [{num_tags + 1}, {num_tags + 1}]: the tags, then the sentence's edge.")
        self.register_buffer("illegal", illegal, persistent=False)

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum") -> Tensor:
        """The log-likelihood of `tags`: one for each token, or booleans shaped like `emissions` for those allowed."""
        require_choice("reduction", reduction, ("none", "sum", "mean", "token_mean"))
        keep, offsets = self._layout(emissions, mask)
        if tags.shape != emissions.shape[:2] and (tags.shape != emissions.shape or tags.dtype != torch.bool):
            raise ValueError(f"Tags must have the shape {tuple(emissions.shape[:2])}, not {tuple(tags.shape)}.")
        if tags.is_floating_point():
            raise ValueError("Tags must be whole numbers, not floats.")
        # On another device the check would stall it, and indexing fails on a bad tag in any case.
        numbers = self._by_sentence(tags.long().numpy()) if tags.is_cpu and tags.dim() == 2 else None
        if numbers is not None and not padded.tags_are_valid(numbers, keep, self.num_tags):
            raise ValueError(f"Tags must lie between 0 and {self.num_tags - 1}, or be {UNLABELLED} for no label.")
        if numbers is not None and reduction != "none" and self.backend in (None, "numba"):
            inputs = emissions if self.batch_first else emissions.transpose(0, 1), *self._scores
            total = _PaddedLikelihood.apply((keep, numbers, self._table(), torch.is_grad_enabled()), *inputs)
        else:
            chain, kept = self._packed(emissions, keep, offsets)
            values = chain.log_likelihood(self._allowed(tags.flatten(0, 1).index_select(0, kept)))
            total = values if reduction == "none" else values.sum()
        divisor = {"mean": len(keep), "token_mean": int(offsets[-1])}.get(reduction)
        return total / divisor if divisor else total

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        keep, offsets = self._layout(emissions, mask)
        if emissions.is_cpu and self.backend in (None, "numba"):
            path = padded.best_paths(self._by_sentence(as_numpy(emissions)), keep, offsets, self._table()).tolist()
        else:
            path = self._packed(emissions, keep, offsets)[0].best_path().tolist()
        return [path[first:last] for first, last in pairwise(offsets.tolist())]

    def distribution(self, emissions: Tensor, mask: Tensor | None = None) -> Chain:
        """The distribution over the tokens that the mask keeps, sentence after sentence."""
        return self._packed(emissions, *self._layout(emissions, mask))[0]

    @property
    def _scores(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.transitions, self.start_transitions, self.end_transitions

    def _table(self) -> Floats:
        table = joined(*self._scores)
        return table if self.illegal is None else np.where(self.illegal.numpy(), -np.inf, table)

    def _by_sentence(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array if self.batch_first else array.swapaxes(0, 1))

    def _layout(self, emissions: Tensor, mask: Tensor | None) -> tuple[Bools, Ints]:
        """The mask with sentences first, and the offsets of what it keeps."""
        shape = emissions.shape
        if len(shape) != 3 or shape[2] != self.num_tags:
            raise ValueError(f"Emissions must have 3 axes, the last of {self.num_tags}, not {tuple(shape)}.")
        if mask is not None and mask.shape != shape[:2]:
            raise ValueError(f"The mask must have the shape {tuple(shape[:2])}, not {tuple(mask.shape)}.")
        keep = self._by_sentence(np.ones(shape[:2], dtype=bool) if mask is None else mask.bool().numpy(force=True))
        offsets = padded.offsets_of_mask(keep)
        if not len(offsets):
            raise ValueError("The mask leaves out a whole sentence, and no sentence may be empty.")
        return keep, offsets

    def _packed(self, emissions: Tensor, keep: Bools, offsets: Ints) -> tuple[Chain, Tensor]:
        """The chain, and where its tokens stand among the first two axes of `emissions`, flattened."""
        places = self._by_sentence(np.arange(keep.size).reshape(emissions.shape[:2]))
        kept = torch.from_numpy(places[keep]).to(emissions.device)
        transitions, start, end = self._scores
        if self.illegal is not None:
            transitions = transitions.masked_fill(self.illegal[:-1, :-1], -math.inf)
            start = start.masked_fill(self.illegal[-1, :-1], -math.inf)
            end = end.masked_fill(self.illegal[:-1, -1], -math.inf)
        packed = emissions.flatten(0, 1).index_select(0, kept)
        return Chain(packed, np.diff(offsets), transitions, start, end, self.backend), kept

    def _allowed(self, tags: Tensor) -> Tensor:
        if tags.dim() == 2:
            return tags
        choices = torch.eye(self.num_tags + 1, self.num_tags, dtype=torch.bool, device=tags.device)
        choices[-1] = True
        return choices.index_select(0, tags.long().masked_fill(tags == UNLABELLED, self.num_tags))


class _PaddedLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: tuple[Bools, Ints, Floats, bool], emissions: Tensor, *_: Tensor) -> Tensor:
        keep, tags, table, with_gradient = batch
        scores = np.ascontiguousarray(as_numpy(emissions))
        ctx.emissions = np.empty_like(scores)
        total, counts = padded.log_likelihood(scores, keep, tags, table, ctx.emissions, with_gradient)
        ctx.counts = counts.astype(scores.dtype)
        return torch.from_numpy(np.array(total, dtype=scores.dtype))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        weight = upstream.item()
        counts = ctx.counts * weight
        gradients = ctx.emissions * weight, counts[:-1, :-1], counts[-1, :-1], counts[:-1, -1]
        return None, *map(torch.from_numpy, gradients)
