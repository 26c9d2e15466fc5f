"""Utilities: a number for each sentence, never negative, and higher where a label is worth more (Tomanek 2010, 4.2.3).

In formulas, n is a sentence's length, and y* and y** are its best two paths.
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
from alner.taggers.model import CHUNK


class Utility(ABC):
    """Scores sentences by how much their labels would be worth. A subclass implements `__call__`.

    Most utilities are shorter as a `TokenUtility`, a `PosteriorUtility` or a `MembersUtility`.

    Attributes:
        uses_model: Whether it consults the model. One that does not is taken strictly by rank, whatever the selection
            rule.
        needs_committee: Whether it compares members. A single tagger is then given its default committee.
        needs_probabilities: Whether it reads marginals as probabilities. A model without them is then refused.
        needs_token_vectors: Whether it calls the tagger's `token_vectors`. A tagger without them is then refused.
        is_per_sentence: Whether a sentence's score is the same whichever others are scored with it. A dear model's
            candidates can then be picked with it by a cheaper one.
    """

    uses_model = True
    is_per_sentence = False
    needs_committee = False
    needs_probabilities = False
    needs_token_vectors = False

    def preferring(self, aggregate: str) -> Self:
        """Return this utility, or a copy that uses `aggregate` over tokens if its own is still `auto`."""
        return self

    def update(self, experience: Experience) -> None:  # noqa: B027
        """Take in the labels and times so far. The learner calls this before each batch, once there is a model."""

    @abstractmethod
    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        """Score sentences, without changing the model.

        Args:
            model: The fitted tagger or committee.
            words: The sentences, of which there may be millions.
            rng: The only source of randomness that a utility may use, so that runs repeat.

        Returns:
            A finite number from 0 for each sentence, where higher is more useful.
        """


class MembersUtility(Utility):
    """A function of the members' posteriors. A subclass implements `of_members`.

    A tagger without a committee is the only member.
    """

    needs_probabilities = True
    is_per_sentence = True

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        chunks = zip(model.members(words, rng), words.chunks(CHUNK), strict=True)
        tagset = model.tagger.fitted_tagset
        values = np.concatenate([self.of_members(members, chunk, tagset) for members, chunk in chunks])
        return np.where((values < 0) & (values > -1e-4), 0, values)  # rounding can take certainty a little too far

    @abstractmethod
    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        """Score a chunk of sentences.

        Args:
            members: Each member's posterior for the chunk. They are computed as they are read, and can be read once.
            words: The chunk's sentences.
            tagset: The tags that all members share.

        Returns:
            A number from 0 for each sentence.
        """


class PosteriorUtility(MembersUtility):
    """A function of one posterior, which a subclass implements as `of`. On a committee, it is the members' mean."""

    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        return np.mean([self.of(member) for member in members], axis=0)

    @abstractmethod
    def of(self, posterior: Distribution) -> Floats:
        """Return a number from 0 for each sentence of the posterior."""


class TokenScores(MembersUtility):
    """A score for each token, aggregated over the sentence. A subclass implements `of_each_token`.

    Args:
        aggregate: `mean`, `sum` or `max`. `auto` is the mean, unless self-tagging, a cost or several tasks call for
            another.

    Raises:
        AlnerError: If `aggregate` is none of these.
    """

    def __init__(self, aggregate: str = "auto") -> None:
        require_choice("aggregate", aggregate, ("auto", "mean", "sum", "max"))
        self.aggregate = aggregate

    @property
    def has_terms_by_tag(self) -> bool:
        """Whether it implements `by_tag`, and so can be boosted for rare types."""
        return type(self).by_tag is not TokenScores.by_tag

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
        """Return a score from 0 for each token of a chunk, from the members' posteriors, which can be read once."""

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        """Return terms of shape [tokens, tags] whose rows add up to `of_each_token`. Only boosting needs this."""
        raise NotImplementedError


