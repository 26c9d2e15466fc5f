"""From raw texts to their spans. A loaded tagger and a packaged one both predict with this."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from alner.corpus.corpus import Corpus, raw_documents
from alner.corpus.document import Document, Span
from alner.corpus.prediction import Entity, SpanPredictor
from alner.corpus.splitting import Splitting
from alner.corpus.store import batches
from alner.errors import AlnerError
from alner.hint import Hint

BATCH = 50_000
"""The tokens that are split into sentences at once."""


class SentenceTagger(SpanPredictor, Protocol):
    """What predicting needs of a model."""

    language: str
    splitting: Splitting

    @property
    def hints(self) -> Sequence[Hint]: ...

    def spans(self, corpus: Corpus) -> list[list[Span]]:
        """Give the spans of `find_spans`, without the work for their scores."""
        ...


def predict(tagger: SentenceTagger, texts: Iterable[str], probabilities: bool) -> list[list]:
    """Give a list for each text: of `Entity` with `probabilities`, and otherwise of `Span`."""
    if isinstance(texts, str):
        raise AlnerError("predict takes a list of texts. For one text, write predict([text]).")
    find = entities_in if probabilities else spans_in
    documents = raw_documents(texts, tagger.language, tagger.splitting)
    return [found for batch in batches(documents, BATCH) for found in find(tagger, batch)]


def spans_in(tagger: SentenceTagger, documents: list[Document]) -> list[list[Span]]:
    """Give each document's spans, counted from its start."""
    corpus = Corpus(documents)
    return list(corpus.by_document(tagger.spans(corpus) if len(corpus) else []).values())


def entities_in(tagger: SentenceTagger, documents: list[Document]) -> list[list[Entity]]:
    """Give each document's entities, counted from its start."""
    corpus = Corpus(documents)
    found: dict[Document, list[Entity]] = {document: [] for document in documents}
    for sentence, spans in zip(corpus, tagger.find_spans(corpus) if len(corpus) else [], strict=True):
        for start, end, label, score in spans:
            in_document = sentence.start + start, sentence.start + end
            entity = Entity(*in_document, label, sentence.text[start:end], score)
            concept = concept_of(entity.text, label, tagger.hints)
            found[sentence.document].append(entity.of_concept(concept) if concept else entity)
    return list(found.values())


def concept_of(mention: str, label: str, hints: Iterable[Hint]) -> str | None:
    """Give the id that the first of the hints to know one has for a span's text."""
    return next(filter(None, (hint.concept_of(mention, label) for hint in hints)), None)
