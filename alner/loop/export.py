"""A learner's labels as documents that say where those labels came from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from alner.corpus import Corpus, Document, Provenance, Sentence, Span
from alner.labels import Labels
from alner.labels.twins import from_twin
from alner.loop.ledger import Ledger
from alner.loop.log import Entry


def exported_corpus(pool: Corpus, ledger: Ledger, self_tags: Mapping[str, Sequence[Span]]) -> Corpus:
    """Give a document for each labelled sentence, in the order of their rounds, and then one for each of their twins.

    Args:
        pool: The corpus that the sentences are from.
        ledger: The answers. Machines' labels are left out where people have labelled the sentence or its twin.
        self_tags: By the id of a person's entry, the tagger's spans for the ranges that were not asked.
    """
    peoples, twins = ledger.current(), ledger.twins()
    by_people = {sentence.id for sentence, *_ in (*peoples, *twins)}
    labelled = [*peoples, *(pair for pair in ledger.machines() if pair[0].id not in by_people)]
    labelled.sort(key=lambda pair: pair[1].round)
    documents = [exported(sentence, entry, self_tags.get(entry.id)) for sentence, entry in labelled]
    for sentence, twin, entry in twins:
        documents.append(_with_place(from_twin(sentence, _labels(twin, entry), twin.text), sentence))
    return Corpus(documents, pool.kind, pool.language)


def exported(sentence: Sentence, entry: Entry, self_tags: Sequence[Span] | None = None) -> Document:
    """Give one sentence as a document. With `self_tags`, the ranges that were not asked hold those."""
    answer = entry.answer
    provenance = Provenance(
        answer.source, answer.annotator, entry.round, answer.seconds, audit=answer.audit, flat=answer.flat
    )
    labels = replace(_labels(sentence, entry), self_tags=None if self_tags is None else tuple(self_tags))
    return _with_place(labels.on(sentence.alone(), provenance), sentence)


def _labels(sentence: Sentence, entry: Entry) -> Labels:
    return entry.labels.within((0, len(sentence.text)))


def _with_place(document: Document, sentence: Sentence) -> Document:
    return replace(document, meta={"document": sentence.document.id, "start": sentence.start})
