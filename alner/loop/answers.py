"""What is asked, what people answer, and the log that keeps it."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from alner.arrays import Bools
from alner.corpus import Sentence, Span
from alner.corpus.alignment import checked_span, complement, covered
from alner.corpus.document import SOURCES, Range
from alner.errors import AlnerError, require_choice
from alner.taggers import Example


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
    asked: Sequence[Range] | None = None
    """Under self-tagging, the stretches of `text` to label. None is all of it."""
    suggested: Sequence[Span] = ()
    """Under self-tagging, the tagger's spans for the whole sentence."""
    audit: bool = False
    """It is to be labelled whole and without help. The answer measures the tagger, and is never trained on."""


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
    """The ranges that were labelled. None is those that the query asked, with the spans."""
    types: Sequence[str] | None = field(default=None, kw_only=True)
    """The types that were looked for. None is those that the learner had when it first proposed the sentence."""
    source: str = field(default="person", kw_only=True)
    supersedes: str | None = field(default=None, kw_only=True)
    """The `id` of the answer that this one corrects, whichever of the two arrives first."""

    def __post_init__(self) -> None:
        for name in ("spans", "asked", "types"):
            value = getattr(self, name)
            if isinstance(value, Iterable) and not isinstance(value, str):
                object.__setattr__(self, name, tuple(value))  # an iterator could be read only once
            elif value is not None or name == "spans":
                raise AlnerError(f"In the answer to {self.query_id}, `{name}` is {value!r}. Give a list.")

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
            if self.seconds is not None and not (
                isinstance(self.seconds, Real) and 0 <= float(self.seconds) < math.inf
            ):
                raise ValueError(f"`seconds` is {self.seconds!r}. Give a time from 0, or None.")
            if not all(0 <= start < end <= len(text) for start, end in self.asked or ()):
                raise ValueError(f"`asked` must be (start, end) ranges within the {len(text)} characters of the query.")
            if self.skip and spans:
                raise ValueError("it is a skip, and has spans. Leave out one or the other.")
            require_choice("`source`", self.source, SOURCES)
        except ValueError as error:
            raise AlnerError(f"In the answer to {self.query_id}, {error}") from None
        return replace(Answer(**replace(self, spans=()).to_dict()), spans=tuple(spans))

    def to_part(self, asked: Sequence[Range] | None) -> Answer:
        """As an answer to a query that asked those ranges. A span counts as asked wherever it is."""
        ranges = asked if self.asked is None and not self.audit else self.asked
        if ranges is None:
            return self
        ranges = [*ranges, *((start, end) for start, end, _ in self.spans)]
        length = max((end for _, end in ranges), default=0)
        return replace(self, asked=complement(complement(ranges, length), length))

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

    def answered(self, sentence: Sentence) -> Bools:
        """The tokens that lie wholly in what was asked."""
        if self.answer.asked is None:
            return np.ones(len(sentence), dtype=bool)
        return ~covered(sentence.tokens, self.answer.unlabelled(len(sentence.text)))

    def example(self, sentence: Sentence) -> Example:
        return Example.of(sentence, self.spans, self.answer.unlabelled(len(sentence.text)), self.answer.types)

    def over(self, earlier: Entry) -> Entry:
        """This answer, and what an earlier one says about the ranges and types that this one was not asked."""
        new, old = self.answer, earlier.answer

        def replaced(span: Span) -> bool:
            looked_for = new.types is None or span.label in new.types
            return _touches(span, self.spans) or (looked_for and (new.asked is None or _touches(span, new.asked)))

        spans = sorted([*self.spans, *(span for span in earlier.spans if not replaced(span))])
        asked = None if new.asked is None or old.asked is None else sorted({*new.asked, *old.asked})
        # A type counts as looked for only if that is true of all the ranges.
        whole = [answer.types for answer in (new, old) if answer.asked is None or list(answer.asked) == asked]
        if whole:
            types = None if None in whole else sorted({label for types in whole for label in types or ()})
        else:
            limits = [set(answer.types) for answer in (new, old) if answer.types is not None]
            types = sorted(set.intersection(*limits)) if limits else None
        merged = replace(new, spans=spans, asked=asked, types=types, audit=new.audit or old.audit)
        return Entry(f"{earlier.id}+{self.id}", merged, earlier.round)


def _touches(span: Span, others: Iterable[Span | Range]) -> bool:
    return any(other[0] < span.end and span.start < other[1] for other in others)


class AnswerLog:
    """Only ever appended to. What holds for a sentence is derived from it."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}

    @classmethod
    def of(cls, saved: Iterable[dict[str, Any]]) -> AnswerLog:
        log = cls()
        for entry in saved:
            log.append(Entry(entry["id"], Answer(**entry["answer"]), entry["round"]))
        return log

    def to_list(self) -> list[dict[str, Any]]:
        return [{"id": entry.id, "round": entry.round, "answer": entry.answer.to_dict()} for entry in self]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def append(self, entry: Entry) -> None:
        self._entries.setdefault(entry.id, entry)

    def first_readings(self) -> list[Entry]:
        """By query, the answer that was the first to label it. A correction's time says nothing about a sentence's."""
        fresh = [entry for entry in self if not entry.answer.skip and not entry.answer.supersedes]
        first = {entry.answer.query_id: entry for entry in reversed(fresh)}
        return [first[query_id] for query_id in sorted(first)]

    def current(self) -> dict[str, Entry]:
        """For each query, the answers that nothing supersedes, each laid over those before it.

        A skip withdraws labels only if it supersedes an answer.
        """
        superseded = {(entry.answer.query_id, entry.answer.supersedes) for entry in self}
        current: dict[str, Entry] = {}
        for entry in self:
            query_id = entry.answer.query_id
            if (query_id, entry.id) in superseded:
                continue
            if not entry.answer.skip:
                current[query_id] = entry.over(current[query_id]) if query_id in current else entry
            elif entry.answer.supersedes:
                current.pop(query_id, None)
        return current
