"""The measures of Tomanek 2010 (4.3.1, 7.3.1), over seeds. Strategies share seed sets, so comparisons are paired."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from alner.acquisition import Margin, Utility
from alner.analysis.comparison import value_at
from alner.analysis.curves import GRID_STEPS, Curve, cost_for, fitting_step
from alner.analysis.runs import Runs
from alner.corpus import Corpus, Sentence, read
from alner.corpus.alignment import covered
from alner.errors import require_choice
from alner.metrics.intervals import Interval
from alner.taggers import Model


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's 95% interval for the mean. One value has none."""
    from scipy.stats import t

    mean = float(np.mean(values)) if len(values) else np.nan
    if len(values) < 2:
        return Interval(mean, np.nan, np.nan)
    half = float(t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return Interval(mean, mean - half, mean + half)


def area(curve: Curve, start: float, end: float, unit: str = "tokens_asked", score: str = "f1") -> float:
    """Under a score's curve between two costs, or NaN if the run does not span them."""
    costs, scores = np.array([(point[unit], point[score]) for point in curve if score in point]).T
    if not costs[0] <= start < end <= costs[-1]:
        return np.nan
    grid = np.concatenate([[start], costs[(start < costs) & (costs < end)], [end]])
    return float(np.trapezoid(np.interp(grid, costs, scores), grid))


def savings(
    runs: Runs, baseline: str, f1: float, units: Sequence[str] = tuple(GRID_STEPS), *, fine: bool = False
) -> pd.DataFrame:
    """Compare what each strategy needs to reach a score with what a baseline needs.

    Only the seeds that a strategy shares with the baseline count.

    Args:
        runs: The finished runs.
        baseline: The name of the strategy to compare with.
        f1: The score to reach.
        units: The units of cost, such as `tokens_asked` and `seconds`.
        fine: Whether short runs get a finer grid than that of `cost_for`, as in the report.

    Returns:
        A row for each strategy and unit. `cost` is `cost_for` on the mean curve, and `saving` the share of the
        baseline's that it saves; both are NaN if the score is never reached. `low` and `high` are a 95% interval from
        each seed's own ratio of costs, and are NaN unless every paired run reaches the score. `why` gives the reason
        for a NaN.

    Raises:
        AlnerError: If there is no such baseline, or the runs are not comparable.
    """
    groups, rows = _curves(runs, baseline), []
    for name, own in groups.items():
        paired = _paired(own, groups[baseline])
        for unit in units:
            step = fitting_step([run.curve for run in runs.all], unit) if fine else None
            pairs = [[cost_for(f1, [curve], unit, step) or np.nan for curve in pair] for pair in paired]
            sides = zip(*paired, strict=True) if paired else ([*own.values()], [])
            cost, base = ((cost_for(f1, curves, unit, step) if curves else None) or np.nan for curves in sides)
            _, low, high = mean_interval([np.log(one / other) for one, other in pairs])
            saving = {"saving": 1 - cost / base, "low": 1 - np.exp(high), "high": 1 - np.exp(low)}
            why = _why_no_saving(cost, base, pairs)
            rows.append({"strategy": name, "unit": unit, "cost": cost, **saving, "seeds": len(pairs), "why": why})
    return pd.DataFrame(rows)


def _why_no_saving(cost: float, base: float, pairs: Sequence[Sequence[float]]) -> str:
    if np.isnan(cost):
        return "it never reaches and holds that F1"
    if pairs and np.isnan(base):
        return "the baseline never reaches and holds that F1"
    if np.isnan(pairs).any():
        return "there is no interval, since not every seed reaches and holds that F1"
    return _why_no_interval(len(pairs))


def gains(runs: Runs, baseline: str, cost: float | None = None, unit: str = "tokens_asked") -> pd.DataFrame:
    """Give each strategy's F1 less a baseline's at equal cost, over the seeds that the two share.

    Args:
        runs: The finished runs.
        baseline: The name of the strategy to compare with.
        cost: Where to compare. The default is the greatest cost that every run has reached.
        unit: The unit of that cost.

    Returns:
        A row for each strategy, with the mean `gain` and its 95% interval from `low` to `high`. `why` gives the reason
        for a NaN.

    Raises:
        AlnerError: If there is no such baseline, or the runs are not comparable.
    """
    groups, rows = _curves(runs, baseline), []
    at = min(run.curve[-1][unit] for run in runs.all) if cost is None else cost
    for name, own in groups.items():
        paired = _paired(own, groups[baseline])
        why = _why_not_spanned(paired, at, at, unit)
        scores = [[np.nan if why else value_at(at, unit, "f1", [curve]) for curve in pair] for pair in paired]
        rows.append(_row(name, "gain", [one - other for one, other in scores], why))
    return pd.DataFrame(rows)


def rai(
    runs: Runs, baseline: str, start: float = 10_000, end: float = 30_000, unit: str = "tokens_asked"
) -> pd.DataFrame:
    """Give the relative area increase (RAI): by how many percent the area under a learning curve exceeds a baseline's.

    Args:
        runs: The finished runs.
        baseline: The name of the strategy to compare with.
        start: The cost at which the area begins.
        end: The cost at which it ends. A run that does not reach it gives NaN.
        unit: The unit of those costs.

    Returns:
        A row for each strategy, with the mean `rai` over seeds and its 95% interval from `low` to `high`. `why` gives
        the reason for a NaN.

    Raises:
        AlnerError: If there is no such baseline, or the runs are not comparable.
    """
    groups, rows = _curves(runs, baseline), []
    for name, own in groups.items():
        paired = _paired(own, groups[baseline])
        areas = [[area(curve, start, end, unit) or np.nan for curve in pair] for pair in paired]
        why = _why_no_area(paired, start, end, unit) or "a run's F1 is 0 throughout"
        rows.append(_row(name, "rai", [100 * (one / other - 1) for one, other in areas], why))
    return pd.DataFrame(rows)


def reu(
    runs: Runs, own: str, baseline: str, start: float = 10_000, end: float = 30_000, unit: str = "tokens_asked"
) -> pd.DataFrame:
    """Give each sample's reusability (REU): 0 if it serves a tagger as well as its own, and -1 if as a random one.

    With areas under the curve, it is (foreign - baseline) / (own - baseline) - 1. The score is a run's consumer's if it
    has one, and otherwise its own, as in a replay.

    Args:
        runs: The finished runs.
        own: The name of the strategy in which the tagger selected for itself.
        baseline: The name of the strategy that selected at random.
        start: The cost at which the areas begin.
        end: The cost at which they end.
        unit: The unit of those costs.

    Returns:
        A row for each strategy, with the mean `reu` over seeds and its 95% interval from `low` to `high`. `why` gives
        the reason for a NaN.

    Raises:
        AlnerError: If one of the two strategies is missing, or the runs are not comparable.
    """
    groups, rows = _curves(runs, baseline, own), []
    for name, foreign in groups.items():
        triples = _paired(foreign, groups[own], groups[baseline])
        areas = [
            [area(c, start, end, unit, "consumer_f1" if "consumer_f1" in c[-1] else "f1") for c in triple]
            for triple in triples
        ]
        why = _why_no_area(triples, start, end, unit) or "its own sample is exactly as good as a random one"
        values = [(other - base) / (self - base or np.nan) - 1 for other, self, base in areas]
        rows.append(_row(name, "reu", values, why))
    return pd.DataFrame(rows)


def reu_matrix(runs: Runs, start: float = 10_000, end: float = 30_000, unit: str = "tokens_asked") -> pd.DataFrame:
    """Give `reu` for every pair of a selector and a consumer. `runs`, `start`, `end` and `unit` are as there.

    It is computed from the areas' means over seeds, since one seed's own sample may be no better than its random one.

    Returns:
        A row for each selector, and a column for each consumer that also has its own and a random sample.
    """
    columns = {}
    for consumer, group in runs.by_consumer().items():
        samples = {
            "random" if first.is_random else first.settings["model"]: {seed: run.curve for seed, run in own.items()}
            for own in group.by_strategy().values()
            for first in [next(iter(own.values()))]
        }
        if {consumer, "random"} <= samples.keys() and len(samples) == len(group.by_strategy()):
            paired = [[area(curve, start, end, unit, "consumer_f1") for curve in c] for c in _paired(*samples.values())]
            areas = pd.DataFrame(paired, columns=list(samples)).mean(skipna=False)
            gains = areas.drop("random") - areas["random"]
            columns[consumer] = gains / (gains[consumer] if gains[consumer] > 0 else np.nan) - 1
    return pd.DataFrame(columns).rename_axis("selector")


def rank_correlation(models: Mapping[str, Model], corpus: Corpus, utility: Utility | None = None) -> pd.DataFrame:
    """Give Spearman's correlation between the orders in which models would ask for some sentences.

    Args:
        models: Fitted models, by name.
        corpus: The sentences to rank.
        utility: What ranks them. The default is `Margin`.

    Returns:
        A row and a column for each model.
    """
    utility, rng = utility or Margin(), np.random.default_rng(0)
    return pd.DataFrame({name: utility(model, corpus.words, rng) for name, model in models.items()}).corr("spearman")


def sample_traits(runs: Runs) -> pd.DataFrame:
    """Describe the sentences that each of the `runs` selected, without the seed set and the audit.

    Returns:
        A row for each run, with the sentences' mean length, and the number, length and density of their entities.
    """
    rows = []
    for run in (run for run in runs.all if len(run.curve) > 1):
        sample = [s for s in read(run.path / "labelled.jsonl") if s.document.provenance.round]
        rows += [{"strategy": runs.strategy[run], "seed": run.seed} | _traits(sample)] if sample else []
    return pd.DataFrame(rows)


def _traits(sample: Sequence[Sentence]) -> dict[str, float]:
    tokens, entities = sum(map(len, sample)), sum(len(sentence.spans) for sentence in sample)
    inside = sum(int(covered(s.tokens, [span[:2] for span in s.spans]).sum()) for s in sample)
    return {
        "sentence length": tokens / len(sample),
        "entities a sentence": entities / len(sample),
        "entity length": inside / entities if entities else np.nan,
        "share of entity tokens": inside / tokens,
        "share of sentences with an entity": sum(bool(sentence.spans) for sentence in sample) / len(sample),
    }


def _curves(runs: Runs, *needed: str) -> dict[str, dict[int, Curve]]:
    groups = {name: {seed: run.curve for seed, run in own.items()} for name, own in runs.by_strategy().items()}
    for name in needed:
        require_choice("The strategy", name, groups)
    return groups


def _paired(*groups: Mapping[int, Curve]) -> list[list[Curve]]:
    return [[group[seed] for group in groups] for seed in groups[0] if all(seed in group for group in groups)]


def _row(strategy: str, name: str, values: Sequence[float], why_nan: str) -> dict[str, Any]:
    mean, low, high = mean_interval(values)
    why = why_nan if np.isnan(values).any() else _why_no_interval(len(values))
    return {"strategy": strategy, name: mean, "low": low, "high": high, "seeds": len(values), "why": why}


def _why_no_interval(seeds: int) -> str:
    return {0: "it shares no seed with the baseline", 1: "there is no interval, which takes two seeds"}.get(seeds, "")


def _why_no_area(groups: Sequence[Sequence[Curve]], start: float, end: float, unit: str) -> str:
    return (
        "there is no range of costs to take an area over"
        if start >= end
        else _why_not_spanned(groups, start, end, unit)
    )


def _why_not_spanned(groups: Sequence[Sequence[Curve]], start: float, end: float, unit: str) -> str:
    curves = [curve for group in groups for curve in group]
    first = max((curve[0][unit] for curve in curves), default=start)
    last = min((curve[-1][unit] for curve in curves), default=end)
    is_spanned = first <= start and end <= last
    return "" if is_spanned else f"the runs have only {first:,.0f} to {last:,.0f} {unit} in common"
