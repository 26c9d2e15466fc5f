"""What every hint does, and how it remembers what it has found.

Taggers read hints, and a tagger can be a hint. So this class stands below `alner.taggers`, and its kinds in
`alner.hints` above.
"""

from __future__ import annotations

import copy
import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from alner.arrays import Bools, Ints
from alner.corpus.alignment import outermost
from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Sentence, Span, tokens_touching
from alner.corpus.prediction import ScoredSpan
from alner.corpus.words import Words, text_keys
from alner.errors import AlnerError
from alner.pickling import ReloadsWhenUnpickled
from alner.policy.type_maps import checked_map, proposed_map
from alner.storage import Checkpoint

log = logging.getLogger(__name__)

_PART = "hint"  # with its place, a hint's name among the parts of a saved model

Opinion = list[ScoredSpan] | None
"""A sentence's spans, or None if the hint has nothing to say about it, not even that it has no entity."""

_MAX_REMEMBERED = 2_000_000  # sentences, besides those that are asked for
_SLICE = 2000  # sentences that are read at once


class Hint(ReloadsWhenUnpickled, ABC):
    """A `SpanPredictor` that a learner consults, and learns how far to trust. A subclass implements `opinions`.

    Args:
        name: Tells it from a learner's other hints.
        types: A map from its own types to the learner's. A type that is missing or maps to None is ignored. Without a
            map, each of its types goes to the learner's type of the same name or meaning.
    """

    kind: ClassVar[str]
    """Stands for the class in a saved model."""
    is_costly = False
    """Whether a sentence takes so long that it is asked only about a sample and the sentences that are queued."""
    is_exhaustive = True
    """Whether it tries to find every entity, so that its silence is evidence too. A list of names does not."""
    is_portable = True
    """Whether it can be saved with a model, and read new text there. If not, only its lessons reach a saved model."""
    learnt_from: Ints | None = None
    """The hashes of the sentences whose labels have gone into it, as `Tagger.learnt_from`. None if that is unknown."""
    is_origin_presumed = False
    """Whether its `learnt_from` only says what it could have learnt, as it does not say so itself."""
    trust = 1.0
    """From 0 to 1, how much of the usual head start a fit gives its spans. A learner lowers it if they prove wrong."""

    def __init__(self, name: str, types: Mapping[str, str | None] | None = None) -> None:
        self.name = name
        self.type_map = None if types is None else dict(types)
        self.problem = ""
        """Why it has lately failed to answer, with the remedy. It is empty while all is well."""
        self.counts: Counter[str] = Counter()
        """What has happened in its work, such as calls to a server, by a short description."""
        self.forget()

    @property
    @abstractmethod
    def own_types(self) -> tuple[str, ...] | None:
        """The types that it finds, under its own names. None if they are not known beforehand."""

    @abstractmethod
    def opinions(self, sentences: Corpus) -> list[Opinion]:
        """Give each sentence's spans under its own types, or None for a sentence that it cannot judge."""

    @property
    def types(self) -> tuple[str, ...] | None:
        """The types that it finds, under the learner's names. None if they are not known beforehand."""
        if self.type_map is None:
            return self.own_types
        return tuple(sorted({label for label in self.type_map.values() if label is not None}))

    def find_spans(self, sentences: Corpus) -> list[list[ScoredSpan]]:
        """Give each sentence's spans, under the learner's types."""
        return [self._renamed(opinion or []) for opinion in self.opinions(sentences)]

    def concept_of(self, mention: str, label: str) -> str | None:
        """Give the id of the concept that a span with this text and this label names, if it knows one."""
        return None

    def for_types(self, types: Sequence[str]) -> Self:
        """Return a copy whose types are all among these.

        Raises:
            AlnerError: If its map names a type that does not exist, or none of its types has a counterpart.
        """
        if self.type_map is not None:
            type_map = checked_map(self.type_map, self.own_types, types, self.name)
        else:
            type_map = self._proposed_map(types)
        if type_map == self.type_map:
            return self
        other = copy.copy(self)
        other.type_map = type_map
        other.forget()
        return other

    def load_resources(self) -> None:
        """Fetch what it needs from outside, such as a model's weights, so that a failure comes before any long work."""

    def note_labels(self, labelled: Sequence[tuple[Sentence, Sequence[Span]]]) -> None:
        """Take in the sentences that people have labelled whole, with their spans. The audit's are not among them."""

    def consult(self, sentences: Corpus) -> None:
        """Read those of the sentences that it has not judged yet, and remember its spans for `remembered`."""
        keys = sentences.words.keys.tolist()
        if len(self._spans) > _MAX_REMEMBERED + len(keys):
            self.forget()
        new = list({key: row for row, key in enumerate(keys) if key not in self._spans}.values())
        for first in range(0, len(new), _SLICE):
            rows = new[first : first + _SLICE]
            part = sentences.take(rows)
            for row, sentence, opinion in zip(rows, part, self.opinions(part), strict=True):
                if opinion is not None:
                    self._spans[keys[row]] = self._packed(sentence, self._renamed(opinion))
                elif not self.is_costly:  # a costly one may only be out of reach for now
                    self._spans[keys[row]] = None

    def remembered(self, words: Words) -> tuple[Bools, Ints, list[str]]:
        """Give what it has found in tokenised sentences, as flat arrays.

        A hint that is not costly first reads those that it has not met, with a space between their tokens.

        Returns:
            For each sentence, whether it was judged; a row for each span, with its first token and its end, counted
            over all sentences, and the place of its type in the third result; and the names of the types.
        """
        keys = words.keys.tolist()
        if not self.is_costly and (new := [row for row, key in enumerate(keys) if key not in self._spans]):
            self.consult(Corpus([Document.from_words("", [words[row]]) for row in new]))
        packed = [self._spans.get(key) for key in keys]
        is_judged = np.array([each is not None for each in packed], dtype=bool)
        spans = np.frombuffer(b"".join(filter(None, packed)), dtype=np.int32).reshape(-1, 3).astype(np.int64)
        counts = [len(each) // (3 * 4) if each else 0 for each in packed]
        spans[:, :2] += np.repeat(words.offsets[:-1], counts)[:, None]
        return is_judged, spans, list(self._labels)

    def spans_in(self, words: Words) -> list[list[Span] | None]:
        """Give what `remembered` does as a list of spans for each sentence, in tokens; None if it was not judged."""
        is_judged, spans, labels = self.remembered(words)
        found: list[list[Span]] = [[] for _ in is_judged]
        rows = words.offsets.searchsorted(spans[:, 0], side="right") - 1
        for row, shift, (start, end, place) in zip(
            rows.tolist(), words.offsets[rows].tolist(), spans.tolist(), strict=True
        ):
            found[row].append(Span(start - shift, end - shift, labels[place]))
        return [each if judged else None for each, judged in zip(found, is_judged, strict=True)]

    def unaided_spans_in(self, words: Words) -> list[list[Span] | None]:
        """Give what `spans_in` does, without what it knows from these sentences' own labels."""
        found = self.spans_in(words)
        if self.learnt_from is None:
            return found
        is_learnt = np.isin(text_keys(map("".join, words)), self.learnt_from)
        return [None if learnt else spans for spans, learnt in zip(found, is_learnt, strict=True)]

    def forget(self) -> None:
        """Give up the memory of the spans that it has found."""
        self._spans: dict[int, bytes | None] = {}  # by a sentence's key
        self._labels: dict[str, int] = {}

    def state(self) -> Checkpoint:
        """Return all that `restored` needs. A subclass adds its own values and arrays."""
        return Checkpoint({"kind": self.kind, "name": self.name, "types": self.type_map})

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        """Make the hint that had this state. It loads nothing from outside yet."""
        raise AlnerError(f"A hint of the kind {cls.kind} cannot be saved with a model.")

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_spans": {}, "_labels": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """No fit changes a hint, so copies of a tagger share it."""
        return self

    def _proposed_map(self, types: Sequence[str]) -> dict[str, str | None]:
        if self.own_types is None:
            return {label: label for label in types}
        type_map = proposed_map(self.own_types, types)
        if not any(type_map.values()):
            raise AlnerError(
                f"{self.name} finds {', '.join(self.own_types[:20])}, and none of those is like "
                f"{', '.join(types[:20])}. Say which stands for which, in `types`."
            )
        if ignored := [label for label, ours in type_map.items() if ours is None]:
            log.warning("These types of %s have no counterpart, and are ignored: %s.", self.name, ", ".join(ignored))
        return type_map

    def _report(self, problem: str) -> None:
        """Note why it could not answer, and warn unless that is known already."""
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def _renamed(self, spans: list[ScoredSpan]) -> list[ScoredSpan]:
        if (type_map := self.type_map) is None:
            return spans
        return [span._replace(label=label) for span in spans if (label := type_map.get(span.label))]

    def _packed(self, sentence: Sentence, spans: list[ScoredSpan]) -> bytes:
        """The first token, the end and the type of each span, as 32-bit integers."""
        if not spans:
            return b""
        tokens = sentence.tokens
        in_tokens = (Span(*tokens_touching(tokens, span.start, span.end), span.label) for span in spans)
        flat = outermost(span for span in in_tokens if span.start < span.end)
        rows = [(start, end, self._labels.setdefault(label, len(self._labels))) for start, end, label in flat]
        return np.array(rows, dtype=np.int32).tobytes()


def as_parts(hints: Sequence[Hint]) -> dict[str, Checkpoint]:
    """Give the parts of a model's checkpoint that hold these hints."""
    return {f"{_PART} {place}": hint.state() for place, hint in enumerate(hints)}


def hint_parts(model: Checkpoint) -> dict[str, Checkpoint]:
    """Give those of a model's parts that `as_parts` made, in the hints' order."""
    parts: dict[str, Checkpoint] = {}
    while part := model.part(name := f"{_PART} {len(parts)}"):
        parts[name] = part
    return parts
