"""Utilities that measure how far a committee's members disagree. Of a member, no more than its best path is kept."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from alner.acquisition.utilities import MembersUtility, TokenScores, mean_of
from alner.arrays import Floats, Ints
from alner.corpus import Tagset, Words
from alner.crf import Distribution


class VoteEntropy(TokenScores):
    """The entropy of the members' best-path votes at each token (Dagan and Engelson 1995).

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.
    """

    needs_committee = True
    needs_probabilities = False

    def of_each_token(self, members: Iterable[Distribution]) -> Tensor:
        return self.by_tag(members).sum(-1)

    def by_tag(self, members: Iterable[Distribution]) -> Tensor:
        return torch.special.entr(vote_shares(members))


class BALD(TokenScores):
    """The entropy of the members' mean marginals, less the mean of their entropies (Houlsby et al. 2011).

    It equals the members' mean KL divergence to their mean.

    Args:
        aggregate: How the tokens' scores become the sentence's. See `TokenScores`.
    """

    needs_committee = True

    def of_each_token(self, members: Iterable[Distribution]) -> Tensor:
        marginals = (member.marginals() for member in members)
        mean, mean_entropy = mean_of(torch.stack([each, torch.special.entr(each)]) for each in marginals)
        return (torch.special.entr(mean) - mean_entropy).sum(-1)


class FComplement(MembersUtility):
    """The sum over pairs of members of 1 - F1 between their spans (Ngai and Yarowsky 2000). Two empty sets agree."""

    needs_committee = True
    needs_probabilities = False

    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        spans = [_span_codes(member.best_path().numpy(force=True), tagset) for member in members]
        starts = words.offsets[:-1]
        total = np.zeros(len(words))
        for one, other in combinations(spans, 2):
            sizes = np.add.reduceat(one > 0, starts) + np.add.reduceat(other > 0, starts)
            shared = np.add.reduceat((one > 0) & (one == other), starts)
            total += (sizes - 2 * shared) / np.maximum(sizes, 1)
        return total


class VariationRatio(MembersUtility):
    """The share of the members whose best path is not the commonest one."""

    needs_committee = True
    needs_probabilities = False

    def of_members(self, members: Iterable[Distribution], words: Words, tagset: Tagset) -> Floats:
        factors = np.random.default_rng(0).integers(1 << 62, size=words.size)  # to hash each sentence's path
        paths = (member.best_path().numpy(force=True) for member in members)
        hashes = np.array([np.add.reduceat(path * factors, words.offsets[:-1]) for path in paths])
        support = [(hashes == member_hashes).mean(0) for member_hashes in hashes]
        return 1 - np.max(support, axis=0)


def vote_shares(members: Iterable[Distribution]) -> Tensor:
    """Return, for each token and tag, the share of the members whose best path has that tag there."""
    return mean_of(torch.nn.functional.one_hot(m.best_path(), m.emissions.shape[1]).float() for m in members)


def _span_codes(path: Ints, tagset: Tagset) -> Ints:
    """Return a number for each token: at a span's first, one that stands for its length and type; elsewhere 0."""
    starts, ends = tagset.extents(path)
    codes = np.zeros(len(path), dtype=np.int32)
    codes[starts] = (ends - starts) * len(tagset) + path[starts]
    return codes
