"""Laying two labellings of one text side by side, however each is spaced, split and ordered."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus import Corpus, Document, Span
from alner.corpus.alignment import outermost
from alner.errors import AlnerError
from alner.labels.matching import printed, squeezed


class Squeezed:
    """Documents as one string without white space, and their spans in that string."""

    def __init__(self, documents: Sequence[Document], only_outermost: bool) -> None:
        self.documents = documents
        self._places = [printed(document.text) for document in self.documents]
        self._offsets = offsets_of([len(places) for places in self._places])
        self.text = "".join(squeezed(document.text) for document in self.documents)
        self.spans = [
            Span(int(offset + places.searchsorted(start)), int(offset + places.searchsorted(end)), label)
            for document, places, offset in zip(self.documents, self._places, self._offsets, strict=False)
            for start, end, label in (outermost(document.spans) if only_outermost else document.spans)
        ]

    def sentence_starts(self) -> Ints:
        """Where each sentence starts in the one string."""
        parts = zip(self.documents, self._places, self._offsets, strict=False)
        return np.concatenate(
            [at + places.searchsorted(each.tokens[each.breaks[:-1], 0]) for each, places, at in parts]
        )

    def document_at(self, place: int) -> Document:
        return self.documents[min(int(self._offsets.searchsorted(place, side="right")), len(self.documents)) - 1]

    def was_asked(self, span: Span, is_nested: bool) -> bool:
        row, in_document = self._located(span)
        if in_document is None or (is_nested and self.documents[row].provenance.flat):
            return False
        return self.documents[row].was_asked(in_document)

    def by_document(self, spans: Iterable[Span]) -> list[list[Span]]:
        """Spans of the one string as spans of the documents' own texts, in order."""
        found: list[list[Span]] = [[] for _ in self.documents]
        for row, in_document in map(self._located, sorted(spans)):
            if in_document:
                found[row].append(in_document)
        return found

    def _located(self, span: Span) -> tuple[int, Span | None]:
        row = int(self._offsets.searchsorted(span.start, side="right")) - 1
        places = self._places[row][span.start - self._offsets[row] : span.end - self._offsets[row]]
        return row, Span(int(places[0]), int(places[-1]) + 1, span.label) if len(places) else None


def aligned(gold: Corpus, predicted: Corpus, only_outermost: bool = False) -> tuple[Squeezed, list[Span]]:
    """The gold corpus, and those predicted spans that it judges."""
    for name, corpus in (("gold", gold), ("predicted", predicted)):
        if not any(sentence.has_labels for sentence in corpus):
            raise AlnerError(f"The {name} corpus has no labels. Give the gold labels first, and then the predictions.")
    truth = Squeezed(list(gold.whole_documents()), only_outermost)
    found = Squeezed(_in_order_of(truth.documents, list(predicted.whole_documents())), only_outermost)
    if found.text != truth.text:
        at = next(i for i, (ours, theirs) in enumerate(zip_longest(found.text, truth.text)) if ours != theirs)
        raise AlnerError(
            f"The gold and predicted texts differ after {at:,} characters, spaces aside, in the gold document "
            f"{truth.document_at(at).id}. Predict on the gold file itself."
        )
    inside = set(found.spans).difference(outermost(found.spans), truth.spans)
    return truth, [span for span in found.spans if truth.was_asked(span, is_nested=span in inside)]


def _in_order_of(gold: Sequence[Document], others: Sequence[Document]) -> Sequence[Document]:
    """Pair documents that have the same text, by their ids where those fit. If any has no partner, the order stays."""
    by_id = {document.id: document for document in others}
    paired = [by_id.get(document.id) for document in gold]
    texts = [squeezed(document.text) for document in gold]
    if len(gold) == len(others) and all(
        own and squeezed(own.text) == text for own, text in zip(paired, texts, strict=True)
    ):
        return list(filter(None, paired))
    by_text: dict[str, deque[Document]] = defaultdict(deque)
    for document in others:
        by_text[squeezed(document.text)].append(document)
    found = [by_text[text].popleft() for text in texts if by_text[text]]
    return found if len(found) == len(gold) == len(others) else others
