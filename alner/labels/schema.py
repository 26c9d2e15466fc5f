"""The labels on a stretch of text: what is marked, and for which ranges and types that is all there is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from alner.corpus import Document, Provenance, Span
from alner.corpus.alignment import complement, covered, runs
from alner.corpus.document import Range

Marked = tuple[int, int, Any]
"""A span's start, its end and its type. A learner knows a type by its name, and a project by its id."""
Mend = tuple[int, bool]
"""An offset, and whether a sentence starts there."""


class Scope(NamedTuple):
    """Somebody has looked for these types in `start:end`. None is every type."""

    start: int
    end: int
    types: frozenset[Any] | None

    def decides(self, span: Marked) -> bool:
        """Whether whoever looked here would have marked that span, if they had agreed with it."""
        return overlap(self, span) and (self.types is None or span[2] in self.types)


@dataclass(frozen=True, slots=True)
class Labels:
    """The labels on a stretch of text. Make them with `of` or `of_document`. All tuples are sorted.

    Attributes:
        extent: Where the text starts and ends.
        spans: What people have marked.
        scope: Where they have looked, and for which types. No two of these overlap. Nothing is known of the rest.
        self_tags: A model's spans for the text outside the scope. None if no model has tagged that.
        suggested: Those of `spans` that a model had suggested, and that a person saw and kept.
        mends: The sentence breaks that people have added or removed.
    """

    extent: Range
    spans: tuple[Marked, ...] = ()
    scope: tuple[Scope, ...] = ()
    self_tags: tuple[Marked, ...] | None = None
    suggested: tuple[Marked, ...] = ()
    mends: tuple[Mend, ...] = ()

    @classmethod
    def of(
        cls,
        extent: Range,
        spans: Iterable[Sequence[Any]],
        asked: Iterable[Sequence[int]] | None = None,
        types: Iterable[Any] | None = None,
        self_tags: Iterable[Sequence[Any]] | None = None,
        suggested: Iterable[Sequence[Any]] | None = None,
        mends: Iterable[Sequence[Any]] | None = None,
    ) -> Labels:
        """Make the labels of somebody who looked for some `types` in the ranges that were `asked`. None is all."""
        known = None if types is None else frozenset(types)
        scope = (Scope(*extent, known),) if asked is None else _united(Scope(a, b, known) for a, b in asked)
        tags = None if self_tags is None else _in_order(self_tags)
        return cls(extent, _in_order(spans), scope, tags, _in_order(suggested), _in_order(mends))

    @classmethod
    def of_document(cls, document: Document) -> Labels:
        """Take a document's labels, with its self-tags apart."""
        length = len(document.text)
        self_tagged = document.provenance.self_tagged or ()
        self_tags = [span for span in document.spans if any(a <= span.start < b for a, b in self_tagged)]
        return cls.of(
            (0, length),
            set(document.spans).difference(self_tags),
            complement([*document.unlabelled, *self_tagged], length),
            document.known_types,
            self_tags if self_tagged else None,
        )

    def on(self, document: Document, provenance: Provenance, order: Sequence[str] | None = None) -> Document:
        """Give a document these labels, whose extent must be its whole text. Its known types get that `order`."""
        gaps = self.gaps
        provenance = replace(provenance, suggested=tuple(span[:2] for span in self.suggested))
        if self.self_tags is not None:
            provenance = replace(provenance, self_tagged=runs(document.tokens, covered(document.tokens, gaps)))
            gaps = ()
        spans = tuple(map(Span._make, self.all_spans))
        types = None if (known := self.types) is None else tuple(sorted(known, key=order.index if order else None))
        return replace(document, spans=spans, unlabelled=gaps, provenance=provenance, known_types=types)

    @property
    def all_spans(self) -> tuple[Marked, ...]:
        """People's spans and the self-tags."""
        return _in_order([*self.spans, *self.self_tags]) if self.self_tags else self.spans

    @property
    def gaps(self) -> tuple[Range, ...]:
        """The ranges at which nobody has looked."""
        start, end = self.extent
        return complement([(0, start), *(each[:2] for each in self.scope)], end)

    @property
    def asked(self) -> tuple[Range, ...] | None:
        """The ranges at which somebody has looked. None is all of the text."""
        start, end = self.extent
        return complement([(0, start), *gaps], end) if (gaps := self.gaps) else None

    @property
    def types(self) -> frozenset[Any] | None:
        """The types that were looked for throughout the scope. None is every type."""
        limits = [each.types for each in self.scope if each.types is not None]
        return frozenset.intersection(*limits) if limits else None

    def breaks(self, unmended: Iterable[int]) -> list[int]:
        """Where the further sentences start, given where they did before any mend."""
        return sorted(at for at, starts in (dict.fromkeys(unmended, True) | dict(self.mends)).items() if starts)

    def over(self, weaker: Labels, is_machines: bool = False) -> Labels:
        """Add what weaker labels say about the ranges, the types and the breaks on which these are silent.

        Where a weaker span gives way only in part, the rest of its text becomes unlabelled.

        Args:
            weaker: Labels for the same extent.
            is_machines: Whether they are a machine's, whose spans also give way to any span in their way.
        """
        kept = []
        holes = []
        for span in weaker.spans:
            deciding = [each[:2] for each in self.scope if each.decides(span)]
            if not deciding and not (is_machines and _touches(span, self.spans)):
                kept.append(span)
            elif complement([(0, span[0]), *deciding], span[1]):
                holes.append(span[:2])
        spans = _in_order([*self.spans, *kept])
        mends = [(at, starts) for at, starts in weaker.mends if not any(a < at < b for a, b, _ in spans) or not starts]
        merged = Labels(
            self.extent,
            spans,
            _united([*self.scope, *_without(weaker.scope, holes)]),
            suggested=_in_order([*self.suggested, *(span for span in weaker.suggested if span in kept)]),
            mends=_in_order((dict(mends) | dict(self.mends)).items()),
        )
        if self.self_tags is None and (weaker.self_tags is None or not merged.gaps):
            return merged
        self_tags: list[Marked] = []
        for own in (self.self_tags, weaker.self_tags):
            self_tags += [span for span in own or () if not _touches(span, [*merged.scope, *spans, *self_tags])]
        return replace(merged, self_tags=_in_order(self_tags))

    def within(self, extent: Range) -> Labels:
        """The labels on another extent. A span that runs over its edge leaves its text unlabelled."""
        if extent == self.extent:
            return self
        start, end = extent

        def inside(spans: tuple[Marked, ...]) -> tuple[Marked, ...]:
            return tuple(span for span in spans if start <= span[0] and span[1] <= end)

        cut = [(a, b) for a, b, _ in self.spans if a < start < b or a < end < b]
        return Labels(
            extent,
            inside(self.spans),
            _without(self.scope, [(0, start), *cut, (end, max(end, self.extent[1]))]),
            self.self_tags and inside(self.self_tags),
            inside(self.suggested),
            tuple(mend for mend in self.mends if start < mend[0] < end),
        )

    def without_scope(self, ranges: Sequence[Range]) -> Labels:
        """The same spans, as if nobody had looked for any others in these ranges."""
        return replace(self, scope=_without(self.scope, ranges))

    def edited(self, removed: Sequence[Marked], added: Sequence[Marked], looked_for: Iterable[Any] = ()) -> Labels:
        """The labels after a person has removed and added some spans, and has `looked_for` further types everywhere.

        The text of those spans then counts as looked at.
        """
        scope = [
            each if each.types is None else each._replace(types=each.types.union(looked_for)) for each in self.scope
        ]
        touched = [*removed, *added]
        types = None if (known := self.types) is None else known.union(looked_for, (span[2] for span in touched))
        return replace(
            self,
            spans=_in_order({*self.spans}.difference(removed).union(added)),
            scope=_united([*scope, *(Scope(start, end, types) for start, end, _ in touched)]),
            self_tags=self.self_tags and tuple(span for span in self.self_tags if span not in touched),
            suggested=tuple(span for span in self.suggested if span not in removed),
        )

    def retyped(self, successor: Callable[[Any], Any]) -> Labels:
        """The labels with each type replaced by its successor. One whose successor is None goes, with its spans."""
        scope = (
            each._replace(types=each.types and frozenset(map(successor, each.types)) - {None}) for each in self.scope
        )
        return replace(
            self,
            spans=retyped(self.spans, successor),
            scope=_united(scope),
            self_tags=self.self_tags and retyped(self.self_tags, successor),
            suggested=retyped(self.suggested, successor),
        )

    def moved(self, move: Callable[[int, int], Range]) -> Labels:
        """The labels with each range replaced by what `move` makes of it. One that becomes empty goes."""

        def each_of(ranges: Iterable[tuple[int, int, Any]]) -> tuple[Any, ...]:
            found = ((*move(start, end), value) for start, end, value in ranges)
            return tuple(each for each in found if each[0] < each[1])

        return Labels(
            move(*self.extent),
            each_of(self.spans),
            tuple(map(Scope._make, each_of(self.scope))),
            self.self_tags and each_of(self.self_tags),
            each_of(self.suggested),
            tuple((move(at, at + 1)[0], starts) for at, starts in self.mends),
        )

    def shifted(self, shift: int) -> Labels:
        """The labels, moved by so many characters."""
        return self.moved(lambda start, end: (start + shift, end + shift)) if shift else self


