"""Criteria that only make sense beside a utility, and all criteria by name."""

from typing import Any

import numpy as np

from alner.acquisition import disagreement, utilities
from alner.acquisition.balance import Rarity
from alner.acquisition.combination import Combined
from alner.acquisition.cost import Cheapness
from alner.acquisition.geometric import sentence_vectors
from alner.acquisition.utilities import Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.errors import require_choice
from alner.taggers import Model

_SAMPLE = 1000  # sentences that stand for the pool


class Density(Utility):
    """(1 + the mean cosine to a sample of the candidates) / 2 (Settles and Craven 2008)"""

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        sample = words.take(np.sort(rng.permutation(len(words))[:_SAMPLE]))
        centre = np.concatenate(list(sentence_vectors(model.tagger, sample))).mean(0)
        cosines = np.concatenate([(vectors * centre).sum(1) for vectors in sentence_vectors(model.tagger, words)])
        return np.maximum(1 + cosines, 0) / 2


_BY_NAME: dict[str, type[Utility]] = {
    "margin": utilities.Margin,
    "least_confidence": utilities.LeastConfidence,
    "entropy": utilities.Entropy,
    "sequence_least_confidence": utilities.SequenceLeastConfidence,
    "sequence_margin": utilities.SequenceMargin,
    "sequence_entropy": utilities.SequenceEntropy,
    "mnlp": utilities.MNLP,
    "vote_entropy": disagreement.VoteEntropy,
    "bald": disagreement.BALD,
    "kl_to_mean": disagreement.BALD,
    "f_complement": disagreement.FComplement,
    "variation_ratio": disagreement.VariationRatio,
    "random": utilities.Random,
    "longest": utilities.Longest,
    "shortest": utilities.Shortest,
    "cheapness": Cheapness,
    "density": Density,
    "rarity": Rarity,
}


def combined(criteria: list[Any], rule: str = "sum", weights: list[float] | None = None, on: str = "ranks") -> Combined:
    """`Combined`, for criteria that may be given by name."""
    for criterion in criteria:
        if not isinstance(criterion, Utility):
            require_choice("One of `criteria`", criterion, list(_BY_NAME))
    return Combined([_BY_NAME[each]() if isinstance(each, str) else each for each in criteria], rule, weights, on)
