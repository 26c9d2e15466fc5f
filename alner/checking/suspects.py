"""Likely label errors, by cross-validation: labels that a model which has not seen them would change."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from alner.arrays import Floats
from alner.corpus import Sentence, Span, Tagset
from alner.corpus.document import to_characters
from alner.corpus.nesting import cross, holds
from alner.errors import AlnerError
from alner.metrics.errors import Difference, Kind, differences
from alner.taggers import Example, Examples, Tagger
from alner.taggers.folds import cross_validate

MIN_SENTENCES = 20

Mention = tuple[str, ...]

_TINY = 1e-6  # a marginal below this is no further evidence
_CONSISTENCY = 2.0  # the weight of how a mention is labelled elsewhere, against the model's log odds
_UNSEEN = 0.3  # added to the counts of a mention's labellings
# Log odds that are added for each reason. People seldom mark what is no entity, while a model often misses a rare one.
_PRIOR: dict[Kind, float] = {"missed": 0.0, "type": 0.0, "boundary": -1.0, "spurious": -6.0}


@dataclass(frozen=True)
class LabelError:
    """A sentence whose labels may be wrong, with the one change that is likeliest to be right.

    Attributes:
        sentence: The sentence.
        score: How likely an error is, as log odds. It ranks sentences, and is no calibrated probability.
        reason: Whether a span seems to be `missed` or `spurious`, or to have a wrong `boundary` or `type`.
        given: The spans that are in doubt. Offsets count characters of the sentence.
        proposed: Those that would take their place.
        elsewhere: How often the other sentences have the proposed mention with the proposed type.
    """

    sentence: Sentence
    score: float
    reason: Kind
    given: tuple[Span, ...]
    proposed: tuple[Span, ...]
    elsewhere: int


def label_errors(
    tagger: Tagger, sentences: Sequence[Sentence], examples: Sequence[Example], rng: np.random.Generator
) -> list[LabelError]:
    """Rank labelled sentences by how likely their labels are to be wrong, the worst first.

    A change is proposed where a model that has not seen the sentence tags it otherwise, and where a mention is
    labelled otherwise elsewhere. Its score adds the model's log odds for it to those of the mention's other labels.

    Args:
        tagger: The kind of model to use. It is left as it is.
        sentences: The sentences.
        examples: The labels of each.
        rng: For the fits.

    Raises:
        AlnerError: If there are too few labels, or the tagger gives no probabilities.
    """
    if not tagger.gives_probabilities:
        raise AlnerError("This model gives no probabilities, by which to rank labels. Use one other than svm.")
    labelled = Examples(examples)
    if len(examples) < MIN_SENTENCES or not labelled.types:
        raise AlnerError(f"To find label errors takes {MIN_SENTENCES} labelled sentences, with some spans. Label more.")
    nests = labelled.nests
    worst: dict[int, LabelError] = {}
    for place, view in enumerate(labelled.views()):
        usage = _Usage(view.items)
        for row, tagset, marginals, predicted in held_out(tagger, view, rng):
            example = view.items[row]
            for change in sorted({*differences(example.spans, predicted), *usage.changes(example)}):
                fitting = (_inside if place else _around)(change, examples[row]) if nests else change
                if fitting and _is_open(change, example):
                    score = _score(change, example, tagset, marginals, usage)
                    if row not in worst or score >= worst[row].score:
                        worst[row] = _in_characters(sentences[row], example, score, fitting, usage)
    return [worst[row] for row in sorted(worst, key=lambda row: (-worst[row].score, row))]


def _around(change: Difference, example: Example) -> Difference | None:
    """A change of the outermost spans, as one of them all. None if it would cross a nested one, or repeat it."""
    if any(cross(span, inner) for span in change.predicted for inner in example.nested):
        return None
    new = tuple(span for span in change.predicted if span not in example.nested)
    return Difference(change.gold, new) if change.gold or new else None


def _inside(change: Difference, example: Example) -> Difference | None:
    """A change of the innermost spans, as one of them all. None unless it lies within an outermost span."""
    outer = next((span for span in example.spans if holds(span, change.extent)), None)
    if outer is None or (outer in change.gold and all(span[:2] == outer[:2] for span in change.predicted)):
        return None
    inner = Difference(*(tuple(span for span in spans if span != outer) for spans in change))
    return inner if any(inner) else None


def held_out(
    tagger: Tagger, examples: Examples, rng: np.random.Generator
) -> Iterator[tuple[int, Tagset, Floats, list[Span]]]:
    """Yield each example's row, with the tags, marginals and best spans of a model that has not seen its sentence."""
    for rows, model in cross_validate(tagger, examples, rng):
        remaining = iter(rows.tolist())
        for posterior in model.posteriors(examples.words.take(rows)):
            marginals = np.split(posterior.marginals().numpy(force=True), posterior.offsets[1:-1])
            spans = model.fitted_tagset.spans(posterior.best_path().numpy(force=True), posterior.offsets)
            for of_sentence, predicted in zip(marginals, spans, strict=True):
                yield next(remaining), model.fitted_tagset, of_sentence, predicted


