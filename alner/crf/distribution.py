"""A distribution over the tag paths of each sentence in a ragged batch."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from alner.arrays import Ints, offsets_of, ranges


class Paths(NamedTuple):
    tags: Tensor
    """[k, T]"""
    log_probs: Tensor
    """[k, S] Best first, and -inf where a sentence has fewer legal paths."""


class Distribution(ABC):
    """Values per token come flat, [T, ...], in the order of `emissions`; values per sentence are [S].

    `log_partition`, `log_prob` and `log_likelihood` are differentiable on every back end.
    """

    def __init__(self, emissions: Tensor, lengths: ArrayLike) -> None:
        self.emissions = emissions
        self.lengths: Ints = np.asarray(lengths, dtype=np.int64)
        self.offsets = offsets_of(self.lengths)
        if emissions.dim() != 2 or len(emissions) != self.offsets[-1] or self.lengths.min(initial=1) < 1:
            raise ValueError(
                f"Emissions of shape {tuple(emissions.shape)} must be [tokens, tags] for the {self.offsets[-1]} tokens "
                "that the lengths add up to, and no sentence may be empty."
            )

    @abstractmethod
    def log_partition(self) -> Tensor:
        """[S] log Z."""

    @abstractmethod
    def _log_likelihood(self, allowed: Tensor) -> Tensor: ...

    @abstractmethod
    def marginals(self) -> Tensor:
        """[T, K] P(y_t = k)."""

    @abstractmethod
    def best_path(self) -> Tensor:
        """[T]"""

    @abstractmethod
    def top_k(self, k: int) -> Paths:
        """The k most probable paths of each sentence."""

    @abstractmethod
    def entropy(self) -> Tensor:
        """[S] The exact entropy over paths, in nats."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Tensor:
        """[n, T] Independent exact samples."""

    @abstractmethod
    def _stretches(self, firsts: Ints, lengths: Ints) -> "Distribution":
        """The marginal distribution of each stretch of tokens, as a batch."""

    def log_likelihood(self, allowed: Tensor) -> Tensor:
        """[S] log Z(allowed) - log Z: the log-probability that every token has a tag that `allowed` [T, K] permits."""
        if allowed.shape != self.emissions.shape or allowed.dtype != torch.bool:
            raise ValueError(f"`allowed` must be boolean, with the emissions' shape {tuple(self.emissions.shape)}.")
        return self._log_likelihood(allowed)

    def log_prob(self, path: Tensor) -> Tensor:
        """[S] The log-probability of the tags [T]."""
        return self.log_likelihood(path[:, None] == torch.arange(self.emissions.shape[1], device=path.device))

    def constrain(self, allowed: Tensor) -> Self:
        """The distribution given that every token has an allowed tag. Its best path fills the gaps in labels."""
        constrained = copy.copy(self)
        constrained.emissions = self.emissions.masked_fill(~allowed, -math.inf)
        return constrained

    def span_probability(self, firsts: ArrayLike, patterns: Sequence[ArrayLike]) -> Tensor:
        """[N] For each pattern [n, K], the probability that the n tokens from its first one have tags that it allows.

        `firsts` count over all T tokens. Rows past the sentence's end are ignored, which suits `Tagset.pattern`.
        """
        starts = np.asarray(firsts, dtype=np.int64)
        if not len(starts):
            return self.emissions.new_zeros(0)
        room = self.offsets[self.offsets.searchsorted(starts, side="right")] - starts
        clipped = [np.asarray(pattern, dtype=bool)[:left] for pattern, left in zip(patterns, room, strict=True)]
        allowed = torch.from_numpy(np.concatenate(clipped)).to(self.emissions.device)
        return self._stretches(starts, np.array([len(rows) for rows in clipped])).log_likelihood(allowed).exp()

    def _tokens_of(self, firsts: Ints, lengths: Ints) -> Tensor:
        return torch.from_numpy(ranges(firsts, lengths)).to(self.emissions.device)

    def _uniforms(self, n: int, rng: np.random.Generator) -> Tensor:
        return torch.from_numpy(rng.random((len(self.emissions), n), dtype=np.float32)).to(self.emissions.device)


def draw(logits: Tensor, uniforms: Tensor) -> Tensor:
    """Tags from `logits` [..., K], by inverting their distribution function at `uniforms` [...] in [0, 1)."""
    cumulative = logits.softmax(-1).cumsum(-1)
    return (cumulative / cumulative[..., -1:] <= uniforms[..., None]).sum(-1)
