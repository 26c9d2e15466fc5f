"""The active learner: proposes sentences, takes answers, and fits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from alner.acquisition import Balance, Cost, Margin, Selection, Utility
from alner.acquisition.compatibility import default_selection
from alner.certification import Goal
from alner.certification.result import result_hash
from alner.checking.suspects import LabelError, label_errors
from alner.corpus import Corpus, Document
from alner.corpus.language import AUTO
from alner.corpus.prediction import SpanPredictor
from alner.errors import AlnerError, require_at_least
from alner.hints import Hint
from alner.loop import state_file
from alner.loop.answers import Answer, Query
from alner.loop.cascade import Cascade, usual_shortlist
from alner.loop.encoder_choice import EncoderScore
from alner.loop.engine import Engine
from alner.loop.export import exported_corpus
from alner.loop.finishing import delivery
from alner.loop.finishing.outlook import Outlook
from alner.loop.fitting import Fitting
from alner.loop.hint_reports import HintReport
from alner.loop.log import AnswerLog
from alner.loop.monitoring.advice import Advice, advise
from alner.loop.monitoring.monitor import Monitor
from alner.loop.returned_labels import answers_in
from alner.loop.selector import Selector
from alner.loop.self_tagging.annotation import Annotation
from alner.loop.shortlist import Shortlist
from alner.loop.student import Student
from alner.metrics.errors import analyse, mention_of
from alner.policy import draws
from alner.policy.holdouts import holdout_sizes
from alner.policy.seeding import SeedSampler
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF, Model, Tagger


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
        keep_hints: Whether `tagger` reads those hints that can be saved with it. If not, it learns from their
            work on the pool, and predicts without them.
        self_training: Whether `tagger` also learns from the unlabelled text. Only a linear CRF can, also the one
            in a `TransformerCRF`.
        train_on_audit: Whether the audit's labels are trained on as well. Each of its sentences is then tagged for the
            estimate by a model that has not seen it, which takes a few more fits. It needs a linear CRF.
        goal: A `Goal` for the labels of the whole pool. It then proposes what is most at risk in place of what teaches
            most, then a random sample, and nothing once the goal is certified.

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
        goal: Goal | None = None,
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
        if not isinstance(goal, Goal | None):
            raise AlnerError("`goal` must be a Goal, as in goal=alner.Goal(0.98).")
        require_at_least("seed", seed, 0)
        if not isinstance(pool, Corpus):
            language = AUTO if tagger is None or tagger.tagger.awaits_language else tagger.tagger.language
            pool = Corpus.from_texts(pool, language)
        self.goal = goal
        """What the labels of the whole pool are to be like, if anything."""
        annotation = annotation or Annotation()
        model = tagger or FrozenTransformerCRF()
        model.use_language(pool.language)
        if model.tagger.is_fitted:
            model = model.clone()
        selector = _selector(model, len(pool), utility, selection, subsample, cost, balance)
        if annotation.self_tags:  # the tokens that are not in doubt cost nothing, so they must not count
            selector.prefer("max")
        selector.cost.take_times(pool)
        self.tagger = _students_tagger(model, selector.tagger)
        """The model as last fitted: the one to score, save and predict with."""
        self.tagger.splitting = pool.splitting
        fitting = Fitting(selector, Student(self.tagger, selector.tagger, self_training, keep_hints), train_on_audit)
        self.monitor = monitor or Monitor(agreement=False)
        """Has the readings so far, the estimate of F1, and whether to stop."""
        self.engine = Engine(
            pool, types, selector, fitting, annotation, self.monitor, seed, seed_sampler, suggest, goal
        )
        for hint in hints:
            self.add_hint(hint)
        if tagger and tagger.tagger.is_fitted:
            self.start_from(tagger.tagger)

    # What it knows

    @property
    def pool(self) -> Corpus:
        """The sentences to choose from."""
        return self.engine.pool

    @property
    def round(self) -> int:
        """The number of calls of `fit` so far."""
        return self.engine.round

    @property
    def log(self) -> AnswerLog:
        """Every answer that was taught, in order."""
        return self.engine.ledger.log

    @property
    def types(self) -> tuple[str, ...] | None:
        """The types that answers may use. None is any."""
        return self.engine.ledger.types

    @property
    def pending(self) -> list[Query]:
        """The queries that were proposed, and are neither answered nor released."""
        return self.engine.queries(self.engine.ledger.pending)

    @property
    def remaining(self) -> int:
        """The number of sentences that can still be proposed: neither finished, pending nor held out."""
        return len(self.engine.free())

    @property
    def hints(self) -> tuple[Hint, ...]:
        """Its hints, in the order in which they were added."""
        return self.engine.fitting.hinting.hints

    @property
    def encoder_scores(self) -> list[EncoderScore]:
        """The last comparison of encoders, for a tagger with `encoder="auto"`. It is empty until the first."""
        return self.engine.fitting.encoders.scores

    def query(self, query_id: str) -> Query:
        """Give the query for any sentence of the pool, without making it pending.

        Raises:
            AlnerError: If the pool has no sentence with that id.
        """
        return self.engine.queries([query_id])[0]

    def advice(self) -> Advice:
        """Say whether more annotation is worth its time. It needs a `monitor` that measures agreement."""
        return advise(self.monitor.history, len(self.pool), self.engine.unfinished, self.engine.selects_by_model)

    def hint_reports(self) -> list[HintReport]:
        """Say of each hint what it finds in the pool, and how its spans compare with people's labels so far."""
        engine = self.engine
        return engine.fitting.hinting.reports(self.pool, engine.trainable(), engine.ledger.current(), engine.seed)

    def label_errors(self) -> list[LabelError]:
        """Rank the pool's labelled sentences, the audit's too, by how likely their labels are to be wrong.

        It takes five fits of a linear CRF without hints: the learner's own kind, or else a `FeatureCRF`.

        Raises:
            AlnerError: If fewer than 20 sentences are labelled.
        """
        engine = self.engine
        judge = engine.selector.tagger.unfitted() if self.tagger.can_adapt else FeatureCRF(self.tagger.language)
        judge.use_hints(())
        labelled = engine.ledger.current()
        examples = [entry.example(sentence) for sentence, entry in labelled]
        return label_errors(judge, [sentence for sentence, _ in labelled], examples, engine.rng("label errors"))

    def audit_errors(self) -> dict[str, Any]:
        """Describe the errors of `tagger` on the audit as JSON values, as `alner evaluate --errors` shows them."""
        others = [(sentence, entry) for sentence, entry in self.engine.ledger.current() if not entry.answer.audit]
        seen = {mention_of(sentence.text[start:end]) for sentence, entry in others for start, end, _ in entry.spans}
        return analyse(self.monitor.judged, seen)

    # Asking

    def propose(self, n: int, seconds: float | None = None) -> list[Query]:
        """Give the next batch, as `rank` does, and make it pending."""
        engine = self.engine
        engine.update()
        return self.pose(engine.within(engine.choose(n), seconds))

    def rank(self, n: int, seconds: float | None = None) -> list[Query]:
        """Give the queries that are most worth asking now, best first. Nothing becomes pending, and nothing changes.

        Until there is a model, they are the seed sampler's, or a random sample. If the hints have changed, the model is
        fitted first. Pass the queries that are really asked to `pose`.

        Args:
            n: The most queries to give. None of them is finished, pending or held out.
            seconds: If given, only as many as are predicted to fit that time.
        """
        engine = self.engine
        engine.update()
        ids = engine.within(engine.choose(n), seconds)
        questions = engine.annotation.ask(engine.selector.tagger, engine.new(ids), engine.rng("pose"))
        return engine.queries(ids, questions)

    def pose(self, ids: Iterable[str | Query], *, selected: bool = True) -> list[Query]:
        """Make sentences pending, whoever chose them, and give their queries.

        Args:
            ids: Sentences' ids, or queries as they were shown, such as those from `rank`.
            selected: Whether the model chose them. Only then does the monitor measure its agreement on them.

        Raises:
            AlnerError: If the pool has no sentence with one of the ids.
        """
        engine = self.engine
        given = [ids] if isinstance(ids, str | Query) else list(ids)
        query_ids = [each.id if isinstance(each, Query) else each for each in given]
        engine.selector.note_asked(engine.ledger.rows(query_ids))
        if selected:
            self.monitor.note_selected(engine.new(query_ids).words, engine.rng)
        unshown = engine.new(each for each in given if isinstance(each, str))
        engine.annotation.pose(engine.selector.tagger, unshown, engine.rng("pose"))
        for query in (each for each in given if isinstance(each, Query)):
            engine.annotation.note_shown(query)
        for query_id in query_ids:
            engine.ledger.ask(query_id, self.round, for_all_types=self.goal is not None)
        shown = iter(engine.queries(each for each in given if isinstance(each, str)))
        return [each if isinstance(each, Query) else next(shown) for each in given]

    def propose_audit(self, n: int) -> list[Query]:
        """Give up to n random queries, whose answers estimate F1, and make them pending.

        Text that was added since the audit's last labels comes first, until it has its share. Then come the sentences
        that are held out for the audit, and then a sample of the whole pool. What selection has left would be too easy,
        so a sentence of that sample that was proposed before joins the audit with the labels that it has.
        """
        engine = self.engine
        require_at_least("The size of the audit", n, 0)
        taken = engine.ledger.taken()
        lacking = engine.ledger.lacking_in_audit()
        drawn = draws.sample(np.union1d(engine.free(), engine.ledger.selected()), len(self.pool), engine.seed, "audit")
        late = [drawn[(part.start <= drawn) & (drawn < part.stop)][:lacks] for part, lacks in lacking.items()]
        held = [row for row in engine.ledger.rows(engine.ledger.held_for_audit) if not taken[row]]
        rows = np.array([*dict.fromkeys(chain(*late, held, drawn[: 2 * n]))][: 2 * n], dtype=np.int64)
        rows = rows[np.cumsum(~taken[rows]) - ~taken[rows] < n]  # up to the last of the n that are asked
        engine.ledger.add_to_audit(engine.ids(rows))
        return self.pose(engine.ids(rows[~taken[rows]]))

    def release(self, ids: Iterable[str | Query]) -> None:
        """Give pending queries back, by their ids or as they are. A late answer to one still counts.

        Those of the audit are never selected, since it must stay random. `propose_audit` gives them again.
        """
        given = [ids] if isinstance(ids, str | Query) else list(ids)
        sentences = [self.engine.ledger.sentence(each.id if isinstance(each, Query) else each) for each in given]
        for sentence in sentences:
            self.engine.ledger.release(sentence.id)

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
        self.engine.extend(more)

    def hold_out(self, *, audit: Iterable[str] | None = None, validation: Iterable[str] | None = None) -> None:
        """Keep sentences back from selection, in place of those held out before. None leaves a sample as it is.

        Args:
            audit: The ids of the sentences that `propose_audit` gives first, in this order.
            validation: The ids of those on which the monitor measures agreement. With none, it measures no agreement.
        """
        engine = self.engine
        if audit is not None:
            engine.ledger.held_for_audit = engine.ids(engine.ledger.rows(audit))
        if validation is not None:
            engine.hold_out_for_validation(validation)

    def draw_holdouts(self, audit_size: int = 200) -> None:
        """Hold out a random audit and validation set as a web project does, each at most a tenth of the free text."""
        engine = self.engine
        require_at_least("audit_size", audit_size, 0)
        free = np.setdiff1d(np.flatnonzero(~engine.ledger.taken()), self.monitor.set_aside)
        sizes = holdout_sizes(len(free), audit_size)
        audit = draws.sample(free, sizes.audit, engine.seed, "audit")
        validation = draws.sample(np.setdiff1d(free, audit), sizes.validation, engine.seed, "validation")
        self.hold_out(audit=engine.ids(audit), validation=engine.ids(validation))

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
        engine = self.engine
        if isinstance(answers, Corpus):
            answers = answers_in(answers, self.pool, list(engine.ledger.pending))
        before = len(self.log)
        for entry in engine.entries([answers] if isinstance(answers, Answer) else answers):
            engine.ledger.append(entry, engine.annotation.asked(entry.answer.query_id))
        return len(self.log) - before

    def add_type(self, name: str) -> None:
        """Allow a further type. Sentences that were asked before this do not count as free of it.

        Raises:
            AlnerError: If the learner was made without `types`.
        """
        if self.types is None:
            raise AlnerError("This learner takes answers to mark every type. To add types later, give it `types`.")
        self.engine.ledger.types = tuple(dict.fromkeys((*self.types, name)))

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
        added = self.engine.fitting.hinting.add(hint, self.types)
        self.engine.fitting.has_new_hints = True
        return added

    def remove_hint(self, name: str) -> None:
        """Do without the hint of that `name` from the next fit or proposal on. Raises `AlnerError` if there is none."""
        self.engine.fitting.hinting.remove(name)
        self.engine.fitting.has_new_hints = True

    # The model

    def start_from(self, model: Tagger) -> None:
        """Build on a fitted model: it selects and suggests at once, and later fits keep what it knows.

        The model may be of another kind than this learner's tagger, and is itself left as it is.

        Raises:
            AlnerError: If the model has not been fitted.
        """
        if not isinstance(model, Tagger) or not model.is_fitted:
            raise AlnerError("The model to start from has not been fitted. Give one from alner.load_model.")
        self.engine.fitting.start_from(model)
        self.refit()

    def fit(self) -> None:
        """Fit the tagger as `refit` does, let the monitor take a reading, and start the next round."""
        engine = self.engine
        examples = engine.fit_models()
        engine.finish()
        self.monitor.after_fit(examples, engine.ledger.current(), engine.free(), engine.rng)
        engine.round += 1

    def refit(self, finish: bool = True) -> None:
        """Fit the tagger on the labels that hold now, and estimate its F1, but take no reading and start no round.

        Without any labels, the tagger follows the initial model or the hints, or else it is not fitted.

        Args:
            finish: False fits only what selects and suggests, which is quicker, and leaves the rest to `finish`.
        """
        self.engine.fit_models()
        if finish:
            self.finish()

    def finish(self) -> None:
        """Bring `tagger` and the estimate of its F1 up to the last `refit`."""
        self.engine.finish()
        self.engine.estimate()

    def examples(self) -> Examples:
        """Give what a tagger is fitted on: people's labels, and machines' where those are open.

        The audit's are among them only with `train_on_audit`.
        """
        return self.engine.fitting.trained_on(self.engine.material()).examples

    def labelled(self) -> Corpus:
        """Give the labels that hold now, in the order of rounds: a document with a `provenance` for each sentence.

        A sentence that repeats a labelled one is never asked. It comes last, with its twin's labels.
        """
        engine = self.engine
        self_tags = engine.annotation.for_export(engine.selector.tagger, engine.ledger.current())
        return exported_corpus(self.pool, engine.ledger, self_tags)

    # The whole collection

    def outlook(self) -> Outlook:
        """Say how far the goal is: the stage, the hours that are left, and the bounds so far.

        Raises:
            AlnerError: If the learner has no goal.
        """
        return self.engine.required_finisher().outlook()

    def finished(self) -> Iterator[Document]:
        """Yield every document of the pool with people's labels, and a machine's wherever nobody has read.

        Each span's `source` is in the document's `details`. It works without a goal too.

        Raises:
            AlnerError: If there is no model to label the unread sentences.
        """
        return delivery.finished_documents(self.engine)

    def certificate(self) -> dict[str, Any]:
        """Give the certificate of `finished` as JSON values, for `alner.certification.write_certificate`.

        Raises:
            AlnerError: If the learner has no goal, or the goal is not certified at present.
        """
        return self.engine.certificate() | {"sha256": result_hash(self.finished())}

    # Saving

    def save(self, folder: str | Path) -> None:
        """Write the log, the pending queries and the model, all at once or not at all.

        Raises:
            AlnerError: If the folder holds answers that this learner lacks, which would be lost.
        """
        state_file.write(self.engine.state(), folder)

    def load(self, folder: str | Path) -> None:
        """Take up what `save` wrote. This learner must have been made with the same pool and settings.

        Raises:
            AlnerError: If there is no saved state, it is of another pool, or this learner has answers of its own.
        """
        state = state_file.read(folder)
        if len(self.log):
            raise AlnerError("Loading would lose this learner's answers. Load into a new one, and teach them again.")
        self.engine.restore(state)


