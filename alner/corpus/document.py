"""Documents and their sentences. Text is never altered: all else is code-point offsets into it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from alner.arrays import Ints
from alner.corpus.language import AUTO, resolved_language
from alner.corpus.provenance import IMPORTED, Provenance
from alner.corpus.segmentation import segment

Kind = Literal["spans", "tags"]
"""What a layer holds: entities with gaps between them, or one tag on every token, such as its part of speech."""

Range = tuple[int, int]


class Span(NamedTuple):
    """`text[start:end]` has this label. Below the public interface, the same type also counts in tokens."""

    start: int
    end: int
    label: str


class Relation(NamedTuple):
    """The span `head` stands in this relation to the span `tail`. It is void unless both hold."""

    head: Span
    tail: Span
    label: str


@dataclass(frozen=True, eq=False)
class Document:
    """A text with its tokens, sentences and labels. Make one with `from_text` or `from_words`.

    Attributes:
        id: Its name, which is unique in a corpus.
        text: Its exact text. All offsets count code points in this.
        spans: Its labels, in order.

    Examples:
        >>> Document.from_text("1", "Oslo is cold.", [Span(0, 4, "City")]).sentences[0].words
        ['Oslo', 'is', 'cold', '.']
    """

    id: str
    text: str
    tokens: Ints
    """A row for each token, with its start and end, in order and without overlap."""
    breaks: Ints
    """The first token of each sentence, then the number of tokens."""
    spans: tuple[Span, ...] = ()
    unlabelled: tuple[Range, ...] = ()
    """Ranges that nobody was asked about, in order. Everywhere else, no span means no entity."""
    meta: dict[str, Any] = field(default_factory=dict)
    """The user's own fields, such as a record's `author`. None of them bears on its labels."""
    names: tuple[str, ...] = ()
    """The sentences' ids in their file, if it gives any."""
    details: dict[Span, dict[str, Any]] = field(default_factory=dict)
    """Further fields of some spans, such as `probability`, `concept`, `attributes`, `note` and `gaps`."""
    lines: Sequence[int] = ()
    """For messages: where each sentence, or else the document, starts in its file."""
    provenance: Provenance = IMPORTED
    """Where its labels came from."""
    known_types: tuple[str, ...] | None = None
    """The types that were looked for, so that the text is no negative example for others. None is all types."""
    relations: tuple[Relation, ...] = ()
    """Between its spans, in order. No model learns them."""

    def __post_init__(self) -> None:
        if self.relations:
            spans = set(self.spans)
            holding = {each for each in self.relations if each.head in spans and each.tail in spans}
            object.__setattr__(self, "relations", tuple(sorted(holding)))

    @classmethod
    def from_text(cls, id: str, text: str, spans: Iterable[Span] = (), language: str = AUTO) -> Document:
        """Split running text into sentences and tokens. Spans play no part in that, so a pool gives none away."""
        return cls(id, text, *segment(text, resolved_language(language, [text])), tuple(sorted(set(spans))))

    @classmethod
    def from_words(
        cls,
        id: str,
        sentences: Sequence[Sequence[str]],
        spans: Iterable[Span] = (),
        spaces: Sequence[str] | None = None,
    ) -> Document:
        """Join words by a space, or by the `spaces` after each. `spans` count in tokens, from the document's start."""
        words = list(chain.from_iterable(sentences))
        pieces = [""] * (2 * len(words))  # the space before each word, and the word
        pieces[1::2] = words
        pieces[2::2] = spaces[:-1] if spaces else [" "] * (len(words) - 1)
        tokens = np.fromiter(accumulate(map(len, pieces)), np.int64, len(pieces)).reshape(-1, 2)
        breaks = np.array([0, *accumulate(map(len, sentences))])
        return cls(id, "".join(pieces), tokens, breaks, tuple(to_characters(spans, tokens)))

    @property
    def is_raw(self) -> bool:
        """Whether nobody has labelled any of it."""
        return not self.spans and self.unlabelled == ((0, len(self.text)),)

    def was_asked(self, span: Span) -> bool:
        """Whether the labels say that such a span is right or wrong, or leave it open."""
        in_gap = any(start < span.end and span.start < end for start, end in self.unlabelled)
        is_known = self.known_types is None or span.label in self.known_types
        return span in self.spans or (is_known and not in_gap)

    def source_at(self, offset: int) -> str:
        """Where the label at that character came from."""
        ranges = self.provenance.self_tagged or ()
        earlier = bisect_right(ranges, offset, key=itemgetter(0))
        return "self_tagged" if earlier and offset < ranges[earlier - 1][1] else self.provenance.source

    def relabelled(self, spans: Iterable[Span], provenance: Provenance = IMPORTED) -> Document:
        """The document labelled throughout with these spans, which have this provenance. The user's fields stay."""
        spans = tuple(sorted(spans))
        return replace(
            self, spans=spans, unlabelled=(), details={}, provenance=provenance, known_types=None, relations=()
        )

    def without_labels(self) -> Document:
        """The text and tokens alone, as a pool has them: without labels, their provenance, or the user's fields."""
        everything = ((0, len(self.text)),) if self.text else ()
        return replace(
            self, spans=(), unlabelled=everything, meta={}, details={}, provenance=IMPORTED, known_types=None
        )

    def without_machines_labels(self) -> Document:
        """The document with only the labels that people gave or imported. What a machine labelled is unlabelled."""
        if self.provenance.is_machine:
            return replace(self.without_labels(), meta=self.meta)
        if not (self_tagged := self.provenance.self_tagged):
            return self
        return replace(
            self,
            spans=tuple(span for span in self.spans if self.source_at(span.start) != "self_tagged"),
            unlabelled=tuple(sorted({*self.unlabelled, *self_tagged})),
            provenance=replace(self.provenance, self_tagged=None),
        )

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Its sentences, in order."""
        if len(self.breaks) == 2 and self.tokens.item(0) == 0 and self.tokens.item(-1) == len(self.text):
            return [Sentence(self, 0, 0, len(self.text), self.spans)]
        starts, ends = self.tokens[self.breaks[:-1], 0], self.tokens[self.breaks[1:] - 1, 1]
        spans: list[list[Span]] = [[] for _ in starts]
        for span in self.spans:
            for index in range(int(ends.searchsorted(span.start, side="right")), int(starts.searchsorted(span.end))):
                start, end = int(starts[index]), int(ends[index])
                spans[index].append(Span(max(span.start, start) - start, min(span.end, end) - start, span.label))
        return [
            Sentence(self, index, start, end, tuple(spans[index]))
            for index, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True))
        ]


@dataclass(frozen=True, eq=False, slots=True)
class Sentence:
    """One sentence of a document. Its own tokens, spans and ranges count from its first character.

    Attributes:
        document: The document that it stands in.
        index: Its place among the document's sentences, from 0.
        start: Where it starts in the document's text.
        end: Where it ends there.
        spans: Its spans. It has its own piece of one that runs over its edge.
    """

    document: Document = field(repr=False)
    index: int
    start: int
    end: int
    spans: tuple[Span, ...]

    @property
    def id(self) -> str:
        """Names it by its document and its place there, as in `report:0-42`."""
        return f"{self.document.id}:{self.start}-{self.end}"

    @property
    def text(self) -> str:
        """Its characters, exactly as the document has them."""
        return self.document.text[self.start : self.end]

    @property
    def tokens(self) -> Ints:
        """A row for each token, with its start and end in `text`."""
        return self._in_document - self.start

    @property
    def words(self) -> list[str]:
        """The text of each token."""
        return words_at(self.document.text, self._in_document)

    @property
    def unlabelled(self) -> tuple[Range, ...]:
        """The ranges of `text` that nobody was asked about."""
        return self.document.unlabelled and self._own(self.document.unlabelled)

    @property
    def has_labels(self) -> bool:
        """Whether any of it was labelled, even as having no entity."""
        return bool(self.spans) or self.unlabelled != ((0, self.end - self.start),)

    @property
    def seconds(self) -> float | None:
        """Its share, by tokens, of the time that is recorded for its document."""
        recorded = self.document.provenance.seconds
        return None if recorded is None else recorded * len(self) / len(self.document.tokens)

    @property
    def name(self) -> str:
        """What its file calls it, if anything."""
        return self.document.names[self.index] if self.document.names else ""

    @property
    def line(self) -> int | None:
        """The line of its file on which it starts, if that is known."""
        lines = self.document.lines
        return lines[min(self.index, len(lines) - 1)] if lines else None

    def __len__(self) -> int:
        return int(self.document.breaks[self.index + 1] - self.document.breaks[self.index])

    def alone(self) -> Document:
        """This sentence as a document of its own."""
        moved = {Span(a + self.start, b + self.start, label): Span(a, b, label) for a, b, label in self.spans}
        details = {own: self.document.details[span] for span, own in moved.items() if span in self.document.details}
        inside = (each for each in self.document.relations if each.head in moved and each.tail in moved)
        breaks = np.array([0, len(self)])
        return Document(
            self.id,
            self.text,
            self.tokens,
            breaks,
            self.spans,
            self.unlabelled,
            self.document.meta,
            details=details,
            provenance=self._provenance(),
            known_types=self.document.known_types,
            relations=tuple(Relation(moved[head], moved[tail], label) for head, tail, label in inside),
        )

    def _provenance(self) -> Provenance:
        """The document's, with its ranges cut to this sentence, and without the time that the whole took."""
        whole = self.document.provenance
        if whole is IMPORTED:
            return whole
        self_tagged = None if whole.self_tagged is None else self._own(whole.self_tagged)
        suggested = tuple(piece for each in whole.suggested for piece in self._own([each]))
        return replace(whole, seconds=None, self_tagged=self_tagged, suggested=suggested, export="")

    @property
    def _in_document(self) -> Ints:
        breaks = self.document.breaks
        return self.document.tokens[breaks.item(self.index) : breaks.item(self.index + 1)]

    def _own(self, ranges: Sequence[Range]) -> tuple[Range, ...]:
        """Its parts of the document's ranges, which are in order."""
        first, last = (
            bisect_right(ranges, self.start, key=itemgetter(1)),
            bisect_left(ranges, self.end, key=itemgetter(0)),
        )
        return tuple((max(a, self.start) - self.start, min(b, self.end) - self.start) for a, b in ranges[first:last])


def words_at(text: str, tokens: Ints) -> list[str]:
    return [text[start:end] for start, end in zip(*tokens.T.tolist(), strict=True)]


def to_characters(spans: Iterable[Span], tokens: Ints) -> list[Span]:
    """Spans that count in tokens, as spans that count in characters."""
    return [Span(tokens.item(first, 0), tokens.item(last - 1, 1), label) for first, last, label in spans]


def sentences_touching(document: Document, start: int, end: int) -> Range:
    """The place of the first sentence that shares a character with `start:end`, and the place after the last."""
    first_token, end_token = tokens_touching(document.tokens, start, end)
    return int(document.breaks.searchsorted(first_token, "right")) - 1, int(document.breaks.searchsorted(end_token))


def tokens_touching(tokens: Ints, start: int, end: int) -> Range:
    """The first token that shares a character with the range, and the one after the last."""
    return int(tokens[:, 1].searchsorted(start, side="right")), int(tokens[:, 0].searchsorted(end))
