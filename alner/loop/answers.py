"""What is asked, and what people answer."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from alner.corpus import Document, Provenance, Span
from alner.corpus.alignment import checked_span, complement
from alner.corpus.document import Range
from alner.corpus.provenance import LABEL_SOURCES, MACHINE_SOURCES
from alner.errors import AlnerError, require_choice

_LATER_DEFAULTS = {"weight": 1.0, "final": False, "settles": False, "flat": False}
"""Fields that an answer's `id` leaves out while they have these values, so that ids saved without them still match."""


@dataclass(frozen=True)
class Query:
    """A sentence to label. All offsets count code points in `text`.

    Attributes:
        id: Names the sentence in an `Answer`. It is the same in every round and process.
        text: The sentence, exactly as it stands in its document.
        tokens: Where each token starts and ends.
        document: The id of the document that the sentence is from.
        start: Where `text` starts in that document.
        asked: Under self-tagging, the stretches to label. None is all of the text.
        suggested: The model's spans for the whole sentence, under self-tagging or if the learner has `suggest=True`.
        audit: Whether it is to be labelled whole and without help, to measure the model.
        confidence: Under self-tagging, the probability of each token's suggested tag.
    """

    id: str
    text: str
    tokens: tuple[Range, ...]
    document: str
    start: int
    asked: Sequence[Range] | None = None
    suggested: Sequence[Span] = ()
    audit: bool = False
    confidence: Sequence[float] = field(default=(), repr=False, compare=False)

    def to_document(self, with_suggestions: bool | None = None) -> Document:
        """Give it as `alner.write` writes it: with its id, and with `document` and `start` as further fields.

        Args:
            with_suggestions: Whether `suggested` become its spans, as a model's. If not, it is unlabelled. By default
                they do if there are any.
        """
        tokens, breaks = np.array(self.tokens).reshape(-1, 2), np.array([0, len(self.tokens)])
        document = Document(self.id, self.text, tokens, breaks).without_labels()
        if self.suggested if with_suggestions is None else with_suggestions:
            document = document.relabelled(self.suggested, Provenance("model"))
        return replace(document, meta={"document": self.document, "start": self.start})


@dataclass(frozen=True)
class Answer:
    """What somebody said about a query. All offsets count code points in the query's `text`.

    Attributes:
        query_id: The `id` of the query.
        spans: Each entity as (start, end, label). None at all means that there is no entity.
        annotator: Who answered.
        seconds: How long it took.
        skip: The sentence gets no labels, and is not asked again.
        audit: The labels are for measuring. They are trained on only by a learner with `train_on_audit`.
        asked: The ranges that were labelled. None is those that the query asked, with the spans.
        types: The types that were looked for. None is those that the learner had when it first proposed the sentence.
        source: `person` or `imported`; or for a machine's labels `self_tagged`, `hint` or `model`. A machine's labels
            give way to a person's, and leave the sentence in the pool.
        supersedes: The `id` of the answer that this one corrects, whichever of the two arrives first.
        weight: How much the labels count in training. Give less than 1 for labels that you trust less.
        final: The sentence is not asked again, even if this answer leaves some of its text or types open.
        settles: It is a lead's decision, which outranks all other answers, even later ones.
        flat: Its author could not mark a span inside another, so it is no evidence against nested spans.

    Raises:
        AlnerError: If `spans`, `asked` or `types` is not a list. `ActiveLearner.teach` checks the rest.

    Examples:
        >>> Answer(query.id, [(16, 30, "Disease")], annotator="a1", seconds=4.2)
    """

    query_id: str
    spans: Sequence[Span | tuple[int, int, str]] = ()
    annotator: str = ""
    seconds: float | None = None
    skip: bool = field(default=False, kw_only=True)
    audit: bool = field(default=False, kw_only=True)
    asked: Sequence[Range] | None = field(default=None, kw_only=True)
    types: Sequence[str] | None = field(default=None, kw_only=True)
    source: str = field(default="person", kw_only=True)
    supersedes: str | None = field(default=None, kw_only=True)
    weight: float = field(default=1.0, kw_only=True)
    final: bool = field(default=False, kw_only=True)
    settles: bool = field(default=False, kw_only=True)
    flat: bool = field(default=False, kw_only=True)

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

    @property
    def is_machine(self) -> bool:
        """Whether a model or a hint gave it, and not a person or an import."""
        return self.source in MACHINE_SOURCES

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values in a fixed order. `Answer(**answer.to_dict())` has the same `id`."""
        fields = vars(self) | {
            "spans": sorted({tuple(span) for span in self.spans}),
            "seconds": None if self.seconds is None else float(self.seconds),
            "asked": None if self.asked is None else sorted((int(start), int(end)) for start, end in self.asked),
            "types": None if self.types is None else sorted(self.types),
            "weight": float(self.weight),
        }
        return {name: value for name, value in fields.items() if (name, value) not in _LATER_DEFAULTS.items()}

    def checked(self, text: str) -> Answer:
        """Give the answer with its spans in order and trimmed of white space.

        Raises:
            AlnerError: If it does not fit `text`, or a field has an impossible value.
        """
        try:
            if any(not isinstance(span, Sequence) or len(span) != 3 for span in self.spans):
                raise ValueError("give each span as (start, end, label).")
            spans = sorted({checked_span(text, *span) for span in self.spans})
            self._check_fields(len(text))
        except ValueError as error:
            raise AlnerError(f"In the answer to {self.query_id}, {error}") from None
        return replace(Answer(**replace(self, spans=()).to_dict()), spans=tuple(spans))

    def to_part(self, asked: Sequence[Range] | None) -> Answer:
        """Give it as an answer to a query that asked those ranges. A span counts as asked wherever it is."""
        ranges = asked if self.asked is None and not self.audit else self.asked
        if ranges is None:
            return self
        ranges = [*ranges, *((start, end) for start, end, _ in self.spans)]
        length = max((end for _, end in ranges), default=0)
        return replace(self, asked=complement(complement(ranges, length), length))

    def unlabelled(self, length: int) -> tuple[Range, ...]:
        """The ranges of a text of that length about which the answer says nothing."""
        return () if self.asked is None else complement(self.asked, length)

    def _check_fields(self, length: int) -> None:
        if self.seconds is not None and not _is_finite_from_zero(self.seconds):
            raise ValueError(f"`seconds` is {self.seconds!r}. Give a time from 0, or None.")
        if not _is_finite_from_zero(self.weight) or not self.weight:
            raise ValueError(f"`weight` is {self.weight!r}. Give a number above 0, such as 0.5.")
        if not all(0 <= start < end <= length for start, end in self.asked or ()):
            raise ValueError(f"`asked` must be (start, end) ranges within the {length} characters of the query.")
        if self.skip and self.spans:
            raise ValueError("it is a skip, and has spans. Leave out one or the other.")
        require_choice("source", self.source, LABEL_SOURCES)


def _is_finite_from_zero(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf
