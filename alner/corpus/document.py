"""Documents and their sentences. Text is never altered: all else is code-point offsets into it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus.segmentation import segment

Kind = Literal["spans", "tags"]
"""What a layer holds: entities with gaps between them, or one tag on every token, such as its part of speech."""

Range = tuple[int, int]

SOURCES = ("person", "self_tagged", "imported")
_LABEL_FIELDS = ("annotator", "audit", "known_types", "round", "seconds", "modelled_seconds", "self_tagged")


class Span(NamedTuple):
    """`text[start:end]` has this label. Below the public interface, the same type also counts in tokens."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, eq=False)
class Document:
    id: str
    text: str
    tokens: Ints
    """[tokens, 2]: where each token starts and ends, in order and without overlap."""
    breaks: Ints
    """[sentences + 1]: the first token of each sentence, then the number of tokens."""
    spans: tuple[Span, ...] = ()
    unlabelled: tuple[Range, ...] = ()
    """Ranges that nobody was asked about. Everywhere else, no span means no entity."""
    meta: dict[str, Any] = field(default_factory=dict)
    """Further fields of a JSON Lines record, such as `source`, `round` or `seconds`."""
    names: tuple[str, ...] = ()
    """The sentences' ids in their file, if it gives any."""

    @classmethod
    def from_text(cls, id: str, text: str, spans: Iterable[Span] = (), language: str = "en") -> Document:
        """Split running text into sentences and tokens. Spans play no part in that, so a pool gives none away."""
        return cls(id, text, *segment(text, language), tuple(sorted(set(spans))))

    @classmethod
    def from_words(cls, id: str, sentences: Sequence[Sequence[str]], spans: Iterable[Span] = ()) -> Document:
        """Join words by spaces. `spans` count in tokens, from the start of the document."""
        words = [word for sentence in sentences for word in sentence]
        starts = offsets_of([len(word) + 1 for word in words])
        tokens = np.stack([starts[:-1], starts[1:] - 1], axis=1)
        breaks = offsets_of([len(sentence) for sentence in sentences])
        return cls(id, " ".join(words), tokens, breaks, tuple(to_characters(spans, tokens)))

    def was_asked(self, span: Span) -> bool:
        """Whether the labels say that such a span is right or wrong, or leave it open."""
        in_gap = any(start < span.end and span.start < end for start, end in self.unlabelled)
        return span in self.spans or (not in_gap and span.label in self.meta.get("known_types", [span.label]))

    def source_at(self, offset: int) -> str:
        """Where the label at that character came from."""
        self_tagged = any(start <= offset < end for start, end in self.meta.get("self_tagged", ()))
        return "self_tagged" if self_tagged else str(self.meta.get("source", "imported"))

    def relabelled(self, spans: Iterable[Span]) -> Document:
        """With these spans, and without the fields that tell how its own came about."""
        outdated = {*_LABEL_FIELDS, *["source"] * (self.meta.get("source") in SOURCES)}
        meta = {name: value for name, value in self.meta.items() if name not in outdated}
        return replace(self, spans=tuple(sorted(spans)), unlabelled=(), meta=meta)

    def without_labels(self) -> Document:
        return replace(self, spans=(), unlabelled=((0, len(self.text)),), meta={})

    @cached_property
    def sentences(self) -> list[Sentence]:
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
    """`document.text[start:end]`. Its own tokens, spans and ranges count from its first character.

    It has its own piece of a span that runs over its edge.
    """

    document: Document = field(repr=False)
    index: int
    start: int
    end: int
    spans: tuple[Span, ...]

    @property
    def id(self) -> str:
        return f"{self.document.id}:{self.start}-{self.end}"

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def tokens(self) -> Ints:
        first, last = self.document.breaks[self.index : self.index + 2]
        return self.document.tokens[first:last] - self.start

    @property
    def words(self) -> list[str]:
        return words_at(self.text, self.tokens)

    @property
    def unlabelled(self) -> tuple[Range, ...]:
        clipped = ((max(start, self.start), min(end, self.end)) for start, end in self.document.unlabelled)
        return tuple((start - self.start, end - self.start) for start, end in clipped if start < end)

    @property
    def has_labels(self) -> bool:
        return bool(self.spans) or self.unlabelled != ((0, self.end - self.start),)

    @property
    def seconds(self) -> float | None:
        """Its share, by tokens, of the time that is recorded for its document."""
        recorded = self.document.meta.get("seconds")
        return None if recorded is None else recorded * len(self) / len(self.document.tokens)

    @property
    def name(self) -> str:
        """What its file calls it, if anything."""
        return self.document.names[self.index] if self.document.names else ""

    def __len__(self) -> int:
        return int(self.document.breaks[self.index + 1] - self.document.breaks[self.index])

    def alone(self) -> Document:
        """This sentence as a document of its own."""
        meta = {name: value for name, value in self.document.meta.items() if name != "seconds"}
        return Document(self.id, self.text, self.tokens, np.array([0, len(self)]), self.spans, self.unlabelled, meta)


def words_at(text: str, tokens: Ints) -> list[str]:
    return [text[start:end] for start, end in tokens.tolist()]


def to_characters(spans: Iterable[Span], tokens: Ints) -> list[Span]:
    """Spans that count in tokens, as spans that count in characters."""
    return [Span(int(tokens[first, 0]), int(tokens[last - 1, 1]), label) for first, last, label in spans]


def tokens_touching(tokens: Ints, start: int, end: int) -> Range:
    """The first token that shares a character with the range, and the one after the last."""
    return int(tokens[:, 1].searchsorted(start, side="right")), int(tokens[:, 0].searchsorted(end))
