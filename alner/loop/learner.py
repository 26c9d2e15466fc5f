"""The active learner: proposes sentences, takes answers, and fits."""

from __future__ import annotations

import zlib
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from alner.acquisition import Balance, Cost, Experience, Margin, Selection, Utility
from alner.acquisition.compatibility import default_selection
from alner.analysis import Curve
from alner.arrays import Bools, Ints
from alner.checking.suspects import LabelError, label_errors
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.language import AUTO
from alner.corpus.prediction import SpanPredictor
from alner.errors import AlnerError, require_at_least
from alner.hints import Hint
from alner.labels import Labels
from alner.loop import state_file
from alner.loop.answers import Answer, Query
from alner.loop.cascade import Cascade, usual_shortlist
from alner.loop.encoder_choice import EncoderScore
from alner.loop.export import exported_corpus
from alner.loop.final_model import FinalModel
from alner.loop.fitting import Fitting, Material
from alner.loop.hint_reports import HintReport
from alner.loop.ledger import Ledger
from alner.loop.log import AnswerLog, Entry
from alner.loop.monitoring.advice import Advice, advise
from alner.loop.monitoring.monitor import Monitor
from alner.loop.queries import query_of, with_suggestions
from alner.loop.returned_labels import answers_in
from alner.loop.selector import Selector
from alner.loop.self_tagging.annotation import Annotation, Question
from alner.loop.shortlist import Batch, Shortlist
from alner.loop.training import self_tagged
from alner.metrics.errors import analyse, mention_of
from alner.policy import draws
from alner.policy.holdouts import holdout_sizes
from alner.policy.seeding import SeedSampler
from alner.storage import Checkpoint
from alner.taggers import Example, Examples, FeatureCRF, FrozenTransformerCRF, Model, Tagger


