"""What a fitted model can say to a tool that has no learner: what to label next, and what to suggest."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alner.acquisition import Margin
from alner.corpus import Corpus, Document
from alner.corpus.prediction import ScoredSpan
from alner.errors import require_at_least
from alner.loop.answers import Query
from alner.loop.learner import ActiveLearner
from alner.loop.returned_labels import Finder
from alner.taggers import FeatureCRF, Tagger
from alner.taggers.decoding import runners_up


class Assessment(NamedTuple):
    """A model's view of one sentence."""

    spans: list[list[ScoredSpan]]
    """Each span that it finds, followed by the same span with the next best type, if it knows another."""
    confidence: float
    """From 0 to 1: the mean gap between the probabilities of a token's two best tags."""


def assess(model: Tagger, sentences: Corpus) -> list[Assessment]:
    """Give a fitted model's view of each sentence. The lower the confidence, the more its labels are worth."""
    with model.remembering():
        found = model.find_spans(sentences)
        doubts = Margin()(model, sentences.words, np.random.default_rng(0))
        others = runners_up(model.fitted_tagset, model.view_posteriors(sentences.words), sentences, model.decoding)
        seconds = list(others) if len(model.fitted_tagset.types) > 1 else [[] for _ in found]
    return [
        Assessment([[span, *second[place : place + 1]] for place, span in enumerate(spans)], 1 - float(doubt))
        for spans, second, doubt in zip(found, seconds, doubts.clip(0, 1), strict=True)
    ]


def select(model: Tagger | None, pool: Corpus, labelled: Iterable[Corpus], n: int, seed: int = 0) -> list[Document]:
    """Choose the next batch as a learner would, and give each sentence as a document.

    Args:
        model: The model that chooses and suggests. Without one, the batch is a random sample.
        pool: The text to choose from.
        labelled: What has labels already, and so is not chosen.
        n: The most sentences to give.
        seed: Of the random choices.

    Returns:
        The sentences, the most useful first. Each has the fields of its document, its `rank` from 1, and with a model
        its confidence as `score` and its spans as suggestions.
    """
    require_at_least("-n", n, 1)
    learner = ActiveLearner(pool, tagger=model or FeatureCRF(pool.language), seed=seed, self_training=False)
    finder = Finder(learner.pool)
    places = (found for corpus in labelled for document in corpus.documents for _, found in finder.places(document))
    done = dict.fromkeys(sentence.id for found in places for sentence in found)
    learner.pose(done, selected=False)
    learner.engine.round = len(done)  # so that each batch has random choices of its own
    queries = learner.rank(n)
    chosen = pool.take(row for query in queries if (row := pool.row_of(query.id)) is not None)
    views = assess(model, chosen) if model and queries else [None] * len(queries)
    return [
        _document(query, sentence.document, rank, view)
        for rank, (query, sentence, view) in enumerate(zip(queries, chosen, views, strict=True), 1)
    ]


def _document(query: Query, source: Document, rank: int, view: Assessment | None) -> Document:
    own = {"rank": rank} | ({"score": round(view.confidence, 4)} if view else {})
    document = replace(query, suggested=[best.span for best, *_ in view.spans] if view else ()).to_document(bool(view))
    own = document.meta | own
    theirs = {f"{name}_" if name in own else name: value for name, value in source.meta.items()}
    return replace(document, meta=theirs | own)