def overlap(one: Sequence[Any], other: Sequence[Any]) -> bool:
    """Whether two ranges or spans share a character."""
    return bool(one[0] < other[1] and other[0] < one[1])


def retyped(spans: Iterable[Marked], successor: Callable[[Any], Any]) -> tuple[Marked, ...]:
    """Spans with their types' successors, but for those whose successor is None."""
    return _in_order((start, end, new) for start, end, old in spans if (new := successor(old)) is not None)


def mends_between(before: Iterable[int], after: Iterable[int]) -> tuple[Mend, ...]:
    """The mends that turn some sentence breaks into others."""
    wanted = set(after)
    return tuple((at, at in wanted) for at in sorted(wanted.symmetric_difference(before)))


def _in_order(values: Iterable[Sequence[Any]] | None) -> tuple[Any, ...]:
    return tuple(sorted(set(map(tuple, values)))) if values else ()


def _touches(span: Marked, others: Iterable[Sequence[Any]]) -> bool:
    return any(overlap(span, other) for other in others)


def _united(scopes: Iterable[Scope]) -> tuple[Scope, ...]:
    """The fewest scopes without overlap that hold just what these do."""
    given = list(scopes)
    united: list[Scope] = []
    for start, end in pairwise(sorted({edge for each in given for edge in each[:2]})):
        if not (here := [each.types for each in given if each.start <= start and end <= each.end]):
            continue
        types = None if None in here else frozenset().union(*filter(None, here))
        if united and united[-1].end == start and united[-1].types == types:
            start = united.pop().start
        united.append(Scope(start, end, types))
    return tuple(united)


def _without(scopes: Iterable[Scope], holes: Sequence[Range]) -> tuple[Scope, ...]:
    return tuple(
        Scope(*piece, types)
        for start, end, types in scopes
        for piece in complement([(0, start), *(hole for hole in holes if hole[0] < end)], end)
    )
