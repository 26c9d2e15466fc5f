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
    """What a selection rule chooses from.

    Attributes:
        words: The sentences that may be asked.
        utility: A score for each of them, where higher is more useful.
        tagger: The fitted tagger, for its posteriors and token vectors.
        asked: The sentences that are answered or pending.
        rng: The only source of randomness that a rule may use, so that runs repeat.

    Raises:
        AlnerError: Unless `utility` has one finite number from 0 for each sentence.
    """

    words: Words
    utility: Floats
    tagger: Tagger
    asked: Words
    rng: np.random.Generator

    def __post_init__(self) -> None:
        if np.shape(self.utility) != (len(self.words),) or not (np.isfinite(self.utility) & (self.utility >= 0)).all():
            raise AlnerError(
                "The utility must give one finite number from 0 for each sentence. Shift negative values, and mind "
                "that an illegal tag's marginal is exactly 0, so that its logarithm is -inf."
            )

    def ranking(self) -> Ints:
        """Return the rows of the candidates, best first, with ties in random order."""
        return np.lexsort((self.rng.random(len(self.utility)), -self.utility))

    def distinct(self) -> Ints:
        """Return the ranking without exact duplicates, of a better candidate or of a sentence that was asked."""
        ranking = self.ranking()
        ranking = ranking[~np.isin(self.words.keys[ranking], self.asked.keys)]
        _, first_places = np.unique(self.words.keys[ranking], return_index=True)
        return ranking[np.sort(first_places)]


class Selection(ABC):
    """A rule that makes a batch from scored candidates. A subclass implements `__call__`.

    Attributes:
        uses_utility: Whether it reads the scores. If not, none is computed, and every candidate has 0.
        needs_token_vectors: Whether it calls the tagger's `token_vectors`. A tagger without them is then refused.
    """

    uses_utility = True
    needs_token_vectors = False

    @abstractmethod
    def __call__(self, candidates: Candidates, n: int) -> Ints:
        """Choose a batch.

        Args:
            candidates: The sentences and their scores.
            n: The size of the batch.

        Returns:
            Up to `n` different rows of the candidates, in the order in which to ask them.
        """


class Top(Selection):
    """Takes the sentences of highest utility, with ties in random order."""

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        return candidates.ranking()[:n]
