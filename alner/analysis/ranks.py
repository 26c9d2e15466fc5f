"""Strategies ranked over several corpora, with paired tests."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from alner.analysis import measures
from alner.analysis.comparison import value_at
from alner.analysis.curves import Curve
from alner.analysis.runs import Run, Runs
from alner.analysis.standings import Standings
from alner.arrays import Floats
from alner.errors import AlnerError


def ranking(runs: Runs, unit: str | None = None, baseline: str | None = None) -> pd.DataFrame:
    """Rank the strategies that were run on every corpus, by their mean F1 along the learning curve.

    On each corpus, only the seeds that all of those strategies share count. A *pair* is two strategies' runs with one
    corpus and seed. The tests are Wilcoxon's signed-rank test over the pairs, and all the table's p-values together are
    corrected by Holm's method. They speak of these corpora, and not of others.

    Args:
        runs: Runs on two or more corpora. Unfinished and passive ones are left out.
        unit: The unit of cost. The default is that of the runs' budget.
        baseline: Part of the name of the strategy to compare with. The default is each tagger's random sampling.

    Returns:
        A row for each strategy, best first. `rank` is the mean over the corpora, where 1 is the best. `f1` is the mean
        along the curve. `gain` is that less the `baseline`'s, with its 95% interval from `low` to `high`.
        `p_baseline` tests the gain, and `p_first` the difference from the first row. `tokens_saved` and `seconds_saved`
        are the shares of the baseline's labels and modelled time that it saves, as geometric means over the corpora.
        `computing_seconds` is the mean time that a run spent on fitting and selecting.

    Raises:
        AlnerError: Unless two strategies have a seed in common on each of two or more corpora.

    Examples:
        >>> ranking(load_runs("outputs/benchmark")).round(3)
    """
    corpora = rankable(runs)
    if not corpora:
        raise AlnerError("A ranking needs two strategies that were both run, with the same seeds, on two corpora.")
    standings = [Standings(corpus, unit, baseline, None) for corpus in corpora]
    by_corpus = list(map(_mean_scores, standings))
    scores = pd.concat(by_corpus)
    ranks = pd.DataFrame([each.mean().rank(ascending=False) for each in by_corpus]).mean()
    table = pd.DataFrame({"rank": ranks, "f1": scores.mean()}).sort_values(["rank", "f1"], ascending=[True, False])
    table["baseline"] = pd.Series(standings[0].baselines)
    gains = {name: scores[name] - scores[base] for name, base in table.baseline.items() if base != name}
    intervals = {name: measures.mean_interval(own.tolist()) for name, own in gains.items()}
    table = table.join(pd.DataFrame.from_dict(intervals, orient="index", columns=["gain", "low", "high"]))
    first, *others = table.index
    tests = {frozenset((name, table.baseline[name])) for name in gains} | {frozenset((first, name)) for name in others}
    p_values = dict(zip(tests, holm([_p_value(*(scores[name] for name in pair)) for pair in tests]), strict=True))
    table["p_baseline"] = [p_values.get(frozenset(pair), np.nan) for pair in table.baseline.items()]
    table["p_first"] = [p_values.get(frozenset((first, name)), np.nan) for name in table.index]
    for column, cost in {"tokens_saved": "tokens_asked", "seconds_saved": "seconds"}.items():
        table[column] = {name: _saving(standings, name, cost) for name in gains}
    table["computing_seconds"] = {name: _computing_seconds(standings, name) for name in table.index}
    return table.rename_axis("strategy")


def rankable(runs: Runs) -> list[Runs]:
    """For each corpus, the runs that `ranking` compares. It is empty if there is nothing to rank."""
    corpora = [group for group in runs.comparable()[0] if min(len(run.curve) for run in group.all) > 1]
    if len(corpora) < 2:
        return []
    keys = {key for corpus in corpora for name in corpus.strategy.values() for key in re.findall(r"([\w.]+)=", name)}
    strategies: list[dict[tuple[str | None, ...], dict[int, Run]]] = [{} for _ in corpora]
    for own, corpus in zip(strategies, corpora, strict=True):  # by the settings that tell strategies apart anywhere
        for run in corpus.all:
            own.setdefault(tuple(map(run.settings.get, sorted(keys))), {})[run.seed] = run
    shared = [name for name in strategies[0] if all(name in others for others in strategies)]
    if len(shared) < 2:
        return []
    kept = []
    for own in strategies:
        seeds = sorted(set.intersection(*(set(own[name]) for name in shared)))
        kept.append(Runs(own[name][seed] for name in shared for seed in seeds))
    return kept if all(corpus.all for corpus in kept) else []


def holm(p_values: Sequence[float]) -> Floats:
    """Correct p-values, so that the chance of any false finding among them is at most the level (Holm 1979)."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[order.argsort()]


def _mean_scores(standings: Standings) -> pd.DataFrame:
    """A row for each seed and a column for each strategy: the mean F1 over the costs that every run spans."""
    unit, end = standings.unit, standings.reach
    start = max(run.curve[0][unit] for run in standings.runs.all)

    def mean_score(curve: Curve) -> float:
        if start >= end:
            return value_at(end, unit, "f1", [curve])
        return measures.area(curve, start, end, unit) / (end - start)

    return pd.DataFrame({name: list(map(mean_score, curves)) for name, curves in standings.curves.items()})


def _p_value(one: pd.Series, other: pd.Series) -> float:
    from scipy.stats import wilcoxon

    return 1.0 if one.equals(other) else float(wilcoxon(one, other).pvalue)


def _saving(standings: Sequence[Standings], name: str, unit: str) -> float:
    """It is NaN unless every corpus has a saving."""
    savings = [
        each.savings.set_index(["strategy", "unit"]).saving[name, unit] if each.target else np.nan for each in standings
    ]
    return float(1 - np.exp(np.mean(np.log(1 - np.array(savings)))))


def _computing_seconds(standings: Sequence[Standings], name: str) -> float:
    curves = [curve for each in standings for curve in each.curves[name]]
    return float(np.mean([sum(point["fit_time"] + point["select_time"] for point in curve) for curve in curves]))
