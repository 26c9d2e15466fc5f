"""Exact-match span scores, as in conlleval and seqeval. With one tag on every token, F1 is the accuracy."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from alner.corpus import Corpus, Document, Span
from alner.corpus.alignment import outermost
from alner.errors import require_choice
from alner.metrics.alignment import aligned
from alner.metrics.errors import Judged
from alner.metrics.measures import MEASURES, matched

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TypeScores:
    """The counts of spans for one type, and the scores that follow from them.

    Attributes:
        correct: The predicted spans that match a gold one exactly.
        predicted: All predicted spans.
    """

    correct: int
    predicted: int
    support: int
    """The number of gold spans."""
    found: int | None = field(default=None, kw_only=True)
    """The gold spans that count as found, if the measure is not `exact`."""

    @property
    def precision(self) -> float:
        """The share of the predicted spans that are correct, or 0 if there are none."""
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The share of the gold spans that were found, or 0 if there are none."""
        return (self.correct if self.found is None else self.found) / max(self.support, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        if self.found is None:
            return 2 * self.correct / max(self.predicted + self.support, 1)
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def to_dict(self) -> dict[str, Any]:
        """Return the scores and the support as JSON values."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "support": self.support}


@dataclass(frozen=True)
class Scores(TypeScores):
    """The counts `correct`, `predicted` and `support` over all types, which give the micro-averaged scores.

    Attributes:
        per_type: The same for each type that is gold or predicted.
    """

    per_type: dict[str, TypeScores]

    @property
    def macro_f1(self) -> float:
        """The mean of the types' F1, in which a rare type counts as much as a common one."""
        return sum(scores.f1 for scores in self.per_type.values()) / max(len(self.per_type), 1)

    def to_dict(self) -> dict[str, Any]:
        per_type = {label: scores.to_dict() for label, scores in self.per_type.items()}
        return {**super().to_dict(), "macro_f1": self.macro_f1, "per_type": per_type}

    def table(self) -> str:
        """Write the scores as a table of plain text, with a row for each type."""
        rows = [*self.per_type.items(), ("all (micro)", self)]
        width = max(len(name) for name, _ in rows)
        lines = (f"{name:{width}}  {s.precision:9.4f}  {s.recall:6.4f}  {s.f1:6.4f}  {s.support:7}" for name, s in rows)
        heading = f"{'type':{width}}  precision  recall      F1  support"
        return "\n".join([heading, *lines, f"{'all (macro)':{width}}  {self.macro_f1:25.4f}"])


def score_spans(gold: Iterable[Iterable[Span]], predicted: Iterable[Iterable[Span]]) -> Scores:
    """Score spans by exact match.

    Args:
        gold: The right spans of each sentence.
        predicted: The predicted spans of the same sentences, in the same order.

    Raises:
        ValueError: If the two have different numbers of sentences.
    """
    correct: Counter[str] = Counter()
    found: Counter[str] = Counter()
    support: Counter[str] = Counter()
    for true, guessed in zip(map(set, gold), map(set, predicted), strict=True):
        for counter, spans in ((correct, true & guessed), (found, guessed), (support, true)):
            for span in spans:
                counter[span.label] += 1
    per_type = {label: TypeScores(correct[label], found[label], support[label]) for label in sorted(support | found)}
    return Scores(correct.total(), found.total(), support.total(), per_type)


def scores_by_measure(
    texts: Iterable[tuple[str, Collection[Span], Collection[Span]]], measure: str, types: Collection[str] | None = None
) -> Scores:
    """Score texts, each with its gold and its predicted spans, for some `types` or for all.

    Under `masked`, precision is by exact match, since to mask everything would be no achievement.
    """
    counts: dict[str, Counter[str]] = {name: Counter() for name in ("correct", "predicted", "support", "found")}
    for text, gold, predicted in texts:
        correct = matched(predicted, gold, text, "exact" if measure == "masked" else measure)
        found = matched(gold, predicted, text, measure)
        for counter, spans in zip(counts.values(), (correct, predicted, gold, found), strict=True):
            counter.update(span.label for span in spans if types is None or span.label in types)
    labels = sorted(counts["support"] | counts["predicted"])
    per_type = {label: TypeScores(**{name: own[label] for name, own in counts.items()}) for label in labels}
    return Scores(**{name: own.total() for name, own in counts.items()}, per_type=per_type)


def judge(gold: Document, predicted: Iterable[Span]) -> Judged:
    """Pair the spans that count in a score: the gold ones, and the predictions that the labels decide."""
    if gold.provenance.flat:
        found = set(predicted)
        predicted = sorted(found.intersection(gold.spans).union(outermost(found)))
    return Judged(gold.text, gold.spans, list(filter(gold.was_asked, predicted)))


def evaluate(gold: Corpus, predicted: Corpus, measure: str = "exact", outermost: bool = False) -> Scores:
    """Score two labellings of one text, which may differ in white space, tokens, sentences and documents.

    Documents may come in any order. Every span counts, nested or not. A prediction that the gold labels leave open
    does not count.

    Args:
        gold: The text with the right labels.
        predicted: The same text with the labels to score.
        measure: When an entity counts as found. `exact`: a span has its start, its end and its type. `overlap`: one of
            its type shares a character with it. `masked`: each of its letters and digits is inside some span, while
            precision stays that by exact match.
        outermost: Whether to count, of spans that overlap, only the longest.

    Returns:
        Precision, recall and F1, over all types and for each.

    Raises:
        AlnerError: If the texts differ, or one of them has no labels.

    Examples:
        >>> alner.evaluate(gold, tagger.label(gold)).f1
    """
    require_choice("measure", measure, MEASURES)
    truth, found = aligned(gold, predicted, outermost)
    if gold.kind == "tags":
        log.warning("%s", no_outside_tag(gold, "--outside"))
    if measure == "exact":
        return score_spans([truth.spans], [found])
    return scores_by_measure([(truth.text, truth.spans, found)], measure)


def no_outside_tag(gold: Corpus, option: str) -> str:
    """The warning for a corpus that was taken as having a tag on every token, with the `option` that changes that."""
    commonest = gold.labels.vocabulary[int(np.bincount(gold.labels.ids).argmax())]
    return (
        "The gold labels have no outside tag, so every token counts, and F1 is the share of right tags. "
        f"If {commonest!r} marks the tokens outside entities, set {option} to that."
    )


def side_by_side(gold: Corpus, predicted: Corpus, only_outermost: bool = False) -> list[Judged]:
    """Give each gold sentence with its own spans and the predicted ones, as `evaluate` compares them.

    Sentences that a span runs across come as one.
    """
    truth, found = aligned(gold, predicted, only_outermost)
    judged = []
    for document, true, guessed in zip(truth.documents, *map(truth.by_document, (truth.spans, found)), strict=True):
        crossed = np.zeros(len(document.text) + 1, dtype=bool)
        for span in (*true, *guessed):
            crossed[span.start + 1 : span.end] = True
        starts = [0, *(sentence.start for sentence in document.sentences[1:] if not crossed[sentence.start])]
        for start, end in pairwise([*starts, len(document.text)]):
            judged.append(Judged(document.text[start:end], _within(true, start, end), _within(guessed, start, end)))
    return judged


def _within(spans: list[Span], start: int, end: int) -> list[Span]:
    """Those of the sorted spans that start in `start:end`, counted from there."""
    inside = spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
    return [Span(span.start - start, span.end - start, span.label) for span in inside]
