"""Distributions over tag paths, their kernels, and the CRF layer."""

from alner.crf.chain import Chain
from alner.crf.distribution import Distribution, Paths
from alner.crf.independent import Independent
from alner.crf.layer import CRF

__all__ = ["CRF", "Chain", "Distribution", "Independent", "Paths"]
