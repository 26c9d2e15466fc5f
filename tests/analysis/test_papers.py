import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure

from alner import AlnerError
from alner.analysis import Runs, gains, learning_curves, rai, results_table, savings
from alner.analysis.runs import Run
from alner.analysis.standings import Standings


@pytest.fixture
def sweep(tmp_path):
    """A short one, in which F1 rises from 0.1 to these values."""
    (tmp_path / "finished.json").touch()
    corpora = {"train": {"sha256": "p"}, "test": {"sha256": "t"}}

    def run(name, seed, last):
        costs = ("tokens_asked", "tokens_read", "seconds", "sentences")
        curve = [dict.fromkeys(costs, 400 + 400 * i) | {"f1": 0.1 + (last - 0.1) * i / 4} for i in range(5)]
        config = {"seed": seed, "acquisition": {"_target_": name}, "loop": {"budget_unit": "tokens_asked"}}
        return Run(tmp_path, config, {"corpora": corpora}, curve)

    return lambda **lasts: Runs(run(name, *pair) for name, own in lasts.items() for pair in enumerate(own))


def test_a_short_sweep_is_compared_at_equal_cost_and_at_a_telling_target(sweep):
    verdict = Standings(sweep(Margin=[0.50, 0.51, 0.52], Random=[0.36, 0.35, 0.37]), None, None, None).verdict()
    assert verdict.startswith("At 2,000 tokens asked, “acquisition=Margin” has F1 0.510 and “acquisition=Random” 0.360")
    assert "a gain of +0.150; over 3 seeds, the 95% interval is +0.125 to +0.175" in verdict
    assert "reaches F1 0.33 with 30% fewer" in verdict  # 1,300 against 1,850 on the grid
    assert "hardly gets past" in Standings(sweep(Margin=[0.5], Random=[0.1]), None, None, None).verdict()


def test_a_measure_that_cannot_be_computed_says_why(sweep):
    runs, base = sweep(Margin=[0.5], Random=[0.3]), "acquisition=Random"
    assert (
        rai(runs, base).why[0]
        == gains(runs, base, 9000).why[0]
        == "the runs have only 400 to 2,000 tokens_asked in common"
    )
    assert "two seeds" in gains(runs, base).why[0]
    assert "baseline never reaches" in savings(runs, base, 0.4, fine=True).why[0]


def test_the_table_keeps_names_as_text_and_a_plot_takes_axes(sweep):
    runs, names = sweep(Margin=[0.5, 0.52], Random=[0.36, 0.35]), {"acquisition=Margin": "A_b & 5% | c"}
    assert r"A\_b \& 5\% \textbar{} c & 2 & 0.510 (0.383 to 0.637) & +0.155 ($-$0.036" in results_table(
        runs, "latex", names=names
    )
    assert r"| A\_b \& 5% \| c | 2 | 0.510" in results_table(runs, names=names)
    assert "- acquisition=Margin: it never reaches" in results_table(runs, target=0.9)
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert learning_curves(runs, ax=right, names=names) is figure
    assert [text.get_text() for text in right.get_legend().texts] == ["A_b & 5% | c", "acquisition=Random"]
    assert not left.lines
    with pytest.raises(AlnerError, match="acquisition=Random"):
        learning_curves(runs, names={"Random": "R"})


def test_an_interval_of_f1_stays_between_0_and_1_and_markers_stand_at_rounds(sweep):
    runs = sweep(Margin=[0.3, 0.7], Random=[0.36, 0.35])
    assert "0.500 (0.000 to 1.000)" in results_table(runs)
    line = learning_curves(runs).axes[0].lines[0]
    costs = [point["tokens_asked"] for point in runs.all[0].curve]
    assert list(line.get_xdata()[line.get_markevery()]) == pytest.approx(costs, abs=5)


def test_a_notebook_shows_a_figure_without_pyplot(sweep):
    shown, _ = DisplayFormatter().format(learning_curves(sweep(Margin=[0.3], Random=[0.36])))
    assert shown["image/png"].startswith(b"\x89PNG")
