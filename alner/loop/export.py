"""A labelled sentence as a document that says where its labels came from."""

from collections.abc import Sequence
from dataclasses import replace

from alner.corpus import Document, Sentence, Span
from alner.corpus.alignment import runs
from alner.loop.answers import Entry


def exported(sentence: Sentence, entry: Entry, self_tags: Sequence[Span] | None) -> Document:
    """With `self_tags`, the ranges that were not asked hold those, and are listed as `self_tagged`."""
    answer, unlabelled = entry.answer, entry.answer.unlabelled(len(sentence.text))
    meta = {"round": entry.round, "source": answer.source, "document": sentence.document.id, "start": sentence.start}
    meta |= {name: value for name, value in {"annotator": answer.annotator, "audit": answer.audit}.items() if value}
    recorded = {"seconds": answer.seconds, "known_types": answer.types}
    meta |= {name: value for name, value in recorded.items() if value is not None}
    if self_tags is None:
        return replace(sentence.alone(), spans=entry.spans, unlabelled=unlabelled, meta=meta)
    meta["self_tagged"] = runs(sentence.tokens, ~entry.answered(sentence))
    return replace(sentence.alone(), spans=tuple(sorted([*entry.spans, *self_tags])), unlabelled=(), meta=meta)
