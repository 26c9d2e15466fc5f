"""Leads a learner to its goal: reading by risk, freezing the machine's labels, sampling, and trying again."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from alner.acquisition import Candidates, Top
from alner.arrays import Floats, Ints
from alner.certification import bounds
from alner.certification.certificate import rounded_down
from alner.certification.frozen import Frozen
from alner.certification.goal import Goal
from alner.certification.result import under
from alner.certification.verdict import Verdict, errors_in, verdict_on
from alner.corpus import Span
from alner.loop.finishing import planning
from alner.loop.finishing.outlook import COMPARED, Hours, Outlook, Stage
from alner.loop.finishing.reading import Reading
from alner.loop.finishing.survey import Survey
from alner.storage import Checkpoint

if TYPE_CHECKING:
    from alner.loop.engine import Engine

_MEMORY = 150  # sentences, over which the comparison of expected and real errors fades
_PRIOR = 10  # errors, which that comparison starts from
_FEWEST_CHECKED = 40  # sentences in it, before labels are frozen
_SAMPLES_PRIOR = 3  # errors, with which the model's expectation counts against a sample's findings
_GIVING_UP = 0.8  # of the time that a sample still needs: what going on with a new one must take at most
_RANGE = (0.45, 1.35)  # factors on a forecast
_FIRST_RANGE = (0.4, 1.8)  # the same before there is a model
_VOIDED = {
    "text": "The text has changed",
    "types": "The types have changed",
    "goal": "The goal's measure or types have changed",
}


@dataclass(frozen=True)
class Standing:
    """Where the work stands after the answers so far."""

    reading: Reading
    verdict: Verdict | None
    """None until the machine's labels are frozen, or all is read."""
    owed: Ints
    """The rows that people must read since no frozen labels stand for them, such as those of withdrawn answers."""
    blocking: list[int]
    """The skipped rows without which there can be no certificate."""
    stage: Stage


