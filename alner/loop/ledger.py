"""Which of a pool's sentences were asked, when, and what was answered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alner.acquisition.timing import Timing
from alner.arrays import Bools
from alner.corpus import Corpus, Sentence
from alner.corpus.alignment import covered
from alner.corpus.document import Range
from alner.errors import AlnerError
from alner.loop.answers import Answer, AnswerLog, Entry

Labelled = Sequence[tuple[Sentence, Entry]]


class Ledger:
    def __init__(self, pool: Corpus, types: Iterable[str] | None) -> None:
        self._pool = pool
        self._found: dict[str, tuple[int, Sentence]] = {}
        if not pool.has_unique_ids:
            raise AlnerError("Two documents in the pool have the same id. Give each its own.")
        self.types = None if types is None else tuple(dict.fromkeys(types))
        self.log = AnswerLog()
        self.pending: dict[str, None] = {}
        self.audited: dict[str, None] = {}
        self._first_asked: dict[str, tuple[int, tuple[str, ...] | None]] = {}  # the round, and the types then

    def row(self, query_id: str) -> int:
        return self._find(query_id)[0]

    def sentence(self, query_id: str) -> Sentence:
        return self._find(query_id)[1]

    def taken(self) -> Bools:
        """[S] Answered or pending."""
        taken = np.zeros(len(self._pool), dtype=bool)
        taken[[self.row(query_id) for query_id in (*self.pending, *(e.answer.query_id for e in self.log))]] = True
        return taken

    def seen_ids(self) -> list[str]:
        """The ids that were ever asked or answered."""
        return [*self._first_asked, *(entry.answer.query_id for entry in self.log)]

    def ask(self, query_id: str, round_number: int) -> None:
        self.pending[query_id] = None
        self._first_asked.setdefault(query_id, (round_number, self.types))

    def entry(self, given: Answer, asked: Sequence[Range] | None, round_number: int) -> Entry:
        """The answer as it is logged, with what its query implies filled in. Raises if it is invalid."""
        answer = given.checked(self.sentence(given.query_id).text)
        answer = replace(answer, audit=answer.audit or answer.query_id in self.audited).to_part(asked)
        labels = {label for _, _, label in answer.spans}
        if self.types is not None and (unknown := labels.union(answer.types or ()).difference(self.types)):
            raise AlnerError(
                f"The answer to {answer.query_id} has the type {min(unknown)!r}, which is not among "
                f"{', '.join(self.types)}. Mend its spelling, or call add_type first."
            )
        first_round, types_then = self._first_asked.get(answer.query_id, (round_number, self.types))
        types = types_then if answer.types is None else answer.types
        return Entry(given.id, replace(answer, types=types and sorted(labels.union(types))), first_round)

    def append(self, entry: Entry) -> None:
        self.log.append(entry)
        self.pending.pop(entry.answer.query_id, None)

    def current(self) -> Labelled:
        """The labels that hold now, in the pool's order, so that the order of arrival leaves no trace in a model."""
        current = self.log.current()
        return [(self.sentence(key), current[key]) for key in sorted(current, key=self.row)]

    def timings(self) -> list[Timing]:
        timings = []
        for answer in (entry.answer for entry in self.log.first_readings()):
            if answer.seconds:
                sentence = self.sentence(answer.query_id)
                asked = len(sentence) if answer.asked is None else int(covered(sentence.tokens, answer.asked).sum())
                entities = len(answer.spans) if self._pool.kind == "spans" else 0
                timings.append(Timing(len(sentence), asked, entities, answer.seconds, answer.annotator))
        return timings

    def to_dict(self) -> dict[str, Any]:
        return {
            "types": self.types,
            "log": self.log.to_list(),
            "pending": list(self.pending),
            "audited": list(self.audited),
            "first_asked": self._first_asked.copy(),
            "sentences": {query_id: self._key(query_id) for query_id in self.seen_ids()},
        }

    def require_same_pool(self, saved: dict[str, Any]) -> None:
        for query_id, key in saved["sentences"].items():
            if self._pool.row_of(query_id) is None or self._key(query_id) != key:
                raise AlnerError(
                    f"The saved sentence {query_id} is not in this pool. Use the pool that it was saved with."
                )

    def restore(self, saved: dict[str, Any]) -> None:
        if saved["types"] is not None:
            self.types = tuple(dict.fromkeys((*saved["types"], *(self.types or ()))))
        self.pending, self.audited = dict.fromkeys(saved["pending"]), dict.fromkeys(saved["audited"])
        self.log, self._first_asked = AnswerLog.of(saved["log"]), dict(saved["first_asked"])

    def _key(self, query_id: str) -> int:
        return int(self._pool.words.keys[self.row(query_id)])

    def _find(self, query_id: str) -> tuple[int, Sentence]:
        if query_id not in self._found:
            if not isinstance(query_id, str) or (row := self._pool.row_of(query_id)) is None:
                raise AlnerError(f"The pool has no sentence {query_id!r}. Use the `id` of a query from `propose`.")
            self._found[query_id] = row, self._pool[row]
        return self._found[query_id]
