"""A learner's labels as documents that say where those labels came from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from alner.corpus import Corpus, Document, Provenance, Sentence, Span
from alner.corpus.alignment import runs
from alner.loop.ledger import Labelled
from alner.loop.log import Entry


def exported_corpus(
    pool: Corpus, peoples: Labelled, machines: Labelled, self_tags: Mapping[str, Sequence[Span]]
) -> Corpus:
    """Give a document for each labelled sentence, in the order of their rounds.

    Args:
        pool: The corpus that the sentences are from.
        peoples: The labels that people gave or imported.
        machines: Machines' labels. Those of a sentence that people labelled are left out.
        self_tags: By the id of a person's entry, the tagger's spans for the ranges that were not asked.
    """
    by_people = {sentence.id for sentence, _ in peoples}
    labelled = [*peoples, *((sentence, entry) for sentence, entry in machines if sentence.id not in by_people)]
    labelled.sort(key=lambda pair: pair[1].round)
    documents = [exported(sentence, entry, self_tags.get(entry.id)) for sentence, entry in labelled]
    return Corpus(documents, pool.kind, pool.language)


def exported(sentence: Sentence, entry: Entry, self_tags: Sequence[Span] | None = None) -> Document:
    """Give one sentence as a document. With `self_tags`, the ranges that were not asked hold those."""
    answer = entry.answer
    provenance = Provenance(answer.source, answer.annotator, entry.round, answer.seconds, audit=answer.audit)
    spans = entry.spans
    unlabelled = answer.unlabelled(len(sentence.text))
    if self_tags is not None:
        provenance = replace(provenance, self_tagged=runs(sentence.tokens, ~entry.answered(sentence)))
        spans = tuple(sorted([*spans, *self_tags]))
        unlabelled = ()
    return replace(
        sentence.alone(),
        spans=spans,
        unlabelled=unlabelled,
        meta={"document": sentence.document.id, "start": sentence.start},
        provenance=provenance,
        known_types=None if answer.types is None else tuple(answer.types),
    )
