"""Learning from unlabelled text: self-training in which the occurrences of a word inform each other.

A teacher that has seen few labels finds a name in a telling context, and misses it elsewhere. So every word gets a
score for each type from the teacher's marginals over all its occurrences. The teacher labels some sentences with those
scores added, and a student learns from the tags that it is sure of. Plain self-training would only repeat the teacher.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats
from alner.corpus import Tagset, Words
from alner.corpus.alignment import outermost
from alner.crf import Distribution
from alner.taggers import Example, Examples, FeatureCRF, Tagger
from alner.taggers.decoding import token_spans
from alner.taggers.model import CHUNK, confidence

SAMPLE_TOKENS = 100_000
"""The most unlabelled tokens from which the words' scores are gathered."""

_FLOOR = 0.02  # added to a mean marginal, so that no word is ruled out
_SURE = 0.6  # the marginal above which a teacher's tag is learnt
_MAX_TO_REFINE = 15_000  # labelled tokens, beyond which a further fit gains nothing on the words' scores alone
_WEIGHT = 0.3  # of a sentence that the teacher labelled


class _Lesson(NamedTuple):
    """How many sentences the teacher labels, and for how many iterations the student learns."""

    sentences: int
    iterations: int


class _Strength(NamedTuple):
    """The factor on the words' scores, and what every type gains to make up for them, since they are negative."""

    factor: float
    offset: float

    def towards(self, other: "_Strength", share: float) -> "_Strength":
        return _Strength(*(own + share * (its - own) for own, its in zip(self, other, strict=True)))


_REFINING = _Lesson(500, 5)
_DISTILLING = _Lesson(2500, 30)
_IN_THE_TEACHER = _Strength(0.7, 1.2)
_IN_THE_STUDENT = _Strength(0.6, 0.7)
# A teacher that has learnt from hints alone only repeats those, so its marginals say nothing new about a word. After a
# list, it has also learnt that every name which is not listed is no entity, which an offset makes up for.
_AFTER_A_MODEL = _Strength(0.0, 0.0)
_AFTER_A_LIST = _Strength(0.0, 1.5)


def teach_student(student: FeatureCRF, teacher: FeatureCRF, examples: Examples, unlabelled: Words) -> None:
    """Fit a student on the teacher's examples and on its labels for unlabelled text. No earlier fit plays a part.

    A student that reads fewer hints than the teacher gets a longer lesson, in which it learns what those knew.

    Args:
        student: A tagger with the teacher's settings.
        teacher: It was fitted on `examples`, and is left as it is.
        examples: The teacher's training set.
        unlabelled: Sentences in random order.
    """
    teacher.prepare(unlabelled)
    for place, (view, its_examples) in enumerate(zip(teacher.span_views, examples.views(), strict=False)):
        own = student.span_views[place]  # the first takes over the teacher's inner view, which then learns in its turn
        assert isinstance(own, FeatureCRF) and isinstance(view, FeatureCRF)
        _teach_view(own, view, its_examples, unlabelled)


def _teach_view(student: FeatureCRF, teacher: FeatureCRF, examples: Examples, unlabelled: Words) -> None:
    words, scores = _word_scores(teacher, Words.concatenate([examples.words, unlabelled.compact()]))
    hints_share = sum(each.weight for each in examples.items if each.source == "hint") / examples.weights.sum()
    after_hints = _AFTER_A_MODEL if any(hint.is_exhaustive for hint in teacher.hints) else _AFTER_A_LIST

    def add_word_scores(tagger: FeatureCRF, usual: _Strength) -> None:
        factor, offset = usual.towards(after_hints, hints_share)
        tagger.add_word_scores(words, factor * scores, offset)

    lesson = _REFINING if student.hints == teacher.hints else _DISTILLING
    peoples = [example for example in examples.items if example.source != "hint"]
    if lesson is _REFINING and sum(len(example.words) for example in peoples) > _MAX_TO_REFINE:
        student.restore(teacher.state())
    else:
        labeller = teacher.clone()
        add_word_scores(labeller, _IN_THE_TEACHER)
        sample = unlabelled.take(np.arange(min(lesson.sentences, len(unlabelled))))
        labelled = _sure_labels(labeller.fitted_tagset, zip(labeller.posteriors(sample)), sample)
        lessons = replace(examples, items=[*peoples, *labelled], more_types=examples.types)
        student.fit_from(teacher, lessons, lesson.iterations)
    add_word_scores(student, _IN_THE_STUDENT)


def _word_scores(teacher: FeatureCRF, words: Words) -> tuple[list[str], Floats]:
    """The distinct words, and for each type the logarithm of their mean marginal, which counts less for a rare word."""
    words = words.compact()
    tagset = teacher.fitted_tagset
    is_of_type = np.array([[tag.label == label for label in tagset.types] for tag in tagset.tags], dtype=np.float32)
    by_type = np.concatenate([each.marginals().numpy(force=True) @ is_of_type for each in teacher.posteriors(words)])
    counts = np.bincount(words.ids)[:, None]
    means = np.stack([np.bincount(words.ids, column) for column in by_type.T], axis=1) / counts
    return words.vocabulary, (np.log(means + _FLOOR) * counts / (counts + 1)).astype(np.float32)


def sure_labels(teacher: Tagger, words: Words) -> Iterator[Example]:
    """The teacher's best tags where it is sure of them. A span is given whole or left open."""
    return _sure_labels(teacher.fitted_tagset, teacher.view_posteriors(words), words)


def _sure_labels(tagset: Tagset, chunks: Iterable[Sequence[Distribution]], words: Words) -> Iterator[Example]:
    for chunk, views in zip(words.chunks(CHUNK), chunks, strict=True):
        is_sure = np.split(confidence(views) > _SURE, chunk.offsets[1:-1])
        for sentence, spans, asked in zip(chunk, token_spans(tagset, views), is_sure, strict=True):
            outer = outermost(spans)
            for start, end, _ in outer:
                asked[start:end] = asked[start:end].all()
            sure = [span for span in outer if asked[span.start]]
            inner = [span for span in spans if span not in outer and asked[span.start]]
            yield Example(sentence, sure, asked, weight=_WEIGHT, source="model", nested=inner, is_flat=len(views) == 1)
