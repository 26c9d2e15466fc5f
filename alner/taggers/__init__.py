"""Taggers, their features and encoders, committees, and saved models."""

from alner.corpus.prediction import Entity, ScoredSpan, SpanPredictor
from alner.taggers.base import Tagger
from alner.taggers.classic.classifiers import SVM, MaxEnt, NaiveBayes
from alner.taggers.classic.hmm import HMM
from alner.taggers.committees import Bagging, Committee, Heterogeneous, MCDropout
from alner.taggers.examples import Example, Examples
from alner.taggers.linear.crf import FeatureCRF
from alner.taggers.linear.frozen import FrozenTransformerCRF
from alner.taggers.loading import load_model
from alner.taggers.model import Model
from alner.taggers.neural.bilstm import BiLSTMCRF
from alner.taggers.neural.transformer import TransformerCRF

__all__ = [
    "HMM",
    "SVM",
    "Bagging",
    "BiLSTMCRF",
    "Committee",
    "Entity",
    "Example",
    "Examples",
    "FeatureCRF",
    "FrozenTransformerCRF",
    "Heterogeneous",
    "MCDropout",
    "MaxEnt",
    "Model",
    "NaiveBayes",
    "ScoredSpan",
    "SpanPredictor",
    "Tagger",
    "TransformerCRF",
    "load_model",
]
