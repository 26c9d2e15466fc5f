"""What a back end computes for a chain."""

from typing import NamedTuple, Protocol

from torch import Tensor

from alner.arrays import Ints


class Potentials(NamedTuple):
    """The scores of a batch of chains. A path's score is the sum of those along it, and -inf rules a step out."""

    emissions: Tensor
    """[T, K]"""
    offsets: Ints
    """[S + 1] On the host, and no sentence is empty."""
    transitions: Tensor
    """[K, K] From row to column."""
    start: Tensor
    """[K]"""
    end: Tensor
    """[K]"""


class Backend(Protocol):
    """A module with these functions. The first two are differentiable."""

    def log_partition(self, chain: Potentials) -> Tensor:
        """[S]"""

    def log_likelihood(self, chain: Potentials, allowed: Tensor) -> Tensor:
        """[S] log Z(allowed) - log Z."""

    def marginals(self, chain: Potentials) -> Tensor:
        """[T, K]"""

    def entropy(self, chain: Potentials) -> Tensor:
        """[S]"""

    def messages(self, chain: Potentials) -> tuple[Tensor, Tensor]:
        """[T, K] twice: the log weight of all before a token's tag and of all after it, up to a constant a token."""

    def best_path(self, chain: Potentials) -> Tensor:
        """[T]"""

    def top_k(self, chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
        """Paths [k, T] and their log-probabilities [k, S]."""
