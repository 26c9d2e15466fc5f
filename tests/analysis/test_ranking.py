"""Strategies' names and baselines, and their ranking over several corpora."""

import numpy as np
import pytest

from alner import AlnerError
from alner.analysis import Runs, ranking, results_table
from alner.analysis.ranks import holm
from alner.analysis.runs import Run
from alner.analysis.standings import Standings


@pytest.fixture
def run(tmp_path):
    """Makes a run whose F1 rises in a straight line from 0.1 to `last`."""
    (tmp_path / "finished.json").touch()

    def make(acquisition, last, seed=0, corpus="a", model="CRF", **settings):
        costs = ("tokens_asked", "tokens_read", "seconds", "sentences")
        curve = [
            dict.fromkeys(costs, 400 + 400 * i) | {"f1": 0.1 + (last - 0.1) * i / 4, "fit_time": 2, "select_time": 1}
            for i in range(5)
        ]
        parts = {"model": {"_target_": model, **settings}, "acquisition": {"_target_": acquisition}}
        config = {"seed": seed, **parts, "loop": {"budget_unit": "tokens_asked"}}
        return Run(tmp_path, config, {"corpora": {"train": {"sha256": corpus}, "test": {"sha256": corpus}}}, curve)

    return make


def test_a_name_leaves_out_what_follows_from_the_tagger(run):
    runs = Runs(
        [
            run("Margin", 0.5, model="LSTM", epochs=15, dropout=0.3),
            run("Margin", 0.5, model="LSTM", epochs=15, dropout=0.5),
            run("Margin", 0.5, model="Transformer", epochs=4, dropout=0.2),
        ]
    )
    assert list(runs.strategy.values()) == [
        "model=LSTM, model.dropout=0.3",
        "model=LSTM, model.dropout=0.5",
        "model=Transformer",
    ]


def test_a_strategy_is_compared_only_with_its_own_taggers_random_run(run):
    runs = Runs([run("Random", 0.4, model="LSTM"), run("BALD", 0.5, model="LSTM"), run("BALD", 0.8, model="BERT")])
    assert Standings(runs, None, None, None).baselines == {
        "model=LSTM, acquisition=Random": "model=LSTM, acquisition=Random",
        "model=LSTM, acquisition=BALD": "model=LSTM, acquisition=Random",
        "model=BERT, acquisition=BALD": "model=BERT, acquisition=BALD",
    }
    assert results_table(runs).splitlines()[3].endswith("| model=LSTM, acquisition=Random |")


def test_the_ranking_over_corpora(run):
    lasts = {"Random": 0.5, "Entropy": 0.6, "Margin": 0.8}
    runs = [
        run(name, last + 0.001 * seed * place + shift, seed, corpus)
        for corpus, shift in {"a": 0, "b": 0.05}.items()
        for place, (name, last) in enumerate(lasts.items())
        for seed in range(4)
    ]
    unpaired = [run("Margin", 0.1, seed=9), run("BALD", 0.9)]
    table = ranking(Runs(runs + unpaired))
    assert table["rank"].to_dict() == {"acquisition=Margin": 1, "acquisition=Entropy": 2, "acquisition=Random": 3}
    best = table.iloc[0]
    assert best.gain == pytest.approx((0.3 + 0.003) / 2) and best.low < best.gain < best.high
    assert best.p_baseline == pytest.approx(3 * 2 / 2**8)  # eight wins of eight, in the first of three tests
    assert np.isnan(best.p_first) and best.computing_seconds == 15
    assert best.tokens_saved > table.tokens_saved.iloc[1] > 0
    assert "| acquisition=Margin | 1.0 |" in results_table(Runs(runs))


def test_one_corpus_is_not_ranked(run):
    with pytest.raises(AlnerError, match="two corpora"):
        ranking(Runs([run("Random", 0.4), run("Margin", 0.5)]))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
