"""Which of a collection's sentences people have read, and what they marked."""

from collections.abc import Sequence
from typing import NamedTuple

from alner.certification.result import for_nesting, has_read
from alner.corpus import Span
from alner.labels import Labels
from alner.loop.answers import Answer
from alner.loop.ledger import Ledger


class Reading(NamedTuple):
    """By a sentence's row. Offsets count from its start."""

    given: dict[int, tuple[Answer, Labels]]
    """Who has labelled it, and how."""
    whole: dict[int, Sequence[Span]]
    """The spans of those in which people have looked at every token, for every type."""
    skipped: set[int]
    """Those that were put before a person in vain."""

    @classmethod
    def of(cls, ledger: Ledger) -> "Reading":
        """As a learner's ledger has it."""
        labelled = {
            sentence.id: (entry.answer, entry.labels.within((0, len(sentence.text))))
            for sentence, entry in ledger.current()
        }
        labelled |= ledger.as_read
        given: dict[int, tuple[Answer, Labels]] = {}
        whole: dict[int, Sequence[Span]] = {}
        for query_id, (answer, labels) in labelled.items():
            row, sentence = ledger.row(query_id), ledger.sentence(query_id)
            labels = for_nesting(labels, sentence.text) if answer.flat else labels
            given[row] = answer, labels
            scope = Labels(labels.extent, scope=labels.scope).shifted(sentence.start)
            if has_read([scope], sentence, ledger.types):
                whole[row] = list(map(Span._make, labels.spans))
        in_vain = ledger.rows([*(ledger.finished.keys() - labelled.keys()), *ledger.asked_in_vain])
        return cls(given, whole, set(in_vain.tolist()).difference(whole))

    @property
    def in_part(self) -> dict[int, Labels]:
        """The labels of the sentences that have some, and are not read whole."""
        return {row: labels for row, (_, labels) in self.given.items() if row not in self.whole}
