"""What a learner hands over at the end: the whole collection with labels, and its certificate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from alner.arrays import in_order_of_first
from alner.certification import bounds, result
from alner.certification.certificate import LIMITS, rounded_down
from alner.certification.goal import CONFIDENCE
from alner.certification.result import Given, Unfinished
from alner.certification.verdict import Verdict
from alner.corpus import Corpus, Document, Provenance
from alner.errors import AlnerError
from alner.loop.finishing.finisher import Finisher
from alner.loop.finishing.reading import Reading

if TYPE_CHECKING:
    from alner.loop.engine import Engine


def finished_documents(engine: Engine) -> Iterator[Document]:
    """Yield the pool's documents with people's labels; and elsewhere the frozen ones, or else the model's."""
    finisher, pool = engine.finisher, engine.pool
    reading = finisher.standing().reading if finisher else Reading.of(engine.ledger)
    student = engine.fitting.student
    tagger = student.tagger if student.is_current else engine.selector.tagger
    machine: result.Machine = result.WithTwins(
        tagger.spans, ((pool[row].text, own) for row, own in reading.whole.items())
    )
    if finisher and finisher.frozen:
        machine = result.from_frozen(finisher.frozen, machine)
    return result.finished(_unfinished(engine.collection, reading), machine, engine.ledger.types)


def certificate_of(engine: Engine, finisher: Finisher) -> dict[str, Any]:
    """Give all of a certificate but the result's hash, as JSON values. Raises an `AlnerError` if there is none yet."""
    standing, goal, pool = finisher.standing(), finisher.goal, engine.pool
    if standing.stage != "certified" or (verdict := standing.verdict) is None:
        raise AlnerError(f"There is no certificate yet. {finisher.outlook()}")
    reading = standing.reading
    return {
        "recall": rounded_down(verdict.recall),
        "precision": rounded_down(verdict.precision),
        "confidence": CONFIDENCE,
        "measure": goal.measure,
        "goal": goal.to_dict(),
        "date": date.today().isoformat(),
        "misses_left": round(verdict.misses_left),
        "false_spans_left": round(verdict.false_spans_left),
        "documents_with_a_miss": round(_documents_with_a_miss(pool, finisher, verdict, reading), 4),
        "collection": {
            "documents": len(np.unique(pool.document_numbers)),
            "sentences": len(pool),
            "unread": len(pool) - len(reading.whole),
            "peoples_spans": verdict.entities,
            "machines_spans": verdict.machines_spans,
        },
        "readers": _readers(reading),
        "samples": [*finisher.given_up, *([finisher.sample_summary(verdict)] if verdict.sampled else [])],
        "errors": list(_errors(pool, verdict, with_text=goal.measure != "masked")),
        "limits": list(LIMITS),
    }


def _unfinished(collection: Corpus, reading: Reading) -> Iterator[Unfinished]:
    rows = map(int, np.argsort(in_order_of_first(collection.document_numbers)[1], kind="stable"))
    for document in collection.whole_documents():
        own = list(islice(rows, len(document.breaks) - 1))
        given = []
        for row, sentence in zip(own, document.sentences, strict=True):
            if row in reading.given:
                answer, labels = reading.given[row]
                labels = labels.shifted(sentence.start)
                given.append(Given(labels, Provenance(answer.source, answer.annotator)))
        yield Unfinished(document, own, given)


def _readers(reading: Reading) -> list[dict[str, Any]]:
    answers = [reading.given[row][0] for row in reading.whole]
    sentences = Counter(answer.annotator for answer in answers)
    seconds = dict.fromkeys(sentences, 0.0)
    for answer in answers:
        seconds[answer.annotator] += answer.seconds or 0
    return [
        {"name": name, "sentences": count, "hours": round(seconds[name] / 3600, 3)}
        for name, count in sentences.most_common()
    ]


def _errors(pool: Corpus, verdict: Verdict, with_text: bool) -> Iterator[dict[str, Any]]:
    numbers = in_order_of_first(pool.document_numbers)[1]
    for row, errors in sorted(verdict.errors.items()):
        sentence = pool[row]
        for kind, spans in {"miss": errors.misses, "false span": errors.false_spans}.items():
            for start, end, label in spans:
                place = {
                    "document": int(numbers[row]) + 1,
                    "start": sentence.start + start,
                    "end": sentence.start + end,
                }
                yield {"kind": kind, **place, "label": label} | (
                    {"text": sentence.text[start:end]} if with_text else {}
                )


def _documents_with_a_miss(pool: Corpus, finisher: Finisher, verdict: Verdict, reading: Reading) -> float:
    """It takes every unread sentence to have a miss as often as the sample's had, whatever its neighbours have."""
    if finisher.frozen is None or not verdict.sampled:
        return 0.0
    sizes = bounds.sizes_of(pool.words)
    with_a_miss = sum(bool(each.misses) for each in verdict.errors.values())
    rate = (with_a_miss + 0.5) / sizes[finisher.frozen.rows[: verdict.sampled]].sum()
    sizes[list(reading.whole)] = 0
    return float(-np.expm1(-rate * np.bincount(in_order_of_first(pool.document_numbers)[1], sizes)).mean())
