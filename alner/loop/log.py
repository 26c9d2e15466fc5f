"""The log of answers, and the labels that follow from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from alner.arrays import Bools
from alner.corpus import Sentence, Span
from alner.corpus.alignment import covered
from alner.corpus.document import Range
from alner.loop.answers import Answer
from alner.policy.adjudication import Claim, adjudicate
from alner.taggers import Example


@dataclass(frozen=True)
class Entry:
    """An answer as it is logged, or several answers to one query merged."""

    id: str
    """That of the answer as it was given."""
    answer: Answer
    """Checked, and with its `asked` and `types` filled in."""
    round: int
    """The round in which the sentence was first proposed."""

    @property
    def spans(self) -> tuple[Span, ...]:
        """The answer's spans, each as a `Span`."""
        return tuple(Span(*span) for span in self.answer.spans)

    def answered(self, sentence: Sentence) -> Bools:
        """For each token of the sentence, whether it lies wholly in what was asked."""
        if self.answer.asked is None:
            return np.ones(len(sentence), dtype=bool)
        return ~covered(sentence.tokens, self.answer.unlabelled(len(sentence.text)))

    def example(self, sentence: Sentence) -> Example:
        """The labels as a tagger is fitted on them."""
        answer = self.answer
        unlabelled = answer.unlabelled(len(sentence.text))
        return Example.of(sentence, self.spans, unlabelled, answer.types, weight=answer.weight, source=answer.source)

    def in_audit(self) -> Entry:
        """The same labels as the audit's."""
        if self.answer.audit:
            return self
        return replace(self, id=f"{self.id} in the audit", answer=replace(self.answer, audit=True))

    def over(self, weaker: Entry) -> Entry:
        """This answer, and what a weaker one says about the ranges and types that this one was not asked.

        If the weaker one adds anything, the whole has the greater weight, and is a person's if either is.
        """
        new, old = self.answer, weaker.answer
        spans = sorted({*self.spans, *(span for span in weaker.spans if not self._replaces(span, old))})
        asked = None if new.asked is None or old.asked is None else sorted({*new.asked, *old.asked})
        types = _types_throughout(asked, (new, old))
        merged = replace(new, spans=spans, asked=asked, types=types, audit=new.audit or old.audit)
        if not new.covers(old):
            source = "person" if old.source == "person" else new.source
            merged = replace(merged, weight=max(new.weight, old.weight), source=source)
        return Entry(f"{weaker.id}+{self.id}", merged, weaker.round)

    def _replaces(self, span: Span, weaker: Answer) -> bool:
        """Whether this answer has decided on a span of a weaker one. A machine's span also yields to any in its way."""
        answer = self.answer
        if weaker.is_machine and _touches(span, self.spans):
            return True
        was_looked_for = answer.types is None or span.label in answer.types
        return was_looked_for and (answer.asked is None or _touches(span, answer.asked))


def _touches(span: Span, others: Iterable[Span | Range]) -> bool:
    return any(other[0] < span.end and span.start < other[1] for other in others)


def _types_throughout(asked: list[Range] | None, answers: Sequence[Answer]) -> list[str] | None:
    """The types that were looked for in all of the ranges. None is every type."""
    complete = [answer.types for answer in answers if answer.asked is None or list(answer.asked) == asked]
    if complete:
        return None if None in complete else sorted({label for types in complete for label in types or ()})
    limits = [set(answer.types) for answer in answers if answer.types is not None]
    return sorted(set.intersection(*limits)) if limits else None


class AnswerLog:
    """Answers in the order of their arrival. It is only ever appended to, and what holds is derived from it."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._by_query: dict[str, list[Entry]] = {}
        self._peoples: dict[str, Entry] = {}
        self._machines: dict[str, Entry] = {}

    @classmethod
    def of(cls, saved: Iterable[dict[str, Any]]) -> AnswerLog:
        """The log that `to_list` described."""
        log = cls()
        for entry in saved:
            log.append(Entry(entry["id"], Answer(**entry["answer"]), entry["round"]))
        return log

    def to_list(self) -> list[dict[str, Any]]:
        """The entries as JSON values."""
        return [{"id": entry.id, "round": entry.round, "answer": entry.answer.to_dict()} for entry in self]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def append(self, entry: Entry) -> None:
        """Log an entry, unless one with its id is there already."""
        if entry.id in self._entries:
            return
        self._entries[entry.id] = entry
        query_id = entry.answer.query_id
        self._by_query.setdefault(query_id, []).append(entry)
        self._derive(query_id)

    def first_readings(self) -> list[Entry]:
        """For each query, the first person's answer that labelled it. A correction's time says nothing about a text."""
        first: dict[str, Entry] = {}
        for entry in self:
            answer = entry.answer
            if not (answer.skip or answer.supersedes or answer.is_machine):
                first.setdefault(answer.query_id, entry)
        return [first[query_id] for query_id in sorted(first)]

    def current(self) -> dict[str, Entry]:
        """By query id, the labels that people gave or imported, and that hold now."""
        return self._peoples.copy()

    def current_for(self, query_id: str) -> Entry | None:
        """As `current`, for one query."""
        return self._peoples.get(query_id)

    def machines(self) -> dict[str, Entry]:
        """By query id, the labels that machines gave. They count only where no person has said anything."""
        return self._machines.copy()

    def _derive(self, query_id: str) -> None:
        """Lay each answer that stands over the weaker ones. A machine cannot withdraw what a person said."""
        for labels, is_machine in ((self._peoples, False), (self._machines, True)):
            entries = [entry for entry in self._by_query[query_id] if is_machine or not entry.answer.is_machine]
            standing = [entries[position] for position in adjudicate([_claim(entry) for entry in entries])]
            standing = [entry for entry in standing if entry.answer.is_machine == is_machine]
            if standing:
                labels[query_id] = reduce(lambda weaker, entry: entry.over(weaker), standing)
            else:
                labels.pop(query_id, None)


def _claim(entry: Entry) -> Claim:
    answer = entry.answer
    return Claim(entry.id, answer.annotator, answer.supersedes, answer.skip, answer.settles, answer.is_machine)
