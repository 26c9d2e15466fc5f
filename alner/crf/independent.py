"""The distribution of a layer without transitions."""

import math

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Ints, row_of_item
from alner.crf.chain import Chain
from alner.crf.distribution import Distribution, Paths, draw


class Independent(Distribution):
    """The distribution of a layer without transitions, in which each token's tag is drawn on its own.

    P(y) = prod_t softmax(emissions[t])[y_t], so everything costs O(K) a token. It takes `emissions` and `lengths`, as
    every `Distribution` does.
    """

    def log_partition(self) -> Tensor:
        return self._per_sentence(self.emissions.logsumexp(-1))

    def _log_likelihood(self, allowed: Tensor) -> Tensor:
        return self._per_sentence(self.emissions.log_softmax(-1).masked_fill(~allowed, -math.inf).logsumexp(-1))

    def marginals(self) -> Tensor:
        return self.emissions.softmax(-1)

    def best_path(self) -> Tensor:
        return self.emissions.argmax(-1)

    def top_k(self, k: int) -> Paths:
        """The k best paths use only each token's k best tags, so a chain over those finds them."""
        log_p, tags = self.emissions.log_softmax(-1).topk(min(k, self.emissions.shape[1]))
        ranks, log_probs = Chain(log_p, self.lengths, log_p.new_zeros(tags.shape[1], tags.shape[1])).top_k(k)
        return Paths(tags.T.gather(0, ranks), log_probs + self._per_sentence(log_p.logsumexp(-1)))

    def entropy(self) -> Tensor:
        return self._per_sentence(torch.special.entr(self.marginals()).sum(-1))

    def sample(self, n: int, rng: np.random.Generator) -> Tensor:
        return draw(self.emissions[:, None], self._uniforms(n, rng)).T

    def _stretches(self, firsts: Ints, lengths: Ints) -> "Independent":
        return Independent(self.emissions[self._tokens_of(firsts, lengths)], lengths)

    def _per_sentence(self, values: Tensor) -> Tensor:
        rows = torch.from_numpy(row_of_item(self.offsets)).to(values.device)
        return values.new_zeros(len(self.lengths)).index_add(0, rows, values)
