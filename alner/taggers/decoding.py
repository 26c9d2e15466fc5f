"""From posteriors over tags to spans of characters."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Protocol

import numpy as np

from alner.arrays import Bools, Ints
from alner.corpus.document import Sentence, Span, to_characters
from alner.corpus.prediction import ScoredSpan
from alner.corpus.tagset import Tagset


class Posterior(Protocol):
    """The part of `crf.Distribution` that decoding uses. Its results may be tensors or NumPy arrays."""

    offsets: Ints

    def best_path(self) -> Any: ...

    def span_probability(self, firsts: list[int], patterns: list[Bools]) -> Any: ...


def best_spans(tagset: Tagset, posteriors: Iterable[Posterior], sentences: Iterable[Sentence]) -> Iterator[list[Span]]:
    """The spans on each sentence's best path. The `posteriors` cover the `sentences`, a chunk at a time."""
    found = (spans for posterior in posteriors for spans in _token_spans(tagset, posterior))
    for spans, sentence in zip(found, sentences, strict=True):
        yield to_characters(spans, sentence.tokens) if spans else []


def scored_spans(
    tagset: Tagset, posteriors: Iterable[Posterior], sentences: Iterable[Sentence], runners_up: bool = False
) -> Iterator[list[ScoredSpan]]:
    """The same spans as `best_spans`, each with its probability. With `runners_up`, each has its second best type."""
    pattern = cache(tagset.pattern)
    remaining = iter(sentences)
    for posterior in posteriors:
        found = _token_spans(tagset, posterior)
        firsts = [
            offset + span.start for offset, spans in zip(posterior.offsets, found, strict=False) for span in spans
        ]
        if runners_up:
            found = _with_second_types(tagset, posterior, found, firsts)
        patterns = [pattern(span.end - span.start, span.label) for spans in found for span in spans]
        scores = iter(posterior.span_probability(firsts, patterns).clip(max=1).tolist())
        for spans, sentence in zip(found, remaining, strict=False):
            yield [ScoredSpan(*span, next(scores)) for span in to_characters(spans, sentence.tokens)] if spans else []


def _with_second_types(
    tagset: Tagset, posterior: Posterior, found: list[list[Span]], firsts: list[int]
) -> list[list[Span]]:
    every = [span for spans in found for span in spans]
    scores = np.empty((len(every), len(tagset.types)))
    for column, label in enumerate(tagset.types):
        patterns = [tagset.pattern(span.end - span.start, label) for span in every]
        scores[:, column] = posterior.span_probability(firsts, patterns).tolist()
        scores[[span.label == label for span in every], column] = -1
    labels = (tagset.types[column] for column in scores.argmax(1))
    return [[span._replace(label=next(labels)) for span in spans] for spans in found]


def _token_spans(tagset: Tagset, posterior: Posterior) -> list[list[Span]]:
    return tagset.spans(np.array(posterior.best_path().tolist(), dtype=np.int64), posterior.offsets)
