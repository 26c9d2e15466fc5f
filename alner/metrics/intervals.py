"""How far scores from a random sample of sentences may be from the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats
from alner.corpus import Span
from alner.errors import require_score

DRAWS = 2000


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """With 95% intervals."""

    f1: Interval
    recall: dict[str, Interval]
    """Of each type in the sample."""
    sentences: int

    def sentences_for(self, width: float) -> int:
        """About how large a sample would make F1's interval that wide."""
        require_score("The width", width, 0.05)
        return int(np.ceil(self.sentences * ((self.f1.high - self.f1.low) / width) ** 2))


def bootstrap(hits: Floats, misses: Floats, rng: np.random.Generator) -> Interval:
    """The share of hits, given their numbers and those of misses for each sentence, with an interval as in `estimate`.

    Sentences with the same counts are drawn together, so a large test set takes no longer than a small one.
    """
    counts, sentences = np.unique(np.stack([hits, misses], axis=1), axis=0, return_counts=True)
    return _share(rng.standard_gamma(sentences, (DRAWS, len(counts))) @ counts, hits, misses, rng)


def estimate(gold: Sequence[Sequence[Span]], predicted: Sequence[Sequence[Span]], rng: np.random.Generator) -> Estimate:
    """The Bayesian bootstrap over sentences (Rubin 1981), since the errors within one go together.

    Half a hit and half a miss are added, so that a sample without errors or entities still leaves doubt.
    """
    pairs = [(set(true), set(found)) for true, found in zip(gold, predicted, strict=True)]
    weights = rng.standard_exponential((DRAWS, len(pairs)))

    def share(hits: Floats, misses: Floats) -> Interval:
        drawn = np.stack([np.einsum("ds,s->d", weights, counts) for counts in (hits, misses)], axis=1)
        return _share(drawn, hits, misses, rng)

    def of_type(label: str) -> Floats:
        return np.array([[sum(span.label == label for span in part) for part in (t & f, t - f)] for t, f in pairs]).T

    types = sorted({span.label for true, _ in pairs for span in true})
    f1 = share(*np.array([(len(true & found), len(true ^ found) / 2) for true, found in pairs]).T)
    return Estimate(f1, {label: share(*of_type(label)) for label in types}, len(pairs))


def _share(drawn: Floats, hits: Floats, misses: Floats, rng: np.random.Generator) -> Interval:
    """`drawn` has a row for each draw, with its weighted sums of hits and of misses."""
    good, bad = (sums + rng.standard_gamma(0.5, DRAWS) for sums in drawn.T)
    value = hits.sum() / max((hits + misses).sum(), 0.5)
    low, high = np.quantile(good / (good + bad), [0.025, 0.975])
    return Interval(float(value), float(min(low, value)), float(max(high, value)))
