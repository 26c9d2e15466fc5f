"""The code in the notebook and the docs runs."""

import json
from collections import Counter

import pytest

import alner
from benchmarks import gpu
from tests.conftest import ROOT, blocks_in


def python_in(page):
    return blocks_in(page, "python")[0]


OUTCOMES = {
    "finishing": lambda names: names["true"].recall >= names["certificate"]["recall"] >= 0.97,
    "first_run": lambda names: all(result.curve[-1]["f1"] > 0.8 for result in names["runs"].values()),
    "comparing_strategies": lambda names: names["saved"].saving.max() > 0.1,
    "when_to_stop": lambda names: (
        names["learner"].monitor.should_stop and names["learner"].monitor.estimate.f1.low > 0.8
    ),
    "self_tagging_and_cost": lambda names: (names["ends"].tokens_asked < names["ends"].tokens_read).sum() == 2,
    "neural_taggers": lambda names: len(names["ends"]) == 4 and names["ends"].f1.min() > 0.5,
    "your_own": lambda names: names["f1"] > 0.7,
}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_notebooks(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("sys.argv", ["notebook"])
    names = {}
    for cell in json.loads(path.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert OUTCOMES[path.stem](names)


def test_the_readme(tiny_encoder, monkeypatch):
    monkeypatch.setattr("alner.taggers.encoders.pretrained.ENGLISH", tiny_encoder)
    names = {}
    exec(python_in("README.md"), names)
    assert names["learner"].tagger.predict(["Mutations cause Wilson disease."]) == [[(16, 30, "Disease")]]


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for code in blocks_in("docs/tutorial.md", "python"):
        exec(code, {})
    assert [capsys.readouterr().out] == blocks_in("docs/tutorial.md", "text")
    assert len(alner.read("notes")) == 800
    assert Counter(each.provenance.source for each in alner.read("labels.jsonl").documents) == {
        "person": 160,
        "twin": 6,
    }


def test_the_guide_to_finishing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(python_in("docs/guides/finishing.md"), {})
    assert len(alner.read("finished.jsonl")) == 800
    assert "95% confidence" in (tmp_path / "certificate.html").read_text()


def test_the_crf_page():
    names = {}
    exec(python_in("docs/reference/crf.md"), names)
    assert names["emissions"].grad.isfinite().all()


def test_the_gpu_benchmark_runs_without_one(capsys):
    gpu.main(["--device", "cpu", "--small"])
    assert capsys.readouterr().out.count("| transformer_crf") == 3
