"""How a project is doing, without a test set: agreement, an estimate of F1, and whether to stop."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from alner.acquisition.timing import UNITS
from alner.analysis import Curve, Point, trends
from alner.arrays import Ints
from alner.corpus import Corpus, Span, Words
from alner.errors import AlnerError, require_at_least, require_choice
from alner.loop.export import exported
from alner.loop.leaks import Leaks
from alner.loop.ledger import Labelled
from alner.loop.monitoring.agreement import Agreement
from alner.loop.monitoring.stopping import AgreementSlope, Intrinsic, Rule, StablePredictions, column, in_batches
from alner.loop.selector import Selector
from alner.loop.student import Student
from alner.metrics.errors import Judged
from alner.metrics.intervals import Estimate, Interval, estimate
from alner.metrics.spans import judge
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger

Generators = Callable[[str], np.random.Generator]

_MAX_SET_ASIDE = 0.15  # of the pool
_MIN_TO_FORECAST = 3  # readings


class Monitor:
    """Takes a reading after each of a learner's fits.

    A reading holds the costs so far, a committee's agreement on the sentences that were chosen (`sa`) and on a
    validation set (`vsa`), the audit's estimate of F1, and what each stopping rule says.

    Args:
        stopping: The rule that decides `should_stop`. The usual rules are recorded besides.
        validation: Text that is never asked, on which agreement is measured. It needs no labels.
        validation_size: Without `validation`, up to so many of the pool's sentences are set aside at the first fit.
        agreement: Whether to measure agreement, which costs a committee's fits.

    Raises:
        AlnerError: If the rule needs the agreement, and that is turned off.

    Examples:
        >>> learner = ActiveLearner(pool, monitor=Monitor(Intrinsic()))
        >>> learner.monitor.should_stop
        False
    """

    def __init__(
        self,
        stopping: Rule | None = None,
        validation: Corpus | None = None,
        validation_size: int = 1000,
        agreement: bool = True,
    ) -> None:
        require_at_least("validation_size", validation_size, 1)
        if not isinstance(stopping, Rule | None) or not isinstance(validation, Corpus | None):
            raise AlnerError("A monitor takes a rule and a corpus, as in Monitor(Intrinsic(), alner.read(path)).")
        if stopping and stopping.needs_agreement and not agreement:
            raise AlnerError(f"The rule {stopping.name} reads the agreement curves. Turn `agreement` on.")
        self.stopping = stopping
        self._validation = validation
        self._validation_size = validation_size
        self.has_agreement = agreement
        self.history: Curve = []
        """A reading for each fit. Its costs are those of the labels that are trained on."""
        self.estimate: Estimate | None = None
        """From the audit answers, if there are any."""
        self.uncovered = 0.0
        """The share of the pool that the estimate does not cover yet, since it was added after the audit's labels."""
        self.leaks = Leaks()
        """What the hints and the initial model know of the audit's labels. Its `note` says what the estimate lacks."""
        self.judged: list[Judged] = []
        """The audit's sentences behind the estimate, each with people's spans and a model's."""
        self.set_aside: Ints = np.empty(0, dtype=np.int64)
        """The pool's rows that are never asked, since they are in the validation set."""
        self._held_out: Words | None = None
        self._agreement: Agreement | None = None

    @property
    def stage(self) -> str:
        """How far learning has come, by the agreement on the validation set."""
        measured = [point for point in in_batches(self.history) if "vsa" in point]
        return trends.stage(column(measured, "tokens_read"), column(measured, "vsa"))

    @property
    def stops(self) -> dict[str, int]:
        """For each rule that has fired, the round after which it first did."""
        fired = ((name, int(point["round"])) for point in reversed(self.history) for name in point if point[name])
        return {name.removeprefix("stop_"): number for name, number in fired if name.startswith("stop_")}

    @property
    def should_stop(self) -> bool:
        """Whether the rule `stopping` has fired."""
        return self.stopping is not None and self.stopping.name in self.stops

    @property
    def can_forecast(self) -> bool:
        """Once the audit has seen three models with different labels that find anything."""
        return len({point["tokens_read"] for point in self.history if point.get("f1_estimate")}) >= _MIN_TO_FORECAST

    def forecast(self, more: float, unit: str = "tokens_read") -> Interval:
        """Give the gain in F1 that further annotation would bring, with a range.

        Args:
            more: The further amount.
            unit: `sentences`, `tokens_read`, `tokens_asked` or `seconds`.

        Raises:
            AlnerError: Unless `can_forecast`, or if the unit is `seconds` and the answers have no times.
        """
        require_at_least("more", more, 0)
        require_choice("unit", unit, UNITS)
        if not self.can_forecast:
            raise AlnerError(
                "A forecast needs an audit, and three rounds after it. Answer propose_audit(300), and go on."
            )
        if not (audited := [point for point in self.history if "f1_estimate" in point and point[unit]]):
            raise AlnerError("The answers have no `seconds`. Give them, or forecast in tokens_read.")
        costs = column(audited, unit)
        return trends.forecast(costs, column(audited, "f1_estimate"), 1 + more / costs[-1])

    def attach(self, selector: Selector, pool: Words, student: Student | None = None) -> None:
        """Start to watch a learner's models. The learner calls this and the following methods."""
        self._selector = selector
        self._tagger = selector.tagger
        self._student = student or Student(selector.tagger, selector.tagger, self_training=False, keep_hints=True)
        self._agreement = Agreement(selector.model, selector.tagger) if self.has_agreement else None
        self.use_pool(pool)
        if len(pool) and len(self.set_aside) == len(pool):
            raise AlnerError("All of the pool is in the validation set, which is never asked. Give other text.")

    def use_pool(self, pool: Words) -> None:
        """Take a pool, or one that has grown, and set aside those of its sentences that `validation` has too."""
        self._pool = pool
        if self._validation is not None and self.has_agreement:
            self.set_aside = np.flatnonzero(np.isin(pool.keys, self._validation.words.keys))

    def validate_on(self, sentences: Corpus) -> None:
        """Measure agreement on these sentences from now on, which the learner holds out; with none, measure none."""
        is_same = self._held_out is not None and np.array_equal(self._held_out.keys, sentences.words.keys)
        self._held_out = sentences.words
        self.has_agreement = bool(len(sentences))
        if not self.has_agreement:
            self._agreement = None
        elif self._agreement is None:
            self._agreement = Agreement(self._selector.model, self._tagger)
        elif not is_same:
            self._agreement.forget_tags()

    def note_selected(self, words: Words, rng: Generators) -> None:
        """Measure the agreement on sentences that the model chose."""
        if self._agreement:
            self._agreement.note_selected(words, rng("selected"))

    def after_fit(self, examples: Examples, labelled: Labelled, free: Ints, rng: Generators) -> None:
        """Take a reading. `free` are the rows out of which a validation set may be set aside."""
        trained_on = [
            pair for pair in labelled if not pair[1].answer.audit or self._student.cross_fitting.is_trained_on
        ]
        point = {"round": len(self.history)} | _costs(trained_on)
        if self._agreement:
            point["pool"] = len(self._pool)
            point |= self._agreement.after_fit(examples, self._validation_words(free, rng), rng("monitor"))
        self.audit(labelled)
        if self.estimate:
            point |= dict(zip(("f1_estimate", "f1_low", "f1_high"), self.estimate.f1, strict=True))
        readings = [*self.history, point]
        self.history.append(point | {f"stop_{rule.name}": int(rule(readings)) for rule in self._rules})

    def audit(self, labelled: Labelled) -> None:
        """Estimate the student's F1 from the audit's answers. Each is tagged by a model that has not seen it."""
        tagger, cross_fitted = self._student.tagger, self._student.cross_fitting.spans
        audited = [pair for pair in labelled if pair[1].answer.audit and pair[0].id not in self.leaks.left_out]
        if self.leaks.needs_twin and tagger.can_adapt:  # those that were answered since its fit must wait for the next
            audited = [pair for pair in audited if pair[0].id in cross_fitted]
        self.judged = _judged(tagger, audited, cross_fitted) if tagger.is_fitted else []
        gold, found = [each.gold for each in self.judged], [each.predicted for each in self.judged]
        self.estimate = estimate(gold, found, np.random.default_rng(0)) if self.judged else None

    def state(self) -> Checkpoint:
        """The readings, and what the next one needs, to be saved."""
        parts = {"agreement": self._agreement.state()} if self._agreement else {}
        return Checkpoint({"history": self.history.copy()}, {"set_aside": self.set_aside}).with_parts(parts)

    def restore(self, state: Checkpoint) -> None:
        """The rule is applied to the saved readings again, since its settings may have changed."""
        self.history = state.values["history"]
        self.set_aside = np.union1d(self.set_aside, state.arrays["set_aside"])
        if rule := self.stopping:
            for end, point in enumerate(self.history, 1):
                point[f"stop_{rule.name}"] = int(rule(self.history[:end]))
        if self._agreement and (agreement := state.part("agreement")):
            self._agreement.restore(agreement)

    def _validation_words(self, free: Ints, rng: Generators) -> Words:
        if self._held_out is not None:
            return self._held_out
        if self._validation is not None:
            return self._validation.words
        if not len(self.set_aside) and self._tagger.is_fitted:
            size = min(self._validation_size, int(_MAX_SET_ASIDE * len(free)))
            self.set_aside = np.sort(rng("validation").choice(free, size, replace=False))
        return self._pool.take(self.set_aside)

    @property
    def _rules(self) -> Sequence[Rule]:
        usual = [Intrinsic(), StablePredictions(), AgreementSlope()] if self.has_agreement else []
        return list({rule.name: rule for rule in (*usual, self.stopping) if rule}.values())


def _costs(labelled: Labelled) -> Point:
    return {
        "sentences": len(labelled),
        "tokens_read": sum(len(sentence) for sentence, _ in labelled),
        "tokens_asked": sum(int(np.count_nonzero(entry.answered(sentence))) for sentence, entry in labelled),
        "seconds": sum(entry.answer.seconds or 0 for _, entry in labelled),
    }


def _judged(tagger: Tagger, audited: Labelled, cross_fitted: Mapping[str, list[Span]]) -> list[Judged]:
    predicted = dict(cross_fitted)
    if unseen := [sentence for sentence, _ in audited if sentence.id not in cross_fitted]:
        sample = Corpus([sentence.alone() for sentence in unseen])
        tagger.prepare(sample.words)
        predicted |= zip((sentence.id for sentence in unseen), tagger.spans(sample), strict=True)
    return [judge(exported(sentence, entry), predicted[sentence.id]) for sentence, entry in audited]
