"""The utility and the tagger of the guide work wherever a built-in one does."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from alner import read
from tests.commands.results import curve, results
from tests.conftest import EXTENDING, blocks_in

pytestmark = pytest.mark.usefixtures("plugins")

SHORT = ["loop.budget=30", "loop.budget_unit=sentences", "loop.seed_size=10", "loop.batch_size=10"]


def test_each_has_at_most_30_lines_and_passes_the_guides_tests():
    utility, tagger, tests = blocks_in(EXTENDING, "python")
    assert max(len(code.splitlines()) for code in (utility, tagger)) <= 30
    exec(tests, names := {})
    names["test_the_tagger"]()
    names["test_the_utility"]()


@pytest.mark.slow
def test_the_guides_commands(alner):
    for line in blocks_in(EXTENDING, "sh")[0].splitlines():
        arguments = shlex.split(line)[1:]
        alner(*arguments, *(SHORT if "train" in arguments else []))
    finished = [path.parent for path in Path("outputs").rglob("finished.json")]
    assert [len(curve(folder)) for folder in finished] == [3] * 5
    assert len({results(folder)[1] for folder in finished}) == 5, "two of the strategies asked the same sentences"
    assert json.loads(Path("outputs/counts/model/model.json").read_text())["tagger"] == "word_counts"
    assert any(sentence.spans for sentence in read("predicted.jsonl"))


def test_a_sweep_is_refused_once_the_code_has_changed(alner, small):
    sweep = ["--plugin", "my_utility.py", "train", "-m", *small, "acquisition=gini", "output_dir=sweep"]
    alner(*sweep)
    alner(*sweep)
    Path("my_utility.py").write_text(Path("my_utility.py").read_text().replace("square", "sqrt"))
    assert "the code of my_utility differs" in alner(*sweep, status=1)


def test_an_incompatible_pair_is_refused_before_round_0(alner, small):
    for overrides, remedy in [("model=word_counts", "selection"), ("model=svm acquisition=gini", "probabilities")]:
        plugins = ["--plugin", "my_utility.py", "--plugin", "my_tagger.py"]
        assert remedy in alner(*plugins, "train", *small, *overrides.split(), "output_dir=run", status=1)
        assert not Path("run").exists()


def test_an_installed_package_needs_no_option(tmp_path):
    about = tmp_path / "mine-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[alner.taggers]\nword_counts = my_tagger:WordCounts\n")
    code = "from alner import registry; print(registry.taggers.outside(), registry.taggers['word_counts'].name)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['word_counts'] word_counts\n"
