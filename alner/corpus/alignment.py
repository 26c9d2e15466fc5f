"""From what a person marked, in characters, to what a tagger can learn, in tokens."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from alner.arrays import Bools, Ints
from alner.corpus.document import Range, Span, tokens_touching
from alner.corpus.schemes import to_tags


def checked_span(text: str, start: object, end: object, label: object) -> Span:
    """The span without white space at its edges. Raises ValueError, with the remedy, if it is no span of `text`."""
    if not isinstance(start, int | np.integer) or not isinstance(end, int | np.integer):
        raise ValueError(f"a span runs from {start!r} to {end!r}. Give `start` and `end` as whole numbers.")
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"the span {start}-{end} has the label {label!r}. Give `label` as the name of a type.")
    marked = text[start:end]
    if not 0 <= start < end <= len(text) or not marked.strip():
        raise ValueError(
            f"the span {start}-{end} marks nothing in a text of {len(text)} characters. "
            "Offsets count code points from 0, and the end is exclusive."
        )
    return Span(int(end) - len(marked.lstrip()), int(start) + len(marked.rstrip()), label.strip())


def outermost(spans: Iterable[Span]) -> list[Span]:
    """Spans that do not overlap, in order. Of two that do, the longer stays, then the earlier."""
    ordered = sorted(set(spans))
    if len(ordered) < 2 or all(left.end <= right.start for left, right in pairwise(ordered)):
        return ordered
    taken = np.zeros(max(span.end for span in ordered), dtype=bool)
    kept = []
    for span in sorted(ordered, key=lambda span: span.start - span.end):
        if not taken[span.start : span.end].any():
            taken[span.start : span.end] = True
            kept.append(span)
    return sorted(kept)


def align(tokens: Ints, spans: Iterable[Span]) -> tuple[Ints, list[Span]]:
    """The tokens, split wherever a span starts or ends inside one, and the outermost spans counted in those tokens."""
    flat = outermost(spans)
    tokens = split_at(tokens, flat)
    counted = (Span(*tokens_touching(tokens, start, end), label) for start, end, label in flat)
    return tokens, [span for span in counted if span.start < span.end]


def split_at(tokens: Ints, spans: Iterable[Span]) -> Ints:
    """The tokens, split wherever a span starts or ends inside one."""
    edges, flat = np.array(sorted({edge for span in spans for edge in span[:2]}), dtype=np.int64), tokens.ravel()
    before = flat.searchsorted(edges)
    cuts = edges[(before % 2 == 1) & (before == flat.searchsorted(edges, side="right"))]
    return np.sort(np.concatenate([flat, cuts, cuts])).reshape(-1, 2) if len(cuts) else tokens


def covered(tokens: Ints, ranges: Iterable[Range]) -> Bools:
    """Which tokens share a character with one of the ranges."""
    inside = np.zeros(len(tokens), dtype=bool)
    for start, end in ranges:
        inside[slice(*tokens_touching(tokens, start, end))] = True
    return inside


def complement(ranges: Sequence[Range], length: int) -> tuple[Range, ...]:
    """The parts of `0:length` that are in none of the ranges."""
    gaps, position = [], 0
    for start, end in [*sorted(ranges), (length, length)]:
        if start > position:
            gaps.append((position, start))
        position = max(position, end)
    return tuple(gaps)


def runs(tokens: Ints, chosen: Bools) -> tuple[Range, ...]:
    """The ranges of the unbroken runs of chosen tokens."""
    firsts, ends = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    return tuple(zip(tokens[firsts, 0].tolist(), tokens[ends - 1, 1].tolist(), strict=True))


def token_tags(tokens: Ints, spans: Iterable[Span]) -> np.ndarray:
    """Each token's tag in IOB2. A token that a span only touches is inside it."""
    counted = [Span(*tokens_touching(tokens, start, end), label) for start, end, label in outermost(spans)]
    return np.array(to_tags([span for span in counted if span.start < span.end], len(tokens), "IOB2"))
