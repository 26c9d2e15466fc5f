"""The model's labels for unread sentences, decoded for a goal, and what it expects of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from alner.arrays import Floats, Ints, chunks, row_of_item
from alner.certification.goal import Goal
from alner.corpus import Corpus, Span, Tagset, Words
from alner.corpus.nesting import nested
from alner.crf import Distribution
from alner.loop.finishing import evidence
from alner.loop.finishing.evidence import Names
from alner.taggers import Tagger
from alner.taggers.decoding import Decoding, decoded_path, token_spans
from alner.taggers.model import CHUNK

_CONFIDENT = 0.9  # the probability from which the model's own span is evidence


class Assessment(NamedTuple):
    """For each of some sentences, the expected numbers of entities and of errors. Only the goal's types count."""

    rows: Ints
    """In the pool."""
    entities: Floats
    misses: Floats
    false_spans: Floats
    spans: Ints
    """A row for each of the model's spans, of any type: the sentence's row, its first token, its end, and its tag."""


def assess(tagger: Tagger, pool: Corpus, rows: Ints, goal: Goal, threshold: float | None, names: Names) -> Assessment:
    """Label some of a pool's sentences, which are given in their order.

    Args:
        tagger: A fitted one.
        pool: The collection.
        rows: The sentences.
        goal: Says which types count, and how.
        threshold: As in `Decoding`.
        names: Those that people have marked.
    """
    parts = _parts(tagger, pool, rows, goal, threshold, names)
    return Assessment(*map(np.concatenate, zip(*parts, strict=True)))


def _parts(
    tagger: Tagger, pool: Corpus, rows: Ints, goal: Goal, threshold: float | None, names: Names
) -> Iterator[Assessment]:
    words, tagset = pool.words.take(rows), tagger.fitted_tagset
    decoding = Decoding(threshold, widens=goal.measure == "masked")
    for places, plain in zip(chunks(words.offsets, CHUNK), tagger.view_posteriors(words), strict=True):
        documents = pool.document_numbers[rows[places]]
        views = [_with_evidence(posterior, words.take(places), documents, names, tagset) for posterior in plain]
        outer, *inner = (
            _expected(rows[places], view.offsets, decoded_path(tagset, view, decoding), marginals, tagset, goal)
            for view, marginals in views
        )
        if inner:
            outer = _of_both(outer, inner[0], token_spans(tagset, [view for view, _ in views], decoding), tagset, goal)
        yield outer


def _of_both(outer: Assessment, inner: Assessment, found: list[list[Span]], tagset: Tagset, goal: Goal) -> Assessment:
    """Most entities are in both views, and so are most errors. An inner span that is missed is still masked."""
    tags = {tag.label: place for place, tag in enumerate(tagset.tags)}
    table = [(row, a, b, tags[label]) for row, own in zip(outer.rows, found, strict=True) for a, b, label in own]
    inside = [sum(goal.counts(span.label) for span in nested(own)) for own in found]
    return Assessment(
        outer.rows,
        outer.entities + inside,
        outer.misses if goal.measure == "masked" else np.maximum(outer.misses, inner.misses),
        np.maximum(outer.false_spans, inner.false_spans),
        np.array(table, dtype=np.int64).reshape(-1, 4),
    )


def _with_evidence(
    posterior: Distribution, words: Words, documents: Ints, peoples: Names, tagset: Tagset
) -> tuple[Distribution, Floats]:
    """The posterior once each document's names are taken into account, and its marginals."""
    marginals = posterior.marginals().numpy(force=True)
    own = peoples.keys() & set(documents.tolist())
    if not own and np.diff(documents).all():  # each sentence is a document
        return posterior, marginals
    path = posterior.best_path().numpy(force=True)
    starts, ends = tagset.extents(path)
    confident = np.where(
        _spread(_probabilities(path, marginals, starts, ends) > _CONFIDENT, starts, ends, path), path, 0
    )
    names = evidence.names_in(words, documents, tagset.spans(confident, words.offsets))
    for document in own:
        names[document] |= peoples[document]
    if (scores := evidence.for_mentions(words, documents, names, confident > 0, tagset)) is None:
        return posterior, marginals
    posterior = posterior.favouring(torch.from_numpy(scores))
    return posterior, posterior.marginals().numpy(force=True)


def _expected(rows: Ints, offsets: Ints, path: Ints, marginals: Floats, tagset: Tagset, goal: Goal) -> Assessment:
    counts = np.array([bool(tag.label) and goal.counts(tag.label) for tag in tagset.tags])
    opening = marginals @ (counts & tagset.opens).astype(marginals.dtype)
    starts, ends = tagset.extents(path)
    sentences = row_of_item(offsets)[starts]
    is_counted = counts[path[starts]]
    entities = np.add.reduceat(opening, offsets[:-1])
    hits = np.bincount(sentences, _probabilities(path, marginals, starts, ends) * is_counted, len(rows))
    if goal.measure == "exact":
        misses = entities - hits
    else:  # an entity shows if it starts outside the spans, or goes on after one
        inside = marginals @ counts.astype(marginals.dtype)
        misses = np.add.reduceat(np.where(np.roll(path, 1) > 0, inside, opening) * (path == 0), offsets[:-1])
    false_spans = np.bincount(sentences, is_counted, len(rows)) - hits
    spans = np.column_stack([rows[sentences], starts - offsets[sentences], ends - offsets[sentences], path[starts]])
    return Assessment(rows, entities, misses.clip(min=0), false_spans.clip(min=0), spans)


def _probabilities(path: Ints, marginals: Floats, starts: Ints, ends: Ints) -> Floats:
    """For each span, the least marginal of its tags. That is close to its probability, and far quicker."""
    own = np.append(marginals[np.arange(len(path)), path], 1.0)
    return np.minimum.reduceat(own, np.column_stack([starts, ends]).ravel())[::2]


def _spread(is_chosen: np.ndarray, starts: Ints, ends: Ints, path: Ints) -> np.ndarray:
    """For each token, whether it is in one of the chosen spans."""
    is_inside = np.zeros(len(path), dtype=bool)
    is_inside[path > 0] = np.repeat(is_chosen, ends - starts)
    return is_inside
