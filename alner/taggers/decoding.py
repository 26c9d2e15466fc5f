"""From posteriors over tags to spans of characters."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from alner.arrays import Bools, Ints, offsets_of, ranges
from alner.corpus.document import Sentence, Span, to_characters
from alner.corpus.prediction import ScoredSpan
from alner.corpus.tagset import Tagset


class Posterior(Protocol):
    """The part of `crf.Distribution` that decoding uses. Its results may be tensors or NumPy arrays."""

    offsets: Ints

    def best_path(self) -> Any: ...

    def marginals(self) -> Any: ...

    def path_avoiding(self, tag: int, tokens: Bools) -> Any: ...

    def span_probability(self, firsts: list[int], patterns: list[Bools]) -> Any: ...


class Decoding(NamedTuple):
    """How a posterior becomes spans. By default they are those of the best path, which suits F1.

    Attributes:
        threshold: If given, spans are added for the tokens that are in an entity with more than this probability.
            The lower it is, the higher the recall, and the lower the precision.
        widens: Whether such a span may replace those that it holds. That masks more, and spoils exact matches.
    """

    threshold: float | None = None
    widens: bool = False


BEST_PATH = Decoding()


def decoded_path(tagset: Tagset, posterior: Posterior, decoding: Decoding) -> Ints:
    """Give each token's tag."""
    best = np.array(posterior.best_path().tolist(), dtype=np.int64)
    if decoding.threshold is None or not tagset.types:
        return best
    is_likely = np.array(posterior.marginals()[:, 0].tolist()) < 1 - decoding.threshold
    eager = np.array(posterior.path_avoiding(0, is_likely | (best > 0)).tolist(), dtype=np.int64)
    starts, ends = tagset.extents(eager)
    if decoding.widens:
        continues = np.append((best > 0) & ~tagset.opens[best], False)
        is_taken = ~continues[starts] & ~continues[ends]
    else:
        marked_before = offsets_of(best > 0)
        is_taken = marked_before[starts] == marked_before[ends]
    tokens = ranges(starts[is_taken], (ends - starts)[is_taken])
    best[tokens] = eager[tokens]
    return best


def best_spans(
    tagset: Tagset, posteriors: Iterable[Posterior], sentences: Iterable[Sentence], decoding: Decoding = BEST_PATH
) -> Iterator[list[Span]]:
    """Each sentence's spans. The `posteriors` cover the `sentences`, a chunk at a time."""
    found = (spans for posterior in posteriors for spans in _token_spans(tagset, posterior, decoding))
    for spans, sentence in zip(found, sentences, strict=True):
        yield to_characters(spans, sentence.tokens) if spans else []


def scored_spans(
    tagset: Tagset,
    posteriors: Iterable[Posterior],
    sentences: Iterable[Sentence],
    decoding: Decoding = BEST_PATH,
    runners_up: bool = False,
) -> Iterator[list[ScoredSpan]]:
    """The same spans as `best_spans`, each with its probability. With `runners_up`, each has its second best type."""
    pattern = cache(tagset.pattern)
    remaining = iter(sentences)
    for posterior in posteriors:
        found = _token_spans(tagset, posterior, decoding)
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


def _token_spans(tagset: Tagset, posterior: Posterior, decoding: Decoding) -> list[list[Span]]:
    return tagset.spans(decoded_path(tagset, posterior, decoding), posterior.offsets)
