"""The active learner: proposes sentences, takes answers, and fits."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from alner.acquisition import Balance, Cost, Diverse, Experience, Margin, Selection, Utility
from alner.arrays import Ints
from alner.corpus import Corpus
from alner.errors import AlnerError, FileError, require_at_least
from alner.loop.answers import Answer, AnswerLog, Entry, Query
from alner.loop.cascade import Cascade, usual_shortlist
from alner.loop.export import exported
from alner.loop.ledger import Ledger
from alner.loop.monitoring.monitor import Monitor
from alner.loop.selector import Selector
from alner.loop.self_tagging.annotation import Annotation, Question
from alner.loop.shortlist import Batch, Shortlist
from alner.storage import Checkpoint, read_json, user_path
from alner.taggers import Example, Examples, FrozenTransformerCRF, Model

STATE_FILE = "state.json"
STATE_VERSION = 1


class ActiveLearner:
    """One learner serves simulations and people. Its state is its settings, the log of answers and the last model.

    `pool` is a corpus, whose labels are dropped unseen, or a list of texts. With `types`, answers may use only those,
    and `add_type` adds more; without, an answer is taken to mark every entity of any type. `tagger` may be wrapped in a
    committee. `subsample` limits the sentences that are scored for a batch; without it, a slow tagger on a large pool
    gets a `Cascade`. One thread at a time may call a learner.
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
    ) -> None:
        if isinstance(pool, str | Path) or isinstance(types, str):
            raise AlnerError("The pool must be a corpus, as from alner.read, or a list of texts, and `types` a list.")
        if not isinstance(monitor, Monitor | None):
            raise AlnerError("`monitor` must be a Monitor, as in monitor=Monitor(Intrinsic()).")
        require_at_least("The seed", seed, 0)
        language = tagger.tagger.language if tagger else "en"
        self.pool = pool.without_labels() if isinstance(pool, Corpus) else Corpus.from_texts(pool, language)
        self.ledger = Ledger(self.pool, types)
        model = tagger or FrozenTransformerCRF(self.pool.language)
        subsample = usual_shortlist(model.tagger, len(self.pool), Cascade()) if subsample is None else subsample
        shortlist = subsample if isinstance(subsample, Shortlist) else Shortlist(subsample)
        cost, balance = cost or Cost("blind"), balance or Balance(None)
        self.annotation, utility = annotation or Annotation(), utility or Margin()
        if self.annotation.self_tags and cost.method != "ratio":
            utility = utility.preferring("max")  # the tokens that are not in doubt cost nothing, so they must not count
        self.selector = Selector(model, utility, selection or Diverse(), shortlist, cost, balance)
        self.tagger, self.seed = self.selector.tagger, seed
        self._check_parts()
        cost.take_times(pool if isinstance(pool, Corpus) else self.pool)
        self.monitor = monitor or Monitor(agreement=False)
        self.monitor.attach(self.selector, self.pool.words)
        self.horizon = len(self.pool)
        """Only so many of the pool's first sentences are proposed."""
        self.round = 0
        """The number of fits so far."""
        self.extra_examples: dict[int, list[Example]] = {}
        """Labelled sentences that are not the pool's. They are trained on, by their keys' order, and not saved."""
        self._examples: dict[str, Example] = {}  # by the id of the answer

    @property
    def log(self) -> AnswerLog:
        return self.ledger.log

    @property
    def types(self) -> tuple[str, ...] | None:
        return self.ledger.types

    @property
    def pending(self) -> list[Query]:
        """Proposed, and neither answered nor released."""
        return [self.query(query_id) for query_id in self.ledger.pending]

    @property
    def remaining(self) -> int:
        """The number of sentences that are neither answered, pending nor set aside."""
        return len(self._free())

    def query(self, query_id: str) -> Query:
        sentence = self.ledger.sentence(query_id)
        tokens = tuple(map(tuple, sentence.tokens.tolist()))
        asked, suggested, _ = self.annotation.questions.get(query_id, Question())
        place = sentence.document.id, sentence.start
        return Query(query_id, sentence.text, tokens, *place, asked, suggested, query_id in self.ledger.audited)

    def propose(self, n: int, seconds: float | None = None) -> list[Query]:
        """Up to n queries, none of them answered or pending. Until there is a model, they are a random sample.

        With `seconds`, they are as many of those as are predicted to fit that time.
        """
        self.update()
        return self.pose(self.within(self.choose(n), seconds))

    def propose_audit(self, n: int) -> list[Query]:
        """Up to n random queries, whose answers estimate F1. Ask early: selection leaves the easy ones behind."""
        require_at_least("The size of the audit", n, 0)
        ids = [self.pool[row].id for row in self.rng("audit").permutation(self._free())[:n]]
        self.ledger.audited |= dict.fromkeys(ids)
        return self.pose(ids)

    def update(self) -> None:
        """Tell the strategy's parts what has been answered."""
        self.annotation.update(self.tagger, self.ledger.current())
        self.selector.update(Experience(self.examples(), self.tagger, self.ledger.timings(), self.annotation.doubtful))

    def choose(self, n: int, utility: Utility | None = None) -> list[str]:
        """After an `update`: the ids of a batch, by this learner's utility or another."""
        require_at_least("The number of queries", n, 0)
        free = self._free()
        batch = Batch(self.pool.words, free[free < self.horizon], np.flatnonzero(self.ledger.taken()), n, self.round)
        if not n or not len(batch.free):
            return []
        return [self.pool[row].id for row in self.selector(batch, self.rng("select"), utility)]

    def within(self, ids: list[str], seconds: float | None) -> list[str]:
        """After an `update`: those of a batch, in its order, that are predicted to fit the time."""
        require_at_least("The seconds of a batch", seconds, 0)
        if seconds is None or not ids:
            return ids
        words = self.pool.words.take(np.array([self.ledger.row(query_id) for query_id in ids]))
        return [ids[place] for place in self.selector.cost.fitting(words, seconds)]

    def pose(self, ids: Iterable[str]) -> list[Query]:
        """Make these sentences pending, whoever chose them."""
        sentences = self.pool.take(map(self.ledger.row, ids))
        seen = {*self.ledger.seen_ids(), *self.ledger.audited}
        new = sentences.take(row for row, sentence in enumerate(sentences) if sentence.id not in seen)
        self.annotation.pose(self.tagger, new, self.rng("pose"))
        self.monitor.note_selected(new.words, self.rng)
        for sentence in sentences:
            self.ledger.ask(sentence.id, self.round)
        return [self.query(sentence.id) for sentence in sentences]

    def release(self, ids: Iterable[str]) -> None:
        """Give pending queries back to the pool. A late answer to one still counts."""
        ids = [ids] if isinstance(ids, str) else list(ids)
        for query_id in [self.query(query_id).id for query_id in ids]:
            self.ledger.pending.pop(query_id, None)

    def teach(self, answers: Iterable[Answer]) -> int:
        """Log answers, in any order, and say how many were new. If one of them is invalid, none is logged."""
        before, answers = len(self.log), [answers] if isinstance(answers, Answer) else answers
        for entry in self.entries(answers):
            self.ledger.append(entry)
        return len(self.log) - before

    def entries(self, answers: Iterable[Answer]) -> list[Entry]:
        """What `teach` would log. Raises if an answer is invalid."""
        return [self.ledger.entry(answer, self.query(answer.query_id).asked, self.round) for answer in answers]

    def add_type(self, name: str) -> None:
        """Sentences that were asked before this do not count as free of the new type."""
        if self.types is None:
            raise AlnerError("This learner takes answers to mark every type. To add types later, give it `types`.")
        self.ledger.types = tuple(dict.fromkeys((*self.types, name)))

    def fit(self) -> None:
        """Fit the tagger on the labels that hold now, and start the next round. Without any, there is no model."""
        examples = self.examples()
        self.selector.fit(examples, self.rng("fit"))
        self.monitor.after_fit(examples, self.ledger.current(), self._free(), self.rng)
        self.round += 1

    def examples(self) -> Examples:
        """What a tagger is fitted on: the labels that hold now, without the audit's."""
        labelled = [(sentence, entry) for sentence, entry in self.ledger.current() if not entry.answer.audit]
        self_tags = self.annotation.for_training(self.tagger, labelled)
        for sentence, entry in labelled:
            if entry.id in self_tags and entry.id not in self._examples:
                spans = [*entry.spans, *self_tags[entry.id]]
                self._examples[entry.id] = Example.of(sentence, spans, (), entry.answer.types)
            elif entry.id not in self._examples:
                self._examples[entry.id] = entry.example(sentence)
        extra = [example for _, own in sorted(self.extra_examples.items()) for example in own]
        return Examples([*(self._examples[entry.id] for _, entry in labelled), *extra], self.pool.kind)

    def labelled(self) -> Corpus:
        """The labels that hold now, a document for each sentence, in the order of their rounds."""
        labelled = sorted(self.ledger.current(), key=lambda pair: pair[1].round)
        self_tags = self.annotation.for_export(self.tagger, labelled)
        documents = [exported(sentence, entry, self_tags.get(entry.id)) for sentence, entry in labelled]
        return Corpus(documents, self.pool.kind, self.pool.language)

    def save(self, folder: str | Path) -> None:
        """Write the log, the pending queries and the model, all at once or not at all."""
        path = user_path(folder) / STATE_FILE
        saved = {entry["id"] for entry in read_json(path, STATE_VERSION)["log"]} if path.exists() else set()
        if lost := saved - {entry.id for entry in self.log}:
            raise FileError(
                path, f"saving would lose {len(lost)} answers. `load` them first, or choose another folder."
            )
        self.state().write(path, STATE_VERSION)

    def load(self, folder: str | Path) -> None:
        """Take up what `save` wrote. This learner must have been made with the same pool and settings."""
        path = user_path(folder) / STATE_FILE
        if not path.is_file():
            raise FileError(path.parent, f"there is no {STATE_FILE} here. Give the folder that `save` wrote.")
        if len(self.log):
            raise AlnerError("Loading would lose this learner's answers. Load into a new one, and teach them again.")
        self.restore(Checkpoint.read(path, STATE_VERSION))

    def state(self) -> Checkpoint:
        values = {"round": self.round, "seed": self.seed} | self.ledger.to_dict()
        return Checkpoint(values).with_parts({name: part.state() for name, part in self._parts.items()})

    def restore(self, state: Checkpoint) -> None:
        self.ledger.require_same_pool(state.values)
        for name, part in self._parts.items():
            if saved := state.part(name):
                part.restore(saved)
        self.ledger.restore(state.values)
        self.round, self.seed, self._examples = state.values["round"], state.values["seed"], {}
        self.monitor.audit(self.ledger.current())

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.round, zlib.crc32(purpose.encode())])

    @property
    def _parts(self) -> dict[str, Selector | Annotation | Monitor]:
        return {"selector": self.selector, "annotation": self.annotation, "monitor": self.monitor}

    def _free(self) -> Ints:
        taken = self.ledger.taken()
        taken[self.monitor.set_aside] = True
        return np.flatnonzero(~taken)

    def _check_parts(self) -> None:
        if self.pool.language not in ("en", self.tagger.language):
            raise AlnerError(
                f"The pool's language is {self.pool.language}, and the tagger's {self.tagger.language}. "
                f"Make the tagger with language={self.pool.language!r}."
            )
        if self.annotation.self_tags and not self.tagger.gives_probabilities:
            raise AlnerError("Self-tagging needs probabilities. Set annotation=full, or choose a model other than svm.")
        if self.types is not None:
            self.selector.balance.require_among(self.types)
