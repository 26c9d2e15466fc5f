"""The log of answers, and the labels that follow from it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alner.arrays import Bools
from alner.corpus import Sentence, Span
from alner.corpus.alignment import covered
from alner.labels import Event, Labels, Retraction, Scope, Statement, what_holds
from alner.labels.events import Status
from alner.loop.answers import Answer
from alner.taggers import Example

_WHOLE = 0, sys.maxsize  # the extent of a query's text, whose length an answer does not know


@dataclass(frozen=True)
class Entry:
    """An answer as it is logged, or what holds of several answers to one query."""

    id: str
    """That of the answer as it was given."""
    answer: Answer
    """Checked, and with its `asked` and `types` filled in."""
    round: int
    """The round in which the sentence was first proposed."""
    scope: tuple[Scope, ...] | None = None
    """The types that were looked for in each range, if they differ. The answer has those that all ranges share."""

    @property
    def spans(self) -> tuple[Span, ...]:
        """The answer's spans, each as a `Span`."""
        return tuple(Span(*span) for span in self.answer.spans)

    @property
    def labels(self) -> Labels:
        """Its spans and its scope."""
        labels = Labels.of(_WHOLE, self.answer.spans, self.answer.asked, self.answer.types)
        return labels if self.scope is None else replace(labels, scope=self.scope)

    @property
    def statement(self) -> Statement:
        """The entry as an event of the record."""
        answer = self.answer
        status: Status = "skip" if answer.skip else "settled" if answer.settles else "done"
        supersedes = frozenset(filter(None, [answer.supersedes]))
        return Statement(self.id, answer.annotator, self.labels, status, answer.source, supersedes)

    def with_labels(self, labels: Labels) -> Entry:
        """The same entry with these spans and this scope."""
        types = None if labels.types is None else sorted(labels.types)
        answer = replace(self.answer, spans=tuple(map(Span._make, labels.spans)), asked=labels.asked, types=types)
        is_uniform = all(each.types == labels.types for each in labels.scope)
        return replace(self, answer=answer, scope=None if is_uniform else labels.scope)

    def in_audit(self) -> Entry:
        """The same labels as the audit's."""
        if self.answer.audit:
            return self
        return replace(self, id=f"{self.id} in the audit", answer=replace(self.answer, audit=True))

    def answered(self, sentence: Sentence) -> Bools:
        """For each token of the sentence, whether it lies wholly in what was asked."""
        if self.answer.asked is None:
            return np.ones(len(sentence), dtype=bool)
        return ~covered(sentence.tokens, self.answer.unlabelled(len(sentence.text)))

    def example(self, sentence: Sentence) -> Example:
        """The labels as a tagger is fitted on them."""
        answer = self.answer
        unlabelled = answer.unlabelled(len(sentence.text))
        options: dict[str, Any] = {"weight": answer.weight, "source": answer.source, "scope": self.scope or ()}
        is_flat = answer.flat or answer.source == "hint"
        return Example.of(sentence, self.spans, unlabelled, answer.types, is_flat=is_flat, **options)


def merged(entries: Sequence[Entry], others: Sequence[Event] = ()) -> Entry | None:
    """Give what holds of some entries for one query, and of other events. None if that is no labels at all.

    If several have a say, the whole has the greatest of their weights, and is a person's if any is.
    """
    if (holding := what_holds([*(entry.statement for entry in entries), *others], _WHOLE)) is None:
        return None
    by_id = {entry.id: entry for entry in entries}
    strongest, *weaker = said = [by_id[statement.id] for statement in holding.statements]
    audit = any(entry.answer.audit for entry in entries)
    answer = strongest.answer if audit == strongest.answer.audit else replace(strongest.answer, audit=audit)
    first_round = min(entry.round for entry in entries)
    if not weaker:
        return replace(strongest, answer=answer, round=first_round)
    source = "person" if any(entry.answer.source == "person" for entry in said) else answer.source
    answer = replace(answer, weight=max(entry.answer.weight for entry in said), source=source)
    return Entry("+".join(entry.id for entry in reversed(said)), answer, first_round).with_labels(holding.labels)


class AnswerLog:
    """Answers in the order of their arrival. What holds is derived from them."""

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

    def forget(self, query_id: str) -> None:
        """Drop all entries for a query. It is for a learner that only mirrors a record which is kept elsewhere."""
        for entry in self._by_query.pop(query_id, ()):
            del self._entries[entry.id]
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
        """A person can correct a machine's answer, but no machine a person's."""
        entries = self._by_query.get(query_id, ())
        peoples = [entry for entry in entries if not entry.answer.is_machine]
        machines = [entry for entry in entries if entry.answer.is_machine]
        corrections = [Retraction(entry.id, entry.statement.supersedes) for entry in peoples if machines]
        for labels, found in ((self._peoples, merged(peoples)), (self._machines, merged(machines, corrections))):
            if found:
                labels[query_id] = found
            else:
                labels.pop(query_id, None)