class Finisher:
    """The part of an engine that has a goal. A project, a simulation and a program all work through it."""

    def __init__(self, engine: Engine, goal: Goal) -> None:
        self.goal = goal
        self.frozen: Frozen | None = None
        self.given_up: list[dict[str, Any]] = []
        """The samples that have failed since the last certificate, as `sample_summary` gave them."""
        self._engine = engine
        self._basis: dict[str, str] = {}  # what the samples are about
        self._voided = ""
        self._sample: dict[str, Any] | None = None  # the present one's summary
        self._has_certified = False  # whether it has met the goal
        self._freezes = 0
        self._checks = np.zeros((2, 2))  # expected and real, for misses and false spans
        self._checked = 0
        self._caution = np.ones(2)  # by how much a sample has shown those checks to flatter
        self._survey: Survey | None = None
        self._standing: tuple[object, Standing] | None = None
        self._fingerprint: tuple[object, str] = None, ""

    def standing(self) -> Standing:
        """Work out where the answers so far have led. A change of the text or the types voids the samples."""
        ledger = self._engine.ledger
        self._follow_basis()
        if self._standing is None or self._standing[0] != (ledger.version, self.frozen):
            self._standing = (ledger.version, self.frozen), self._stand(Reading.of(ledger))
            verdict = self._standing[1].verdict
            self._sample = self.sample_summary(verdict) if verdict and verdict.sampled else None
            self._has_certified = bool(verdict and verdict.meets(self.goal))
        return self._standing[1]

    def before_fit(self) -> None:
        """Compare the last model's expectations with the answers that have come since."""
        if self.frozen or (survey := self._survey) is None:
            return
        read = self.standing().reading.whole
        for place in np.flatnonzero(np.isin(survey.rows, list(read))).tolist():
            row = int(survey.rows[place])
            found = errors_in(self._engine.pool[row].text, read[row], survey.spans_of(row), self.goal)
            expected = survey.found.misses[place], survey.found.false_spans[place]
            self._checks = self._checks * (1 - 1 / _MEMORY) + [expected, list(map(len, found))]
            self._checked += 1

    def after_fit(self) -> None:
        """Freeze the machine's labels if a sample is now the quickest way, or give up one that has become too slow."""
        self._survey = None
        standing = self.standing()
        if standing.stage == "certified":
            self._voided = ""
        elif self.frozen is None:
            survey = self._surveyed()
            plan = survey and planning.quickest(survey.rest(self._factors), self.goal, len(self.given_up))
            if survey and plan and not plan.reading and self._checked >= _FEWEST_CHECKED:
                self._freeze(survey, standing.reading)
        elif standing.verdict and self._is_hopeless(standing.verdict):
            self._caution = self._caution * np.maximum(self._surprise(standing.verdict), 1)
            self._end_sample()

    def choose(self, n: int, rng: np.random.Generator) -> Ints | None:
        """The rows to ask next. None while there is no model to tell the risks."""
        engine, standing = self._engine, self.standing()
        is_out = np.zeros(len(engine.pool), dtype=bool)
        is_out[[*standing.reading.whole, *standing.reading.skipped]] = True
        is_out[engine.ledger.rows(engine.ledger.pending)] = True
        if standing.stage in ("certified", "waiting"):
            return standing.owed[~is_out[standing.owed]][:n]
        if self.frozen and standing.verdict:
            sample = () if self._may_suffice(standing) else self.frozen.rows
            in_order = np.concatenate([standing.owed, sample]).astype(np.int64)
            return in_order[~is_out[in_order]][:n]
        if (survey := self._surveyed()) is None:
            return None if len(engine.free()) else np.flatnonzero(~is_out)[:n]
        is_free = ~is_out[survey.rows]
        rows, words = survey.rows[is_free], engine.pool.words
        asked = words.take(np.flatnonzero(is_out))
        candidates = Candidates(words.take(rows), survey.priority[is_free], engine.selector.tagger, asked, rng)
        selection = engine.selector.selection if engine.selector.selection.uses_utility else Top()
        chosen = rows[selection(candidates, n)] if len(rows) and n else rows[:0]
        return chosen if len(chosen) else np.flatnonzero(~is_out)[:n]  # only repeats are left

    def outlook(self) -> Outlook:
        """Say how far the goal is."""
        engine, standing = self._engine, self.standing()
        verdict, read = standing.verdict, len(standing.reading.whole)
        goals = [self.goal, *(replace(self.goal, recall=recall) for recall in COMPARED)]
        by_hand, seconds, factors = self._forecasts(standing, goals)
        hours = [_as_range(each, by_hand, factors) for each in seconds]
        return Outlook(
            standing.stage,
            read,
            len(engine.pool) - read,
            hours[0],
            by_hand / 3600,
            dict(zip(COMPARED, hours[1:], strict=True)),
            read_it_all=standing.stage == "reading"
            and seconds[0] >= planning.WORTHWHILE * by_hand
            and self._has_few_entities(),
            sampled=verdict.sampled if verdict else 0,
            recall=verdict and rounded_down(verdict.recall),
            precision=verdict and rounded_down(verdict.precision),
            awaited=tuple([engine.pool[row].id for row in standing.blocking] or self._last_pending(standing)),
            voided="" if standing.stage == "certified" else self._voided,
        )

    def sample_summary(self, verdict: Verdict) -> dict[str, Any]:
        """Describe the present sample as JSON values."""
        assert self.frozen
        return {
            "sentences": verdict.sampled,
            "drawn_from": len(self.frozen.rows),
            "misses": sum(len(each.misses) for each in verdict.errors.values()),
            "false_spans": sum(len(each.false_spans) for each in verdict.errors.values()),
            "risk": round(sum(bounds.risks(len(self.given_up))), 10),
        }

    def state(self) -> Checkpoint:
        """All that must outlast the learner. The frozen labels are its part `frozen`."""
        values = {
            "basis": self._basis,
            "given_up": self.given_up.copy(),
            "voided": self._voided,
            "checked": self._checked,
            "sample": self._sample,
            "has_certified": self._has_certified,
            "freezes": self._freezes,
        }
        values |= {"checks": self._checks.tolist(), "caution": self._caution.tolist()}
        return Checkpoint(values).with_parts({"frozen": self.frozen.state()} if self.frozen else {})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave. The goal's recall and precision may have changed since."""
        values = state.values
        self._basis, self._voided, self._checked = values["basis"], values["voided"], values["checked"]
        self.given_up = list(values["given_up"])
        self._checks = np.array(values["checks"])
        self._caution = np.array(values["caution"])
        self.frozen = Frozen.restored(frozen) if (frozen := state.part("frozen")) else None
        self._sample, self._has_certified, self._freezes = values["sample"], values["has_certified"], values["freezes"]
        if self.frozen is None:  # they may have been deleted, as by a project's reset
            self._end_sample()
        self._survey = None

    @property
    def _factors(self) -> Floats:
        """The real misses, and the real false spans, for each one that the model expects."""
        expected, real = self._checks + _PRIOR
        return self._caution * real / expected * [self._engine.fitting.student.tagger.unseen_misses, 1]

    def _follow_basis(self) -> None:
        pool = self._engine.pool
        if self._fingerprint[0] is not pool:
            self._fingerprint = (
                pool,
                hashlib.sha256(pool.words.keys.tobytes() + pool.fingerprint().encode()).hexdigest(),
            )
            self._survey = None
        types = self._engine.ledger.types
        basis = {"text": self._fingerprint[1], "types": repr(types and sorted(types))}
        basis["goal"] = repr((self.goal.measure, self.goal.types))
        if basis == self._basis:
            return
        if self.frozen:
            cause = next(words for name, words in _VOIDED.items() if basis[name] != self._basis[name])
            self._voided = f"{cause}, so the earlier sample and any certificate are void."
        self._basis = basis
        self._end_sample()
        self._survey = self._standing = None

    def _end_sample(self) -> None:
        """A failed one has spent its risk, whatever ends it. After a certificate, the next is a claim of its own."""
        self.given_up = [] if self._has_certified else [*self.given_up, *filter(None, [self._sample])]
        self.frozen = self._sample = None
        self._has_certified = False

    def _stand(self, reading: Reading) -> Standing:
        pool, frozen = self._engine.pool, self.frozen
        is_open = np.ones(len(pool), dtype=bool)
        is_open[list(reading.whole)] = False
        if frozen is None:
            rest = np.flatnonzero(is_open)
            if len(rest) > len(reading.skipped):
                return Standing(reading, None, rest[:0], [], "reading")
            verdict = None if len(rest) else verdict_on(pool, reading.whole, None, self.goal, 0)
            return Standing(reading, verdict, rest[:0], rest.tolist(), "waiting" if len(rest) else "certified")
        is_open[frozen.rows] = False
        for row, labels in reading.in_part.items():  # labels that came after the freezing must change none of those
            spans = frozen.spans_of(row, pool[row])
            is_open[row] |= {*map(Span._make, labels.spans), *under([labels], spans)} != set(spans)
        owed = np.flatnonzero(is_open)
        verdict = verdict_on(pool, reading.whole, frozen, self.goal, len(self.given_up))
        is_met = verdict.meets(self.goal)
        next_drawn = [] if is_met else frozen.rows[verdict.sampled : verdict.sampled + 1].tolist()
        blocking = sorted(reading.skipped.intersection([*owed.tolist(), *next_drawn]))
        stage: Stage = "certified" if is_met and not len(owed) else "sampling"
        return Standing(reading, verdict, owed, blocking, "waiting" if blocking else stage)

    def _surveyed(self) -> Survey | None:
        """The present model's survey. None without a model, or once all is read."""
        engine, reading = self._engine, self.standing().reading
        if self._survey is None and engine.has_model and len(reading.whole) < len(engine.pool):
            self._survey = Survey(
                engine.selector.tagger, engine.pool, reading, self.goal, engine.time_model(), engine.prepare
            )
        return self._survey

    def _freeze(self, survey: Survey, reading: Reading) -> None:
        """A pending sentence may have been shown with suggestions, so it is left out, and must be read."""
        engine = self._engine
        left_out = [*reading.whole, *engine.ledger.rows(engine.ledger.pending).tolist()]
        if len(rows := np.delete(np.arange(len(engine.pool)), left_out)):
            self.frozen = survey.frozen(rows, self._factors, engine.rng(f"sample {self._freezes}"))
            self._freezes += 1

    def _may_suffice(self, standing: Standing) -> bool:
        """Whether the sample proves the goal, or will if the pending sentences turn out to have no errors."""
        assert self.frozen and standing.verdict
        pool, ledger = self._engine.pool, self._engine.ledger
        hoped = {row: self.frozen.spans_of(row, pool[row]) for row in ledger.rows(ledger.pending).tolist()}
        if standing.verdict.meets(self.goal) or not hoped:
            return standing.verdict.meets(self.goal)
        verdict = verdict_on(pool, hoped | standing.reading.whole, self.frozen, self.goal, len(self.given_up))
        return verdict.meets(self.goal)

    def _last_pending(self, standing: Standing) -> list[str]:
        """The pending sentences, if the goal needs only their answers."""
        if standing.stage != "sampling" or not self._may_suffice(standing):
            return []
        pending = self._engine.ledger.pending
        return list(pending) if pending.keys() >= set(self._engine.ids(standing.owed)) else []

    def _surprise(self, verdict: Verdict) -> Floats:
        """The misses and the false spans in the sample, for each one that was expected at the freezing."""
        assert self.frozen
        summary, share = self.sample_summary(verdict), verdict.sampled / len(self.frozen.rows)
        pairs = [(summary[name], share * self.frozen.expected[name]) for name in ("misses", "false_spans")]
        return np.array([(found + _SAMPLES_PRIOR) / (expected + _SAMPLES_PRIOR) for found, expected in pairs])

    def _seconds_of_sample(self, verdict: Verdict, goal: Goal) -> float:
        """Predict how much longer the present sample takes."""
        assert self.frozen
        if verdict.meets(goal):
            return 0.0
        expected, rows = self.frozen.expected, self.frozen.rows
        misses, false_spans = self._surprise(verdict) * [expected["misses"], expected["false_spans"]]
        size = float(self.frozen.sizes.mean())
        share = planning.sample_share(misses, false_spans, expected["entities"], size, goal, len(self.given_up))
        done = verdict.sampled / len(rows)
        return min(max(share - done, done / 5), 1 - done) * expected["seconds"]

    def _plan_after_giving_up(self, verdict: Verdict, goal: Goal) -> float:
        if (survey := self._surveyed()) is None:
            return math.inf
        rest = survey.rest(self._factors * np.maximum(self._surprise(verdict), 1))
        return planning.quickest(rest, goal, len(self.given_up) + 1).seconds

    def _is_hopeless(self, verdict: Verdict) -> bool:
        left = self._seconds_of_sample(verdict, self.goal)
        is_refuted = math.isinf(verdict.misses_left)
        return is_refuted or (left > 0 and self._plan_after_giving_up(verdict, self.goal) < _GIVING_UP * left)

    def _has_few_entities(self) -> bool:
        """Whether even a model without errors would need a sample of half the unread text, or more."""
        lengths = self._engine.pool.words.lengths
        survey = self._surveyed()
        rest = survey.rest(self._factors) if survey else planning.typical_rest(lengths, self._engine.time_model())
        return planning.sample_share(0, 0, rest.entities, rest.mean_size, self.goal, len(self.given_up)) > 0.5

    def _forecasts(self, standing: Standing, goals: list[Goal]) -> tuple[float, list[float], tuple[float, float]]:
        """The seconds by hand, those that are left for each goal, and the factors that make a range of those."""
        engine, verdict = self._engine, standing.verdict
        if len(standing.reading.whole) == len(engine.pool):
            return 0.0, [0.0] * len(goals), _RANGE
        if self.frozen and verdict:
            owed = len(standing.owed) * self.frozen.expected["seconds"] / len(self.frozen.rows)
            by_hand = owed + self.frozen.expected["seconds"] * (1 - verdict.sampled / len(self.frozen.rows))
            seconds = [self._seconds_of_sample(verdict, goal) for goal in goals]
            quicker = [
                own and min(own, self._plan_after_giving_up(verdict, goal))
                for own, goal in zip(seconds, goals, strict=True)
            ]
            return by_hand, [owed + own for own in quicker], _FIRST_RANGE
        survey = self._surveyed()
        lengths = np.delete(engine.pool.words.lengths, list(standing.reading.whole))
        rest = survey.rest(self._factors) if survey else planning.typical_rest(lengths, engine.time_model())
        seconds = [planning.quickest(rest, goal, len(self.given_up)).seconds for goal in goals]
        return float(rest.seconds.sum()), seconds, _RANGE if survey else _FIRST_RANGE


def _as_range(seconds: float, by_hand: float, factors: tuple[float, float]) -> Hours:
    """Near the time by hand, there is less to be unsure of."""
    low = seconds * (factors[0] + (0.8 - factors[0]) * (seconds / by_hand) ** 4) if by_hand else 0.0
    return low / 3600, min(factors[1] * seconds, 1.1 * by_hand) / 3600
