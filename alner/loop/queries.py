"""From a pool's sentences to what people are shown."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from alner.corpus import Corpus, Sentence
from alner.loop.answers import Query
from alner.loop.self_tagging.annotation import Question
from alner.taggers import Tagger


def query_of(sentence: Sentence, question: Question, audit: bool = False) -> Query:
    """The query that puts that question about a sentence."""
    tokens = tuple((start, end) for start, end in sentence.tokens.tolist())
    asked, suggested, confidence = question
    place = sentence.document.id, sentence.start
    return Query(sentence.id, sentence.text, tokens, *place, asked, suggested, audit, tuple(confidence))


def with_suggestions(
    queries: Sequence[Query], sentences: Corpus, tagger: Tagger, types: Collection[str] | None
) -> list[Query]:
    """The queries about those sentences, with the tagger's spans of those types, if it is fitted.

    An audit's query is answered without help, and one under self-tagging keeps the spans with which it was first put.
    """
    rows = [row for row, query in enumerate(queries) if not query.audit and not query.confidence]
    suggesting = list(queries)
    if not rows or not tagger.is_fitted:
        return suggesting
    sentences = sentences.take(rows)
    tagger.prepare(sentences.words)
    for row, spans in zip(rows, tagger.spans(sentences), strict=True):
        allowed = tuple(span for span in spans if types is None or span.label in types)
        suggesting[row] = replace(queries[row], suggested=allowed)
    return suggesting
