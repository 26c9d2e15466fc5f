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

from alner.arrays import Bools, Ints, offsets_of, ranges


class Paths(NamedTuple):
    """The k best tag paths of each sentence, best first."""

    tags: Tensor
    """The tag of each token on each path, of shape [k, T]."""
    log_probs: Tensor
    """Of shape [k, S], with -inf where a sentence has fewer legal paths."""


class Distribution(ABC):
    """A distribution over the tag paths of each sentence in a batch. The sentences' tokens stand in one row, unpadded.

    In shapes, S is the number of sentences, T that of all their tokens, and K that of the tags. `log_partition`,
    `log_prob` and `log_likelihood` are differentiable on every back end.

    Args:
        emissions: A score for each token and tag, of shape [T, K].
        lengths: The number of tokens in each sentence.

    Raises:
        ValueError: If the lengths do not add up to T, or one of them is 0.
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
        """Return each sentence's log Z: the logarithm of the summed exponentiated scores of all its paths."""

    @abstractmethod
    def _log_likelihood(self, allowed: Tensor) -> Tensor: ...

    @abstractmethod
    def marginals(self) -> Tensor:
        """Return the probability of each tag at each token, of shape [T, K]."""

    @abstractmethod
    def best_path(self) -> Tensor:
        """Return each token's tag on its sentence's most probable path, of shape [T]."""

    @abstractmethod
    def top_k(self, k: int) -> Paths:
        """The k most probable paths of each sentence."""

    @abstractmethod
    def entropy(self) -> Tensor:
        """Return each sentence's exact entropy over its paths, in nats."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Tensor:
        """Draw n paths for each sentence, exactly and independently. The tags have the shape [n, T]."""

    @abstractmethod
    def _stretches(self, firsts: Ints, lengths: Ints) -> "Distribution":
        """The marginal distribution of each stretch of tokens, as a batch."""

    def log_likelihood(self, allowed: Tensor) -> Tensor:
        """Return each sentence's log-probability that all its tokens have allowed tags: log Z(allowed) - log Z.

        Args:
            allowed: Booleans of shape [T, K]. A labelled token allows one tag, and an unlabelled one all.

        Raises:
            ValueError: If `allowed` has another shape or type.
        """
        if allowed.shape != self.emissions.shape or allowed.dtype != torch.bool:
            raise ValueError(f"`allowed` must be boolean, with the emissions' shape {tuple(self.emissions.shape)}.")
        return self._log_likelihood(allowed)

    def log_prob(self, path: Tensor) -> Tensor:
        """Return each sentence's log-probability of a path, which is given as a tag for each of the T tokens."""
        return self.log_likelihood(path[:, None] == torch.arange(self.emissions.shape[1], device=path.device))

    def constrain(self, allowed: Tensor) -> Self:
        """The distribution given that every token has an allowed tag. Its best path fills the gaps in labels."""
        constrained = copy.copy(self)
        constrained.emissions = self.emissions.masked_fill(~allowed, -math.inf)
        return constrained

    def favouring(self, scores: Tensor) -> Self:
        """The distribution with `scores`, of shape [T, K], added to the emissions."""
        favoured = copy.copy(self)
        favoured.emissions = self.emissions + scores.to(self.emissions)
        return favoured

    def path_avoiding(self, tag: int, tokens: Bools) -> Tensor:
        """Return the best path on which none of the `tokens`, given as booleans of shape [T], has that `tag`."""
        allowed = torch.ones(self.emissions.shape, dtype=torch.bool)
        allowed[:, tag] = torch.from_numpy(~tokens)
        return self.constrain(allowed.to(self.emissions.device)).best_path()

    def span_probability(self, firsts: ArrayLike, patterns: Sequence[ArrayLike]) -> Tensor:
        """Return the probability of each of some stretches of tags.

        Args:
            firsts: The first token of each stretch, counted over all T tokens.
            patterns: For each stretch of n tokens, booleans of shape [n, K] for the tags that it allows. Rows past the
                sentence's end are ignored, which suits `Tagset.pattern`.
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