def _selector(
    model: Model,
    pool_size: int,
    utility: Utility | None,
    selection: Selection | None,
    subsample: int | Shortlist | None,
    cost: Cost | None,
    balance: Balance | None,
) -> Selector:
    """A selector of the given parts, with the defaults for those that are None."""
    if model is model.tagger and model.tagger.linear_crf:  # the caller's object is to hold the student
        model = model.tagger.unfitted()
    if subsample is None:
        subsample = usual_shortlist(model.tagger, pool_size, Cascade())
    shortlist = subsample if isinstance(subsample, Shortlist) else Shortlist(subsample)
    selection = selection or default_selection(model)
    return Selector(model, utility or Margin(), selection, shortlist, cost or Cost("blind"), balance or Balance(None))


def _students_tagger(given: Model, selecting: Tagger) -> Tagger:
    """With a linear CRF, the student is apart from the tagger that selects. Any other tagger is both."""
    if not selecting.linear_crf:
        return selecting
    return given.tagger if given is given.tagger else selecting.unfitted()


def _numbered_on(pool: Corpus, texts: Iterable[str]) -> Corpus:
    """Texts as documents whose ids are numbers that none of the pool's has."""
    taken = {document.id for document in pool.documents}
    free = (str(number) for number in count(len(taken) + 1) if str(number) not in taken)
    documents = Corpus.from_texts(texts, pool.language, pool.splitting).documents
    return Corpus((replace(document, id=next(free)) for document in documents), pool.kind)
