"""Which sentences to ask about: a utility scores them, and a selection rule makes the batch."""

from alner.acquisition.balance import Balance
from alner.acquisition.combination import Combined
from alner.acquisition.cost import Cost
from alner.acquisition.cost_sensitive import BenefitCostRatio, Cheapness, CostConstrained, LinearRankCombination
from alner.acquisition.criteria import Density, combined
from alner.acquisition.disagreement import BALD, FComplement, VariationRatio, VoteEntropy
from alner.acquisition.diverse import Diverse
from alner.acquisition.experience import Experience
from alner.acquisition.geometric import Badge, Coreset
from alner.acquisition.rare_types import BalancedBatch, BoostedDisagreement, Rarity
from alner.acquisition.selection import Candidates, Selection, Top
from alner.acquisition.utilities import (
    MNLP,
    Entropy,
    LeastConfidence,
    Longest,
    Margin,
    MembersUtility,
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
    "BALD",
    "MNLP",
    "Badge",
    "Balance",
    "BalancedBatch",
    "BenefitCostRatio",
    "BoostedDisagreement",
    "Candidates",
    "Cheapness",
    "Combined",
    "Coreset",
    "Cost",
    "CostConstrained",
    "Density",
    "Diverse",
    "Entropy",
    "Experience",
    "FComplement",
    "LeastConfidence",
    "LinearRankCombination",
    "Longest",
    "Margin",
    "MembersUtility",
    "PosteriorUtility",
    "Random",
    "Rarity",
    "Selection",
    "SequenceEntropy",
    "SequenceLeastConfidence",
    "SequenceMargin",
    "Shortest",
    "TokenUtility",
    "Top",
    "Utility",
    "VariationRatio",
    "VoteEntropy",
    "combined",
]
