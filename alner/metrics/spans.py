"""Exact-match span scores, as in conlleval and seqeval. With one tag on every token, F1 is the accuracy."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from alner.corpus import Corpus, Span
from alner.corpus.alignment import outermost
from alner.errors import AlnerError


@dataclass(frozen=True)
class TypeScores:
    correct: int
    predicted: int
    support: int
    """The number of gold spans."""

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.support, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.support, 1)

    def to_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "support": self.support}


@dataclass(frozen=True)
class Scores(TypeScores):
    """Micro-averaged over all types, with each type that is gold or predicted in `per_type`."""

    per_type: dict[str, TypeScores]

    @property
    def macro_f1(self) -> float:
        return sum(scores.f1 for scores in self.per_type.values()) / max(len(self.per_type), 1)

    def to_dict(self) -> dict[str, Any]:
        per_type = {label: scores.to_dict() for label, scores in self.per_type.items()}
        return {**super().to_dict(), "macro_f1": self.macro_f1, "per_type": per_type}


def score_spans(gold: Iterable[Iterable[Span]], predicted: Iterable[Iterable[Span]]) -> Scores:
    """Scores from the spans of the same sentences, in the same order."""
    correct: Counter[str] = Counter()
    found: Counter[str] = Counter()
    support: Counter[str] = Counter()
    for true, guessed in zip(map(set, gold), map(set, predicted), strict=True):
        for counter, spans in ((correct, true & guessed), (found, guessed), (support, true)):
            for span in spans:
                counter[span.label] += 1
    per_type = {label: TypeScores(correct[label], found[label], support[label]) for label in sorted(support | found)}
    return Scores(correct.total(), found.total(), support.total(), per_type)


def evaluate(gold: Corpus, predicted: Corpus) -> Scores:
    """Score two labellings of one text, which may differ in white space, tokens, sentences and documents.

    Overlapping spans count as their outermost. A prediction in a range that `gold` leaves unlabelled does not count.
    """
    gold_text, gold_spans, gaps = _without_spaces(gold)
    text, spans, _ = _without_spaces(predicted)
    if text != gold_text:
        at = next(i for i, (ours, theirs) in enumerate(zip_longest(text, gold_text)) if ours != theirs)
        raise AlnerError(
            f"The gold and predicted texts differ after {at} characters, spaces aside: {gold_text[at : at + 30]!r} "
            f"against {text[at : at + 30]!r}. Predict on the gold file itself, and keep its order."
        )
    unlabelled = np.zeros(len(text), dtype=bool)
    for start, end in gaps:
        unlabelled[start:end] = True
    if unlabelled.all() and not gold_spans:
        raise AlnerError("The gold corpus has no labels to score against. Give the labelled file first.")
    judged = [span for span in spans if span in gold_spans or not unlabelled[span.start : span.end].any()]
    return score_spans([gold_spans], [judged])


def _without_spaces(corpus: Corpus) -> tuple[str, set[Span], list[tuple[int, int]]]:
    """The corpus as one string without white space, with its spans and unlabelled ranges in that string."""
    texts, spans, gaps, length = [], set(), [], 0
    for sentence in corpus:
        place = np.cumsum([length, *(not character.isspace() for character in sentence.text)]).tolist()
        spans |= {Span(place[start], place[end], label) for start, end, label in outermost(sentence.spans)}
        gaps += [(place[start], place[end]) for start, end in sentence.unlabelled]
        texts.append("".join(sentence.text.split()))
        length = place[-1]
    return "".join(texts), spans, gaps
