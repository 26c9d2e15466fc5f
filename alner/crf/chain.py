"""The linear-chain distribution of a CRF."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from alner.arrays import Ints, offsets_of
from alner.crf.backend import Backend, Potentials
from alner.crf.distribution import Distribution, Paths, draw
from alner.crf.steps import Steps
from alner.errors import AlnerError, require_at_least, require_choice

BACKENDS = ("numba", "torch", "triton")


@cache
def backend_named(name: str) -> Backend:
    if name == "triton" and not find_spec("triton"):
        raise AlnerError("The triton back end needs the package triton. Install it, or choose torch.")
    return cast(Backend, import_module(f"alner.crf.{name}_backend"))


class Chain(Distribution):
    """The distribution of a linear-chain CRF. A score of -inf makes a step illegal in every quantity alike.

    P(y) = exp(start[y_1] + sum_t emissions[t, y_t] + sum_t transitions[y_t-1, y_t] + end[y_n]) / Z.

    Args:
        emissions: A score for each token and tag, of shape [T, K].
        lengths: The number of tokens in each sentence.
        transitions: The score of going from the row's tag to the column's, of shape [K, K].
        start: The score of each tag at a sentence's start. The default is 0.
        end: The same at its end.
        backend: `numba`, `torch` or `triton`. The default is `numba` on the CPU, and `torch` elsewhere.

    Raises:
        ValueError: If the shapes do not fit, or the back end does not run on the emissions' device.

    Examples:
        >>> Chain(torch.zeros(5, 3), [2, 3], torch.zeros(3, 3)).marginals().shape
        torch.Size([5, 3])
    """

    def __init__(
        self,
        emissions: Tensor,
        lengths: ArrayLike,
        transitions: Tensor,
        start: Tensor | None = None,
        end: Tensor | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(emissions, lengths)
        tags = emissions.shape[1]
        self.transitions = transitions
        self.start = transitions.new_zeros(tags) if start is None else start
        self.end = transitions.new_zeros(tags) if end is None else end
        if transitions.shape != (tags, tags) or self.start.shape != (tags,) or self.end.shape != (tags,):
            raise ValueError(f"For {tags} tags, transitions must be [{tags}, {tags}], and start and end [{tags}].")
        self.backend = backend or ("numba" if emissions.is_cpu else "torch")
        require_choice("The back end", self.backend, BACKENDS if emissions.is_cpu else BACKENDS[1:])

    @classmethod
    def of_table(cls, emissions: Tensor, lengths: ArrayLike, table: Tensor, backend: str | None = None) -> Self:
        """Make one from a single `table` of shape [K + 1, K + 1], whose last row and column are the sentence's edge."""
        return cls(emissions, lengths, table[:-1, :-1], table[-1, :-1], table[:-1, -1], backend)

    def log_partition(self) -> Tensor:
        return self._kernels.log_partition(self._potentials)

    def _log_likelihood(self, allowed: Tensor) -> Tensor:
        return self._kernels.log_likelihood(self._potentials, allowed)

    def marginals(self) -> Tensor:
        return self._kernels.marginals(self._potentials)

    def best_path(self) -> Tensor:
        return self._kernels.best_path(self._potentials)

    def top_k(self, k: int) -> Paths:
        require_at_least("k", k, 1)
        return Paths(*self._kernels.top_k(self._potentials, k))

    def entropy(self) -> Tensor:
        return self._kernels.entropy(self._potentials)

    @torch.no_grad()
    def sample(self, n: int, rng: np.random.Generator) -> Tensor:
        """Left to right: P(y_t | y_t-1) is proportional to the transition, the emission, and all that comes after."""
        _, after = self._kernels.messages(self._potentials)
        steps = Steps(self.offsets, self.emissions.device)
        drawn: list[Tensor] = []
        for rest, uniforms in zip(*map(steps.split, (self.emissions + after, self._uniforms(n, rng))), strict=True):
            incoming = self.transitions[drawn[-1][: len(rest)]] if drawn else self.start
            drawn.append(draw(incoming + rest[:, None], uniforms))
        return steps.join(drawn).T

    @torch.no_grad()
    def _stretches(self, firsts: Ints, lengths: Ints) -> "Chain":
        """A stretch is a chain whose first and last emissions also hold the messages from outside it."""
        before, after = self._kernels.messages(self._potentials)
        tokens, offsets = self._tokens_of(firsts, lengths), offsets_of(lengths)
        emissions = self.emissions[tokens].to(before.dtype)
        emissions[offsets[:-1]] += before[tokens[offsets[:-1]]]
        emissions[offsets[1:] - 1] += after[tokens[offsets[1:] - 1]]
        return Chain(emissions, lengths, self.transitions.detach(), backend=self.backend)

    @property
    def _kernels(self) -> Backend:
        return backend_named(self.backend)

    @property
    def _potentials(self) -> Potentials:
        return Potentials(self.emissions, self.offsets, self.transitions, self.start, self.end)
