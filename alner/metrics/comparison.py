"""Whether one labelling is better than another, on the same gold labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats
from alner.corpus import Corpus, Span
from alner.metrics.alignment import Squeezed, aligned
from alner.metrics.intervals import DRAWS, Interval
from alner.metrics.measures import matched


class Regression(NamedTuple):
    """An error that only one of two labellings makes, so many `times`. Its `kind` is `missed` or `false`."""

    kind: str
    label: str
    text: str
    times: int


def f1_difference(gold: Corpus, one: Corpus, other: Corpus, measure: str, only_outermost: bool) -> Interval:
    """Give the F1 of `one` less that of the `other`, with a 95% interval from a paired bootstrap over sentences."""
    counts = np.hstack([_counts(gold, predicted, measure, only_outermost) for predicted in (one, other)])
    distinct, sentences = np.unique(counts, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).standard_gamma(sentences, (DRAWS, len(distinct))) @ distinct
    totals = np.vstack([counts.sum(0), drawn])
    value, *differences = _f1(totals[:, :4]) - _f1(totals[:, 4:])
    return Interval(float(value), *np.quantile(differences, [0.025, 0.975]).tolist())


def got_worse(gold: Corpus, one: Corpus, other: Corpus, measure: str, only_outermost: bool) -> list[Regression]:
    """List the errors of `one` that the `other` does not make, commonest first."""
    truth, own = _errors(gold, one, measure, only_outermost)
    _, its = _errors(gold, other, measure, only_outermost)
    counts: Counter[tuple[str, str, str]] = Counter()
    for kind, spans in own.items():
        for document, new in zip(truth.documents, truth.by_document(spans - its[kind]), strict=True):
            counts.update((kind, label, " ".join(document.text[start:end].split())) for start, end, label in new)
    return [Regression(*error, count) for error, count in counts.most_common()]


def _errors(
    gold: Corpus, predicted: Corpus, measure: str, only_outermost: bool
) -> tuple[Squeezed, dict[str, set[Span]]]:
    truth, spans, right, found = _matches(gold, predicted, measure, only_outermost)
    return truth, {"missed": set(truth.spans).difference(found), "false": set(spans).difference(right)}


def _matches(
    gold: Corpus, predicted: Corpus, measure: str, only_outermost: bool
) -> tuple[Squeezed, list[Span], list[Span], list[Span]]:
    """The gold corpus, the predicted spans, those of them that are right, and the entities that are found."""
    truth, spans = aligned(gold, predicted, only_outermost)
    right = matched(spans, truth.spans, truth.text, "exact" if measure == "masked" else measure)
    return truth, spans, right, matched(truth.spans, spans, truth.text, measure)


def _counts(gold: Corpus, predicted: Corpus, measure: str, only_outermost: bool) -> Floats:
    """For each sentence: the right spans, the predicted ones, the entities that are found, and all entities."""
    truth, spans, right, found = _matches(gold, predicted, measure, only_outermost)
    starts = truth.sentence_starts()
    rows = (
        starts[1:].searchsorted([span.start for span in each], "right") for each in (right, spans, found, truth.spans)
    )
    return np.column_stack([np.bincount(own, minlength=len(starts)) for own in rows]).astype(float)


def _f1(totals: Floats) -> Floats:
    precision, recall = (totals[:, [0, 2]] / np.maximum(totals[:, [1, 3]], 1e-12)).T
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)
