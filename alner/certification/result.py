"""A finished collection: whole documents with people's labels, and a machine's wherever nobody has looked."""

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alner.certification.frozen import Frozen
from alner.corpus import Corpus, Document, Provenance, Sentence, Span
from alner.corpus.alignment import complement, covered, runs
from alner.corpus.nesting import holds, nested
from alner.corpus.segmentation import breaks_at
from alner.labels import Labels, Marked, overlap
from alner.labels.matching import squeezed, transferred

_BATCH = 50_000  # tokens


class Given(NamedTuple):
    """What people have said about a stretch of a document. The offsets count from the document's start."""

    labels: Labels
    provenance: Provenance


class Unfinished(NamedTuple):
    """A document without labels, the row of each of its sentences, and what people have given, in the text's order."""

    document: Document
    rows: Sequence[int]
    given: Sequence[Given]


Machine = Callable[[Sequence[int], Corpus], Iterable[tuple[Sequence[Span], str]]]
"""Takes some sentences with their rows, and gives each one's spans, with their source."""


def from_frozen(frozen: Frozen, otherwise: Machine) -> Machine:
    """A machine that gives frozen labels, and asks another about the few sentences that have none."""
    in_order = np.sort(frozen.rows)

    def machine(rows: Sequence[int], sentences: Corpus) -> Iterator[tuple[Sequence[Span], str]]:
        is_frozen = in_order.take(in_order.searchsorted(rows), mode="clip") == rows
        places = np.flatnonzero(~is_frozen).tolist()
        others = iter(otherwise([rows[place] for place in places], sentences.take(places)) if places else ())
        for row, sentence, has_labels in zip(rows, sentences, is_frozen, strict=True):
            yield (frozen.spans_of(row, sentence), frozen.source_of(row)) if has_labels else next(others)

    return machine


class WithTwins:
    """A machine that gives a sentence the labels of one that it repeats, and asks a model about the others.

    Args:
        predict: Gives each sentence's spans.
        read: The text and the spans of each sentence that people have read whole.
    """

    def __init__(
        self, predict: Callable[[Corpus], Sequence[Sequence[Span]]], read: Iterable[tuple[str, Sequence[Span]]]
    ) -> None:
        self._predict = predict
        self._given = read

    @cached_property
    def _read(self) -> dict[str, tuple[str, Sequence[Span]]]:
        return {squeezed(text): (text, spans) for text, spans in reversed(list(self._given))}

    def __call__(self, rows: Sequence[int], sentences: Corpus) -> Iterator[tuple[Sequence[Span], str]]:
        twins = [self._read.get(squeezed(sentence.text)) for sentence in sentences]
        others = [place for place, twin in enumerate(twins) if twin is None]
        predicted = iter(self._predict(sentences.take(others)) if others else ())
        for sentence, twin in zip(sentences, twins, strict=True):
            yield (next(predicted), "model") if twin is None else (twins_spans(sentence, *twin), "twin")


def twins_spans(sentence: Sentence, twins_text: str, spans: Sequence[Span]) -> list[Span]:
    """Move the spans of a text to a sentence that repeats it."""
    inside = ((start, min(end, len(twins_text)), label) for start, end, label in spans)
    labels = transferred(Labels.of((0, len(twins_text)), inside), twins_text, sentence.text)
    return list(map(Span._make, labels.spans))


def under(peoples: Iterable[Labels], spans: Iterable[Span]) -> list[Span]:
    """Those of a machine's spans that people's labels leave open."""
    given, machines = list(peoples), list(spans)
    inner = nested(machines)

    def is_inside(span: Span, own: Marked) -> bool:
        return span in inner and holds(own, span) and span != own

    return [
        span
        for span in machines
        if not any(scope.decides(span) for labels in given for scope in labels.scope)
        and not any(overlap(span, own) and not is_inside(span, own) for labels in given for own in labels.spans)
    ]


