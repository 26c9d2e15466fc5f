"""From a learner's labels and hints to its fitted models."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alner.arrays import Ints, union
from alner.corpus import Corpus, Words
from alner.hints import Hint
from alner.loop.encoder_choice import EncoderChoice
from alner.loop.hinting import Hinting
from alner.loop.initial_model import InitialModel
from alner.loop.leaks import Leaks, find_leaks
from alner.loop.ledger import Labelled, marked
from alner.loop.selector import Selector
from alner.loop.self_training import SAMPLE_TOKENS
from alner.loop.student import Student, TrainedOn
from alner.loop.training import TrainingSet
from alner.policy import draws
from alner.storage import Checkpoint
from alner.taggers import Example, Examples, Tagger

log = logging.getLogger(__name__)

Generators = Callable[[str], np.random.Generator]

_FEWEST_ENCODED, _MOST_ENCODED = 100, 500  # sentences for self-training, where each must be encoded for that alone


class Material(NamedTuple):
    """What a learner has to learn from."""

    pool: Corpus
    peoples: Labelled
    """The labels that people gave or imported, with the audit's."""
    machines: Labelled
    """Machines' logged labels, and self-tags."""
    extra: list[Example]
    """Labelled sentences that are not the pool's."""
    trainable: Ints
    """The pool's rows on which a machine's labels may be trained on: all but those that are held out."""
    seed: int
    audit_order: Sequence[str]
    """The ids of the audit's sentences, in the order in which they were asked."""


