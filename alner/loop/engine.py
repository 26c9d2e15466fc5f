"""The state of a learner, and the steps in which it works."""

from __future__ import annotations

import zlib
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from alner.acquisition import Experience, Utility
from alner.acquisition.timing import TimeModel
from alner.analysis import Curve
from alner.arrays import Bools, Ints
from alner.certification import Goal
from alner.corpus import Corpus, Sentence, Span
from alner.errors import AlnerError, require_at_least
from alner.labels import Labels
from alner.loop.answers import Answer, Query
from alner.loop.finishing import delivery
from alner.loop.finishing.finisher import Finisher
from alner.loop.fitting import Fitting, Material
from alner.loop.ledger import Ledger
from alner.loop.log import Entry
from alner.loop.monitoring.monitor import Monitor
from alner.loop.queries import query_of, with_suggestions
from alner.loop.selector import Selector
from alner.loop.self_tagging.annotation import Annotation, Question
from alner.loop.shortlist import Batch
from alner.loop.training import self_tagged
from alner.policy.seeding import SeedSampler
from alner.storage import Checkpoint
from alner.taggers import Example, Examples, Tagger


class Engine:
    """Holds the state of an `ActiveLearner`, and does its work in small steps.

    Programs call the learner. A simulation, a project's worker and a `MultiTaskLearner` need finer steps, and take them
    here, as `learner.engine`. The arguments are the learner's, with its defaults filled in.
    """

    def __init__(
        self,
        pool: Corpus,
        types: Iterable[str] | None,
        selector: Selector,
        fitting: Fitting,
        annotation: Annotation,
        monitor: Monitor,
        seed: int,
        seed_sampler: SeedSampler | None,
        suggest: bool | None,
        goal: Goal | None,
    ) -> None:
        self.collection = pool.without_labels(keep_fields=True)
        """The pool with the user's own fields."""
        self.pool = pool = pool.without_labels()
        self.ledger = Ledger(pool, types)
        self.selector = selector
        self.fitting = fitting
        self.annotation = annotation
        self.monitor = monitor
        self.seed = seed
        self.suggest = suggest
        self.round = 0
        self.horizon = len(pool)
        """Only so many of the pool's first sentences are proposed."""
        self.extra_examples: dict[int, list[Example]] = {}
        self.finisher = Finisher(self, goal) if goal else None
        self._seed_sampler = seed_sampler
        self._check_parts()
        selector.before_scoring = self._consult_quick_hints
        monitor.attach(selector, pool.words, fitting.student)

    # What it knows

    @property
    def unfinished(self) -> int:
        """The number of sentences that are neither answered nor skipped, including the pending and the held out."""
        return len(self.pool) - len(self.ledger.finished)

    @property
    def labelled_count(self) -> int:
        """The number of the pool's sentences whose labels, by people or imported, are trained on."""
        return sum(self.trains_on_audit or not entry.answer.audit for _, entry in self.ledger.current())

    @property
    def has_initial_model(self) -> bool:
        """Whether it builds on a model that it was given."""
        return self.fitting.initial is not None

    @property
    def trains_on_audit(self) -> bool:
        """Whether it was made with `train_on_audit`."""
        return self.fitting.train_on_audit

    @property
    def has_model(self) -> bool:
        """Whether the last fit has given it a model that knows a type, and so can select and suggest."""
        tagset = self.selector.tagger.tagset
        return bool(tagset and tagset.types)

    @property
    def selects_by_model(self) -> bool:
        """False for a utility that ignores the model, such as `Random`."""
        return self.selector.utility.uses_model

    @property
    def is_sampling(self) -> bool:
        """Whether the machine's labels are frozen, so that people must not be shown any."""
        return bool(self.finisher and self.finisher.frozen)

    def time_model(self) -> TimeModel:
        """Give the rates and paces that fit the answers' times."""
        return TimeModel.fitted(self.ledger.timings())

    def rng(self, purpose: str) -> np.random.Generator:
        """Give a generator that depends only on the seed, the round and the purpose."""
        return np.random.default_rng([self.seed, self.round, zlib.crc32(purpose.encode())])

    # The pool

    def extend(self, more: Corpus) -> None:
        """Add text to the pool. Raises an `AlnerError`, and adds nothing, if a sentence's id is taken."""
        pool = self.pool.extended(more.without_labels())
        self.selector.cost.take_times(more)
        self.ledger.use_pool(pool)
        self.collection = self.collection.extended(more.without_labels(keep_fields=True))
        self.monitor.use_pool(pool.words)
        if self.horizon == len(self.pool):
            self.horizon = len(pool)
        self.pool = pool
        self._note_coverage()

    def hold_out_for_validation(self, ids: Iterable[str]) -> None:
        """Keep these sentences back from selection, and have the monitor measure agreement on them."""
        rows = self.ledger.rows(ids)
        self.ledger.held_for_validation = self.ids(rows)
        self.monitor.validate_on(self.pool.take(np.sort(rows)))

    def free(self) -> Ints:
        """The rows that can be proposed."""
        return np.flatnonzero(~self.ledger.taken() & ~self._is_held_out())

    def trainable(self) -> Ints:
        """The rows on which a machine's labels may be trained on."""
        is_kept_back = self._is_held_out()
        is_kept_back[self.ledger.rows(self.ledger.audited)] = True
        return np.flatnonzero(~is_kept_back)

    def ids(self, rows: Ints) -> list[str]:
        """The ids of the sentences in some of the pool's rows."""
        return [self.pool[row].id for row in rows]

    def new(self, ids: Iterable[str]) -> Corpus:
        """Those of some sentences that were never asked."""
        return self.pool.take(self.ledger.rows(filter(self.ledger.is_new, ids)))

    # Asking

    def update(self) -> None:
        """Before a batch is chosen: tell the strategy's parts what has been answered."""
        self._follow_hints()
        tagger = self.selector.tagger
        self.annotation.update(tagger, self.ledger.current())
        examples = self.fitting.trained_on(self.material()).examples
        self.selector.update(Experience(examples, tagger, self.ledger.timings(), self.annotation.doubtful))

    def choose(self, n: int, utility: Utility | None = None) -> list[str]:
        """After an `update`: the ids of up to n sentences to ask, by this learner's utility or another."""
        require_at_least("The number of queries", n, 0)
        if self.finisher and (at_risk := self.finisher.choose(n, self.rng("select"))) is not None:
            return self.ids(at_risk)
        free = self.free()
        batch = Batch(self.pool.words, free[free < self.horizon], np.flatnonzero(self.ledger.taken()), n, self.round)
        if not n or not len(batch.free):
            return []
        rows = self.selector(batch, self.rng("select"), utility)
        if self._seed_sampler and not self.selector.is_ready:
            seed_set = np.array(self._seed_sampler(self.pool, batch.free, self.seed), dtype=np.int64)
            rows = np.concatenate([seed_set[np.isin(seed_set, batch.free)], rows])
        return list(dict.fromkeys(self.ids(rows)))[:n]

    def within(self, ids: list[str], seconds: float | None) -> list[str]:
        """After an `update`: those of a batch, in its order, that are predicted to fit the time."""
        require_at_least("The seconds of a batch", seconds, 0)
        if seconds is None or not ids:
            return ids
        words = self.pool.words.take(self.ledger.rows(ids))
        return [ids[place] for place in self.selector.cost.fitting(words, seconds)]

    def queries(self, ids: Iterable[str], questions: Mapping[str, Question] | None = None) -> list[Query]:
        """Give the queries for some sentences: with the given questions, or else with those that were put before."""
        known = ChainMap(dict(questions or {}), self.annotation.questions)
        audited = self.ledger.audited
        queries = [query_of(self.ledger.sentence(key), known.get(key, Question()), key in audited) for key in ids]
        if not (self.fitting.hinting.hints if self.suggest is None else self.suggest) or self.is_sampling:
            return queries
        sentences = self.pool.take(self.ledger.rows(query.id for query in queries))
        return with_suggestions(queries, sentences, self.suggestions)

    def suggestions(self, sentences: Corpus, ask_costly_hints: bool = True) -> list[list[Span]]:
        """Give the best spans that it can for some `sentences` of the pool with or without `ask_costly_hints`."""
        self._follow_hints()
        tagger = self.fitting.student.best
        if not ask_costly_hints and any(hint.is_costly for hint in tagger.hints):
            tagger = self.selector.tagger
        if not tagger.is_fitted or not len(sentences):
            return [[] for _ in range(len(sentences))]
        tagger.prepare(sentences.words)
        found = tagger.spans(sentences)
        return [
            [span for span in spans if self.ledger.types is None or span.label in self.ledger.types] for spans in found
        ]

    # Teaching

    def entries(self, answers: Iterable[Answer]) -> list[Entry]:
        """Give what the learner's `teach` would log. Raises `AlnerError` if an answer is invalid."""
        return [self.ledger.entry(answer, self.annotation.asked(answer.query_id), self.round) for answer in answers]

    def mirror(
        self,
        query_id: str,
        labelled: tuple[Answer, Labels] | None,
        is_finished: bool = True,
        as_read: tuple[Answer, Labels] | None = None,
    ) -> None:
        """Take what holds for a sentence from a record that the caller keeps, in place of all that was taught of it.

        Args:
            query_id: The sentence's id.
            labelled: Who labelled it and how, and the labels. None if it has none.
            is_finished: Whether it stays out of the pool.
            as_read: The labels that count for a goal, if those are others. A span may run on past the sentence's end.
        """
        self.ledger.mirror(query_id, labelled, is_finished, self.round)
        if as_read:
            self.ledger.as_read[query_id] = as_read

    def teach_extra(self, key: int, sentences: Iterable[Sentence]) -> None:
        """Train also on labelled sentences that are not the pool's. They are neither saved nor exported.

        Args:
            key: Any number. The sentences replace those that were given with it before, so none at all withdraws those.
            sentences: With their labels, such as a corpus from `alner.read`.
        """
        self.extra_examples[key] = [Example.of(s, s.spans, s.unlabelled, s.document.known_types) for s in sentences]

    # Fitting

    def load_resources(self) -> None:
        """Fetch what the model needs from outside, such as an encoder, so that a failure comes before any long work."""
        self.selector.model.load_resources()
        for hint in self.fitting.hinting.hints:
            hint.load_resources()

    def prepare_hints(self) -> Iterator[None]:
        """Have costly hints read what the next fit needs, a few sentences at each step. A fit does what is left."""
        return self.fitting.prepare_hints(self.material())

    def choose_encoder(self) -> bool:
        """The first step of a fit: compare the encoders if that is due, and say whether another one is now used."""
        return self.fitting.choose_encoder(self.material(), self.rng)

    def material(self) -> Material:
        """What there is to learn from now."""
        peoples = self.ledger.current()
        outside_audit = [(sentence, entry) for sentence, entry in peoples if not entry.answer.audit]
        self_tags = self.annotation.for_training(self.selector.tagger, outside_audit)
        machines = [*self.ledger.machines(), *self_tagged(outside_audit, self_tags)]
        extra = [example for _, examples in sorted(self.extra_examples.items()) for example in examples]
        audit_order = [*dict.fromkeys([*self.ledger.held_for_audit, *self.ledger.audited])]
        return Material(self.pool, peoples, machines, extra, self.trainable(), self.seed, audit_order)

    def fit_models(self) -> Examples:
        """Fit what selects and suggests, and return its examples."""
        self._consult_quick_hints(np.flatnonzero(self._is_held_out()))
        if self.finisher:
            self.finisher.before_fit()
        examples = self.fitting.fit(self.material(), self.rng)
        if self.finisher:
            self.finisher.after_fit()
        return examples

    def prepare(self, rows: Ints) -> None:
        """Do what the selecting tagger needs before it can read these rows."""
        self._consult_quick_hints(rows)
        self.selector.tagger.prepare(self.pool.words.take(rows))

    def finish(self) -> None:
        """Bring the tagger that is scored and saved up to the last `fit_models`."""
        material = self.material()
        self.fitting.finish(material, self.rng)
        self.monitor.leaks = self.fitting.leaks(material)
        self._note_coverage()

    def estimate(self) -> None:
        """Have the monitor estimate that tagger's F1 from the audit."""
        self.monitor.audit(self.ledger.current())

    def certificate(self) -> dict[str, Any]:
        """Give all of the goal's certificate but the result's hash. Raises an `AlnerError` if there is none."""
        return delivery.certificate_of(self, self.required_finisher())

    def required_finisher(self) -> Finisher:
        """Give the `finisher`. Raises an `AlnerError` if there is no goal."""
        if self.finisher is None:
            raise AlnerError("This learner has no goal. Make it with one, as in goal=Goal(0.98).")
        return self.finisher

    # Saving

    def state(self) -> Checkpoint:
        """Give what the learner saves."""
        fitting = self.fitting.state()
        values = {"round": self.round, "seed": self.seed, "language": self.pool.language}
        values |= self.ledger.to_dict() | fitting.values
        return Checkpoint(values, fitting.arrays).with_parts({name: part.state() for name, part in self._parts.items()})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        if self.ledger.lacking(state.values):
            self._split_as_saved(state)
        self.ledger.require_same_pool(state.values)
        if validation := state.values.get("held_for_validation"):
            self.hold_out_for_validation(validation)
        self.fitting.restore(state)
        for name, part in self._parts.items():
            if saved := state.part(name):
                part.restore(saved)
        self.ledger.restore(state.values)
        self.round = state.values["round"]
        self.seed = state.values["seed"]
        self.monitor.leaks = self.fitting.leaks(self.material())
        self._note_coverage()
        self.estimate()

    def resume(self, history: Curve, model: Tagger | None = None) -> None:
        """Go on where an earlier learner stopped, for a caller that keeps the answers itself and teaches them again.

        Args:
            history: The earlier monitor's `history`. Each of its readings was a round.
            model: The earlier `tagger`, if it was fitted. The next fit starts from its weights.
        """
        self.monitor.history = list(history)
        self.round = len(history)
        if model is not None:
            self.fitting.take_weights(model)

    @property
    def _parts(self) -> dict[str, Annotation | Monitor | Finisher]:
        parts: dict[str, Annotation | Monitor | Finisher] = {"annotation": self.annotation, "monitor": self.monitor}
        return parts | ({"finisher": self.finisher} if self.finisher else {})

    def _check_parts(self) -> None:
        tagger = self.fitting.student.tagger
        if self.pool.language != "en" and tagger.language not in ("en", self.pool.language):
            raise AlnerError(
                f"The pool's language is {self.pool.language}, and the tagger's {tagger.language}. "
                "Make the tagger without a `language`, or give both the same."
            )
        if self.annotation.self_tags and not tagger.gives_probabilities:
            raise AlnerError("Self-tagging needs probabilities. Leave out `annotation`, or choose another `tagger`.")
        if self.trains_on_audit and not tagger.can_adapt:
            raise AlnerError("`train_on_audit` takes several fits, so it needs a linear CRF as the `tagger`.")
        if self.ledger.types is not None:
            self.selector.balance.require_among(self.ledger.types)
        if self.finisher is None:
            return
        if self.pool.kind != "spans" or self.annotation.self_tags or not tagger.gives_probabilities:
            raise AlnerError("A goal is for spans, and needs a `tagger` with probabilities, and no `annotation`.")
        if self.ledger.types is not None:
            self.finisher.goal.require_among(self.ledger.types)

    def _note_coverage(self) -> None:
        """Tell the monitor which share of the pool the audit does not cover yet."""
        self.monitor.uncovered = sum(map(len, self.ledger.lacking_in_audit())) / max(len(self.pool), 1)

    def _split_as_saved(self, state: Checkpoint) -> None:
        """A state's answers need the ids of its own language's sentences. Up to version 2, the default was English."""
        ledger = Ledger(pool := self.pool.split_as(state.values.get("language", "en")), self.ledger.types)
        if not ledger.lacking(state.values):
            self.pool = pool
            self.collection = self.collection.split_as(pool.language)
            self.ledger = ledger
            self.horizon = len(pool)
            self.monitor.use_pool(pool.words)

    def _follow_hints(self) -> None:
        if self.fitting.has_new_hints:
            self.fit_models()
            self.finish()
            self.estimate()

    def _consult_quick_hints(self, rows: Ints) -> None:
        self.fitting.hinting.consult(self.pool.take(rows), costly=False)

    def _is_held_out(self) -> Bools:
        is_held_out = np.zeros(len(self.pool), dtype=bool)
        is_held_out[self.ledger.held_out()] = True
        is_held_out[self.monitor.set_aside] = True
        return is_held_out
