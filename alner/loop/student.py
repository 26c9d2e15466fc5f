"""The student: the model that a learner scores and saves, which may know more than the one that selects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from alner.corpus import Words
from alner.hints import Hint
from alner.loop.cross_fitting import CrossFitting
from alner.loop.leaks import Leaks
from alner.loop.ledger import Labelled
from alner.loop.self_training import teach_student
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger

_MIN_UNLABELLED = 50  # sentences, below which self-training has nothing to go on


class TrainedOn(NamedTuple):
    """The labels of a fit: the audit's, which it may be trained on, and all others."""

    others: Examples
    audited: Labelled
    has_audit: bool
    """Whether the audit's labels are trained on."""
    leaks: Leaks
    """What the hints and the initial model know of them."""

    @property
    def examples(self) -> Examples:
        """All that are trained on."""
        audits = [entry.example(sentence) for sentence, entry in self.audited if self.has_audit]
        return replace(self.others, items=[*self.others.items, *audits]) if audits else self.others


class Student:
    """Makes a learner's `tagger` from its teacher: the tagger that has learnt from the labels and reads every hint.

    The teacher is the selecting tagger, unless a hint is costly. Selection scores the whole pool and so cannot read
    that hint; a further tagger, the reader, is then the teacher. Nothing of the student flows back, so
    self-training changes neither what is selected, nor the agreement, nor the confidence behind self-tags.

    Args:
        tagger: The object that is to hold the student. If it is the selecting one, there is nothing to make.
        selecting: The tagger that selects.
        self_training: Whether to learn from unlabelled text.
        keep_hints: Whether the student reads the hints that can be saved with it.
    """

    def __init__(self, tagger: Tagger, selecting: Tagger, self_training: bool, keep_hints: bool) -> None:
        self.tagger = tagger
        self.self_training = self_training
        self.keep_hints = keep_hints
        self.cross_fitting = CrossFitting()
        self.is_current = True
        """Whether it was made from the teacher's last fit."""
        self._selecting = selecting
        self._reader: Tagger | None = None

    @property
    def teacher(self) -> Tagger:
        """The tagger that has learnt from the labels alone, with every hint."""
        return self._reader or self._selecting

    @property
    def best(self) -> Tagger:
        """The tagger that knows most about the pool's sentences now."""
        return self.tagger if self.is_current and self.tagger.hints == self.teacher.hints else self.teacher

    def use_hints(self, hints: Sequence[Hint]) -> None:
        """Have the teacher read these hints from its next fit on."""
        if not self._selecting.can_adapt or not any(hint.is_costly for hint in hints):
            self._reader = None
            return
        self._reader = self._reader or self._selecting.unfitted()
        self._reader.use_hints(hints)

    def use_encoder(self, name: str) -> None:
        """Go over to another of the tagger's candidates. The student follows when it is next made."""
        self.teacher.use_encoder(name)
        self.cross_fitting.reset()

    def after_selectors_fit(self, examples: Examples, rng: np.random.Generator) -> None:
        """Bring the teacher up to date."""
        self.is_current = False
        if self._reader and examples.items:
            self._reader.fit(examples, rng)
        elif self._reader and self._selecting.is_fitted:  # it is the initial model
            self._reader.restore(self._selecting.state())
        elif self._reader:
            self._reader.reset()

    def wants_unlabelled(self, examples: Examples) -> bool:
        """Whether `make` would read unlabelled text."""
        if self.tagger is self._selecting or not self.teacher.linear_crf:
            return False
        if not examples.items or not examples.types or examples.kind != "spans":
            return False
        has_lost_hints = self._kept_hints(self.teacher) != self.teacher.hints
        return has_lost_hints or (self.self_training and examples.initial is None)

    def make(self, trained_on: TrainedOn, unlabelled: Words | None, rng: np.random.Generator) -> None:
        """Make the student from the teacher's last fit, and tag the audit with models that have not seen it."""
        self.is_current = True
        if self.tagger is self._selecting:
            return
        if self.teacher.is_fitted:
            self._derived(self.tagger, self.teacher, trained_on.examples, unlabelled)
        else:
            self.tagger.reset()

        def finished(teacher: Tagger, examples: Examples) -> Tagger:
            return self._derived(teacher.unfitted(), teacher, examples, unlabelled)

        self.cross_fitting.update(self.teacher, *trained_on, finished, rng)

    def take_weights(self, tagger: Tagger) -> None:
        """Be a fitted tagger of the same kind, until the next fit."""
        for own in filter(None, (self.tagger, self._reader)):
            own.restore(tagger.state())
        self.tagger.use_hints(tagger.hints)

    def state(self) -> Checkpoint:
        """Its own taggers' fits, to be saved."""
        own = {"tagger": None if self.tagger is self._selecting else self.tagger, "reader": self._reader}
        fitted = {name: tagger.state() for name, tagger in own.items() if tagger and tagger.is_fitted}
        parts = fitted | {"cross-fitting": self.cross_fitting.state()}
        return Checkpoint({"is_current": self.is_current}).with_parts(parts)

    def restore(self, state: Checkpoint | None) -> None:
        """Take up what `state` gave, after the selecting tagger. Format version 1 has none, and one model for all."""
        if state is None:
            if self._selecting.is_fitted:
                self.take_weights(self._selecting)
            return
        for name, own in {"tagger": self.tagger, "reader": self._reader}.items():
            if own and (saved := state.part(name)):
                own.restore(saved)
        if self.tagger is not self._selecting and self._selecting.is_fitted and not self._selecting.linear_crf:
            self.take_weights(self._selecting)  # a plainly fine-tuned transformer was saved as one model
        self.tagger.use_hints(self._kept_hints(self.teacher))
        self.cross_fitting.restore(cast(Checkpoint, state.part("cross-fitting")), self.teacher)
        self.is_current = state.values["is_current"]

    def _kept_hints(self, teacher: Tagger) -> tuple[Hint, ...]:
        return tuple(hint for hint in teacher.hints if hint.is_portable and self.keep_hints)

    def _derived(self, student: Tagger, teacher: Tagger, examples: Examples, unlabelled: Words | None) -> Tagger:
        student.use_hints(self._kept_hints(teacher))
        needed = _MIN_UNLABELLED if student.hints == teacher.hints else 0
        is_taught = unlabelled is not None and len(unlabelled) >= needed and self.wants_unlabelled(examples)
        if not is_taught or student.linear_crf is not student:
            student.restore(teacher.state())
        if is_taught:
            assert student.linear_crf and teacher.linear_crf and unlabelled is not None
            teach_student(student.linear_crf, teacher.linear_crf, examples, unlabelled)
        return student