def finished(documents: Iterable[Unfinished], machine: Machine, types: Sequence[str] | None) -> Iterator[Document]:
    """Yield each document labelled throughout, with each span's `source` in its `details`. Memory stays flat.

    Args:
        documents: The collection.
        machine: It is asked about the sentences that people have not read for all the `types`.
        types: The collection's. None is any.
    """
    batch: list[Unfinished] = []
    size = 0
    for each in documents:
        batch.append(each)
        if (size := size + len(each.document.tokens)) >= _BATCH:
            yield from _finished_batch(batch, machine, types)
            batch, size = [], 0
    yield from _finished_batch(batch, machine, types)


def result_hash(documents: Iterable[Document]) -> str:
    """The SHA-256 of the documents' texts and spans, in their order. Ids, fields and the file's format play no part."""
    digest = hashlib.sha256()
    for document in documents:
        digest.update(json.dumps([document.text, sorted(document.spans)], default=int).encode() + b"\n")
    return digest.hexdigest()


def _finished_batch(batch: Sequence[Unfinished], machine: Machine, types: Sequence[str] | None) -> Iterator[Document]:
    corpus = Corpus([each.document for each in batch])
    rows = [row for each in batch for row in each.rows]
    near = [_near(each.given, sentence) for each in batch for sentence in each.document.sentences]
    unread = [place for place, sentence in enumerate(corpus) if not has_read(near[place], sentence, types)]
    found = dict(zip(unread, machine([rows[place] for place in unread], corpus.take(unread)), strict=True))
    place = 0
    for each in batch:
        sources: dict[Span, str] = {}
        for sentence in each.document.sentences:
            spans, source = found.get(place, ((), ""))
            shifted = (Span(start + sentence.start, end + sentence.start, label) for start, end, label in spans)
            sources |= dict.fromkeys(under(near[place], shifted), source)
            place += 1
        yield _whole(each, sources)


def for_nesting(labels: Labels, text: str) -> Labels:
    """Labels that were given when spans could not nest say nothing of what is inside a span of several words."""
    return labels.without_scope([span[:2] for span in labels.spans if not text[span[0] : span[1]].isalnum()])


def has_read(given: Sequence[Labels], sentence: Sentence, types: Iterable[str] | None) -> bool:
    """Whether people have looked at every token of a sentence for all those types. Offsets are the document's."""
    if not given:
        return False
    scopes = (each for labels in given for each in labels.scope)
    ranges = [each[:2] for each in scopes if each.types is None or each.types.issuperset(types or ())]
    if any(start <= sentence.start and sentence.end <= end for start, end in ranges):
        return True
    return bool(covered(sentence.tokens + sentence.start, ranges).all())


def _near(given: Sequence[Given], sentence: Sentence) -> list[Labels]:
    if not given:
        return []
    first = bisect_right(given, sentence.start, key=lambda each: each.labels.extent[1])
    return [
        each.labels for each in given[first : bisect_left(given, sentence.end, key=lambda each: each.labels.extent[0])]
    ]


def _whole(each: Unfinished, machines: dict[Span, str]) -> Document:
    """What nobody has looked at, and the machine's spans, are `self_tagged`, so that they never pass for a person's."""
    document, _, given = each
    sources = machines | {Span(*span): own.source for labels, own in given for span in labels.spans}
    provenance = Provenance("model")
    if given:
        people = sorted({name for _, own in given for name in own.annotator.split(", ")} - {""})
        unread = complement([scope[:2] for labels, _ in given for scope in labels.scope], len(document.text))
        self_tagged = runs(document.tokens, covered(document.tokens, [*unread, *(span[:2] for span in machines)]))
        source = "person" if any(own.source == "person" for _, own in given) else "imported"
        provenance = Provenance(source, ", ".join(people), self_tagged=self_tagged or None)
    details = {span: {"source": source} for span, source in sources.items()}
    if mends := tuple(mend for labels, _ in given for mend in labels.mends):
        starts = Labels((0, 0), mends=mends).breaks(sentence.start for sentence in document.sentences[1:])
        document = replace(document, breaks=breaks_at(document.tokens, starts))
    return replace(document.relabelled(sources, provenance), details=details)
