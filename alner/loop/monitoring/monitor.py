"""How a project is doing, without a test set: agreement, an estimate of F1, and whether to stop."""

from collections.abc import Callable, Sequence

import numpy as np

from alner.acquisition.timing import UNITS
from alner.analysis import Curve, Point, trends
from alner.arrays import Ints
from alner.corpus import Corpus, Words
from alner.corpus.alignment import outermost
from alner.errors import AlnerError, require_at_least, require_choice
from alner.loop.export import exported
from alner.loop.ledger import Labelled
from alner.loop.monitoring.agreement import Agreement
from alner.loop.monitoring.stopping import AgreementSlope, Intrinsic, Rule, StablePredictions, column, in_batches
from alner.loop.selector import Selector
from alner.metrics.intervals import Estimate, Interval, estimate
from alner.storage import Checkpoint
from alner.taggers import Examples, Tagger

Generators = Callable[[str], np.random.Generator]

_MAX_SET_ASIDE = 0.15  # of the pool
_MIN_TO_FORECAST = 3  # readings


class Monitor:
    """Takes a reading after each of a learner's fits.

    With `agreement`, it needs sentences that are never asked: `validation`, or else up to `validation_size` of the
    pool, set aside at the first fit. `stopping` decides `should_stop`; the other rules are only recorded.
    """

    def __init__(
        self,
        stopping: Rule | None = None,
        validation: Corpus | None = None,
        validation_size: int = 1000,
        agreement: bool = True,
    ) -> None:
        require_at_least("loop.validation_size", validation_size, 1)
        if not isinstance(stopping, Rule | None) or not isinstance(validation, Corpus | None):
            raise AlnerError("A monitor takes a rule and a corpus, as in Monitor(Intrinsic(), alner.read(path)).")
        if stopping and stopping.needs_agreement and not agreement:
            raise AlnerError(f"The rule {stopping.name} reads the agreement curves. Leave out loop.monitor=false.")
        self.stopping, self._validation, self._validation_size = stopping, validation, validation_size
        self.has_agreement = agreement
        self.history: Curve = []
        """A reading for each fit. Its costs are those of the labels that are trained on, without the audit's."""
        self.estimate: Estimate | None = None
        """From the audit answers, if there are any."""
        self.set_aside: Ints = np.empty(0, dtype=np.int64)
        self._agreement: Agreement | None = None

    @property
    def stage(self) -> str:
        measured = [point for point in in_batches(self.history) if "vsa" in point]
        return trends.stage(column(measured, "tokens_read"), column(measured, "vsa"))

    @property
    def stops(self) -> dict[str, int]:
        """For each rule that has fired, the round after which it first did."""
        fired = ((name, int(point["round"])) for point in reversed(self.history) for name in point if point[name])
        return {name.removeprefix("stop_"): number for name, number in fired if name.startswith("stop_")}

    @property
    def should_stop(self) -> bool:
        return self.stopping is not None and self.stopping.name in self.stops

    @property
    def can_forecast(self) -> bool:
        """Once the audit has seen three models with different labels that find anything."""
        return len({point["tokens_read"] for point in self.history if point.get("f1_estimate")}) >= _MIN_TO_FORECAST

    def forecast(self, more: float, unit: str = "tokens_read") -> Interval:
        """The gain in F1 that so much further annotation would bring, with a range."""
        require_at_least("The further amount", more, 0)
        require_choice("The unit", unit, UNITS)
        if not self.can_forecast:
            raise AlnerError(
                "A forecast needs an audit, and three rounds after it. Answer propose_audit(300), and go on."
            )
        if not (audited := [point for point in self.history if "f1_estimate" in point and point[unit]]):
            raise AlnerError("The answers have no `seconds`. Give them, or forecast in tokens_read.")
        costs = column(audited, unit)
        return trends.forecast(costs, column(audited, "f1_estimate"), 1 + more / costs[-1])

    def attach(self, selector: Selector, pool: Words) -> None:
        self._tagger, self._pool = selector.tagger, pool
        self._agreement = Agreement(selector.model, selector.tagger) if self.has_agreement else None
        if self._validation is not None and self.has_agreement:
            self.set_aside = np.flatnonzero(np.isin(pool.keys, self._validation.words.keys))
            if len(self.set_aside) == len(pool):
                raise AlnerError("All of the pool is in the validation set, which is never asked. Give other text.")

    def note_selected(self, words: Words, rng: Generators) -> None:
        if self._agreement:
            self._agreement.note_selected(words, rng("selected"))

    def after_fit(self, examples: Examples, labelled: Labelled, free: Ints, rng: Generators) -> None:
        point = {"round": len(self.history)} | _costs([pair for pair in labelled if not pair[1].answer.audit])
        if self._agreement:
            if self._validation is None and not len(self.set_aside) and self._tagger.is_fitted:
                size = min(self._validation_size, int(_MAX_SET_ASIDE * len(free)))
                self.set_aside = np.sort(rng("validation").choice(free, size, replace=False))
            words = self._pool.take(self.set_aside) if self._validation is None else self._validation.words
            point |= self._agreement.after_fit(examples, words, rng("monitor"))
        self.audit(labelled)
        if self.estimate:
            point |= dict(zip(("f1_estimate", "f1_low", "f1_high"), self.estimate.f1, strict=True))
        readings = [*self.history, point]
        self.history.append(point | {f"stop_{rule.name}": int(rule(readings)) for rule in self._rules})

    def audit(self, labelled: Labelled) -> None:
        audited = [(sentence, entry) for sentence, entry in labelled if entry.answer.audit]
        self.estimate = _estimate(self._tagger, audited) if audited and self._tagger.is_fitted else None

    def state(self) -> Checkpoint:
        parts = {"agreement": self._agreement.state()} if self._agreement else {}
        return Checkpoint({"history": self.history.copy()}, {"set_aside": self.set_aside}).with_parts(parts)

    def restore(self, state: Checkpoint) -> None:
        """The rule is applied to the saved readings again, since its settings may have changed."""
        self.history, self.set_aside = state.values["history"], np.union1d(self.set_aside, state.arrays["set_aside"])
        for end, point in enumerate(self.history, 1) if self.stopping else ():
            point |= {
                f"stop_{rule.name}": int(rule(self.history[:end])) for rule in self._rules if rule is self.stopping
            }
        if self._agreement and (agreement := state.part("agreement")):
            self._agreement.restore(agreement)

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


def _estimate(tagger: Tagger, audited: Labelled) -> Estimate:
    sample = Corpus([sentence.alone() for sentence, _ in audited])
    tagger.prepare(sample.words)
    gold = [exported(sentence, entry, None) for sentence, entry in audited]
    found = [list(filter(own.was_asked, spans)) for own, spans in zip(gold, tagger.spans(sample), strict=True)]
    return estimate([outermost(own.spans) for own in gold], found, np.random.default_rng(0))
