"""Learning from unlabelled text: self-training in which the occurrences of a word inform each other.

A teacher that has seen few labels finds a name in a telling context, and misses it elsewhere. So every word gets a
score for each type from the teacher's marginals over all its occurrences. The teacher labels some sentences with those
scores added, and a student learns from the tags that it is sure of. Plain self-training would only repeat the teacher.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats
from alner.corpus import Words
from alner.taggers import Example, Examples, FeatureCRF, Tagger
from alner.taggers.model import CHUNK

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
        labelled = sure_labels(labeller, unlabelled.take(np.arange(min(lesson.sentences, len(unlabelled)))))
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
    for chunk, posterior in zip(words.chunks(CHUNK), teacher.posteriors(words), strict=True):
        path = posterior.best_path()
        is_sure = posterior.marginals().gather(1, path[:, None])[:, 0].numpy(force=True) > _SURE
        found = teacher.fitted_tagset.spans(path.numpy(force=True), posterior.offsets)
        for sentence, spans, asked in zip(chunk, found, np.split(is_sure, posterior.offsets[1:-1]), strict=True):
            for start, end, _ in spans:
                asked[start:end] = asked[start:end].all()
            sure = [span for span in spans if asked[span.start]]
            yield Example(sentence, sure, asked, weight=_WEIGHT, source="model")
