"""One self-contained page about some runs."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from alner.analysis import figures, measures
from alner.analysis.comparison import value_at
from alner.analysis.curves import GRID_STEPS, Curve, mean_curve
from alner.analysis.runs import Runs
from alner.errors import AlnerError, require_choice, require_score
from alner.storage import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("pdf", "svg", "png")
_UNITS = {
    "tokens_asked": "tokens asked",
    "tokens_read": "tokens read",
    "sentences": "sentences",
    "seconds": "seconds (modelled, unless recorded)",
}


@dataclass
class Section:
    title: str
    note: str = ""
    figures: dict[str, "Figure"] = field(default_factory=dict)
    table: pd.DataFrame | None = None


class Comparison:
    """Runs on one pool and test set. The default target is the best F1 that every run reaches and holds."""

    def __init__(self, runs: Runs, unit: str | None, baseline: str | None, target: float | None) -> None:
        self.runs, self.groups = runs, runs.by_strategy()
        self.curves = {name: [run.curve for run in own.values()] for name, own in self.groups.items()}
        self.unit = unit or runs.all[0].config["loop"]["budget_unit"]
        require_choice("--unit", self.unit, _UNITS)
        self.baselines = {name: self._named(baseline) if baseline else self._random_like(name) for name in self.groups}
        self.reach = min(run.curve[-1][self.unit] for run in runs.all)
        held = [score for run in runs.all if (score := self._held(run.curve))]
        self.target = target or np.floor(100 * min(held, default=0)) / 100
        self.savings = self._against_baselines(lambda base: measures.savings(runs, base, self.target))
        self.name = runs.all[0].provenance.get("name", "a corpus")

    def verdict(self) -> str:
        scores = {name: value_at(self.reach, self.unit, "f1", curves) for name, curves in self.curves.items()}
        best, unit = max(scores, key=scores.__getitem__), _UNITS[self.unit]
        plainly = f"F1 {scores[best]:.3f} at {self.reach:,.0f} {unit}"
        if len(scores) == 1:
            return f"The strategy reaches {plainly}; there is no other to compare it with."
        rows = self.savings[(self.savings.unit == self.unit) & (self.savings.strategy != self.savings.baseline)]
        if (rows := rows.dropna(subset="saving")).empty or not self.target:
            return f"“{best}” is ahead, with {plainly}" + (
                f"; no saving at F1 {self.target:.2f} can be given." if self.target else "."
            )
        row = rows.loc[rows.saving.idxmax()]
        amount = f"{abs(row.saving):.0%} {'fewer' if row.saving >= 0 else 'more'} {unit} than “{row.baseline}”"
        if np.isnan(row.low):
            doubt = "there is no interval, which takes two seeds or more that all reach that score"
        else:
            doubt = f"over {row.seeds} seeds, the 95% interval is {row.low:.0%} to {row.high:.0%}"
            doubt += ", so this may be chance" if row.low <= 0 <= row.high else ""
        return f"“{row.strategy}” reaches F1 {self.target:.2f} with {amount}; {doubt}."

    def sections(self) -> list[Section]:
        other = "tokens_asked" if self.unit == "seconds" else "seconds"
        learning = {f"f1-by-{unit}": figures.learning_curves(self.runs, unit) for unit in (self.unit, other)}
        times = {name: figures.learning_curves(self.runs, self.unit, name) for name in ("fit_time", "select_time")}
        traits = measures.sample_traits(self.runs)
        return [
            Section("Learning curves", "Means over seeds. A band runs from the lowest seed to the highest.", learning),
            *self._reuse(),
            Section(
                f"The cost of F1 {self.target:.2f}",
                "On the mean curve of the seeds shared with the baseline, with the saving and its 95% interval.",
                table=self._costs(),
            ),
            Section(f"Scores at {self.reach:,.0f} {_UNITS[self.unit]}", self._about_rai(), table=self._scores()),
            *(
                Section(
                    f"Agreement: {name}",
                    "",
                    {f"agreement-{number}": figures.agreement_curves(self.runs, name, self.unit)},
                )
                for number, (name, curves) in enumerate(self.curves.items(), 1)
                if any("vsa" in curve[-1] for curve in curves)
            ),
            Section("F1 by type", "At the same cost, with the mean number of labelled mentions.", table=self._types()),
            Section(
                "The selected sentences",
                "Over each whole run, without its seed set.",
                table=traits.drop(columns="seed").groupby("strategy", sort=False).mean().round(2)
                if len(traits)
                else None,
            ),
            Section("Round times", "As measured during the runs, on a machine that may have been busy.", times),
            Section("Runs", table=self.runs.runs.set_index("run")[["strategy", "seed", "rounds"]]),
        ]

    def _reuse(self) -> Iterator[Section]:
        for consumer, runs in self.runs.by_consumer().items():
            figure = figures.learning_curves(runs, self.unit, "consumer_f1")
            yield Section(f"{consumer} as the consumer", "", {f"consumer-{consumer}": figure})
        if not (matrix := measures.reu_matrix(self.runs, self._start, self.reach, self.unit)).empty:
            note = (
                f"REU from {self._start:,.0f} on, with a column for each consumer: 0 is as good as its own sample, and "
                "-1 as a random one. A column is empty if its own sample is no better than a random one."
            )
            yield Section("Sample reuse", note, table=matrix.map(lambda reu: "" if np.isnan(reu) else f"{reu:.2f}"))

    def _named(self, baseline: str) -> str:
        matching = [name for name in self.groups if baseline.lower() in name.lower()]
        exact = [name for name in matching if name.lower() == baseline.lower()]
        if len(exact or matching) != 1:
            raise AlnerError(f"--baseline must be part of the name of one strategy: {'; '.join(self.groups)}.")
        return (exact or matching)[0]

    def _random_like(self, name: str) -> str:
        """Random sampling with the most settings in common, lest a model's gain pass for a strategy's; or the first."""
        runs = {other: next(iter(own.values())) for other, own in self.groups.items()}
        random = [other for other, run in runs.items() if run.is_random] or [*runs][:1]
        return max(random, key=lambda other: len(runs[other].settings.items() & runs[name].settings.items()))

    def _against_baselines(self, measure: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
        tables = pd.concat([measure(base).assign(baseline=base) for base in dict.fromkeys(self.baselines.values())])
        return tables[tables.baseline == tables.strategy.map(self.baselines)].reset_index(drop=True)

    def _held(self, curve: Curve) -> float:
        scores = mean_curve([curve], self.unit)[1]
        return max((scores[start : start + 3].min() for start in range(len(scores) - 2)), default=0.0)

    def _costs(self) -> pd.DataFrame:
        def cell(row: Any) -> str:
            if np.isnan(row.cost):
                return "never reached"
            if row.strategy == row.baseline or np.isnan(row.saving):
                return f"{row.cost:,.0f}"
            return f"{row.cost:,.0f}, saves {row.saving:.0%}" + _range(row.low, row.high, ".0%")

        cells = self.savings.assign(cell=self.savings.apply(cell, axis=1))
        table = cells.pivot(index="strategy", columns="unit", values="cell")
        return table.loc[list(self.groups), list(GRID_STEPS)].rename(columns=_UNITS).assign(baseline=self.baselines)

    @property
    def _start(self) -> float:
        return max(self.reach / 3, *(run.curve[0][self.unit] for run in self.runs.all))

    def _about_rai(self) -> str:
        return f"RAI is the relative increase in the area under the curve from {self._start:,.0f} on, in percent."

    def _scores(self) -> pd.DataFrame:
        gains = self._against_baselines(lambda base: measures.rai(self.runs, base, self._start, self.reach, self.unit))
        gains = gains.set_index("strategy")
        rows = {}
        for name, curves in self.curves.items():
            scores = ("precision", "recall", "f1", "macro_f1")
            row = {"seeds": len(curves)} | {s: f"{value_at(self.reach, self.unit, s, curves):.3f}" for s in scores}
            gain = gains.loc[name]
            known = name != gain.baseline and not np.isnan(gain.rai)
            rows[name] = row | {"RAI": f"{gain.rai:.1f}" + _range(gain.low, gain.high, ".1f") if known else ""}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")

    def _types(self) -> pd.DataFrame | None:
        if (types := self.runs.types).empty:
            return None
        costs = self.runs.curves[["run", "round", self.unit]]
        at_reach = (
            types.merge(costs)
            .groupby(["strategy", "type", "run"], sort=False)
            .apply(
                lambda own: pd.Series({c: np.interp(self.reach, own[self.unit], own[c]) for c in ("f1", "labelled")})
            )
        )
        means = at_reach.groupby(["type", "strategy"], sort=False).mean()
        return means.apply(lambda row: f"{row.f1:.3f} ({row.labelled:,.0f})", axis=1).unstack(fill_value="", sort=False)


def write_report(
    runs: Runs,
    path: Path,
    *,
    unit: str | None = None,
    baseline: str | None = None,
    target: float | None = None,
    figures_to: Path | None = None,
    figure_format: str = "pdf",
) -> list[str]:
    """Write the page, and the figures too if a folder is given. Gives the verdicts, one for each pool and test set."""
    require_choice("--format", figure_format, FORMATS)
    require_score("--target", target, 0.8)
    groups, left_out = runs.comparable()
    problems = dict.fromkeys(runs.failed, "it failed; its error.txt says why")
    problems = {run.path: reason for run, reason in left_out.items()} | problems
    if not groups:
        raise AlnerError(f"No run is finished: {'; '.join(f'{path}: {why}' for path, why in problems.items())}.")
    named = [baseline if number == 0 or _has(group, baseline) else None for number, group in enumerate(groups)]
    comparisons = [Comparison(group, unit, name, target) for group, name in zip(groups, named, strict=True)]
    parts = [(comparison, comparison.sections()) for comparison in comparisons]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["as_uri"] = _as_uri
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    write_text(path, template.render(parts=parts, problems=problems))
    for number, (_, sections) in enumerate(parts, 1) if figures_to else ():
        for name, figure in (item for section in sections for item in section.figures.items()):
            with replacing(Path(figures_to or "") / f"{number}-{name}.{figure_format}") as draft:
                save(figure, draft, figure_format)
    return [comparison.verdict() for comparison in comparisons]


def _has(runs: Runs, baseline: str | None) -> bool:
    return any(str(baseline).lower() in name.lower() for name in runs.strategy.values())


def save(figure: "Figure", file: Path | io.BytesIO, figure_format: str) -> None:
    import matplotlib

    with matplotlib.rc_context({"pdf.fonttype": 42}):  # TrueType, since publishers refuse Type 3
        figure.savefig(file, format=figure_format, dpi=300)


def _as_uri(figure: "Figure") -> str:
    save(figure, buffer := io.BytesIO(), "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _range(low: float, high: float, form: str) -> str:
    return "" if np.isnan(low) else f" ({low:{form}} to {high:{form}})"