class TokenUtility(TokenScores):
    """A function of each token's marginals, which a subclass implements as `of_tokens`.

    On a committee, the marginals are the members' mean.

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.

    Example:
        ```python
        class Gini(TokenUtility):
            def of_tokens(self, marginals):
                return 1 - marginals.square().sum(-1)
        ```
    """

    def of_each_token(self, members: Iterable[Distribution]) -> torch.Tensor:
        return self.of_tokens(mean_of(member.marginals() for member in members))

    @abstractmethod
    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        """Score tokens.

        Args:
            marginals: Of shape [tokens, tags]. Each row adds up to 1, and an illegal tag has exactly 0.

        Returns:
            A score from 0 for each token.
        """


class LeastConfidence(TokenUtility):
    """One less the probability of each token's most probable tag.

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.
    """

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        return 1 - marginals.amax(-1)


class Margin(TokenUtility):
    """One less the gap between the probabilities of each token's two most probable tags. It is the default.

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.
    """

    needs_probabilities = False

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        largest, tag = marginals.max(-1, keepdim=True)
        return 1 - largest[:, 0] + marginals.scatter(-1, tag, 0).amax(-1)

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        """Give half of a token's score to each of its two most probable tags."""
        marginals = mean_of(member.marginals() for member in members)
        tags = marginals.topk(min(2, marginals.shape[1])).indices
        halves = self.of_tokens(marginals)[:, None] / 2
        return torch.zeros_like(marginals).scatter(-1, tags, halves.expand_as(tags))


class Entropy(TokenUtility):
    """The entropy of each token's marginals, in nats.

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.
    """

    def of_tokens(self, marginals: torch.Tensor) -> torch.Tensor:
        return torch.special.entr(marginals).sum(-1)

    def by_tag(self, members: Iterable[Distribution]) -> torch.Tensor:
        return torch.special.entr(mean_of(member.marginals() for member in members))


class SequenceLeastConfidence(PosteriorUtility):
    """One less the probability of the best path: 1 - P(y*)."""

    def of(self, posterior: Distribution) -> Floats:
        return _one_minus_exp(_floats(posterior.log_prob(posterior.best_path())))


class SequenceMargin(PosteriorUtility):
    """One less the gap between the probabilities of the best two paths: 1 - (P(y*) - P(y**))."""

    def of(self, posterior: Distribution) -> Floats:
        best, second = _floats(posterior.top_k(2).log_probs)
        relative_gap = np.maximum(-np.expm1(second - best), np.finfo(float).tiny)  # 1 - P(y**) / P(y*)
        return _one_minus_exp(best + np.log(relative_gap))


class SequenceEntropy(PosteriorUtility):
    """The exact entropy over all of a sentence's paths, in nats."""

    def of(self, posterior: Distribution) -> Floats:
        return _floats(posterior.entropy())


class MNLP(PosteriorUtility):
    """Maximum normalised log-probability (Shen et al. 2018): -log P(y*) / n, which does not favour long sentences."""

    def of(self, posterior: Distribution) -> Floats:
        return -_floats(posterior.log_prob(posterior.best_path())) / posterior.lengths


class Random(Utility):
    """A baseline that samples uniformly."""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return rng.random(len(words))


class Longest(Utility):
    """A baseline that takes the longest sentences first."""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return words.lengths.astype(float)


class Shortest(Utility):
    """A baseline that takes the shortest sentences first."""

    uses_model = False

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return 1 / words.lengths


def mean_of(values: Iterable[torch.Tensor]) -> torch.Tensor:
    """Return the mean of tensors, on the device of the first, holding one of them in memory at a time."""
    rest = iter(values)
    total = next(rest)
    count = 1
    for value in rest:
        total = total + value.to(total)
        count += 1
    return total / count


def _floats(values: torch.Tensor) -> Floats:
    return values.numpy(force=True).astype(np.float64, copy=False)


def _one_minus_exp(log_p: Floats) -> Floats:
    """1 - p. A trace of -log p keeps the order of long sentences, for which 1 - p rounds to 1."""
    return -np.expm1(log_p) - 1e-12 * log_p