class Fitting:
    """Fits the selecting model and the student, on people's labels and on what an initial model and hints add.

    Args:
        selector: Holds the models that select.
        student: The model that is scored and saved.
        train_on_audit: Whether the audit's labels are trained on.
    """

    def __init__(self, selector: Selector, student: Student, train_on_audit: bool) -> None:
        self.student = student
        self.train_on_audit = train_on_audit
        self.hinting = Hinting()
        self.encoders = EncoderChoice()
        self.initial: InitialModel | None = None
        self.has_new_hints = False
        """Whether the hints have changed since the last fit."""
        self._selector = selector
        self._training_set = TrainingSet()
        self._last: tuple[Material, TrainedOn] | None = None

    def start_from(self, model: Tagger) -> None:
        """Build on a fitted model from the next fit on."""
        self.initial = InitialModel(model)
        self._training_set = TrainingSet()

    def take_weights(self, tagger: Tagger) -> None:
        """Go on from the weights of a fitted tagger of the same kind."""
        if encoder := tagger.pretrained_encoder():
            self._use_encoder(encoder.name)
        self._selector.take_weights(tagger)
        self.student.take_weights(tagger)

    def prepare_hints(self, material: Material) -> Iterator[None]:
        """Have the hints read what the next fit needs, a few sentences at each step."""
        if self.hinting.hints:
            yield from self.hinting.prepare(material.pool, material.trainable, material.peoples, material.seed)

    def trained_on(self, material: Material) -> TrainedOn:
        """The examples of a fit."""
        pool, peoples, machines, extra, trainable, seed, _ = material
        tagger, initial = self._selector.tagger, self.initial
        labelled = sum(not entry.answer.audit for _, entry in peoples)
        built_on = initial.tagger if initial and tagger.can_build_on(initial.tagger) else None
        # A tagger that cannot build on the initial model learns from its tags, unless it can simply be that model.
        if initial and not built_on and (labelled or machines or self.hinting.hints or not initial.fits_into(tagger)):
            machines = [*initial.labels(pool, trainable, labelled, seed), *machines]
        if not initial and len(extra) < _FEWEST_ENCODED:
            machines = [*self.hinting.stand_ins(pool, trainable, peoples, seed, tagger.can_adapt), *machines]
        leaks = self.leaks(material)
        items = [*self._training_set.build(peoples, machines), *extra]
        items = [example for example in items if example.source != "hint" or not leaks.gives_away(example)]
        hinted = {label for hint in self.hinting.hints for label in hint.types or ()} if tagger.can_adapt else ()
        audited = [pair for pair in peoples if pair[1].answer.audit]
        return TrainedOn(
            Examples(items, pool.kind, tuple(sorted(hinted)), built_on), audited, self.train_on_audit, leaks
        )

    def leaks(self, material: Material) -> Leaks:
        """What the hints and the initial model know of the audit's labels."""
        places = {query_id: place for place, query_id in enumerate(material.audit_order)}
        audited = [pair for pair in material.peoples if pair[1].answer.audit]
        if not audited or not (sources := self._sources(material)):
            return Leaks()
        audited.sort(key=lambda pair: places.get(pair[0].id, len(places)))
        others = [pair for pair in material.peoples if not pair[1].answer.audit]
        sample = material.pool.take(self.hinting.sample(_unanswered(material), material.seed))
        return find_leaks(sources, marked(audited), marked(others), sample, self._selector.tagger.can_adapt)

    def choose_encoder(self, material: Material, rng: Generators) -> bool:
        """Compare the tagger's candidates if that is due, and say whether it has gone over to another."""
        tagger = self.student.teacher
        if not (present := tagger.pretrained_encoder()) or len(tagger.candidate_encoders()) < 2:
            return False
        if self.initial and tagger.can_build_on(self.initial.tagger):
            return False
        items = [entry.example(sentence) for sentence, entry in material.peoples if not entry.answer.audit]
        examples = Examples([*items, *material.extra], material.pool.kind)
        if not self.encoders.is_due(len(examples.items)) or not examples.types:
            return False
        if (chosen := self.encoders.choose(tagger, present.name, examples, rng("encoders"))) != present.name:
            log.info("The encoder is now %s, which leads %s clearly.", chosen, present.name)
            self._use_encoder(chosen)
        return chosen != present.name

    def fit(self, material: Material, rng: Generators) -> Examples:
        """Fit the selecting model and the student's teacher, and return their examples. `finish` does the rest."""
        self._use_hints()
        for _ in self.prepare_hints(material):
            pass
        self.hinting.judge(material.peoples)
        self.choose_encoder(material, rng)
        trained_on = self.trained_on(material)
        examples = trained_on.examples
        self._selector.fit(examples, rng("fit"))
        if not examples.items and self.initial and self.initial.fits_into(self._selector.tagger):
            self._take_over(self.initial, material, rng)
        self.student.after_selectors_fit(examples, rng("fit"))
        self._last = material, trained_on
        return examples

    def finish(self, material: Material, rng: Generators) -> None:
        """Make the student from the last `fit`, unless that is done."""
        if self.student.is_current:
            return
        material, trained_on = self._last or (material, self.trained_on(material))  # a restored one has no last fit
        twins_examples = trained_on.leaks.twins_examples(trained_on.examples)
        is_wanted = any(map(self.student.wants_unlabelled, (trained_on.examples, twins_examples)))
        unlabelled = self._unlabelled(material) if is_wanted else None
        self.student.make(trained_on, unlabelled, rng("final"))
        if (tagger := self.student.tagger).is_fitted:  # it may have learnt from hints that it does not keep
            tagger.learnt_from = union([tagger.learnt_from, *(hint.learnt_from for hint in self._sources(material))])

    def state(self) -> Checkpoint:
        """The fitted models, as parts of a learner's state. Hints are settings, so only their names are in it."""
        parts = {
            "selector": self._selector.state(),
            "final model": self.student.state(),
            "encoders": self.encoders.state(),
        }
        if self.initial:
            parts["initial model"] = self.initial.tagger.whole_state()
        hints = None if self.has_new_hints else [hint.name for hint in self.hinting.hints]
        return Checkpoint({"hints": hints}).with_parts(parts)

    def restore(self, state: Checkpoint) -> None:
        """Take up a learner's state."""
        if selector := state.part("selector"):
            self._selector.restore(selector)
        initial = state.part("initial model")
        device = self._selector.tagger.given_device
        self.initial = InitialModel.restored(initial, self.initial, device) if initial else None
        self._use_hints()
        self.has_new_hints = state.values.get("hints", []) != [hint.name for hint in self.hinting.hints]
        self.student.restore(state.part("final model"))
        if encoders := state.part("encoders"):
            self.encoders.restore(encoders)
        self._training_set = TrainingSet()
        self._last = None

    def _use_hints(self) -> None:
        """An initial model that is built on goes on reading its own hints, unless one of the learner's has the name."""
        is_built_on = self.initial and self._selector.tagger.can_build_on(self.initial.tagger)
        inherited = self.initial.tagger.hints if self.initial and is_built_on else ()
        hints = list({hint.name: hint for hint in (*inherited, *self.hinting.hints)}.values())
        self._selector.use_hints([hint for hint in hints if not hint.is_costly])
        self.student.use_hints(hints)
        self.has_new_hints = False

    def _sources(self, material: Material) -> list[Hint]:
        """All that a model learns from besides people's labels."""
        initial = [self.initial.as_hint] if self.initial and material.pool.kind == "spans" else []
        return [*{hint.name: hint for hint in (*self.student.teacher.hints, *self.hinting.hints)}.values(), *initial]

    def _use_encoder(self, name: str) -> None:
        self._selector.use_encoder(name)
        self.student.use_encoder(name)

    def _take_over(self, initial: InitialModel, material: Material, rng: Generators) -> None:
        """Without any labels, the tagger is the initial model. A committee's members learn from that one's tags."""
        selector, pool = self._selector, material.pool
        selector.take_weights(initial.tagger)
        if not selector.is_ready and (tagged := initial.labels(pool, material.trainable, 0, material.seed)):
            types = initial.tagger.fitted_tagset.types
            selector.fit(Examples(TrainingSet().build([], tagged), pool.kind, types), rng("fit"))
            selector.take_weights(initial.tagger)

    def _unlabelled(self, material: Material) -> Words:
        """Random sentences for the student to learn from, which every hint has read."""
        pool, peoples, _, _, trainable, seed, _ = material
        size = len(trainable)
        if any(hint.is_costly for hint in self.student.teacher.hints):
            trainable = self.hinting.sample(trainable, seed)
        elif self._selector.tagger.is_slow and not self._selector.shortlist.is_whole_pool:
            size = min(_FEWEST_ENCODED + len(peoples), _MOST_ENCODED)
            size = _MOST_ENCODED if self.hinting.hints else size
        rows = draws.sample(_unanswered(material._replace(trainable=trainable)), size, seed, "self-training")
        sample = pool.take(rows[pool.words.lengths[rows].cumsum() <= SAMPLE_TOKENS])
        self.hinting.consult(sample, costly=False)
        return sample.words


def _unanswered(material: Material) -> Ints:
    """The `trainable` rows that nobody has labelled."""
    labelled = np.array([material.pool.row_of(sentence.id) for sentence, _ in material.peoples], dtype=np.int64)
    return np.setdiff1d(material.trainable, labelled, assume_unique=True)
