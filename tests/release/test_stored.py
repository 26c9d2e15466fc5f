"""Today's code opens whole what each release stored: models, caches, corpora, learners, runs and sweeps."""

import shutil

import numpy as np
import pytest

from alner import load_model, read, write
from alner.analysis import load_runs
from alner.taggers import Examples
from alner.train import main as train
from tests.commands.results import snapshot
from tests.release import RELEASES, extras, viewing
from tests.release.viewing import assert_holds

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pool(stored):
    return read(stored / "pool.jsonl")


@pytest.fixture(scope="module")
def test_set(stored):
    return read(stored / "test.jsonl")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["alner"])


@pytest.mark.parametrize("name", viewing.TAGGERS)
def test_a_model_predicts_the_same_also_when_saved_again(stored, seen, test_set, name):
    assert any(seen["models"][name]["spans"])
    load_model(stored / "models" / name).save("again")
    for folder in (stored / "models" / name, "again"):
        assert_holds(viewing.of_model(load_model(folder), test_set), seen["models"][name])


def test_the_vector_cache_spares_the_encoder(stored, seen, pool, test_set, tmp_path, monkeypatch):
    monkeypatch.setenv("ALNER_CACHE", str(shutil.copytree(stored / "cache", tmp_path / "cache")))
    monkeypatch.setattr("alner.taggers.encoders.frozen.Encoder.encode", lambda *_: pytest.fail("it encoded again"))
    tagger = load_model(stored / "models" / "frozen_transformer_crf")
    assert_holds(viewing.of_model(tagger, test_set), seen["models"]["frozen_transformer_crf"])
    tagger.fit(Examples.of(pool.take(range(30))), np.random.default_rng(0))


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.alner"])
def test_a_corpus_keeps_its_labels_and_their_provenance_also_when_written_again(stored, seen, name):
    sources = {source for document in seen["corpora"][name]["all"] for source in document["sources"]}
    assert sources == {"person", "imported", "self_tagged"}
    write(read(stored / name), name)
    for path in (stored / name, name):
        assert_holds(viewing.of_corpus(read(path)), seen["corpora"][name])


@pytest.mark.parametrize("name", viewing.LEARNERS)
def test_a_learner_has_its_log_and_model_and_goes_on(stored, seen, pool, test_set, name):
    folder = shutil.copytree(stored / "learners" / name, "state")
    learner = viewing.new_learner(name, pool)
    learner.load(folder)
    assert_holds(viewing.of_learner(learner, test_set), seen["learners"][name])

    first = next(iter(learner.log)).answer
    assert learner.teach(viewing.gold_answers([learner.query(first.query_id)], pool, audit=True)) == 0  # sent twice
    queries = learner.pending + learner.propose(5)
    assert not {query.id for query in queries} & {entry.answer.query_id for entry in learner.log}
    assert learner.teach(viewing.gold_answers(queries, pool)) == 3 + 5
    learner.fit()
    learner.save(folder)
    again = viewing.new_learner(name, pool)
    again.load(folder)
    assert_holds(viewing.of_learner(again, test_set), viewing.of_learner(learner, test_set))


@pytest.mark.parametrize(
    "stored", [each for each in RELEASES if each.has_extras], indirect=True, ids=lambda r: r.commit
)
def test_a_learner_and_its_model_keep_their_hints(stored, seen, pool, test_set):
    assert_holds(extras.of_hinted(load_model(stored / "hinted" / "model"), test_set), seen["hinted"]["model"])
    assert all(seen["hinted"]["model"]["matches"])
    learner = extras.new_learner(pool)
    learner.load(shutil.copytree(stored / "hinted" / "state", "state"))
    assert_holds(viewing.of_learner(learner, test_set), seen["hinted"]["learner"])
    assert learner.teach(viewing.gold_answers(learner.propose(5), pool)) == 5
    learner.fit()


@pytest.mark.parametrize("name", ["default", "elaborate"])
def test_a_run_resumes_with_a_larger_budget(stored, seen, tmp_path, name):
    folder, before = shutil.copytree(stored / name, tmp_path / "run"), seen["runs"][name]
    train([f"resume={folder}", "loop.budget=50"])
    after = viewing.of_run(folder)
    assert_holds(after["curve"][: len(before["curve"])], before["curve"])
    assert float(after["curve"][-1]["sentences"]) >= 50
    assert len(after["labelled"]) == len(before["labelled"]) + 20
    if name == "default":  # under self-tagging, the latest model fills in what was not asked
        assert_holds(after["labelled"][: len(before["labelled"])], before["labelled"])


def test_a_sweep_is_read_and_its_finished_jobs_are_not_run_again(stored, seen, tmp_path):
    folder = shutil.copytree(stored / "sweep", tmp_path / "sweep")
    jobs = {job: snapshot(job) for job in folder.iterdir() if job.is_dir()}
    assert len(jobs) == 2
    train([*seen["runs"]["sweep"]["command"], f"output_dir={folder}"])
    assert {job: snapshot(job) for job in folder.iterdir() if job.is_dir()} == jobs
    assert load_runs(folder).curves["f1"].tolist() == seen["runs"]["sweep"]["f1"]


@pytest.mark.parametrize("today", [{}, {"a": []}, {"a": [0.5, 0.5]}, {"a": [0.51]}, {"a": None}])
def test_the_comparison_notices_a_loss_but_allows_a_gain(today):
    assert_holds({"a": [0.5001], "new": 1}, {"a": [0.5]})
    with pytest.raises(AssertionError):
        assert_holds(today, {"a": [0.5]})