class _Usage:
    """How each mention that is marked somewhere is labelled wherever it occurs: with a type, or with None."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._counts: dict[Mention, Counter[str | None]] = defaultdict(Counter)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the mentions that start with a word
        for example in examples:
            for span in example.spans:
                self._counts[mention := _mention(example, span)][span.label] += 1
                self._lengths[mention[0]].add(len(mention))
        for example in examples:
            for span in self._occurrences(example):
                if _is_unmarked(span, example):
                    self._counts[_mention(example, span)][None] += 1

    def changes(self, example: Example) -> Iterator[Difference]:
        """The changes that would give one of a sentence's mentions the type that it usually has."""
        for span in self._occurrences(example):
            overlapping = tuple(given for given in example.spans if given.start < span.end and span.start < given.end)
            is_part = any(
                given.start <= span.start and span.end <= given.end and given[:2] != span[:2] for given in overlapping
            )
            if overlapping != (span,) and (not is_part or self.elsewhere(example, overlapping[0]) == 0):
                yield Difference(overlapping, (span,))

    def elsewhere(self, example: Example, span: Span) -> int:
        """How often the other sentences have this span's mention with its type."""
        mention = _mention(example, span)
        here = sum(given.label == span.label and _mention(example, given) == mention for given in example.spans)
        return self._counts.get(mention, Counter())[span.label] - here

    def log_odds(self, example: Example, change: Difference) -> float:
        """How much oftener the other sentences have the proposed labels than the given ones."""
        span = (change.predicted or change.gold)[0]
        unmarked = self._counts.get(_mention(example, span), Counter())[None] - (not change.gold)
        given, proposed = (
            min(self.elsewhere(example, each) for each in spans) if spans else max(unmarked, 0) for spans in change
        )
        return float(np.log((proposed + _UNSEEN) / (given + _UNSEEN)))

    def _occurrences(self, example: Example) -> Iterator[Span]:
        """Each place where a known mention stands, as a span with its commonest type."""
        for start, word in enumerate(example.words):
            for length in self._lengths.get(word, ()):
                counts = self._counts.get(mention := tuple(example.words[start : start + length]))
                if counts and len(mention) == length:
                    label = next(label for label, _ in counts.most_common() if label is not None)
                    yield Span(start, start + length, label)


def _mention(example: Example, span: Span) -> Mention:
    return tuple(example.words[span.start : span.end])


def _reason(change: Difference) -> Kind:
    """What is wrong with the given labels, if the proposed ones are right."""
    return Difference(gold=change.predicted, predicted=change.gold).kind


def _is_unmarked(span: Span, example: Example) -> bool:
    is_free = not any(given.start < span.end and span.start < given.end for given in example.spans)
    return is_free and _is_open(Difference((), (span,)), example)


def _is_open(change: Difference, example: Example) -> bool:
    """Whether somebody was asked about the change's text and types, so that they could have got it wrong."""
    were_looked_for = example.known is None or all(span.label in example.known for span in change.predicted)
    return were_looked_for and bool(example.asked[slice(*change.extent)].all())


def _score(change: Difference, example: Example, tagset: Tagset, marginals: Floats, usage: _Usage) -> float:
    """The model's log odds are those of each side's least likely tag."""
    start, end = change.extent

    def log_probability(spans: tuple[Span, ...]) -> float:
        shifted = [Span(span.start - start, span.end - start, span.label) for span in spans]
        allowed = tagset.allowed(shifted, np.ones(end - start, dtype=bool))
        return float(np.log(max((marginals[start:end] * allowed).sum(1).min(), _TINY)))

    model = log_probability(change.predicted) - log_probability(change.gold)
    return model + _CONSISTENCY * usage.log_odds(example, change) + _PRIOR[_reason(change)]


def _in_characters(sentence: Sentence, example: Example, score: float, change: Difference, usage: _Usage) -> LabelError:
    tokens = example.tokens_in(sentence)
    given, proposed = (tuple(to_characters(spans, tokens)) for spans in change)
    elsewhere = min((usage.elsewhere(example, span) for span in change.predicted), default=0)
    return LabelError(sentence, score, _reason(change), given, proposed, elsewhere)
