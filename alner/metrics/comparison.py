"""Whether one labelling is better than another, on the same gold labels."""

import numpy as np

from alner.arrays import Floats
from alner.corpus import Corpus
from alner.metrics.alignment import aligned
from alner.metrics.intervals import DRAWS, Interval
from alner.metrics.measures import matched


def f1_difference(gold: Corpus, one: Corpus, other: Corpus, measure: str, only_outermost: bool) -> Interval:
    """Give the F1 of `one` less that of the `other`, with a 95% interval from a paired bootstrap over sentences."""
    counts = np.hstack([_counts(gold, predicted, measure, only_outermost) for predicted in (one, other)])
    distinct, sentences = np.unique(counts, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).standard_gamma(sentences, (DRAWS, len(distinct))) @ distinct
    totals = np.vstack([counts.sum(0), drawn])
    value, *differences = _f1(totals[:, :4]) - _f1(totals[:, 4:])
    return Interval(float(value), *np.quantile(differences, [0.025, 0.975]).tolist())


def _counts(gold: Corpus, predicted: Corpus, measure: str, only_outermost: bool) -> Floats:
    """For each sentence: the right spans, the predicted ones, the entities that are found, and all entities."""
    truth, spans = aligned(gold, predicted, only_outermost)
    right = matched(spans, truth.spans, truth.text, "exact" if measure == "masked" else measure)
    found = matched(truth.spans, spans, truth.text, measure)
    starts = truth.sentence_starts()
    rows = (
        starts[1:].searchsorted([span.start for span in each], "right") for each in (right, spans, found, truth.spans)
    )
    return np.column_stack([np.bincount(own, minlength=len(starts)) for own in rows]).astype(float)


def _f1(totals: Floats) -> Floats:
    precision, recall = (totals[:, [0, 2]] / np.maximum(totals[:, [1, 3]], 1e-12)).T
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)
