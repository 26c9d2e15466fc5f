"""From posteriors over tags to spans of characters."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from alner.arrays import Bools, Ints, offsets_of, ranges
from alner.corpus.document import Sentence, Span, to_characters
from alner.corpus.nesting import cross, holds
from alner.corpus.prediction import ScoredSpan
from alner.corpus.tagset import Tagset

_LEAST_ALONE = 0.35  # the probability that a span needs if only one view finds it
_LEAST_DOUBLE = 0.6  # that of a second type on the same words


class Posterior(Protocol):
    """The part of `crf.Distribution` that decoding uses. Its results may be tensors or NumPy arrays."""

    offsets: Ints

    def best_path(self) -> Any: ...

    def marginals(self) -> Any: ...

    def path_avoiding(self, tag: int, tokens: Bools) -> Any: ...

    def span_probability(self, firsts: list[int], patterns: list[Bools]) -> Any: ...


Views = Sequence[Posterior]
"""For some sentences, the posterior of the outermost spans; and that of the innermost, if spans nest."""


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
    tagset: Tagset, chunks: Iterable[Views], sentences: Iterable[Sentence], decoding: Decoding = BEST_PATH
) -> Iterator[list[Span]]:
    """Each sentence's spans. The `chunks` cover the `sentences`."""
    found = (spans for views in chunks for spans in token_spans(tagset, views, decoding))
    for spans, sentence in zip(found, sentences, strict=True):
        yield to_characters(spans, sentence.tokens) if spans else []


def scored_spans(
    tagset: Tagset, chunks: Iterable[Views], sentences: Iterable[Sentence], decoding: Decoding = BEST_PATH
) -> Iterator[list[ScoredSpan]]:
    """The same spans as `best_spans`, each with its probability."""
    found = (spans for views in chunks for spans in scored_token_spans(tagset, views, decoding))
    for scores, sentence in zip(found, sentences, strict=True):
        yield _in_characters(scores, sentence)


def runners_up(
    tagset: Tagset, chunks: Iterable[Views], sentences: Iterable[Sentence], decoding: Decoding = BEST_PATH
) -> Iterator[list[ScoredSpan]]:
    """The spans of `scored_spans`, each with its second best type. The tagset must have several types."""
    remaining = iter(sentences)
    for views in chunks:
        found = token_spans(tagset, views, decoding)
        others = [[s._replace(label=t) for s in spans for t in tagset.types if t != s.label] for spans in found]
        by_view = [_probabilities(tagset, posterior, others) for posterior in views]
        for spans, sentence, *own in zip(found, remaining, *by_view, strict=False):
            scores = {span: max(each[span] for each in own) for span in own[0]}
            rivals = ([each for each in scores if each[:2] == span[:2] and each != span] for span in spans)
            best = [max(each, key=scores.__getitem__) for each in rivals]
            yield [ScoredSpan(*to_characters([span], sentence.tokens)[0], scores[span]) for span in best]


def token_spans(tagset: Tagset, views: Views, decoding: Decoding = BEST_PATH) -> list[list[Span]]:
    """Each sentence's spans, in order and counted in tokens."""
    if len(views) > 1:
        return list(map(list, scored_token_spans(tagset, views, decoding)))
    return tagset.spans(decoded_path(tagset, views[0], decoding), views[0].offsets)


def scored_token_spans(tagset: Tagset, views: Views, decoding: Decoding = BEST_PATH) -> list[dict[Span, float]]:
    """The same spans as `token_spans`, each with its probability."""
    found = [_probabilities(tagset, each, token_spans(tagset, [each], decoding)) for each in views]
    if len(views) == 1:
        return found[0]
    least = _LEAST_ALONE if decoding.threshold is None else 0.0
    return [_merged(outer, inner, least) for outer, inner in zip(*found, strict=True)]


def _merged(outer: dict[Span, float], inner: dict[Span, float], least: float) -> dict[Span, float]:
    """The spans of both views. Of two that do not go together, the more probable stays."""
    scores = {span: max(outer.get(span, 0), inner.get(span, 0)) for span in sorted(outer.keys() | inner.keys())}
    if outer.keys() == inner.keys():
        return scores

    def clash(span: Span, other: Span) -> bool:
        if span[:2] == other[:2]:
            return scores[span] < _LEAST_DOUBLE
        is_upside_down = (holds(span, other) and span not in outer) or (holds(other, span) and other not in outer)
        return is_upside_down or cross(span, other)

    kept: list[Span] = []
    for span in sorted(scores, key=scores.__getitem__, reverse=True):
        is_likely = scores[span] >= least or (span in outer and span in inner)
        if is_likely and not any(clash(span, other) for other in kept):
            kept.append(span)
    return {span: scores[span] for span in sorted(kept)}


def _probabilities(tagset: Tagset, posterior: Posterior, found: list[list[Span]]) -> list[dict[Span, float]]:
    pattern = cache(tagset.pattern)
    firsts = [offset + span.start for offset, spans in zip(posterior.offsets, found, strict=False) for span in spans]
    patterns = [pattern(end - start, label) for spans in found for start, end, label in spans]
    scores = iter(posterior.span_probability(firsts, patterns).clip(max=1).tolist())
    return [{span: next(scores) for span in spans} for spans in found]


def _in_characters(scores: dict[Span, float], sentence: Sentence) -> list[ScoredSpan]:
    spans = to_characters(scores, sentence.tokens) if scores else []
    return [ScoredSpan(*span, score) for span, score in zip(spans, scores.values(), strict=True)]
