"""Utilities: a number for each sentence, never negative, and higher where a label is worth more (Tomanek 2010, 4.2.3).

p_i is the marginal distribution at token i of n; y* and y** are the best two paths.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

import numpy as np
import torch

from alner.acquisition.experience import Experience
from alner.arrays import Floats
from alner.corpus import Tagset, Words
from alner.crf import Distribution
from alner.errors import require_choice
from alner.taggers import Model
from alner.taggers.base import CHUNK


class Utility(ABC):
    uses_model = True
    """A baseline that does not is taken strictly by rank, whatever the selection rule."""
    needs_committee = False
    needs_probabilities = False

    def preferring(self, aggregate: str) -> Self:
        """With that aggregate, if it has one that is still open."""
        return self

    def update(self, experience: Experience) -> None:  # noqa: B027
        """Is called before each batch, once there is a model."""

    @abstractmethod
    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        """[S]"""


class MembersUtility(Utility):
    """A function of the members' posteriors. A tagger without a committee is the only member."""

    needs_probabilities = True

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        chunks = zip(model.members(words, rng), words.chunks(CHUNK), strict=True)
        values = np.concatenate([self.of_members(*chunk, model.tagger.fitted_tagset) for chunk in chunks])
        return np.where((values < 0) & (values > -1e-4), 0, values)  # rounding can take certainty a little too far

    @abstractmethod
    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        """[S] for a chunk. The members can be read once."""


class PosteriorUtility(MembersUtility):
    """A function of one posterior. On a committee, it is the mean of the members' values."""

    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        return np.mean([self.of(member) for member in members], axis=0)

    @abstractmethod
    def of(self, posterior: Distribution) -> Floats:
        """[S]"""


class TokenScores(MembersUtility):
    """The `mean`, `sum` or `max` over a sentence of a number for each token.

    `auto` is the mean, unless the strategy around it prefers another.
    """

    def __init__(self, aggregate: str = "auto") -> None:
        require_choice("aggregate", aggregate, ("auto", "mean", "sum", "max"))
        self.aggregate = aggregate

    def preferring(self, aggregate: str) -> Self:
        other = copy.copy(self)
        other.aggregate = aggregate if self.aggregate == "auto" else self.aggregate
        return other

    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        reduction = np.maximum if self.aggregate == "max" else np.add
        values = reduction.reduceat(_floats(self.of_each_token(members)), words.offsets[:-1])
        return values / words.lengths if self.aggregate in ("auto", "mean") else values

    @abstractmethod
    def of_each_token(self, members: Iterable[Distribution]) -> torch.Tensor:
        """[T]"""

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        """[T, K] Terms that add up to `of_each_token`, for a utility that has such."""
        raise NotImplementedError


class TokenUtility(TokenScores):
    """A function of each token's marginals. On a committee, those are the members' mean."""

    def of_each_token(self, members: Iterable[Distribution]) -> torch.Tensor:
        return self.of_tokens(mean_of(member.marginals() for member in members))

    @abstractmethod
    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        """[T] from [T, K]."""


class LeastConfidence(TokenUtility):
    """1 - max p_i"""

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        return 1 - marginals.amax(-1)


class Margin(TokenUtility):
    """1 - (largest - second largest of p_i)"""

    needs_probabilities = False

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        largest, tag = marginals.max(-1, keepdim=True)
        return 1 - largest[:, 0] + marginals.scatter(-1, tag, 0).amax(-1)

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        """Half for each of the two tags."""
        marginals = mean_of(member.marginals() for member in members)
        tags = marginals.topk(min(2, marginals.shape[1])).indices
        return torch.zeros_like(marginals).scatter(-1, tags, (self.of_tokens(marginals)[:, None] / 2).expand_as(tags))


class Entropy(TokenUtility):
    """H(p_i)"""

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        return torch.special.entr(marginals).sum(-1)

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        return torch.special.entr(mean_of(member.marginals() for member in members))


class SequenceLeastConfidence(PosteriorUtility):
    """1 - P(y*)"""

    def of(self, posterior: Distribution) -> Floats:
        return _one_minus_exp(_floats(posterior.log_prob(posterior.best_path())))


class SequenceMargin(PosteriorUtility):
    """1 - (P(y*) - P(y**))"""

    def of(self, posterior: Distribution) -> Floats:
        best, second = _floats(posterior.top_k(2).log_probs)
        return _one_minus_exp(best + np.log(np.maximum(-np.expm1(second - best), np.finfo(float).tiny)))


class SequenceEntropy(PosteriorUtility):
    """The exact entropy over all paths."""

    def of(self, posterior: Distribution) -> Floats:
        return _floats(posterior.entropy())


class MNLP(PosteriorUtility):
    """-log P(y*) / n (Shen et al. 2018)"""

    def of(self, posterior: Distribution) -> Floats:
        return -_floats(posterior.log_prob(posterior.best_path())) / posterior.lengths


class Random(Utility):
    """Uniform sampling."""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return rng.random(len(words))


class Longest(Utility):
    """n"""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return words.lengths.astype(float)


class Shortest(Utility):
    """1 / n"""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return 1 / words.lengths


def mean_of(values: Iterable[torch.Tensor]) -> torch.Tensor:
    """On the device of the first, and with one of them in memory at a time."""
    rest = iter(values)
    total, count = next(rest), 1
    for value in rest:
        total, count = total + value.to(total), count + 1
    return total / count


def _floats(values: torch.Tensor) -> Floats:
    return values.numpy(force=True).astype(np.float64, copy=False)


def _one_minus_exp(log_p: Floats) -> Floats:
    """1 - p. A trace of -log p keeps the order of long sentences, for which 1 - p rounds to 1."""
    return -np.expm1(log_p) - 1e-12 * log_p
