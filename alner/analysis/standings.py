"""How strategies stand against their baselines: first at equal cost, and then at equal F1."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from alner.analysis import measures
from alner.analysis.comparison import value_at
from alner.analysis.curves import best_held, fitting_step
from alner.analysis.runs import Runs
from alner.errors import AlnerError, require_choice, require_score

UNITS = {
    "tokens_asked": "tokens asked",
    "tokens_read": "tokens read",
    "sentences": "sentences",
    "seconds": "seconds (modelled, unless recorded)",
}
_GIVEN_UP = 0.03  # of F1: how much lower the target may be, so that every seed reaches it and there is an interval


class Standings:
    """Runs on one pool and test set, compared.

    The default target is the best F1 that every strategy reaches and holds. It is 0, which means none, if the seed set
    gives that already.
    """

    def __init__(self, runs: Runs, unit: str | None, baseline: str | None, target: float | None) -> None:
        self.runs, self.groups = runs, runs.by_strategy()
        self.name = runs.all[0].provenance.get("name", "a corpus")
        self.curves = {name: [run.curve for run in own.values()] for name, own in self.groups.items()}
        self.unit = unit or runs.all[0].config["loop"]["budget_unit"]
        require_choice("--unit", self.unit, UNITS)
        require_score("--target", target, 0.8)
        self.baselines = {name: self._named(baseline) if baseline else self._random_like(name) for name in self.groups}
        self.reach = min(run.curve[-1][self.unit] for run in runs.all)
        self.target = target or self._telling_target()
        self.gains = self.against_baselines(lambda base: measures.gains(runs, base, self.reach, self.unit))
        self.savings = self.against_baselines(lambda base: measures.savings(runs, base, self.target, fine=True))

    def verdict(self) -> str:
        """Say which strategy is ahead at equal cost, by how much, and what it saves."""
        scores = {name: value_at(self.reach, self.unit, "f1", curves) for name, curves in self.curves.items()}
        at = f"{self.reach:,.0f} {UNITS[self.unit]}"
        if len(scores) == 1:
            return f"The strategy reaches F1 {max(scores.values()):.3f} at {at}; there is no other to compare it with."
        rivals = [name for name in scores if self.baselines[name] != name]
        if not rivals or (self.gains.gain.isna() | (self.gains.strategy == self.gains.baseline)).all():
            best = max(scores, key=scores.__getitem__)
            why = (
                self.gains.set_index("strategy").why[rivals[0]]
                if rivals
                else "none has its own tagger's random run to beat"
            )
            return f"“{best}” is ahead, with F1 {scores[best]:.3f} at {at}. No gain can be given, since {why}."
        row = self.gains.loc[self.gains[self.gains.strategy.isin(rivals)].gain.idxmax()]
        standing = f"“{row.strategy}” has F1 {scores[row.strategy]:.3f} and “{row.baseline}” {scores[row.baseline]:.3f}"
        return f"At {at}, {standing}, a gain of {row.gain:+.3f}; {_doubt(row, '+.3f')}. {self._saving(row.strategy)}"

    def gain_of(self, name: str) -> str:
        """A strategy's gain with its interval, or why it has none. It is empty for a baseline."""
        row = self.gains.set_index("strategy").loc[name]
        if name == row.baseline:
            return ""
        return row.why if np.isnan(row.gain) else f"{row.gain:+.3f}" + interval(row.low, row.high, "+.3f")

    def saving_of(self, name: str) -> pd.Series:
        """A strategy's row of `savings`, in the chosen unit."""
        return self.savings.set_index(["strategy", "unit"]).loc[name, self.unit]

    def _saving(self, name: str) -> str:
        if not self.target:
            return "No saving can be given, since a strategy hardly gets past the F1 of its first round."
        row = self.saving_of(name)
        if np.isnan(row.saving):
            return f"No saving at F1 {self.target:.2f} can be given, since {row.why}."
        amount = f"{abs(row.saving):.0%} {'fewer' if row.saving >= 0 else 'more'} {UNITS[self.unit]}"
        return f"“{name}” reaches F1 {self.target:.2f} with {amount} than “{row.baseline}”; {_doubt(row, '.0%')}."

    def _telling_target(self) -> float:
        every = [run.curve for run in self.runs.all]
        step = fitting_step(every, self.unit)
        of_means = min(best_held(curves, self.unit, step) for curves in self.curves.values())
        of_seeds = min(best_held([curve], self.unit, step) for curve in every)
        target = np.floor(100 * (of_seeds if of_means - _GIVEN_UP <= of_seeds <= of_means else of_means)) / 100
        at_first = min(np.mean([curve[0]["f1"] for curve in curves]) for curves in self.curves.values())
        return float(target) if target > at_first else 0.0

    def _named(self, baseline: str) -> str:
        matching = [name for name in self.groups if baseline.lower() in name.lower()]
        exact = [name for name in matching if name.lower() == baseline.lower()]
        if len(exact or matching) != 1:
            raise AlnerError(f"--baseline must be part of the name of one strategy: {'; '.join(self.groups)}.")
        return (exact or matching)[0]

    def _random_like(self, name: str) -> str:
        """Its own tagger's random sampling with the most settings in common, lest a model's gain pass for a strategy's.

        If only other taggers sample at random, it is its own baseline. If none does, the first strategy stands in.
        """
        runs = {other: next(iter(own.values())) for other, own in self.groups.items()}
        settings = runs[name].settings
        random = [other for other, run in runs.items() if run.is_random]
        if not random:
            return next(iter(runs))
        own = [other for other in random if runs[other].settings.get("model") == settings.get("model")]
        return max(own, key=lambda other: len(runs[other].settings.items() & settings.items()), default=name)

    def against_baselines(self, measure: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
        """Each strategy's rows of a measure, against its own baseline."""
        tables = pd.concat([measure(base).assign(baseline=base) for base in dict.fromkeys(self.baselines.values())])
        return tables[tables.baseline == tables.strategy.map(self.baselines)].reset_index(drop=True)


def _doubt(row: pd.Series, form: str) -> str:
    if np.isnan(row.low):
        return row.why
    chance = ", so this may be chance" if row.low <= 0 <= row.high else ""
    return f"over {row.seeds} seeds, the 95% interval is {row.low:{form}} to {row.high:{form}}{chance}"


def interval(low: float, high: float, form: str) -> str:
    """An interval in brackets, or nothing if there is none."""
    return "" if np.isnan(low) else f" ({low:{form}} to {high:{form}})"
