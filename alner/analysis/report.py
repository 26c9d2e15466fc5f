"""One self-contained page about some runs."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from alner.analysis import figures, measures
from alner.analysis.comparison import value_at
from alner.analysis.curves import GRID_STEPS
from alner.analysis.ranks import rankable, ranking
from alner.analysis.runs import Runs
from alner.analysis.standings import UNITS, Standings, interval
from alner.analysis.tables import about_the_ranking, ranking_as_text
from alner.errors import AlnerError, require_choice, require_score
from alner.storage import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("pdf", "svg", "png")


@dataclass
class Section:
    title: str
    note: str = ""
    figures: dict[str, "Figure"] = field(default_factory=dict)
    table: pd.DataFrame | None = None


class Comparison(Standings):
    """The sections of the page for runs on one pool and test set."""

    def sections(self) -> list[Section]:
        other = "tokens_asked" if self.unit == "seconds" else "seconds"
        learning = {f"f1-by-{unit}": figures.learning_curves(self.runs, unit) for unit in (self.unit, other)}
        times = {name: figures.learning_curves(self.runs, self.unit, name) for name in ("fit_time", "select_time")}
        traits = measures.sample_traits(self.runs)
        return [
            Section("Learning curves", "Means over seeds. A band runs from the lowest seed to the highest.", learning),
            Section(f"Scores at {self.reach:,.0f} {UNITS[self.unit]}", self._about_scores(), table=self._scores()),
            *self._reuse(),
            Section(
                f"The cost of F1 {self.target:.2f}",
                "On the mean curve of the seeds shared with the baseline, with the saving and its 95% interval.",
                table=self._costs() if self.target else None,
            ),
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

    def _costs(self) -> pd.DataFrame:
        def cell(row: Any) -> str:
            if np.isnan(row.cost):
                return "never reached"
            if row.strategy == row.baseline:
                return f"{row.cost:,.0f}"
            if np.isnan(row.saving):
                return f"{row.cost:,.0f}; {row.why}"
            return f"{row.cost:,.0f}, saves {row.saving:.0%}" + interval(row.low, row.high, ".0%")

        cells = self.savings.assign(cell=self.savings.apply(cell, axis=1))
        table = cells.pivot(index="strategy", columns="unit", values="cell")
        return table.loc[list(self.groups), list(GRID_STEPS)].rename(columns=UNITS).assign(baseline=self.baselines)

    @property
    def _start(self) -> float:
        return max(self.reach / 3, *(run.curve[0][self.unit] for run in self.runs.all))

    def _about_scores(self) -> str:
        return (
            "The gain is in F1 over the baseline. RAI is the relative increase in the area under the curve from "
            f"{self._start:,.0f} on, in percent. Both have their 95% interval."
        )

    def _scores(self) -> pd.DataFrame:
        gains = self.against_baselines(lambda base: measures.rai(self.runs, base, self._start, self.reach, self.unit))
        gains = gains.set_index("strategy")
        rows = {}
        for name, curves in self.curves.items():
            scores = ("precision", "recall", "f1", "macro_f1")
            row = {"seeds": len(curves)} | {s: f"{value_at(self.reach, self.unit, s, curves):.3f}" for s in scores}
            gain = gains.loc[name]
            rai = gain.why if np.isnan(gain.rai) else f"{gain.rai:.1f}" + interval(gain.low, gain.high, ".1f")
            rows[name] = row | {"gain": self.gain_of(name), "RAI": "" if name == gain.baseline else rai}
            rows[name]["baseline"] = "" if name == gain.baseline else gain.baseline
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
    overall = None
    if corpora := rankable(runs):
        table = ranking_as_text(ranking(runs, unit, baseline), corpora[0].display_names(None))
        overall = Section("Over all corpora", about_the_ranking(corpora), table=table)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["as_uri"] = _as_uri
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    write_text(path, template.render(overall=overall, parts=parts, problems=problems))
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
