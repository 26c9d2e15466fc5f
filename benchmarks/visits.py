"""Simulated people in INCEpTION, who mark all the entities of each sentence that they visit, and nothing else.

A document is 25 consecutive sentences of a corpus. The rules say which sentences without a span are taught as empty.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alner import Corpus, evaluate
from alner.corpus import Document, Span
from alner.server.links import reading
from alner.taggers import Example, Examples, FeatureCRF

CORPORA = {
    "ncbi_disease": ("train.tsv", "dev.tsv"),
    "linnaeus": ("train.tsv", "dev.tsv"),
    "wnut17": ("train.conll", "dev.conll"),
}
READERS = ("from the top", "sidebar", "top, then sidebar")
RULES = ("no sentence is empty", "up to the last span", "alner's rule", "the same, sent all at once", "what was read")

_LENGTH = 25  # sentences of a document
_FROM_THE_TOP = 600  # sentences that such a reader visits
_FIRST_MARKS = 30  # sentences with a span, after which the others turn to the sidebar
_ROUNDS, _VISITS, _OPEN = 4, 60, 60  # the sidebar's models, the visits with each, and the documents that it offers
_DEV = 1500  # sentences


class Trial(NamedTuple):
    """F1 and precision by rule; and the sentences that alner's rule teaches as empty, with those that were unread."""

    scores: dict[str, tuple[float, float]]
    empty: int
    unread: int


def trial(train: Corpus, dev: Corpus, reader: str, seed: int) -> Trial:
    """Let a reader work, and fit a model on what each rule makes of the same spans."""
    visited = _visits(train, reader, np.random.default_rng(seed))
    marked = [row for row in visited if train[row].spans]
    by_document = defaultdict(list)
    for row in marked:
        by_document[row - row % _LENGTH].append(row % _LENGTH)
    empty: dict[str, list[int]] = {rule: [] for rule in RULES}
    for first, places in by_document.items():
        document = _document(train.take(range(first, first + _LENGTH)), places)
        steps = reading.Steps()
        for count in range(len(places)):
            steps = steps.after(places[:count], places[: count + 1])
        empty["up to the last span"] += range(first, first + max(places))
        for rule, taken in {"alner's rule": steps, "the same, sent all at once": reading.Steps(1, 0)}.items():
            empty[rule] += [first + place for place in reading.empty_sentences(document, document.spans, taken)]
    empty["what was read"] = visited
    dev = dev.take(range(min(len(dev), _DEV)))
    found = {rule: evaluate(dev, _fitted(train, marked, rows).label(dev)) for rule, rows in empty.items()}
    scores = {rule: (each.f1, each.precision) for rule, each in found.items()}
    return Trial(scores, len(empty["alner's rule"]), len(set(empty["alner's rule"]) - set(visited)))


def _visits(train: Corpus, reader: str, rng: np.random.Generator) -> list[int]:
    """The rows that a reader visits, in order. The sidebar leads to the suggestions with the lowest scores."""
    firsts = iter((rng.permutation(len(train) // _LENGTH) * _LENGTH).tolist())
    visited: list[int] = []
    opened = []

    def goes_on() -> bool:
        if reader == "from the top":
            return len(visited) < _FROM_THE_TOP
        return sum(bool(train[row].spans) for row in visited) < _FIRST_MARKS

    while goes_on():
        opened.append(first := next(firsts))
        finishes = reader != "top, then sidebar" and rng.random() < 0.7
        visited += range(first, first + (_LENGTH if finishes else int(rng.integers(3, _LENGTH - 5))))
    if reader == "from the top":
        return visited
    if reader == "sidebar":
        opened = [next(firsts) for _ in range(_OPEN)]
    for _ in range(_ROUNDS):
        model = _fitted(train, [row for row in visited if train[row].spans], ())
        rows = sorted({first + place for first in opened for place in range(_LENGTH)} - set(visited))
        suggested = zip(rows, model.find_spans(train.take(rows)), strict=True)
        lowest = sorted((min(span.score for span in spans), row) for row, spans in suggested if spans)
        visited += [row for _, row in lowest[:_VISITS]]
    return visited


def _document(sentences: Corpus, marked: Sequence[int]) -> Document:
    """These sentences as one document, with the spans of those at the `marked` places."""
    shifts = np.cumsum([0, *(len(sentence.text) + 1 for sentence in sentences)]).tolist()
    tokens = np.concatenate([sentence.tokens + shift for sentence, shift in zip(sentences, shifts, strict=False)])
    breaks = np.cumsum([0, *map(len, sentences)])
    spans = sorted(
        Span(shifts[place] + start, shifts[place] + end, label)
        for place in marked
        for start, end, label in sentences[place].spans
    )
    return Document("", "\n".join(sentence.text for sentence in sentences), tokens, breaks, tuple(spans))


def _fitted(train: Corpus, marked: Iterable[int], empty: Iterable[int]) -> FeatureCRF:
    labels = dict.fromkeys(empty, ()) | {row: train[row].spans for row in marked}
    examples = [Example.of(train[row], spans, ()) for row, spans in sorted(labels.items())]
    model = FeatureCRF()
    model.fit(Examples(examples, train.kind), np.random.default_rng(0))
    return model
