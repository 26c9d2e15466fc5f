"""An honest estimate of F1 from an audit whose labels are trained on (cross-fitting; Chernozhukov et al. 2018)."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from alner.corpus import Corpus, Span
from alner.loop.leaks import Leaks
from alner.loop.ledger import Labelled, marked
from alner.policy import draws
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger
from alner.taggers.folds import splits

_LEFT_OUT = 0.1  # about the most of all labels that a fold's model may lack
_MAX_FOLDS = 5


class CrossFitting:
    """Splits the audit into folds, and has each tagged by a model that learnt from all labels but that fold's.

    Those models lack a few labels, so the estimate is a little too low, and never flatters.
    """

    def __init__(self) -> None:
        self.spans: dict[str, list[Span]] = {}
        """By the id of each audit sentence that the student knows of, what a model found that does not."""
        self.is_trained_on = False
        """Whether the learner has trained on those sentences. If not, they needed a twin that knows less."""
        self._teachers: list[Tagger] = []

    def update(
        self,
        teacher: Tagger,
        others: Examples,
        audited: Labelled,
        is_trained_on: bool,
        leaks: Leaks,
        finished: Callable[[Tagger, Examples], Tagger],
        rng: np.random.Generator,
    ) -> None:
        """Tag the audit's sentences anew.

        Args:
            teacher: The tagger that was fitted on all labels. Each fold gets one with the same settings and hints.
            others: The examples besides the audit's.
            audited: The audit's labels.
            is_trained_on: Whether the teacher has learnt from those.
            leaks: What the hints and the initial model know of them. The folds' models do without that.
            finished: Makes the student from a fitted teacher and its examples.
            rng: For the fits.
        """
        self.spans = {}
        self.is_trained_on = is_trained_on
        if not audited or not (is_trained_on or leaks.needs_twin):
            return
        others = leaks.twins_examples(others)
        self._have_teachers(teacher, _fold_count(len(audited), sum(others.weights)) if is_trained_on else 1)
        sample = Corpus([sentence.alone() for sentence, _ in audited])
        folds = draws.priorities(sample.words.keys, 0, "fold") % len(self._teachers)  # so repeats share their fold
        audits = [entry.example(sentence) for sentence, entry in audited]
        for its_teacher, (rows, rest) in zip(self._teachers, splits(folds, len(self._teachers)), strict=True):
            examples = replace(others, items=[*others.items, *(audits[row] for row in rest)])
            its_teacher.use_hints(leaks.twins_hints(teacher.hints, marked([audited[row] for row in rest])))
            found: list[list[Span]] = [[] for _ in rows]
            if len(rows) and examples.items:
                its_teacher.fit(examples, rng)
                found = finished(its_teacher, examples).spans(sample.take(rows))
            self.spans |= {audited[row][0].id: spans for row, spans in zip(rows, found, strict=True)}

    def reset(self) -> None:
        """Forget the folds' models, so that the next ones start afresh."""
        self._teachers = []

    def state(self) -> Checkpoint:
        """The spans and the folds' models, to be saved."""
        fitted = {f"fold {fold}": each.state() for fold, each in enumerate(self._teachers) if each.is_fitted}
        return Checkpoint({"spans": self.spans, "folds": len(self._teachers)}).with_parts(fitted)

    def restore(self, state: Checkpoint, teacher: Tagger) -> None:
        """Take up what `state` gave, for taggers like `teacher`."""
        self.spans = {key: list(map(Span._make, spans)) for key, spans in state.values["spans"].items()}
        self._teachers = [teacher.unfitted() for _ in range(state.values["folds"])]
        for fold, its_teacher in enumerate(self._teachers):
            if saved := state.part(f"fold {fold}"):
                its_teacher.restore(saved)

    def _have_teachers(self, teacher: Tagger, count: int) -> None:
        """A fold's model goes on from its last fit only while the folds stay, or it would have seen their labels."""
        if len(self._teachers) != count:
            self._teachers = [teacher.unfitted() for _ in range(count)]


def _fold_count(audited: int, others: float) -> int:
    return min(math.ceil(audited / (audited + others) / _LEFT_OUT), _MAX_FOLDS)
