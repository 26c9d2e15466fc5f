"""A learner's hints: which sentences they are asked about, and the labels that they give before people have."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from alner.arrays import Ints
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.document import to_characters
from alner.corpus.prediction import SpanPredictor
from alner.errors import AlnerError
from alner.hints import Hint, Predictor
from alner.loop.answers import Answer
from alner.loop.hint_reports import HintReport, report_on, scores_of
from alner.loop.ledger import Labelled
from alner.loop.log import Entry
from alner.policy import draws
from alner.policy.hints import MAX_HINTS
from alner.policy.initial import STAND_INS

log = logging.getLogger(__name__)

SAMPLE = 500
"""The random sentences that a costly hint is asked about, besides those that people get."""

_MAX_LABELLED = 1000  # sentences that a costly hint is asked about because people have labelled them
_MAX_COUNTED = 20_000  # sentences in which a quick hint's matches are counted
_MAX_JUDGED = 200  # labelled sentences on which trust is based
_SLICE = 16  # sentences that a costly hint reads in one step
# The weight of a sentence that hints labelled, before any answer, and the labelled sentences at which it is 0.
_BESIDE_FEATURES = 0.1, 250
_ALONE = 1.0, STAND_INS


class Hinting:
    """Keeps a learner's hints. Their own labels on a sample stand in for people's, and fade as those come."""

    def __init__(self) -> None:
        self.hints: tuple[Hint, ...] = ()
        self._checked: set[str] = set()  # the names of those whose matches have been looked at

    def add(self, given: SpanPredictor, types: Sequence[str] | None) -> Hint:
        """Take a further hint, and return it with its types mapped to these. Raises `AlnerError` if it does not fit."""
        hint = given if isinstance(given, Hint) else Predictor(given)
        if hint.name in (other.name for other in self.hints):
            raise AlnerError(f"There is a hint named {hint.name} already. Remove it, or give this one another `name`.")
        if len(self.hints) == MAX_HINTS:
            raise AlnerError(f"There are {MAX_HINTS} hints already, which is the most. Remove one, or join two lists.")
        if types is not None:
            hint = hint.for_types(types)
        elif hint.types and "" in hint.types:
            raise AlnerError(f"The terms of {hint.name} have no type. Give them one, or give the learner `types`.")
        self.hints = (*self.hints, hint)
        return hint

    def remove(self, name: str) -> None:
        """Drop the hint with that name. Raises `AlnerError` if there is none."""
        names = [hint.name for hint in self.hints]
        if name not in names:
            raise AlnerError(f"There is no hint named {name!r}. The hints are: {', '.join(names) or 'none'}.")
        self.hints = tuple(hint for hint in self.hints if hint.name != name)
        self._checked.discard(name)

    def consult(self, sentences: Corpus, costly: bool = True) -> None:
        """Have the hints read these sentences; the `costly` ones only if that is true."""
        for hint in self.hints:
            if costly or not hint.is_costly:
                hint.consult(sentences)

    def prepare(self, pool: Corpus, trainable: Ints, peoples: Labelled, seed: int) -> Iterator[None]:
        """Have the hints read what a fit needs. There is a step for every few sentences that a costly one reads."""
        labelled = [pair for pair in peoples if not pair[1].answer.audit and pair[1].answer.asked is None]
        rows = np.array([pool.row_of(sentence.id) for sentence, _ in peoples], dtype=np.int64)
        sample = self.sample(trainable, seed)
        for hint in self.hints:
            hint.note_labels([(sentence, entry.spans) for sentence, entry in labelled])
            if hint.is_costly:
                yield from _in_steps(
                    hint, pool, np.concatenate([draws.sample(rows, _MAX_LABELLED, seed, "hints"), sample])
                )
            else:
                hint.consult(pool.take(np.concatenate([rows, sample])))
        if unchecked := [hint for hint in self.hints if hint.name not in self._checked]:
            self._checked.update(hint.name for hint in unchecked)
            for hint, report in zip(unchecked, _reports(unchecked, pool, trainable, [], seed), strict=True):
                if report.problem != hint.problem:
                    log.warning("%s", report.problem)

    def judge(self, peoples: Labelled) -> None:
        """Set each hint's `trust` by people's labels. The audit's play no part, so that it stays a fair test."""
        labelled = [pair for pair in peoples if not pair[1].answer.audit]
        for hint in self.hints:
            hint.trust = scores_of(hint, labelled[:: len(labelled) // _MAX_JUDGED + 1]).trust

    def sample(self, trainable: Ints, seed: int) -> Ints:
        """The rows of the pool that every hint reads."""
        return draws.sample(trainable, SAMPLE, seed, "hints")

    def reports(self, pool: Corpus, trainable: Ints, peoples: Labelled, seed: int) -> list[HintReport]:
        """Say how each hint is doing. A costly one is asked nothing for this."""
        self.consult(Corpus([sentence.alone() for sentence, _ in peoples]), costly=False)
        return _reports(self.hints, pool, trainable, peoples, seed)

    def stand_ins(self, pool: Corpus, trainable: Ints, peoples: Labelled, seed: int, as_features: bool) -> Labelled:
        """The hints' labels on the sample, in which whatever they leave unmarked is no entity.

        A tagger that reads hints `as_features` needs these only to generalise, and to offset that selection shows it
        mostly a hint's mistakes. Any other tagger has no other way to learn from a hint, so they count for more.
        Either way their weight follows the `trust` in the best hint.
        """
        peoples = [pair for pair in peoples if not pair[1].answer.audit]
        first_weight, faded_at = _BESIDE_FEATURES if as_features else _ALONE
        weight = first_weight * (1 - len(peoples) / faded_at)
        if not self.hints or weight <= 0:
            return []
        self.judge(peoples)
        hints = sorted(self.hints, key=lambda hint: (-hint.trust, hint.is_exhaustive))  # a list is the user's own word
        weight *= hints[0].trust ** 2
        answered = {sentence.id for sentence, _ in peoples}
        sample = pool.take(np.sort(self.sample(trainable, seed)))
        labelled = []
        for sentence, *opinions in zip(sample, *(hint.spans_in(sample.words) for hint in hints), strict=True):
            judges = [(hint, spans) for hint, spans in zip(hints, opinions, strict=True) if spans is not None]
            if judges and sentence.id not in answered:
                answer = _answer(sentence, judges, weight)
                labelled.append((sentence, Entry(f"hints' {answer.id}", answer, 0)))
        return labelled


def _in_steps(hint: Hint, pool: Corpus, rows: Ints) -> Iterator[None]:
    unread = rows[~hint.remembered(pool.words.take(rows))[0]]
    for first in range(0, len(unread), _SLICE):
        hint.consult(pool.take(unread[first : first + _SLICE]))
        yield


def _reports(hints: Iterable[Hint], pool: Corpus, trainable: Ints, peoples: Labelled, seed: int) -> list[HintReport]:
    sizes = ((hint, SAMPLE if hint.is_costly else _MAX_COUNTED) for hint in hints)
    return [report_on(hint, pool.take(draws.sample(trainable, n, seed, "hints")), peoples) for hint, n in sizes]


def _answer(sentence: Sentence, judges: Sequence[tuple[Hint, list[Span]]], weight: float) -> Answer:
    """Where spans overlap, that of the earlier hint holds. The spans of `judges` count in tokens."""
    spans: list[Span] = []
    for _, its_spans in judges:
        spans += [new for new in its_spans if not any(new.start < old.end and old.start < new.end for old in spans)]
    known = [hint.types for hint, _ in judges]
    types = None if None in known else sorted({label for each in known for label in each or ()})
    return Answer(sentence.id, to_characters(sorted(spans), sentence.tokens), types=types, source="hint", weight=weight)
