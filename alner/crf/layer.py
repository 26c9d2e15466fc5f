"""pytorch-crf's layer, on alner's kernels."""

import math
from itertools import pairwise

import numpy as np
import torch
import torchcrf
from numpy.typing import ArrayLike
from torch import Tensor

from alner.crf.chain import Chain
from alner.errors import require_choice

UNLABELLED = -100


class CRF(torchcrf.CRF):
    """A drop-in `torchcrf.CRF`, with the same parameters and state dict. `distribution` gives all the rest.

    Beyond it: a token that the mask leaves out is skipped wherever it stands, the tag -100 marks a token without a
    label, and `legal` [K + 1, K + 1] (see `Tagset.legal`) holds in the likelihood as well as in decoding.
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
        chain, kept = self._packed(emissions, mask)
        values = chain.log_likelihood(self._allowed(tags, emissions.shape, kept))
        if reduction == "none":
            return values
        return values.mean() if reduction == "mean" else values.sum() if reduction == "sum" else values.sum() / len(kept)

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        chain, _ = self._packed(emissions.detach(), mask)
        path = chain.best_path().tolist()
        return [path[first:last] for first, last in pairwise(chain.offsets.tolist())]

    def distribution(self, emissions: Tensor, mask: Tensor | None = None) -> Chain:
        """The distribution over the tokens that the mask keeps, sentence after sentence."""
        return self._packed(emissions, mask)[0]

    def _packed(self, emissions: Tensor, mask: Tensor | None) -> tuple[Chain, Tensor]:
        """The chain, and where its tokens stand among the first two axes of `emissions`, flattened."""
        if emissions.dim() != 3 or emissions.shape[2] != self.num_tags:
            raise ValueError(f"Emissions must have 3 axes, the last of {self.num_tags}, not {tuple(emissions.shape)}.")
        if mask is not None and mask.shape != emissions.shape[:2]:
            raise ValueError(f"The mask must have the shape {tuple(emissions.shape[:2])}, not {tuple(mask.shape)}.")
        keep = np.ones(emissions.shape[:2], dtype=bool) if mask is None else mask.bool().numpy(force=True)
        places = np.arange(keep.size).reshape(keep.shape)
        if not self.batch_first:
            keep, places = keep.T, places.T
        kept = torch.from_numpy(places[keep]).to(emissions.device)
        scores = (self.transitions, self.start_transitions, self.end_transitions)
        if self.illegal is not None:
            masks = (self.illegal[:-1, :-1], self.illegal[-1, :-1], self.illegal[:-1, -1])
            scores = tuple(score.masked_fill(illegal, -math.inf) for score, illegal in zip(scores, masks, strict=True))
        return Chain(emissions.flatten(0, 1).index_select(0, kept), keep.sum(1), *scores, backend=self.backend), kept

    def _allowed(self, tags: Tensor, shape: torch.Size, kept: Tensor) -> Tensor:
        if tags.shape not in (shape[:2], shape):
            raise ValueError(f"Tags must have the shape {tuple(shape[:2])}, not {tuple(tags.shape)}.")
        tags = tags.flatten(0, 1).index_select(0, kept)
        if tags.dim() == 2:
            return tags
        choices = torch.eye(self.num_tags + 1, self.num_tags, dtype=torch.bool, device=tags.device)
        choices[-1] = True
        if tags.is_cpu:  # elsewhere, the check would stall the device
            found = tags.numpy()
            if ((found >= self.num_tags) | ((found < 0) & (found != UNLABELLED))).any():
                raise ValueError(f"Tags must lie between 0 and {self.num_tags - 1}, or be {UNLABELLED} for no label.")
        return choices.index_select(0, tags.long().masked_fill(tags == UNLABELLED, self.num_tags))
