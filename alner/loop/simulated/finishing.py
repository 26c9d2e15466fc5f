"""A simulation that finishes its corpus, and ends when the goal is certified."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from alner.analysis import Point
from alner.certification import Goal, write_certificate
from alner.certification.result import result_hash
from alner.corpus import Corpus, Document, Span
from alner.corpus.document import sentences_touching
from alner.corpus.files.format import Output, formats
from alner.corpus.writing import write_output
from alner.errors import AlnerError
from alner.loop.answers import Answer, Query
from alner.loop.simulated.simulation import Simulation
from alner.metrics import Scores
from alner.metrics.spans import scores_by_measure

_GROWTH = 0.05  # of the sentences so far: the least that a batch has
_BETWEEN_LOOKS = 10  # sentences of a sample, after which its bounds are looked at
_SCORED = 5000  # sentences from the corpus's start, until the goal is certified


class FinishingSimulation(Simulation):
    """Its curve's scores are the true ones of the result as it stands, by the goal's measure and for its types.

    Args:
        gold: The learner's pool with its labels, which only the oracle and the scores see.
        others: As for `Simulation`. The learner has a goal.

    Raises:
        AlnerError: If some of the corpus is unlabelled.
    """

    def __init__(self, gold: Corpus, *others: Any) -> None:
        super().__init__(*others)
        self._gold = gold
        assert self.learner.goal
        self._goal: Goal = self.learner.goal
        if unlabelled := next((each for each in gold.documents if each.unlabelled), None):
            raise AlnerError(
                f"The document {unlabelled.id} has unlabelled text, which no simulated person could read. "
                "To finish a collection in a simulation, give one that is labelled throughout."
            )

    @property
    def is_certified(self) -> bool:
        """Whether the goal is reached."""
        assert self.learner.engine.finisher
        return self.learner.engine.finisher.standing().stage == "certified"

    @property
    def is_over(self) -> bool:
        return bool(self.curve) and (self.is_certified or not self.schedule.next_size(self.curve))

    def finished(self) -> Iterator[Document]:
        """Yield the result. A person would join the sentences that a span runs over, so such a span is whole here."""
        for document, gold in zip(self.learner.finished(), self._gold.whole_documents(), strict=True):
            sources = dict(document.details)
            for span, pieces in _crossing(gold).items():
                if all(sources.get(piece, {}).get("source") == "imported" for piece in pieces):
                    sources[span] = [sources.pop(piece) for piece in pieces][-1]
            yield (
                document
                if sources == document.details
                else replace(document, spans=tuple(sorted(sources)), details=sources)
            )

    def certificate(self) -> dict[str, Any]:
        """Give the certificate of `finished`. Raises an `AlnerError` if the run has ended at its budget."""
        return self.learner.engine.certificate() | {"sha256": result_hash(self.finished())}

    def report(self) -> str:
        return f"The true scores of the result, by the measure {self._goal.measure}\n\n{self._scores().table()}\n"

    def deliver(self, folder: Path) -> None:
        """A run that has ended at its budget has a result, and no certificate."""
        if self.learner.tagger.is_fitted or self.is_certified:
            output = Output(folder / "finished.jsonl", self.finished(), "spans", self._gold.language, "IOB2")
            write_output(output, formats()["jsonl"])
        if self.is_certified:
            certificate = self.certificate()
            for name in ("certificate.json", "certificate.html"):
                write_certificate(certificate, folder / name)

    def _batch(self) -> tuple[int, float | None]:
        size, seconds = super()._batch()
        return max(size, round(_GROWTH * self.curve[-1]["sentences"])) if self.curve else size, seconds

    def _round(self) -> tuple[list[Query], list[Answer], Point]:
        finisher = self.learner.engine.finisher
        assert finisher
        size, seconds = self._batch()
        queries: list[Query] = []
        answers: list[Answer] = []
        started = time.perf_counter()
        steps = [_BETWEEN_LOOKS] * -(-size // _BETWEEN_LOOKS) if finisher.frozen else [size]
        for step in steps:
            batch = self.learner.propose(step, None if finisher.frozen else seconds)
            batch += self.learner.pose(self._joined_to(batch))
            queries += batch
            answers += self._teach(batch)
        chosen = time.perf_counter()
        if queries:
            self._fit()
        return queries, answers, {"fit_time": time.perf_counter() - chosen, "select_time": chosen - started}

    def _joined_to(self, queries: list[Query]) -> list[str]:
        """The ids of the unread sentences that share a span with one of these."""
        ledger = self.learner.engine.ledger
        found: dict[str, None] = {}
        for query in queries:
            sentence = self._gold[ledger.row(query.id)]
            for start, end, _ in _crossing(sentence.document):
                joined = sentence.document.sentences[slice(*sentences_touching(sentence.document, start, end))]
                found |= dict.fromkeys(each.id for each in joined if start < sentence.end and sentence.start < end)
        return [key for key in found if self.learner.pool.row_of(key) is not None and ledger.is_new(key)]

    def _scores(self) -> Scores:
        documents = None if self.is_certified else len(np.unique(self._gold.document_numbers[:_SCORED]))
        has_result = self.learner.tagger.is_fitted or self.is_certified
        found = self.finished() if has_result else map(Document.without_labels, self._gold.whole_documents())
        pairs = islice(zip(self._gold.whole_documents(), found, strict=True), documents)
        triples = ((gold.text, gold.spans, own.spans) for gold, own in pairs)
        return scores_by_measure(triples, self._goal.measure, self._goal.types)

    def _other_scores(self) -> Point:
        outlook = self.learner.outlook()
        point = {"hours_left_low": outlook.hours_left[0], "hours_left_high": outlook.hours_left[1]}
        point |= {"hours_by_hand": outlook.hours_by_hand, "sampled": outlook.sampled}
        return point | ({} if outlook.recall is None else {"recall_bound": outlook.recall})


def _crossing(document: Document) -> dict[Span, list[Span]]:
    """Each span that runs over the end of a sentence, with its pieces."""
    pieces = defaultdict(list)
    if len(document.breaks) > 2:
        for span in document.spans:
            first, last = sentences_touching(document, span.start, span.end)
            for each in document.sentences[first:last] if last - first > 1 else ():
                pieces[span].append(Span(max(span.start, each.start), min(span.end, each.end), span.label))
    return pieces
