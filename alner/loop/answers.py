"""What is asked, what people answer, and the log that keeps it."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from alner.corpus import Span
from alner.corpus.alignment import checked_span, complement
from alner.corpus.document import Range
from alner.errors import AlnerError, require_choice

SOURCES = ("person", "self_tagged", "imported")


@dataclass(frozen=True)
class Query:
    """A sentence to label. Its id is the same in every round and process."""

    id: str
    text: str
    tokens: tuple[Range, ...]
    """Offsets into `text`."""
    document: str
    start: int
    """Where `text` starts in the document with that id."""


@dataclass(frozen=True)
class Answer:
    """What somebody said about a query. Offsets count code points in the query's `text`."""

    query_id: str
    spans: Sequence[Span | tuple[int, int, str]] = ()
    annotator: str = ""
    seconds: float | None = None
    skip: bool = field(default=False, kw_only=True)
    """The sentence gets no labels, and is not asked again."""
    audit: bool = field(default=False, kw_only=True)
    """The labels are for measuring, and are never trained on."""
    asked: Sequence[Range] | None = field(default=None, kw_only=True)
    """The ranges that were labelled. None is the whole sentence."""
    types: Sequence[str] | None = field(default=None, kw_only=True)
    """The types that were looked for. None is those that the learner had when it first proposed the sentence."""
    source: str = field(default="person", kw_only=True)
    supersedes: str | None = field(default=None, kw_only=True)
    """The `id` of the answer that this one corrects, whichever of the two arrives first."""

    @property
    def id(self) -> str:
        """A hash of the content, so that an answer sent twice is one answer."""
        return hashlib.blake2b(json.dumps(self.to_dict(), default=int).encode(), digest_size=12).hexdigest()

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "spans": sorted({tuple(span) for span in self.spans}),
            "seconds": None if self.seconds is None else float(self.seconds),
            "asked": None if self.asked is None else sorted((int(start), int(end)) for start, end in self.asked),
            "types": None if self.types is None else sorted(self.types),
        }

    def checked(self, text: str) -> Answer:
        """The answer with its spans in order and trimmed of white space. Raises if it does not fit `text`."""
        try:
            if any(not isinstance(span, Sequence) or len(span) != 3 for span in self.spans):
                raise ValueError("give each span as (start, end, label).")
            spans = sorted({checked_span(text, *span) for span in self.spans})
            if self.seconds is not None and not 0 <= self.seconds < math.inf:
                raise ValueError(f"`seconds` is {self.seconds}. Give a time from 0, or None.")
            if not all(0 <= start < end <= len(text) for start, end in self.asked or ()):
                raise ValueError(f"`asked` must be (start, end) ranges within the {len(text)} characters of the query.")
            if self.skip and spans:
                raise ValueError("it is a skip, and has spans. Leave out one or the other.")
            require_choice("`source`", self.source, SOURCES)
        except ValueError as error:
            raise AlnerError(f"In the answer to {self.query_id}, {error}") from None
        return replace(Answer(**replace(self, spans=()).to_dict()), spans=tuple(spans))

    def unlabelled(self, length: int) -> tuple[Range, ...]:
        return () if self.asked is None else complement(self.asked, length)


@dataclass(frozen=True)
class Entry:
    id: str
    """Of the answer as it was given."""
    answer: Answer
    """Checked, and with its `types` filled in."""
    round: int
    """In which the sentence was first proposed."""

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(Span(*span) for span in self.answer.spans)


class AnswerLog:
    """Only ever appended to. What holds for a sentence is derived from it."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def append(self, entry: Entry) -> None:
        self._entries.setdefault(entry.id, entry)

    def current(self) -> dict[str, Entry]:
        """For each query, the last answer that nothing supersedes. A skip replaces labels only by naming them."""
        superseded = {(entry.answer.query_id, entry.answer.supersedes) for entry in self}
        live = (entry for entry in self if (entry.answer.query_id, entry.id) not in superseded)
        return {entry.answer.query_id: entry for entry in live if not entry.answer.skip}
