"""Every tagger, committee and consumer in a whole run."""

from pathlib import Path

import pytest
import torch

from alner import evaluate, load_model, read, registry
from alner.taggers.neural.training import Training
from tests.commands.results import curve, results, snapshot

pytestmark = pytest.mark.slow

STRATEGIES = {
    "feature_crf": "committee=heterogeneous acquisition=vote_entropy consumer=hmm",
    "frozen_transformer_crf": "committee=mc_dropout acquisition=kl_to_mean",
    "bilstm_crf": "acquisition=bald committee=mc_dropout committee.passes=3 consumer=feature_crf",
    "transformer_crf": "committee=bagging committee.size=2 acquisition=variation_ratio",
    "maxent": "selection=badge",
    "naive_bayes": "selection=coreset",
    "svm": "acquisition=f_complement",
    "hmm": "loop.full_pass_every=5",
}


@pytest.fixture
def overrides(tiny):
    def of(name, group="model"):
        settings = tiny[name] | ({"min_steps": 12} if "min_steps" in tiny[name] else {})
        return [f"{group}={name}", *(f"{group}.{key}={'null' if v is None else v}" for key, v in settings.items())]

    return of


@pytest.mark.parametrize("name", registry.taggers)
def test_a_resumed_run_equals_an_unbroken_one(alner, small, overrides, name):
    settings = [*small, *overrides(name), *STRATEGIES[name].split(), "loop.subsample=60", "loop.rescore=0.5"]
    alner("train", *settings, "output_dir=whole")
    alner("train", *settings, "output_dir=part", "loop.budget=20")
    alner("train", "resume=part", "loop.budget=30")
    assert results(Path("part")) == results(Path("whole"))
    assert len(curve(Path("part"))) == 3


@pytest.mark.parametrize(("every", "fitted"), [(1, [1, 1, 1, 1]), (2, [1, 0, 1, 1]), ("null", [0, 0, 0, 1])])
def test_a_consumer_is_trained_on_schedule_and_changes_no_selection(alner, small, files, every, fitted):
    small = [*small, "loop.budget=40"]
    alner("train", *small, "output_dir=alone")
    assert "for the consumer" in alner(
        "train", *small, "consumer=svm", f"loop.consumer_every={every}", "output_dir=run"
    )
    assert results(Path("run"))[1:] == results(Path("alone"))[1:]
    scores, gold = [row["consumer_f1"] for row in curve(Path("run"))], read(files / "test.tsv")
    assert list(map(bool, scores)) == fitted
    assert float(scores[-1]) == pytest.approx(evaluate(gold, load_model("run/consumer").label(gold)).f1, abs=1e-6)


def test_a_replay_gives_the_curve_that_the_consumer_would_have_had(alner, small):
    alner("train", *small, "seed=3", "consumer=svm", "output_dir=first (run)")
    before, rows = snapshot(Path("first (run)")), curve(Path("first (run)"))
    for group in ("model", "consumer"):
        alner("train", "replay=first (run)", f"{group}=svm", f"output_dir={group}", "loop.budget=20")
        alner("train", f"resume={group}", "loop.budget=99")
        found = [(row["seconds"], row["f1"]) for row in curve(Path(group))]
        assert found == [(row["seconds"], row["consumer_f1"]) for row in rows]
    alner("train", "replay=first (run)", "model=hmm", "loop.consumer_every=null", "output_dir=once")
    assert [row["sentences"] for row in curve(Path("once"))] == ["30"]
    assert snapshot(Path("first (run)")) == before
    assert "other train data" in alner("train", "replay=first (run)", "data.min_length=9", status=1)


@pytest.mark.parametrize("group", ["model", "consumer"])
def test_a_run_that_ran_out_of_memory_goes_on_with_smaller_batches(alner, small, overrides, monkeypatch, group):
    run = Training.run

    def limited(training, network, loss, batches):
        sentences = 1 + max(rows.max() for rows in batches)
        if training.batch_tokens > 100 and sentences > 20:
            raise torch.OutOfMemoryError
        run(training, network, loss, batches)

    monkeypatch.setattr(Training, "run", limited)
    message = alner("train", *small, *overrides("bilstm_crf", group), "output_dir=run", status=1)
    assert f"Lower {group}.batch_tokens" in message
    assert "resume=run" in message
    alner("train", "resume=run", f"{group}.batch_tokens=64")
    assert len(curve(Path("run"))) == 3
