"""A labelled sentence as a document that says where its labels came from."""

from collections.abc import Sequence
from dataclasses import replace

from alner.corpus import Document, Provenance, Sentence, Span
from alner.corpus.alignment import runs
from alner.loop.answers import Entry


def exported(sentence: Sentence, entry: Entry, self_tags: Sequence[Span] | None) -> Document:
    """With `self_tags`, the ranges that were not asked hold those, and are listed as `self_tagged`."""
    answer, unlabelled = entry.answer, entry.answer.unlabelled(len(sentence.text))
    spans, self_tagged = entry.spans, None
    if self_tags is not None:
        spans, unlabelled = tuple(sorted([*spans, *self_tags])), ()
        self_tagged = runs(sentence.tokens, ~entry.answered(sentence))
    provenance = Provenance(
        answer.source, answer.annotator, entry.round, answer.seconds, audit=answer.audit, self_tagged=self_tagged
    )
    return replace(
        sentence.alone(),
        spans=spans,
        unlabelled=unlabelled,
        meta={"document": sentence.document.id, "start": sentence.start},
        provenance=provenance,
        known_types=None if answer.types is None else tuple(answer.types),
    )
