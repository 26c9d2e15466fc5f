from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from alner import AlnerError, Span
from alner.analysis import Runs, rai, rank_correlation, reu, reu_matrix, savings, trends
from alner.analysis.measures import area, mean_interval
from alner.analysis.runs import Run
from alner.metrics.agreement import kappa
from alner.metrics.intervals import estimate
from alner.taggers import HMM, FeatureCRF
from tests.taggers.samples import fit


@pytest.fixture
def run(tmp_path):
    """F1 rises by `pace` for each 100,000 tokens."""

    def make(name, seed, pace, test="t", finished=True):
        curve = [{"round": i, "tokens_asked": 5000 * i, "f1": pace * i / 20} for i in range(11)]
        folder = Path(tmp_path / f"{name}{seed}{test}{pace}")
        folder.mkdir()
        if finished:
            (folder / "finished.json").touch()
        corpora = {"train": {"sha256": "p"}, "test": {"sha256": test}}
        return Run(folder, {"seed": seed, "by": name, "loop": {}}, {"corpora": corpora}, curve)

    return make


def test_savings_are_paired_by_seed(run):
    paces = {0: 0.5, 1: 1.0, 2: 2.0}
    runs = Runs([run(name, s, factor * p) for name, factor in (("base", 1), ("fast", 2)) for s, p in paces.items()])
    fast = savings(runs, "by=base", 0.2, ["tokens_asked"]).iloc[1]
    assert (fast.cost, fast.seeds) == (9000, 3)
    assert [fast.saving, fast.low, fast.high] == approx([1 - 9000 / 17_500, 0.5, 0.5])
    assert savings(runs, "by=base", 0.9, ["tokens_asked"]).cost.isna().tolist() == [True, False]


def test_seeds_that_are_not_shared_give_no_saving(run):
    runs = Runs([run("base", 0, 1), run("fast", 0, 2), run("fast", 1, 9), run("other", 2, 2)])
    assert savings(runs, "by=base", 0.2, ["tokens_asked"]).saving.tolist() == approx([0, 0.5, np.nan], nan_ok=True)


def test_rai_and_reu(run):
    runs = Runs(
        [run(name, seed, pace) for name, pace in {"base": 1, "own": 1.5, "other": 1.2}.items() for seed in (0, 1)]
    )
    assert rai(runs, "by=base").rai.tolist() == approx([0, 50, 20])
    assert reu(runs, "by=own", "by=base").reu.tolist() == approx([-1, 0, -0.6])
    assert area(runs.all[0].curve, 2500, 12_500) == approx(0.075 * 10_000)
    assert np.isnan(area(runs.all[0].curve, 0, 60_000))


def test_the_reu_matrix(run):
    def sampled(model, acquisition, consumer, pace):
        found = run(model + acquisition + consumer, 0, pace)
        found.config.update(by="", model=model, acquisition=acquisition, consumer=consumer)
        for point in found.curve:
            point["consumer_f1"] = point.pop("f1")
        return found

    paces = {("A", "Margin"): (1.5, 1.1), ("B", "Margin"): (1.2, 0.9), ("A", "Random"): (1, 1)}
    runs = Runs(sampled(*by, c, pace) for by, own in paces.items() for c, pace in zip("AB", own, strict=True))
    assert reu_matrix(runs)["A"].to_dict() == approx({"A": 0, "B": -0.6})
    assert reu_matrix(runs)["B"].isna().all()


def test_students_interval():
    assert mean_interval([1, 2, 3]) == approx((2, 2 - 2.484, 2 + 2.484), abs=1e-3)
    assert np.isnan(mean_interval([1]).low)


@pytest.mark.parametrize(
    ("odd", "reason"), [({"test": "other"}, "data differ"), ({"finished": False}, "unfinished"), ({}, "repeats")]
)
def test_runs_that_cannot_be_compared_are_never_averaged(run, odd, reason):
    with pytest.raises(AlnerError, match=reason):
        rai(Runs([run("base", 0, 1), run("base", 1, 1), run("base", 0, 2, **odd)]), "by=base")


def test_alike_models_rank_alike(fitted, demo):
    models = {"crf": fitted, "again": fit(FeatureCRF(l2=0.5), demo[0].take(range(40))), "hmm": fit(HMM(), demo[0])}
    _, again, other = rank_correlation(models, demo[1])["crf"]
    assert other < 0.9 < again


def test_kappa():
    one, other = np.array([*"yyyyynnnnn"]), np.array([*"yyyynynnnn"])
    assert (kappa(one, other), kappa(one, one), kappa(one[:5], one[:5])) == approx((0.6, 1, 1))


def test_the_audits_interval_holds_the_truth_about_95_times_in_100():
    rng, entity, held = np.random.default_rng(0), [Span(0, 1, "X")], []
    for _ in range(100):
        cases = rng.choice(4, 120, p=[0.5, 0.35, 0.1, 0.05])  # nothing, right, missed, spurious
        found = estimate([entity * (c in (1, 2)) for c in cases], [entity * (c in (1, 3)) for c in cases], rng)
        held.append(
            [
                low <= truth <= high
                for (_, low, high), truth in ((found.f1, 0.7 / 0.85), (found.recall["X"], 0.35 / 0.45))
            ]
        )
    assert all(89 <= count <= 99 for count in np.sum(held, axis=0))
    assert found.sentences_for((found.f1.high - found.f1.low) / 2) == 480


def test_a_small_flawless_or_empty_audit_leaves_doubt():
    rng, entity = np.random.default_rng(0), [Span(0, 1, "X")]
    assert estimate([entity] * 5, [entity] * 5, rng).f1.low < 0.7
    assert estimate([[]] * 50, [[]] * 50, rng).f1.high > 0.9


TOKENS = 1000.0 * np.arange(1, 81)
VSA = 1 - 0.02 * np.minimum(TOKENS / 5000, 0.3 + 0.7 * np.exp((5000 - TOKENS) / 10_000))


def test_the_stages_follow_each_other():
    assert [trends.stage(TOKENS[:n], VSA[:n]) for n in (3, 6, 15, 80)] == [
        "start-up",
        "start-up",
        "transition",
        "saturation",
    ]
    assert trends.stage(TOKENS, np.ones(80)) == "start-up"


def test_the_agreement_line_does_not_overshoot():
    costs, agreement = np.arange(20.0), np.minimum(np.linspace(0.5, 2, 20), 1)
    assert trends.loess(costs, agreement).max() > trends.agreement_line(costs, agreement).max() == 1


def test_loess_smooths_and_takes_repeated_costs():
    x = np.repeat(np.arange(30.0), 2)
    assert trends.loess(x, x**2 + np.tile([5, -5], 30)) == approx(x**2, abs=1e-6)


def test_a_forecast_follows_the_curve_so_far():
    steep, flat = (trends.forecast(TOKENS[:20], 1 - 0.3 * (TOKENS[:20] / 20_000) ** -power, 2) for power in (0.4, 0))
    assert 0 <= flat.value < steep.value / 2
    assert steep.low < 0.3 * (1 - 2**-0.3) < steep.high
    assert trends.forecast(TOKENS[:20], np.full(20, 0.7), 1) == (0, 0, 0)
