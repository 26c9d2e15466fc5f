"""Taggers, their features and encoders, and saved models."""

from alner.taggers.base import Tagger
from alner.taggers.examples import Example, Examples
from alner.taggers.linear_crf import FeatureCRF, FrozenTransformerCRF
from alner.taggers.loading import load_model

__all__ = ["Example", "Examples", "FeatureCRF", "FrozenTransformerCRF", "Tagger", "load_model"]
