"""Spans inside other spans, and the two flat views in which a tagger learns them: the outermost and the innermost."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from alner.corpus.alignment import outermost
from alner.corpus.document import Span

if TYPE_CHECKING:
    from alner.corpus.corpus import Corpus

NOT_LEARNT = (
    "{} spans cross another, or lie between an outer and an inner one. They are kept and scored, but not learnt."
)


def holds(outer: Sequence[Any], inner: Sequence[Any]) -> bool:
    """Whether a span or a range lies within another, or has the same edges."""
    return bool(outer[0] <= inner[0] and inner[1] <= outer[1])


def cross(one: Sequence[Any], other: Sequence[Any]) -> bool:
    """Whether two spans overlap, while neither holds the other."""
    return bool(one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1])


def nested(spans: Iterable[Span]) -> list[Span]:
    """The spans inside the `outermost` ones, in order. Of two with the same edges, the later type is inside."""
    given = set(spans)
    outer = outermost(given)
    return sorted(span for span in given.difference(outer) if any(holds(each, span) for each in outer))


def innermost(spans: Iterable[Span]) -> list[Span]:
    """Spans that do not overlap, in order. Of two that do, the shorter stays, then the later."""
    kept: list[Span] = []
    for span in sorted(sorted(set(spans), reverse=True), key=lambda span: span.end - span.start):
        if not any(span.start < other.end and other.start < span.end for other in kept):
            kept.append(span)
    return sorted(kept)


def unlearnable(spans: Iterable[Span]) -> list[Span]:
    """The spans in neither view: those that cross a longer one, and those between an outer and an inner one."""
    given = set(spans)
    if len(outer := outermost(given)) == len(given):
        return []
    return sorted(given.difference(outer, innermost(nested(given))))


def levels(spans: Iterable[Span]) -> list[list[Span]]:
    """Deal spans into lists without overlap, the outermost first. There is always one."""
    rest = set(spans)
    found = [outermost(rest)]
    while rest := rest.difference(found[-1]):
        found.append(outermost(rest))
    return found


def with_flat_ones_marked(files: Sequence["Corpus"]) -> list["Corpus"]:
    """If some files have nested spans, the others were labelled without those, and are no evidence against them."""
    nests = [any(nested(document.spans) for document in corpus.documents) for corpus in files]

    def marked(corpus: "Corpus") -> "Corpus":
        flat = [replace(each, provenance=replace(each.provenance, flat=True)) for each in corpus.documents]
        return corpus.with_documents(flat)

    return [marked(corpus) if any(nests) and not own else corpus for corpus, own in zip(files, nests, strict=True)]
