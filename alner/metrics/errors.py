"""Error analysis: which kinds of mistake a tagger makes, and on what."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

from alner.corpus import Span
from alner.corpus.context import around
from alner.labels.matching import squeezed
from alner.metrics.intervals import Interval, bootstrap

Kind = Literal["missed", "spurious", "boundary", "type"]
KINDS: tuple[Kind, ...] = ("missed", "spurious", "boundary", "type")

_EXAMPLES = 10  # of each kind


class Difference(NamedTuple):
    """A stretch on which two labellings differ: the spans of each that overlap one another, directly or in a chain."""

    gold: tuple[Span, ...]
    predicted: tuple[Span, ...]

    @property
    def kind(self) -> Kind:
        """A wrong type counts as such only if the edges are right."""
        if not self.predicted or not self.gold:
            return "missed" if self.gold else "spurious"
        has_same_edges = [span[:2] for span in self.gold] == [span[:2] for span in self.predicted]
        return "type" if has_same_edges else "boundary"

    @property
    def extent(self) -> tuple[int, int]:
        """Where its first span starts and its last one ends."""
        spans = (*self.gold, *self.predicted)
        return min(span.start for span in spans), max(span.end for span in spans)


class Judged(NamedTuple):
    """A text with its right spans and a tagger's."""

    text: str
    gold: Sequence[Span]
    predicted: Sequence[Span]


def differences(gold: Iterable[Span], predicted: Iterable[Span]) -> Iterator[Difference]:
    """Yield the stretches on which two labellings differ, in the order of the text."""
    true, found = set(gold), set(predicted)
    groups: list[list[Span]] = []
    end = 0
    for span in sorted(true ^ found):
        if not groups or span.start >= end:
            groups.append([])
        groups[-1].append(span)
        end = max(end, span.end)
    for group in groups:
        yield Difference(tuple(s for s in group if s in true), tuple(s for s in group if s in found))


def mention_of(text: str) -> str:
    """The form in which two occurrences of a name are equal: without letter case and white space."""
    return squeezed(text).casefold()


def analyse(texts: Sequence[Judged], seen: Collection[str] | None = None) -> dict[str, Any]:
    """Describe a tagger's errors, as JSON values. Each score is its value with the ends of its 95% interval.

    Args:
        texts: Sentences or documents, which are taken to be a random sample.
        seen: The mentions that the tagger was trained on, as `mention_of` gives them.

    Returns:
        `all` and `types`: the `support`, `precision`, `recall` and `f1`, overall and of each type.
        `confusion`: for each `gold` and `predicted` type of two spans with the same edges, their `count`. A span
        without such a partner has None for the other type.
        `kinds`: the `count` and some `examples` of each of `KINDS`.
        `mentions`: the `support` and `recall` of `seen` and of `unseen` ones, or None without `seen`.
    """
    types = sorted({span.label for judged in texts for span in (*judged.gold, *judged.predicted)})
    return {
        "all": _scores(texts, types),
        "types": {label: _scores(texts, [label]) for label in types},
        "confusion": _confusion(texts),
        "kinds": _kinds(texts),
        "mentions": None
        if seen is None
        else {name: _recall(texts, seen, name == "seen") for name in ("seen", "unseen")},
    }


def _scores(texts: Sequence[Judged], types: Collection[str]) -> dict[str, Any]:
    counts = []
    for _, gold, predicted in texts:
        true, found = ({span for span in spans if span.label in types} for spans in (gold, predicted))
        counts.append((len(true & found), len(found - true), len(true - found)))
    right, spurious, missed = np.array(counts, dtype=float).reshape(-1, 3).T
    return {
        "support": int((right + missed).sum()),
        "precision": _share(right, spurious),
        "recall": _share(right, missed),
        "f1": _share(right, (spurious + missed) / 2),
    }


def _recall(texts: Sequence[Judged], seen: Collection[str], is_seen: bool) -> dict[str, Any]:
    counts = []
    for text, gold, predicted in texts:
        wanted = {span for span in gold if (mention_of(text[span.start : span.end]) in seen) == is_seen}
        counts.append((len(wanted.intersection(predicted)), len(wanted.difference(predicted))))
    right, missed = np.array(counts, dtype=float).reshape(-1, 2).T
    return {"support": int((right + missed).sum()), "recall": _share(right, missed)}


def _share(hits: np.ndarray, misses: np.ndarray) -> Interval | None:
    """None if there is nothing to count."""
    return bootstrap(hits, misses, np.random.default_rng(0)) if (hits + misses).any() else None


def _confusion(texts: Sequence[Judged]) -> list[dict[str, Any]]:
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for _, gold, predicted in texts:
        right = set(gold).intersection(predicted)
        counts.update((span.label, span.label) for span in right)
        for edges in {span[:2] for span in set(gold).symmetric_difference(predicted)}:
            true, found = ([s.label for s in own if s[:2] == edges and s not in right] for own in (gold, predicted))
            counts.update(zip_longest(true, found))
    return [
        {"gold": gold, "predicted": predicted, "count": count}
        for (gold, predicted), count in sorted(counts.items(), key=repr)
    ]


def _kinds(texts: Sequence[Judged]) -> dict[str, Any]:
    """The examples are the commonest errors, each shown at its first occurrence."""
    errors: dict[Kind, dict[object, list[tuple[str, Difference]]]] = {kind: defaultdict(list) for kind in KINDS}
    for text, gold, predicted in texts:
        for difference in differences(gold, predicted):
            same = tuple(tuple((mention_of(text[s.start : s.end]), s.label) for s in spans) for spans in difference)
            errors[difference.kind][same].append((text, difference))
    described = {}
    for kind, by_error in errors.items():
        commonest = sorted(by_error.values(), key=len, reverse=True)
        examples = [_in_context(*found[0]) | {"count": len(found)} for found in commonest[:_EXAMPLES]]
        described[str(kind)] = {"count": sum(map(len, commonest)), "examples": examples}
    return described


def _in_context(text: str, difference: Difference) -> dict[str, Any]:
    start, end = difference.extent
    before, after = around(text, start, end)
    first = start - len(before)
    sides = {
        side: [Span(span.start - first, span.end - first, span.label)._asdict() for span in spans]
        for side, spans in difference._asdict().items()
    }
    return {"text": before + text[start:end] + after, **sides}
