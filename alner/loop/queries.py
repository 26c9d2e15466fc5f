"""From a pool's sentences to what people are shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from alner.corpus import Corpus, Sentence, Span
from alner.loop.answers import Query
from alner.loop.self_tagging.annotation import Question


def query_of(sentence: Sentence, question: Question, audit: bool = False) -> Query:
    """The query that puts that question about a sentence."""
    tokens = tuple((start, end) for start, end in sentence.tokens.tolist())
    asked, suggested, confidence = question
    place = sentence.document.id, sentence.start
    return Query(sentence.id, sentence.text, tokens, *place, asked, suggested, audit, tuple(confidence))


def with_suggestions(
    queries: Sequence[Query], sentences: Corpus, suggest: Callable[[Corpus], list[list[Span]]]
) -> list[Query]:
    """The queries about those sentences, with the spans that `suggest` gives.

    An audit's query is answered without help, and one under self-tagging keeps the spans with which it was first put.
    """
    rows = [row for row, query in enumerate(queries) if not query.audit and not query.confidence]
    suggesting = list(queries)
    for row, spans in zip(rows, suggest(sentences.take(rows)) if rows else (), strict=True):
        suggesting[row] = replace(queries[row], suggested=tuple(spans))
    return suggesting
