"""The code in the notebook and the docs runs."""

import json
import re

from benchmarks import gpu
from tests.conftest import ROOT


def python_in(page):
    return re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads((ROOT / "notebooks" / "first_run.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert [result.curve[-1]["f1"] > 0.8 for result in names["runs"].values()] == [True, True]


def test_the_readme(tiny_encoder, monkeypatch):
    monkeypatch.setattr("alner.taggers.encoders.pretrained.ENGLISH", tiny_encoder)
    names = {}
    exec(python_in("README.md"), names)
    assert names["learner"].tagger.predict(["Mutations cause Wilson disease."]) == [[(16, 30, "Disease")]]


def test_the_crf_page():
    names = {}
    exec(python_in("docs/crf.md"), names)
    assert names["emissions"].grad.isfinite().all()


def test_the_gpu_benchmark_runs_without_one(capsys):
    gpu.main(["--device", "cpu", "--small"])
    assert capsys.readouterr().out.count("| transformer_crf") == 3
