"""Selection rules make a batch from scored candidates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.errors import AlnerError
from alner.taggers import Tagger


@dataclass(frozen=True)
class Candidates:
    words: Words
    utility: Floats
    """[S]"""
    tagger: Tagger
    asked: Words
    """The sentences that are answered or pending."""
    rng: np.random.Generator

    def __post_init__(self) -> None:
        if np.shape(self.utility) != (len(self.words),) or not (np.isfinite(self.utility) & (self.utility >= 0)).all():
            raise AlnerError(
                "The utility must give one finite number from 0 for each sentence. Shift negative values, and mind "
                "that an illegal tag's marginal is exactly 0, so that its logarithm is -inf."
            )

    def ranking(self) -> Ints:
        """Rows, best first, with ties in random order."""
        return np.lexsort((self.rng.random(len(self.utility)), -self.utility))

    def distinct(self) -> Ints:
        """The ranking without exact duplicates, of a better candidate or of a sentence that was asked."""
        ranking = self.ranking()
        ranking = ranking[~np.isin(self.words.keys[ranking], self.asked.keys)]
        return ranking[np.sort(np.unique(self.words.keys[ranking], return_index=True)[1])]


class Selection(ABC):
    uses_utility = True
    """If not, none is computed, and it is 0 for every candidate."""

    @abstractmethod
    def __call__(self, candidates: Candidates, n: int) -> Ints:
        """Up to n different rows of the candidates, in the order in which to ask them."""


class Top(Selection):
    """The n sentences of highest utility."""

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        return candidates.ranking()[:n]
