"""Selection rules make a batch from scored candidates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.taggers import Tagger


@dataclass(frozen=True)
class Candidates:
    words: Words
    utility: Floats
    """[S]"""
    tagger: Tagger
    asked: Ints
    """The `Words.keys` of the sentences that are answered or pending."""
    rng: np.random.Generator

    def ranking(self) -> Ints:
        """Rows, best first, with ties in random order."""
        return np.lexsort((self.rng.random(len(self.utility)), -self.utility))


class Selection(ABC):
    @abstractmethod
    def __call__(self, candidates: Candidates, n: int) -> Ints:
        """Up to n different rows of the candidates, in the order in which to ask them."""


class Top(Selection):
    """The n sentences of highest utility."""

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        return candidates.ranking()[:n]
