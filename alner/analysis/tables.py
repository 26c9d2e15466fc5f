"""The table of results, for a paper."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alner.analysis.comparison import value_at
from alner.analysis.measures import mean_interval
from alner.analysis.ranks import rankable, ranking
from alner.analysis.runs import Runs
from alner.analysis.standings import UNITS, Standings, interval
from alner.errors import require_choice

_IN_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def results_table(
    runs: Runs,
    format: str = "markdown",
    *,
    unit: str | None = None,
    baseline: str | None = None,
    target: float | None = None,
    names: Mapping[str, str] | None = None,
) -> str:
    """Give a row for each strategy: its F1 at equal cost, its gain and its saving, each with its 95% interval.

    Runs on several corpora give the table of `ranking` instead.

    Args:
        runs: The finished runs.
        format: `markdown`, or `latex` for a `tabular` that needs the package booktabs.
        unit: The unit of cost. The default is that of the runs' budget.
        baseline: Part of the name of the strategy to compare with. The default is each tagger's random sampling.
        target: The F1 at which costs are compared. The default is the best that every strategy reaches.
        names: What to call strategies, by their names in `runs`.

    Returns:
        The table, followed by the reason for any figure that is missing: as a list, or as LaTeX comments.

    Raises:
        AlnerError: If the format or a name is unknown, or the runs are not comparable.

    Examples:
        >>> print(results_table(load_runs("outputs/sweep"), "latex", names={"acquisition=Random": "Random"}))
    """
    require_choice("The table's format", format, ("markdown", "latex"))
    written = _latex if format == "latex" else _markdown
    if corpora := rankable(runs):
        table = ranking_as_text(ranking(runs, unit, baseline), corpora[0].display_names(names)).reset_index()
        return written([list(table.columns), *table.to_numpy().tolist()], [about_the_ranking(corpora)])
    standings, shown = Standings(runs, unit, baseline, target), runs.display_names(names)
    heading = ["Strategy", "Seeds", f"F1 at {standings.reach:,.0f} {UNITS[standings.unit]}", "Gain in F1"]
    rows = [[*heading, f"Saving at F1 {standings.target:.2f}" if standings.target else "Saving", "Against"]]
    notes = []
    for name, curves in standings.curves.items():
        f1, low, high = mean_interval([value_at(standings.reach, standings.unit, "f1", [curve]) for curve in curves])
        low, high = np.clip([low, high], 0, 1)
        cells, reasons = (
            (["", "", ""], []) if standings.baselines[name] == name else _against_baseline(standings, name, shown)
        )
        rows.append([shown[name], str(len(curves)), f"{f1:.3f}" + interval(low, high, ".3f"), *cells])
        notes += [f"{shown[name]}: {why}." for why in dict.fromkeys(reasons) if why]
    return written(rows, notes)


def ranking_as_text(table: pd.DataFrame, shown: Mapping[str, str]) -> pd.DataFrame:
    """What `ranking` gives, with headings and figures to be read. `shown` has each strategy's name."""

    def text(value: float, form: str) -> str:
        return "" if np.isnan(value) else format(value, form)

    rows = {
        shown[row.Index]: {
            "Mean rank": f"{row.rank:.1f}",
            "Mean F1": f"{row.f1:.3f}",
            "p against the first": text(row.p_first, ".3f"),
            "Baseline": "" if row.baseline == row.Index else shown[row.baseline],
            "Gain": text(row.gain, "+.3f") + interval(row.low, row.high, "+.3f"),
            "p of the gain": text(row.p_baseline, ".3f"),
            "Labels saved": text(row.tokens_saved, ".0%"),
            "Modelled time saved": text(row.seconds_saved, ".0%"),
            "Computing (s)": f"{row.computing_seconds:,.0f}",
        }
        for row in table.itertuples()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Strategy")


def about_the_ranking(corpora: Sequence[Runs]) -> str:
    """Say what the ranking of these runs rests on."""
    pairs = sum(len({run.seed for run in corpus.all}) for corpus in corpora)
    return (
        f"F1 is the mean along the learning curve. The p-values are from Wilcoxon's signed-rank test over "
        f"{pairs} pairs of runs on {len(corpora)} corpora, with Holm's correction. A saving is missing unless every "
        "corpus gives one."
    )


def _against_baseline(standings: Standings, name: str, shown: Mapping[str, str]) -> tuple[list[str], list[str]]:
    gain, saving = standings.gains.set_index("strategy").loc[name], standings.saving_of(name)
    gained = "--" if np.isnan(gain.gain) else standings.gain_of(name)
    if not standings.target:
        return [gained, "--", shown[gain.baseline]], [gain.why, "a strategy hardly gets past the F1 of its first round"]
    saved = "--" if np.isnan(saving.saving) else f"{saving.saving:.0%}" + interval(saving.low, saving.high, ".0%")
    return [gained, saved, shown[gain.baseline]], [gain.why, saving.why]


def _markdown(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_|<\[&]", r"\\\g<0>", " ".join(text.split()))

    heading, *body = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    lines = [heading, "|---|" + "--:|" * (len(rows[0]) - 1), *body]
    return "\n".join(lines + [""] * bool(notes) + [f"- {escaped(note)}" for note in notes]) + "\n"


def _latex(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", " ".join(text.split()).translate(str.maketrans(_IN_LATEX)))

    heading, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule", heading, r"\midrule", *body]
    comments = [f"% {' '.join(note.split())}" for note in notes]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", *comments]) + "\n"
