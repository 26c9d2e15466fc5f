"""Hints: what is known before the first answer, such as a list of names or another model."""

from alner.hint import Hint
from alner.hints.language_model import LanguageModel
from alner.hints.models import HuggingFaceModel, Predictor, SpacyModel, open_model
from alner.hints.predictions import Predictions
from alner.hints.term_files import read_terms, write_terms
from alner.hints.terms import Terms

__all__ = [
    "Hint",
    "HuggingFaceModel",
    "LanguageModel",
    "Predictions",
    "Predictor",
    "SpacyModel",
    "Terms",
    "open_model",
    "read_terms",
    "write_terms",
]
