"""The events of a record of labels. Their offsets count code points from the start of a document.

An event is never altered. Each has an `id`, by which a later one can retract it, and that of the `change` to which it
belongs, if many were made at once.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from alner.corpus.document import Range
from alner.corpus.provenance import MACHINE_SOURCES
from alner.labels.schema import Labels, Marked, overlap, retyped

Status = Literal["done", "skip", "draft", "settled"]


@dataclass(frozen=True, slots=True)
class Statement:
    """What somebody has said about a stretch of text.

    Attributes:
        id: Names it.
        author: Who said it.
        labels: What they looked at, and what they marked.
        status: A `skip` and a `draft` give no labels. One that is `settled` is a reviewer's decision.
        source: `person`, `imported`, or one of the machines' sources.
        supersedes: The ids of the statements that it corrects, whichever came first.
        is_join: Whether its author took in neighbouring text, which others have not seen together with the rest.
        question: The reading of the clock at which the text was put before its author.
        overruled: Ranges in which it is retracted as labels, while it stays its author's opinion. Each comes with the
            id of a statement, and counts for as long as that one stands. An upgrade writes them, where an earlier
            release has let one answer hide all of another.
        change: The change that made it, if any.
    """

    id: Any
    author: str
    labels: Labels
    status: Status = "done"
    source: str = "person"
    supersedes: frozenset[Hashable] = frozenset()
    is_join: bool = False
    question: int = 0
    overruled: tuple[tuple[int, int, Hashable], ...] = ()
    change: Hashable | None = None

    @property
    def extent(self) -> Range:
        """Where the text that it is about starts and ends."""
        return self.labels.extent

    @property
    def is_machine(self) -> bool:
        """Whether no person has given or checked it."""
        return self.source in MACHINE_SOURCES


@dataclass(frozen=True, slots=True)
class Edit:
    """A correction of every earlier statement that it fits, so that people who agreed still do.

    Attributes:
        id: Names it.
        removed: The spans that go. It fits only a statement that has them all.
        added: The spans that come. It fits no statement in which one of them would overlap another span.
        beside: The ranges of the spans that they may overlap anyway.
        of: The id of the only statement that it corrects, if it is for one alone.
        change: The change that made it.
        looked_for: Types that the statement then counts as having looked for throughout. An upgrade writes them, since
            an edit of earlier releases had that effect.
    """

    id: Any
    removed: tuple[Marked, ...]
    added: tuple[Marked, ...]
    beside: tuple[Range, ...] = ()
    of: Hashable | None = None
    change: Hashable | None = None
    looked_for: frozenset[Any] = frozenset()

    @property
    def extent(self) -> Range:
        """From the start of its first span to the end of its last."""
        spans = [*self.removed, *self.added]
        return min(span[0] for span in spans), max(span[1] for span in spans)

    def fits(self, labels: Labels) -> bool:
        """Whether these labels can be corrected so."""
        start, end = self.extent
        spans = set(labels.all_spans)
        if start < labels.extent[0] or labels.extent[1] < end or not spans.issuperset(self.removed):
            return False
        others = (span for span in spans.difference(self.removed) if span[:2] not in self.beside)
        return not any(overlap(span, other) for other in others for span in self.added)

    def as_it_fits(self, ranked: Sequence[Statement]) -> Edit:
        """Itself; or if it fits none of these, the same edit of the spans that the strongest has in just those places.

        That is how it outlasts the undoing of an earlier change of their types.
        """
        if self.of is not None or not self.removed or any(self.fits(each.labels) for each in ranked):
            return self
        places = {span[:2] for span in self.removed}
        for statement in ranked:
            there = tuple(span for span in statement.labels.all_spans if span[:2] in places)
            if len(there) == len(self.removed):
                return replace(self, removed=there)
        return self

    def results_for(self, spans: set[Marked]) -> set[Marked]:
        """The spans that it makes of some of these."""
        return set(self.added) if self.of is None and self.removed and spans.issuperset(self.removed) else set()

    def applied_to(self, statement: Statement) -> Statement:
        """The statement after this edit."""
        is_for_it = self.of in (None, statement.id) and statement.status in ("done", "settled")
        if not is_for_it or not (self.removed or self.added) or not self.fits(statement.labels):
            return statement
        return replace(statement, labels=statement.labels.edited(self.removed, self.added, self.looked_for))


@dataclass(frozen=True, slots=True)
class TypeChange:
    """A `type` is merged `into` another, or removed with its spans if that is None. It bears on later events too."""

    id: Any
    type: Any
    into: Any = None
    change: Hashable | None = None

    def successor(self, label: Any) -> Any:
        """What a type becomes."""
        return self.into if label == self.type else label

    def results_for(self, spans: set[Marked]) -> set[Marked]:
        """What becomes of these spans."""
        return set(retyped(spans, self.successor))

    def applied_to(self, event: Any) -> Any:
        """A statement or an edit after this change."""
        if isinstance(event, Statement):
            return replace(event, labels=event.labels.retyped(self.successor))
        removed, added = retyped(event.removed, self.successor), retyped(event.added, self.successor)
        looked_for = frozenset(map(self.successor, event.looked_for)) - {None}
        return replace(event, removed=removed, added=added, looked_for=looked_for)


@dataclass(frozen=True, slots=True)
class Retraction:
    """The events and the changes with the ids in `of` count for nothing. To retract a retraction brings them back."""

    id: Any
    of: frozenset[Hashable]
    change: Hashable | None = None


@dataclass(frozen=True, slots=True)
class Reset:
    """People's answers count for nothing if their questions were put `before` this reading of the clock."""

    id: Any
    before: int
    change: Hashable | None = None


Event = Statement | Edit | TypeChange | Retraction | Reset