class ActiveLearner:
    """Chooses the sentences to label, keeps the answers, and fits a tagger on them.

    The same learner serves simulations and people. Its state is its settings, the log of answers and the last model.
    One thread at a time may call it.

    Args:
        pool: The text to choose from: a corpus, whose labels are dropped unseen, or a list of texts.
        types: The entity types that answers may use; `add_type` adds more. Without them, an answer is taken to mark
            every entity of any type.
        tagger: The model, which may be wrapped in a committee. The default is a `FrozenTransformerCRF`. One that is
            fitted already is built on as by `start_from`, and is itself left as it is.
        utility: Scores the sentences. The default is `Margin`.
        selection: Makes a batch from the scores. The default is `Diverse`, or `Top` without token vectors.
        subsample: Limits the sentences that are scored for a batch. Without it, a slow tagger on a large pool gets a
            `Cascade`.
        annotation: `Partial` or `SelfTagging` ask only the doubtful stretches. The default asks whole sentences.
        cost: Makes selection mind the time that a sentence will take.
        balance: Makes selection or training favour rare types.
        monitor: Takes a reading at each `fit`, and says when to stop.
        seed: All random choices follow from it.
        seed_sampler: Chooses what is asked until there is a model, such as `VariedSeed`. The default is at random.
        suggest: Whether queries carry the model's spans in `suggested`, whenever there is a model. By default they do
            while there are hints.
        hints: What is known beforehand: those of `alner.hints`, or any object with the method `find_spans`.
        keep_hints: Whether the final model reads those hints that can be saved with it. If not, it learns from their
            work on the pool, and predicts without them.
        self_training: Whether the final model also learns from the unlabelled text. Only a linear CRF can.
        train_on_audit: Whether the audit's labels are trained on as well. Each of its sentences is then tagged for the
            estimate by a model that has not seen it, which takes a few more fits. It needs a linear CRF.

    Raises:
        AlnerError: If an argument is invalid, or two of them do not go together.

    Examples:
        >>> learner = ActiveLearner(alner.read("pool.jsonl"), ["Disease"], tagger=FeatureCRF())
        >>> while queries := learner.propose(20):
        ...     learner.teach(Answer(query.id, ask_a_person(query.text)) for query in queries)
        ...     learner.fit()
    """

    def __init__(
        self,
        pool: Corpus | Iterable[str],
        types: Iterable[str] | None = None,
        *,
        tagger: Model | None = None,
        utility: Utility | None = None,
        selection: Selection | None = None,
        subsample: int | Shortlist | None = None,
        annotation: Annotation | None = None,
        cost: Cost | None = None,
        balance: Balance | None = None,
        monitor: Monitor | None = None,
        seed: int = 0,
        seed_sampler: SeedSampler | None = None,
        suggest: bool | None = None,
        hints: Iterable[SpanPredictor] = (),
        keep_hints: bool = True,
        self_training: bool = True,
        train_on_audit: bool = False,
    ) -> None:
        if isinstance(pool, str | Path) or isinstance(types, str):
            raise AlnerError("The pool must be a corpus, as from alner.read, or a list of texts, and `types` a list.")
        for name, part in {"tagger": tagger, "utility": utility, "selection": selection}.items():
            if isinstance(part, str | type):
                raise AlnerError(f"`{name}` must be an object, as in FeatureCRF() or Margin(), and no class or name.")
        if not isinstance(monitor, Monitor | None):
            raise AlnerError("`monitor` must be a Monitor, as in monitor=Monitor(Intrinsic()).")
        if isinstance(hints, str | Path | SpanPredictor):
            raise AlnerError("`hints` must be a list of hints, as in hints=[alner.hints.read_terms(path)].")
        require_at_least("seed", seed, 0)
        if not isinstance(pool, Corpus):
            language = AUTO if tagger is None or tagger.tagger.awaits_language else tagger.tagger.language
            pool = Corpus.from_texts(pool, language)
        self.pool = pool.without_labels()
        """The sentences to choose from."""
        self.seed = seed
        self.suggest = suggest
        self.round = 0
        """The number of calls of `fit` so far."""
        self.horizon = len(self.pool)
        """Only so many of the pool's first sentences are proposed."""
        self.extra_examples: dict[int, list[Example]] = {}
        self.ledger = Ledger(self.pool, types)
        self.annotation = annotation or Annotation()
        model = tagger or FrozenTransformerCRF()
        model.use_language(self.pool.language)
        if model.tagger.is_fitted:
            model = model.clone()
        self.selector = self._make_selector(model, utility, selection, subsample, cost, balance)
        self.tagger = _final_tagger(model, self.selector.tagger)
        """The final model, as last fitted: the one to score, save and predict with."""
        self.tagger.splitting = self.pool.splitting
        final = FinalModel(self.tagger, self.selector.tagger, self_training, keep_hints)
        self._fitting = Fitting(self.selector, final, train_on_audit)
        self.selector.before_scoring = self._consult_quick_hints
        self._check_parts()
        self.selector.cost.take_times(pool)
        self.monitor = monitor or Monitor(agreement=False)
        """Has the readings so far, the estimate of F1, and whether to stop."""
        self.monitor.attach(self.selector, self.pool.words, final)
        self._seed_sampler = seed_sampler
        for hint in hints:
            self.add_hint(hint)
        if tagger and tagger.tagger.is_fitted:
            self.start_from(tagger.tagger)

    # What it knows

    @property
    def log(self) -> AnswerLog:
        """Every answer that was taught, in order."""
        return self.ledger.log

    @property
    def types(self) -> tuple[str, ...] | None:
        """The types that answers may use. None is any."""
        return self.ledger.types

    @property
    def pending(self) -> list[Query]:
        """The queries that were proposed, and are neither answered nor released."""
        return self._queries(self.ledger.pending)

    @property
    def remaining(self) -> int:
        """The number of sentences that can still be proposed: neither finished, pending nor held out."""
        return len(self._free())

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
        return self._fitting.initial is not None

    @property
    def trains_on_audit(self) -> bool:
        """Whether it was made with `train_on_audit`."""
        return self._fitting.train_on_audit

    @property
    def has_model(self) -> bool:
        """Whether the last fit has given it a model that knows a type, and so can select and suggest."""
        tagset = self.selector.tagger.tagset
        return bool(tagset and tagset.types)

    @property
    def hints(self) -> tuple[Hint, ...]:
        """Its hints, in the order in which they were added."""
        return self._fitting.hinting.hints

    @property
    def encoder_scores(self) -> list[EncoderScore]:
        """The last comparison of encoders, for a tagger with `encoder="auto"`. It is empty until the first."""
        return self._fitting.encoders.scores

    @property
    def selects_by_model(self) -> bool:
        """False for a utility that ignores the model, such as `Random`."""
        return self.selector.utility.uses_model

    def query(self, query_id: str) -> Query:
        """Give the query for any sentence of the pool, without making it pending.

        Raises:
            AlnerError: If the pool has no sentence with that id.
        """
        return self._queries([query_id])[0]

    def advice(self) -> Advice:
        """Say whether more annotation is worth its time. It needs a `monitor` that measures agreement."""
        return advise(self.monitor.history, len(self.pool), self.unfinished, self.selects_by_model)

    def hint_reports(self) -> list[HintReport]:
        """Say of each hint what it finds in the pool, and how its spans compare with people's labels so far."""
        return self._fitting.hinting.reports(self.pool, self._trainable(), self.ledger.current(), self.seed)

    def label_errors(self) -> list[LabelError]:
        """Rank the pool's labelled sentences, the audit's too, by how likely their labels are to be wrong.

        It takes five fits of a linear CRF without hints: the learner's own kind, or else a `FeatureCRF`.

        Raises:
            AlnerError: If fewer than 20 sentences are labelled.
        """
        judge = self.selector.tagger.unfitted() if self.tagger.can_adapt else FeatureCRF(self.tagger.language)
        judge.use_hints(())
        labelled = self.ledger.current()
        examples = [entry.example(sentence) for sentence, entry in labelled]
        return label_errors(judge, [sentence for sentence, _ in labelled], examples, self.rng("label errors"))

    def audit_errors(self) -> dict[str, Any]:
        """Describe the final model's errors on the audit as JSON values, as `alner evaluate --errors` shows them."""
        others = [(sentence, entry) for sentence, entry in self.ledger.current() if not entry.answer.audit]
        seen = {mention_of(sentence.text[start:end]) for sentence, entry in others for start, end, _ in entry.spans}
        return analyse(self.monitor.judged, seen)

    def suggestions(self, sentences: Corpus, ask_costly_hints: bool = True) -> list[list[Span]]:
        """Give the best spans that it can for some `sentences` of the pool with or without `ask_costly_hints`."""
        self._follow_hints()
        tagger = self._fitting.final.best
        if not ask_costly_hints and any(hint.is_costly for hint in tagger.hints):
            tagger = self.selector.tagger
        if not tagger.is_fitted or not len(sentences):
            return [[] for _ in range(len(sentences))]
        tagger.prepare(sentences.words)
        found = tagger.spans(sentences)
        return [[span for span in spans if self.types is None or span.label in self.types] for spans in found]

    # Asking

    def propose(self, n: int, seconds: float | None = None) -> list[Query]:
        """Give the next batch, as `rank` does, and make it pending."""
        self.update()
        return self.pose(self.within(self.choose(n), seconds))

    def rank(self, n: int, seconds: float | None = None) -> list[Query]:
        """Give the queries that are most worth asking now, best first. Nothing becomes pending, and nothing changes.

        Until there is a model, they are the seed sampler's, or a random sample. If the hints have changed, the model is
        fitted first. Pass the queries that are really asked to `pose`.

        Args:
            n: The most queries to give. None of them is finished, pending or held out.
            seconds: If given, only as many as are predicted to fit that time.
        """
        self.update()
        ids = self.within(self.choose(n), seconds)
        questions = self.annotation.ask(self.selector.tagger, self._new(ids), self.rng("pose"))
        return self._queries(ids, questions)

    def pose(self, ids: Iterable[str | Query], *, selected: bool = True) -> list[Query]:
        """Make sentences pending, whoever chose them, and give their queries.

        Args:
            ids: Sentences' ids, or queries as they were shown, such as those from `rank`.
            selected: Whether the model chose them. Only then does the monitor measure its agreement on them.

        Raises:
            AlnerError: If the pool has no sentence with one of the ids.
        """
        given = [ids] if isinstance(ids, str | Query) else list(ids)
        query_ids = [each.id if isinstance(each, Query) else each for each in given]
        self.selector.note_asked(self.ledger.rows(query_ids))
        if selected:
            self.monitor.note_selected(self._new(query_ids).words, self.rng)
        unshown = self._new(each for each in given if isinstance(each, str))
        self.annotation.pose(self.selector.tagger, unshown, self.rng("pose"))
        for query in (each for each in given if isinstance(each, Query)):
            self.annotation.note_shown(query)
        for query_id in query_ids:
            self.ledger.ask(query_id, self.round)
        shown = iter(self._queries(each for each in given if isinstance(each, str)))
        return [each if isinstance(each, Query) else next(shown) for each in given]

    def propose_audit(self, n: int) -> list[Query]:
        """Give up to n random queries, whose answers estimate F1, and make them pending.

        Text that was added since the audit's last labels comes first, until it has its share. Then come the sentences
        that are held out for the audit, and then a sample of the whole pool. What selection has left would be too easy,
        so a sentence of that sample that was proposed before joins the audit with the labels that it has.
        """
        require_at_least("The size of the audit", n, 0)
        taken = self.ledger.taken()
        lacking = self.ledger.lacking_in_audit()
        drawn = draws.sample(np.union1d(self._free(), self.ledger.selected()), len(self.pool), self.seed, "audit")
        late = [drawn[(part.start <= drawn) & (drawn < part.stop)][:lacks] for part, lacks in lacking.items()]
        held = [row for row in self.ledger.rows(self.ledger.held_for_audit) if not taken[row]]
        rows = np.array([*dict.fromkeys(chain(*late, held, drawn[: 2 * n]))][: 2 * n], dtype=np.int64)
        rows = rows[np.cumsum(~taken[rows]) - ~taken[rows] < n]  # up to the last of the n that are asked
        self.ledger.add_to_audit(self._ids(rows))
        return self.pose(self._ids(rows[~taken[rows]]))

    def release(self, ids: Iterable[str | Query]) -> None:
        """Give pending queries back, by their ids or as they are. A late answer to one still counts.

        Those of the audit are never selected, since it must stay random. `propose_audit` gives them again.
        """
        given = [ids] if isinstance(ids, str | Query) else list(ids)
        sentences = [self.ledger.sentence(each.id if isinstance(each, Query) else each) for each in given]
        for sentence in sentences:
            self.ledger.release(sentence.id)

    def update(self) -> None:
        """The first step of `rank`: tell the strategy's parts what has been answered."""
        self._follow_hints()
        tagger = self.selector.tagger
        self.annotation.update(tagger, self.ledger.current())
        self.selector.update(Experience(self.examples(), tagger, self.ledger.timings(), self.annotation.doubtful))

    def choose(self, n: int, utility: Utility | None = None) -> list[str]:
        """After an `update`: the ids of up to n sentences to ask, by this learner's utility or another."""
        require_at_least("The number of queries", n, 0)
        free = self._free()
        batch = Batch(self.pool.words, free[free < self.horizon], np.flatnonzero(self.ledger.taken()), n, self.round)
        if not n or not len(batch.free):
            return []
        rows = self.selector(batch, self.rng("select"), utility)
        if self._seed_sampler and not self.selector.is_ready:
            seed_set = np.array(self._seed_sampler(self.pool, batch.free, self.seed), dtype=np.int64)
            rows = np.concatenate([seed_set[np.isin(seed_set, batch.free)], rows])
        return list(dict.fromkeys(self._ids(rows)))[:n]

    def within(self, ids: list[str], seconds: float | None) -> list[str]:
        """After an `update`: those of a batch, in its order, that are predicted to fit the time."""
        require_at_least("The seconds of a batch", seconds, 0)
        if seconds is None or not ids:
            return ids
        words = self.pool.words.take(self.ledger.rows(ids))
        return [ids[place] for place in self.selector.cost.fitting(words, seconds)]

    # The pool

    def extend(self, more: Corpus | Iterable[str]) -> None:
        """Add text to the pool. The ids of queries, the answers and the model stay as they are.

        Args:
            more: A corpus, whose labels are dropped unseen; or texts, which are numbered on from the pool's documents.

        Raises:
            AlnerError: If a new sentence has the id of one in the pool. Nothing is added then.
        """
        if isinstance(more, str | Path):
            raise AlnerError("`more` must be a corpus, as from alner.read, or a list of texts.")
        if not isinstance(more, Corpus):
            more = _numbered_on(self.pool, more)
        pool = self.pool.extended(more.without_labels())
        self.selector.cost.take_times(more)
        self.ledger.use_pool(pool)
        self.monitor.use_pool(pool.words)
        if self.horizon == len(self.pool):
            self.horizon = len(pool)
        self.pool = pool
        self._note_coverage()

    def hold_out(self, *, audit: Iterable[str] | None = None, validation: Iterable[str] | None = None) -> None:
        """Keep sentences back from selection, in place of those held out before. None leaves a sample as it is.

        Args:
            audit: The ids of the sentences that `propose_audit` gives first, in this order.
            validation: The ids of those on which the monitor measures agreement. With none, it measures no agreement.
        """
        if audit is not None:
            self.ledger.held_for_audit = self._ids(self.ledger.rows(audit))
        if validation is not None:
            self.ledger.held_for_validation = self._ids(self.ledger.rows(validation))
            self.monitor.validate_on(self.pool.take(np.sort(self.ledger.rows(self.ledger.held_for_validation))))

    def draw_holdouts(self, audit_size: int = 200) -> None:
        """Hold out a random audit and validation set as a web project does, each at most a tenth of the free text."""
        require_at_least("audit_size", audit_size, 0)
        free = np.setdiff1d(np.flatnonzero(~self.ledger.taken()), self.monitor.set_aside)
        sizes = holdout_sizes(len(free), audit_size)
        audit = draws.sample(free, sizes.audit, self.seed, "audit")
        validation = draws.sample(np.setdiff1d(free, audit), sizes.validation, self.seed, "validation")
        self.hold_out(audit=self._ids(audit), validation=self._ids(validation))

    # Teaching

    def teach(self, answers: Iterable[Answer] | Corpus) -> int:
        """Log answers, in any order. It fits nothing.

        A sentence leaves the pool once people have covered what was asked of it. See `Answer` for the exceptions.

        Args:
            answers: The answers; or queries that another tool has labelled, as `alner.read` gives them back. Those are
                found by their ids or their text, and the unlabelled ones stay pending.

        Returns:
            How many of the answers were new. One that is sent again is ignored.

        Raises:
            AlnerError: If one of the answers is invalid. None of them is logged then.
        """
        if isinstance(answers, Corpus):
            answers = answers_in(answers, self.pool, list(self.ledger.pending))
        before = len(self.log)
        for entry in self.entries([answers] if isinstance(answers, Answer) else answers):
            self.ledger.append(entry, self.annotation.asked(entry.answer.query_id))
        return len(self.log) - before

    def mirror(self, query_id: str, labelled: tuple[Answer, Labels] | None, is_finished: bool = True) -> None:
        """Take what holds for a sentence from a record that the caller keeps, in place of all that was taught of it.

        Args:
            query_id: The sentence's id.
            labelled: Who labelled it and how, and the labels. None if it has none.
            is_finished: Whether it stays out of the pool.
        """
        self.ledger.mirror(query_id, labelled, is_finished, self.round)

    def entries(self, answers: Iterable[Answer]) -> list[Entry]:
        """Give what `teach` would log. Raises `AlnerError` if an answer is invalid."""
        return [self.ledger.entry(answer, self.annotation.asked(answer.query_id), self.round) for answer in answers]

    def teach_extra(self, key: int, sentences: Iterable[Sentence]) -> None:
        """Train also on labelled sentences that are not the pool's. They are neither saved nor exported.

        Args:
            key: Any number. The sentences replace those that were given with it before, so none at all withdraws those.
            sentences: With their labels, such as a corpus from `alner.read`.
        """
        self.extra_examples[key] = [Example.of(s, s.spans, s.unlabelled, s.document.known_types) for s in sentences]

    def add_type(self, name: str) -> None:
        """Allow a further type. Sentences that were asked before this do not count as free of it.

        Raises:
            AlnerError: If the learner was made without `types`.
        """
        if self.types is None:
            raise AlnerError("This learner takes answers to mark every type. To add types later, give it `types`.")
        self.ledger.types = tuple(dict.fromkeys((*self.types, name)))

    # Hints

    def add_hint(self, hint: SpanPredictor) -> Hint:
        """Use a further hint from the next fit or proposal on.

        Args:
            hint: One of `alner.hints`, or any object with the method `find_spans`.

        Returns:
            The hint as the learner uses it, with its types mapped to the learner's.

        Raises:
            AlnerError: If its types do not fit, its name is taken, or the labels are a tag on every token.
        """
        if self.pool.kind != "spans":
            raise AlnerError("Hints find spans, and these labels are a tag on every token. Leave out `hints`.")
        added = self._fitting.hinting.add(hint, self.types)
        self._fitting.has_new_hints = True
        return added

    def remove_hint(self, name: str) -> None:
        """Do without the hint of that `name` from the next fit or proposal on. Raises `AlnerError` if there is none."""
        self._fitting.hinting.remove(name)
        self._fitting.has_new_hints = True

    def prepare_hints(self) -> Iterator[None]:
        """Have costly hints read what the next fit needs, a few sentences at each step. A fit does what is left."""
        return self._fitting.prepare_hints(self._material())

    # The model

    def start_from(self, model: Tagger) -> None:
        """Build on a fitted model: it selects and suggests at once, and later fits keep what it knows.

        The model may be of another kind than this learner's tagger, and is itself left as it is.

        Raises:
            AlnerError: If the model has not been fitted.
        """
        if not isinstance(model, Tagger) or not model.is_fitted:
            raise AlnerError("The model to start from has not been fitted. Give one from alner.load_model.")
        self._fitting.start_from(model)
        self.refit()

    def resume(self, history: Curve, model: Tagger | None = None) -> None:
        """Go on where an earlier learner stopped, for a caller that keeps the answers itself and teaches them again.

        Args:
            history: The earlier monitor's `history`. Each of its readings was a round.
            model: The earlier `tagger`, if it was fitted. The next fit starts from its weights.
        """
        self.monitor.history = list(history)
        self.round = len(history)
        if model is not None:
            self._fitting.take_weights(model)

    def load_resources(self) -> None:
        """Fetch what the model needs from outside, such as an encoder, so that a failure comes before any long work."""
        self.selector.model.load_resources()
        for hint in self.hints:
            hint.load_resources()

    def choose_encoder(self) -> bool:
        """The first step of a fit: compare the encoders if that is due, and say whether another one is now used."""
        return self._fitting.choose_encoder(self._material(), self.rng)

    def fit(self) -> None:
        """Fit the tagger as `refit` does, let the monitor take a reading, and start the next round."""
        examples = self._fit_models()
        self._finish()
        self.monitor.after_fit(examples, self.ledger.current(), self._free(), self.rng)
        self.round += 1

    def refit(self, finish: bool = True) -> None:
        """Fit the tagger on the labels that hold now, and estimate its F1, but take no reading and start no round.

        Without any labels, the tagger follows the initial model or the hints, or else it is not fitted.

        Args:
            finish: False fits only what selects and suggests, which is quicker, and leaves the rest to `finish`.
        """
        self._fit_models()
        if finish:
            self.finish()

    def finish(self) -> None:
        """Bring `tagger` and the estimate of its F1 up to the last `refit`."""
        self._finish()
        self.monitor.audit(self.ledger.current())

    def examples(self) -> Examples:
        """Give what a tagger is fitted on: people's labels, and machines' where those are open.

        The audit's are among them only with `train_on_audit`.
        """
        return self._fitting.trained_on(self._material()).examples

    def labelled(self) -> Corpus:
        """Give the labels that hold now, in the order of rounds: a document with a `provenance` for each sentence.

        A sentence that repeats a labelled one is never asked. It comes last, with its twin's labels.
        """
        self_tags = self.annotation.for_export(self.selector.tagger, self.ledger.current())
        return exported_corpus(self.pool, self.ledger, self_tags)

    # Saving

    def save(self, folder: str | Path) -> None:
        """Write the log, the pending queries and the model, all at once or not at all.

        Raises:
            AlnerError: If the folder holds answers that this learner lacks, which would be lost.
        """
        state_file.write(self.state(), folder)

    def load(self, folder: str | Path) -> None:
        """Take up what `save` wrote. This learner must have been made with the same pool and settings.

        Raises:
            AlnerError: If there is no saved state, it is of another pool, or this learner has answers of its own.
        """
        state = state_file.read(folder)
        if len(self.log):
            raise AlnerError("Loading would lose this learner's answers. Load into a new one, and teach them again.")
        self.restore(state)

    def state(self) -> Checkpoint:
        """Give what `save` writes."""
        fitting = self._fitting.state()
        values = {"round": self.round, "seed": self.seed, "language": self.pool.language}
        values |= self.ledger.to_dict() | fitting.values
        return Checkpoint(values, fitting.arrays).with_parts({name: part.state() for name, part in self._parts.items()})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        if self.ledger.lacking(state.values):
            self._split_as_saved(state)
        self.ledger.require_same_pool(state.values)
        if validation := state.values.get("held_for_validation"):
            self.hold_out(validation=validation)
        self._fitting.restore(state)
        for name, part in self._parts.items():
            if saved := state.part(name):
                part.restore(saved)
        self.ledger.restore(state.values)
        self.round = state.values["round"]
        self.seed = state.values["seed"]
        self.monitor.leaks = self._fitting.leaks(self._material())
        self._note_coverage()
        self.monitor.audit(self.ledger.current())

    def rng(self, purpose: str) -> np.random.Generator:
        """Give a generator that depends only on the seed, the round and the purpose."""
        return np.random.default_rng([self.seed, self.round, zlib.crc32(purpose.encode())])

    @property
    def _parts(self) -> dict[str, Annotation | Monitor]:
        return {"annotation": self.annotation, "monitor": self.monitor}

    def _make_selector(
        self,
        model: Model,
        utility: Utility | None,
        selection: Selection | None,
        subsample: int | Shortlist | None,
        cost: Cost | None,
        balance: Balance | None,
    ) -> Selector:
        if isinstance(model, Tagger) and model.can_adapt:  # the caller's object is to hold the final model
            model = model.unfitted()
        if subsample is None:
            subsample = usual_shortlist(model.tagger, len(self.pool), Cascade())
        shortlist = subsample if isinstance(subsample, Shortlist) else Shortlist(subsample)
        selection = selection or default_selection(model)
        selector = Selector(
            model, utility or Margin(), selection, shortlist, cost or Cost("blind"), balance or Balance(None)
        )
        if self.annotation.self_tags:  # the tokens that are not in doubt cost nothing, so they must not count
            selector.utility = selector.utility.preferring("max")
        return selector

    def _check_parts(self) -> None:
        if self.pool.language != "en" and self.tagger.language not in ("en", self.pool.language):
            raise AlnerError(
                f"The pool's language is {self.pool.language}, and the tagger's {self.tagger.language}. "
                "Make the tagger without a `language`, or give both the same."
            )
        if self.annotation.self_tags and not self.tagger.gives_probabilities:
            raise AlnerError("Self-tagging needs probabilities. Leave out `annotation`, or choose another `tagger`.")
        if self.trains_on_audit and not self.tagger.can_adapt:
            raise AlnerError("`train_on_audit` takes several fits, so it needs a linear CRF as the `tagger`.")
        if self.types is not None:
            self.selector.balance.require_among(self.types)

    def _material(self) -> Material:
        peoples = self.ledger.current()
        outside_audit = [(sentence, entry) for sentence, entry in peoples if not entry.answer.audit]
        self_tags = self.annotation.for_training(self.selector.tagger, outside_audit)
        machines = [*self.ledger.machines(), *self_tagged(outside_audit, self_tags)]
        extra = [example for _, examples in sorted(self.extra_examples.items()) for example in examples]
        audit_order = [*dict.fromkeys([*self.ledger.held_for_audit, *self.ledger.audited])]
        return Material(self.pool, peoples, machines, extra, self._trainable(), self.seed, audit_order)

    def _finish(self) -> None:
        material = self._material()
        self._fitting.finish(material, self.rng)
        self.monitor.leaks = self._fitting.leaks(material)
        self._note_coverage()

    def _note_coverage(self) -> None:
        self.monitor.uncovered = sum(map(len, self.ledger.lacking_in_audit())) / max(len(self.pool), 1)

    def _split_as_saved(self, state: Checkpoint) -> None:
        """A state's answers need the ids of its own language's sentences. Up to version 2, the default was English."""
        ledger = Ledger(pool := self.pool.split_as(state.values.get("language", "en")), self.types)
        if not ledger.lacking(state.values):
            self.pool = pool
            self.ledger = ledger
            self.horizon = len(pool)
            self.monitor.use_pool(pool.words)

    def _fit_models(self) -> Examples:
        self._consult_quick_hints(np.flatnonzero(self._is_held_out()))
        return self._fitting.fit(self._material(), self.rng)

    def _follow_hints(self) -> None:
        if self._fitting.has_new_hints:
            self.refit()

    def _consult_quick_hints(self, rows: Ints) -> None:
        self._fitting.hinting.consult(self.pool.take(rows), costly=False)

    def _queries(self, ids: Iterable[str], questions: Mapping[str, Question] | None = None) -> list[Query]:
        """With the given questions, or else with those that were put before."""
        known = ChainMap(dict(questions or {}), self.annotation.questions)
        audited = self.ledger.audited
        queries = [query_of(self.ledger.sentence(key), known.get(key, Question()), key in audited) for key in ids]
        if not (self.hints if self.suggest is None else self.suggest):
            return queries
        sentences = self.pool.take(self.ledger.rows(query.id for query in queries))
        return with_suggestions(queries, sentences, self.suggestions)

    def _new(self, ids: Iterable[str]) -> Corpus:
        return self.pool.take(self.ledger.rows(filter(self.ledger.is_new, ids)))

    def _ids(self, rows: Ints) -> list[str]:
        return [self.pool[row].id for row in rows]

    def _free(self) -> Ints:
        """The rows that can be proposed."""
        return np.flatnonzero(~self.ledger.taken() & ~self._is_held_out())

    def _trainable(self) -> Ints:
        """The rows on which a machine's labels may be trained on."""
        is_kept_back = self._is_held_out()
        is_kept_back[self.ledger.rows(self.ledger.audited)] = True
        return np.flatnonzero(~is_kept_back)

    def _is_held_out(self) -> Bools:
        is_held_out = np.zeros(len(self.pool), dtype=bool)
        is_held_out[self.ledger.held_out()] = True
        is_held_out[self.monitor.set_aside] = True
        return is_held_out


def _final_tagger(given: Model, selecting: Tagger) -> Tagger:
    """A linear CRF's final model is made apart from the one that selects. Any other tagger is both."""
    if not selecting.can_adapt:
        return selecting
    return given if isinstance(given, Tagger) else selecting.unfitted()


def _numbered_on(pool: Corpus, texts: Iterable[str]) -> Corpus:
    """Texts as documents whose ids are numbers that none of the pool's has."""
    taken = {document.id for document in pool.documents}
    free = (str(number) for number in count(len(taken) + 1) if str(number) not in taken)
    documents = Corpus.from_texts(texts, pool.language, pool.splitting).documents
    return Corpus((replace(document, id=next(free)) for document in documents), pool.kind)
