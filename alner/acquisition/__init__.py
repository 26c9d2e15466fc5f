"""Which sentences to ask about: a utility scores them, and a selection rule makes the batch."""

from alner.acquisition.diverse import Diverse
from alner.acquisition.selection import Candidates, Selection, Top
from alner.acquisition.utilities import (
    MNLP,
    Entropy,
    LeastConfidence,
    Longest,
    Margin,
    PosteriorUtility,
    Random,
    SequenceEntropy,
    SequenceLeastConfidence,
    SequenceMargin,
    Shortest,
    TokenUtility,
    Utility,
)

__all__ = [
    "MNLP",
    "Candidates",
    "Diverse",
    "Entropy",
    "LeastConfidence",
    "Longest",
    "Margin",
    "PosteriorUtility",
    "Random",
    "Selection",
    "SequenceEntropy",
    "SequenceLeastConfidence",
    "SequenceMargin",
    "Shortest",
    "TokenUtility",
    "Top",
    "Utility",
]
