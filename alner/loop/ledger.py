"""Which of a pool's sentences were asked, when, and what was answered."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from alner.acquisition.timing import Timing
from alner.arrays import Bools, Ints
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.alignment import covered
from alner.corpus.document import Range
from alner.errors import AlnerError
from alner.labels import Labels
from alner.loop.answers import Answer
from alner.loop.log import AnswerLog, Entry
from alner.policy.holdouts import lacking_in_audit

Labelled = Sequence[tuple[Sentence, Entry]]


def marked(labelled: Labelled) -> list[tuple[Sentence, Sequence[Span]]]:
    """The sentences, each with its entry's spans."""
    return [(sentence, entry.spans) for sentence, entry in labelled]


class FirstAsked(NamedTuple):
    """When a sentence was first proposed, and the learner's types then."""

    round: int
    types: Sequence[str] | None


class Ledger:
    """A learner's bookkeeping. Dictionaries whose values are None are sets that keep their order."""

    def __init__(self, pool: Corpus, types: Iterable[str] | None) -> None:
        self._found: dict[str, tuple[int, Sentence]] = {}
        self._ends: list[int] = []  # of the parts in which the pool has come
        self.use_pool(pool)
        self.types = None if types is None else tuple(dict.fromkeys(types))
        self.log = AnswerLog()
        self._current: Labelled | None = None  # a round asks for it many times
        self.pending: dict[str, None] = {}
        self.finished: dict[str, None] = {}
        """The sentences that have left the pool for good."""
        self.audited: dict[str, None] = {}
        """The sentences that were asked for the audit."""
        self.held_for_audit: list[str] = []
        self.held_for_validation: list[str] = []
        self.asked_in_vain: dict[str, None] = {}
        """The sentences that were asked again, and got an answer that added nothing."""
        self.as_read: dict[str, tuple[Answer, Labels]] = {}
        """What people have said of mirrored sentences, where that is more than can be trained on."""
        self.version = 0
        """Grows whenever the labels change."""
        self._first_asked: dict[str, FirstAsked] = {}
        self._mirrored = 0  # entries, each of which needs an id of its own

    def use_pool(self, pool: Corpus) -> None:
        """Take a pool that starts with the sentences of the last one."""
        if not pool.has_unique_ids:
            raise AlnerError("Two documents in the pool have the same id. Give each its own.")
        self._pool = pool
        self._ends.append(len(pool))

    def lacking_in_audit(self) -> dict[range, int]:
        """By the rows of each part of the pool that came too late for the audit, the further labels that it needs."""
        parts = [range(*ends) for ends in pairwise([0, *self._ends])]
        audited = self.rows(sentence.id for sentence, entry in self.current() if entry.answer.audit).tolist()
        counts = [sum(row in part for row in audited) for part in parts]
        lacking = lacking_in_audit([len(part) for part in parts], counts)
        return {part: count for part, count in zip(parts, lacking, strict=True) if count}

    def row(self, query_id: str) -> int:
        """The sentence's position in the pool."""
        return self._find(query_id)[0]

    def rows(self, ids: Iterable[str]) -> Ints:
        """The sentences' positions in the pool."""
        return np.fromiter(map(self.row, ids), dtype=np.int64)

    def sentence(self, query_id: str) -> Sentence:
        """The pool's sentence with that id."""
        return self._find(query_id)[1]

    def taken(self) -> Bools:
        """For each sentence of the pool, whether it is finished or pending."""
        taken = np.zeros(len(self._pool), dtype=bool)
        taken[self.rows([*self.pending, *self.finished])] = True
        return taken

    def held_out(self) -> Ints:
        """The rows that are kept back for the audit or for validation."""
        return self.rows([*self.held_for_audit, *self.held_for_validation])

    def selected(self) -> Ints:
        """The rows that were proposed outside the audit, and have labels."""
        labelled = (sentence.id for sentence, entry in self.current() if not entry.answer.audit)
        return self.rows(query_id for query_id in labelled if query_id in self._first_asked)

    def add_to_audit(self, ids: Iterable[str]) -> None:
        """Let these sentences' labels measure the model, whether they have been given or are still to come."""
        self.audited |= dict.fromkeys(ids)
        self._note_change()

    def is_new(self, query_id: str) -> bool:
        """Whether the sentence has never been put before a person."""
        was_asked = query_id in self._first_asked or query_id in self.audited
        return not (was_asked or query_id in self.finished or self.log.current_for(query_id))

    def ask(self, query_id: str, round_number: int, for_all_types: bool = False) -> None:
        """Make the sentence pending. Its answer is about the types of its first asking, unless `for_all_types`."""
        self.pending[query_id] = None
        if for_all_types and query_id in self._first_asked:
            self._first_asked[query_id] = self._first_asked[query_id]._replace(types=self.types)
        self._first_asked.setdefault(query_id, FirstAsked(round_number, self.types))

    def release(self, query_id: str) -> None:
        """End the wait for an answer. A sentence of the audit is held back for that."""
        self.pending.pop(query_id, None)
        if query_id in self.audited and query_id not in self.held_for_audit:
            self.held_for_audit.append(query_id)

    def entry(self, given: Answer, asked: Sequence[Range] | None, round_number: int) -> Entry:
        """The answer as it is logged, with what its query implies filled in. Raises `AlnerError` if it is invalid."""
        answer = given.checked(self.sentence(given.query_id).text)
        answer = replace(answer, audit=answer.audit or answer.query_id in self.audited).to_part(asked)
        labels = {label for _, _, label in answer.spans}
        if self.types is not None and (unknown := labels.union(answer.types or ()).difference(self.types)):
            raise AlnerError(
                f"The answer to {answer.query_id} has the type {min(unknown)!r}, which is not among "
                f"{', '.join(self.types)}. Mend its spelling, or call add_type first."
            )
        first = self._first_asked.get(answer.query_id, FirstAsked(round_number, self.types))
        types = first.types if answer.types is None else answer.types
        if types:
            types = sorted(labels.union(types))  # a type that was marked was looked for
        return Entry(given.id, replace(answer, types=types), first.round)

    def append(self, entry: Entry, asked: Sequence[Range] | None) -> None:
        """Log an answer to a query that asked those ranges, and see whether it finishes the sentence.

        It does once people have covered those ranges for all the types that were asked. So does a skip, a `final`
        answer, or an answer to a pending query that covers nothing new, since asking yet again would be of no use.
        """
        answer = entry.answer
        query_id = answer.query_id
        self._note_change()
        if answer.is_machine:
            self.log.append(entry)
            return
        open_before = self._still_open(query_id, asked) if self.log.current_for(query_id) else None
        self.log.append(entry)
        open_after = self._still_open(query_id, asked)
        is_in_vain = query_id in self.pending and open_after == open_before
        if is_in_vain:
            self.asked_in_vain[query_id] = None
        if answer.skip or answer.final or answer.audit or is_in_vain or open_after == (0, 0):
            self.finished[query_id] = None
        self.pending.pop(query_id, None)

    def mirror(self, query_id: str, labelled: tuple[Answer, Labels] | None, is_finished: bool, now: int) -> None:
        """Take the labels that hold for a sentence from a record which is kept elsewhere, in place of any others."""
        self._note_change()
        self.log.forget(query_id)
        self.as_read.pop(query_id, None)
        if labelled:
            answer, labels = labelled
            first = self._first_asked.get(query_id, FirstAsked(now, self.types))
            self._mirrored += 1
            self.log.append(Entry(f"mirrored {self._mirrored}", answer, first.round).with_labels(labels))
        self.pending.pop(query_id, None)
        if is_finished:
            self.finished[query_id] = None
        else:
            self.finished.pop(query_id, None)

    def twins(self) -> list[tuple[Sentence, Sentence, Entry]]:
        """Each unfinished sentence without people's labels, with the first that has its words and such labels."""
        labelled = self.current()
        rows = self.rows(sentence.id for sentence, _ in labelled)
        keys = self._pool.words.keys
        firsts: dict[int, tuple[Sentence, Entry]] = dict(zip(keys[rows].tolist()[::-1], labelled[::-1], strict=True))
        is_twin = np.isin(keys, keys[rows])
        is_twin[rows] = is_twin[self.rows(self.finished)] = False
        return [(self._pool[row], *firsts[int(keys[row])]) for row in np.flatnonzero(is_twin).tolist()]

    def current(self) -> Labelled:
        """People's labels that hold now."""
        if self._current is None:
            entries = self.log.current()
            for query_id in self.audited.keys() & entries.keys():
                entries[query_id] = entries[query_id].in_audit()
            self._current = self._in_pools_order(entries)
        return self._current

    def machines(self) -> Labelled:
        """Machines' labels that hold now."""
        return self._in_pools_order(self.log.machines())

    def timings(self) -> list[Timing]:
        """What each sentence cost the first person who labelled it, where they said."""
        timings = []
        for answer in (entry.answer for entry in self.log.first_readings()):
            if answer.seconds:
                sentence = self.sentence(answer.query_id)
                asked = len(sentence) if answer.asked is None else int(covered(sentence.tokens, answer.asked).sum())
                entities = len(answer.spans) if self._pool.kind == "spans" else 0
                timings.append(Timing(len(sentence), asked, entities, answer.seconds, answer.annotator))
        return timings

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON values, with a hash of each sentence that it names."""
        answered = (entry.answer.query_id for entry in self.log)
        named = [*self._first_asked, *answered, *self.held_for_audit, *self.held_for_validation]
        return {
            "types": self.types,
            "log": self.log.to_list(),
            "pending": list(self.pending),
            "finished": list(self.finished),
            "audited": list(self.audited),
            "held_for_audit": self.held_for_audit.copy(),
            "held_for_validation": self.held_for_validation.copy(),
            "part_ends": self._ends.copy(),
            "first_asked": self._first_asked.copy(),
            "sentences": {query_id: self._key(query_id) for query_id in named},
        }

    def require_same_pool(self, saved: dict[str, Any]) -> None:
        """Raise an `AlnerError` unless the pool has every sentence that `to_dict` named."""
        if lacking := self.lacking(saved):
            raise AlnerError(
                f"The saved sentence {lacking[0]} is not in this pool. Use the pool that it was saved with."
            )

    def lacking(self, saved: dict[str, Any]) -> list[str]:
        """The ids of the sentences that `to_dict` named, and that the pool has not."""
        named = saved["sentences"].items()
        return [
            query_id for query_id, key in named if self._pool.row_of(query_id) is None or self._key(query_id) != key
        ]

    def restore(self, saved: dict[str, Any]) -> None:
        """Take up what `to_dict` gave. In format version 1, any answer of a person's finished its sentence."""
        if saved["types"] is not None:
            self.types = tuple(dict.fromkeys((*saved["types"], *(self.types or ()))))
        self.log = AnswerLog.of(saved["log"])
        self._note_change()
        answered = (entry.answer.query_id for entry in self.log if not entry.answer.is_machine)
        self.finished = dict.fromkeys(saved.get("finished", answered))
        self.pending = dict.fromkeys(saved["pending"])
        self.audited = dict.fromkeys(saved["audited"])
        self.held_for_audit = list(saved.get("held_for_audit", ()))
        self.held_for_validation = list(saved.get("held_for_validation", ()))
        self._ends = sorted({*self._ends, *(end for end in saved.get("part_ends", ()) if end < len(self._pool))})
        self._first_asked = {query_id: FirstAsked(*first) for query_id, first in saved["first_asked"].items()}

    def _note_change(self) -> None:
        self._current = None
        self.version += 1

    def _still_open(self, query_id: str, asked: Sequence[Range] | None) -> tuple[int, int] | None:
        """How many of the tokens, and of the types, that were asked have no label yet. None if nothing has."""
        if (entry := self.log.current_for(query_id)) is None:
            return None
        sentence = self.sentence(query_id)
        tokens = ~entry.answered(sentence)
        if asked is not None:
            tokens &= covered(sentence.tokens, asked)
        wanted = self._first_asked[query_id].types if query_id in self._first_asked else self.types
        types = () if entry.answer.types is None else set(wanted or ()).difference(entry.answer.types)
        return int(tokens.sum()), len(types)

    def _in_pools_order(self, entries: Mapping[str, Entry]) -> Labelled:
        """So that the order of arrival leaves no trace in a model."""
        return [(self.sentence(query_id), entries[query_id]) for query_id in sorted(entries, key=self.row)]

    def _key(self, query_id: str) -> int:
        return int(self._pool.words.keys[self.row(query_id)])

    def _find(self, query_id: str) -> tuple[int, Sentence]:
        if query_id not in self._found:
            if not isinstance(query_id, str) or (row := self._pool.row_of(query_id)) is None:
                raise AlnerError(f"The pool has no sentence {query_id!r}. Use the `id` of a query from `propose`.")
            self._found[query_id] = row, self._pool[row]
        return self._found[query_id]
