import re
import shutil
from pathlib import Path

import pytest

from alner import read, write
from alner.analysis import load_runs, sample_traits
from alner.analysis.report import Comparison
from tests.commands.results import results, snapshot

pytestmark = pytest.mark.slow

GINI = """
from alner.acquisition import TokenUtility

class Gini(TokenUtility):
    def of_tokens(self, marginals):
        return 1 - marginals.square().sum(-1)
"""


def jobs(folder):
    return [results(path.parent) for path in sorted(Path(folder).glob("*/config.yaml"))]


def test_a_failed_job_leaves_the_others_and_a_second_go_does_only_what_is_missing(alner, small, files):
    sweep = ["train", "-m", *small[1:], f"data.train=later.tsv,{files / 'train.tsv'}", "output_dir=sweep"]
    assert "These jobs failed: 0" in alner(*sweep, status=1)
    assert "no such file" in Path("sweep/0/error.txt").read_text()
    whole = snapshot(Path("sweep/1"))
    shutil.copy(files / "train.tsv", "later.tsv")
    alner(*sweep)
    assert jobs("sweep")[0] == jobs("sweep")[1]
    assert snapshot(Path("sweep/1")) == whole
    assert not Path("sweep/0/error.txt").exists()
    write(read(files / "train.tsv").take(range(200)), "later.tsv")
    assert "the train data differ" in alner(*sweep, status=1)


def test_an_interrupted_job_resumes_though_the_sweep_has_grown(alner, small, monkeypatch):
    alner("train", "-m", *small, "seed=1,2", "output_dir=whole")
    with monkeypatch.context() as patch:
        patch.setattr(
            "alner.loop.simulated.display.Display.show_round", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        alner("train", "-m", *small, "seed=2", "output_dir=sweep", status=130)
    assert "going on after round 0" in alner("train", "-m", *small, "seed=1,2", "output_dir=sweep")
    assert sorted(map(repr, jobs("sweep"))) == sorted(map(repr, jobs("whole")))


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_other_processes_give_the_same_runs_with_a_strategy_from_another_package(alner, small, monkeypatch, launcher):
    Path("mine/acquisition").mkdir(parents=True)
    Path("mine/acquisition/gini.yaml").write_text("_target_: their_strategies.Gini\n")
    Path("their_strategies.py").write_text(GINI)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=":")
    sweep = ["train", "-m", *small, "--config-dir", "mine", "acquisition=gini", "seed=0,1"]
    sweep[-1] = "seed=0,1" if launcher == "joblib" else "seed=1"
    alner(*sweep, "output_dir=here")
    alner(*sweep, "output_dir=there", f"hydra/launcher={launcher}")
    assert jobs("there") == jobs("here") != []


def test_the_slurm_sample_composes(alner):
    assert "gres: gpu:1" in alner("train", "hydra/launcher=slurm_gpu", "--cfg", "hydra")


def test_tables_and_the_report(alner, small, files):
    Path("<b>.tsv").write_text((files / "train.tsv").read_text().replace("Gear", "<script>"))
    small = [*small, "loop.budget=100", "loop.batch_size=30"]
    alner(
        "train",
        "-m",
        *small,
        "data.train=<b>.tsv",
        "acquisition=margin,random",
        "seed=0,1",
        "loop.monitor=true",
        "output_dir=sweep",
    )
    runs = load_runs("sweep")
    assert runs.curves.groupby("strategy").size().to_dict() == {"acquisition=Margin": 8, "acquisition=Random": 8}
    assert len(runs.types) == 16 * 5
    assert sample_traits(runs).groupby("strategy")["entities a sentence"].mean().idxmax() == "acquisition=Margin"

    for name in ("other", "unfinished"):
        alner("train", *small, "loop.budget=10", f"output_dir={name}")
    Path("unfinished/finished.json").unlink()
    output = alner(
        "report", "sweep", "other", "unfinished", "-o", "page.html", "--figures", "figures", "--format", "svg"
    )
    page = Path("page.html").read_text()
    assert re.search(
        r"“acquisition=Margin” reaches F1 0\.\d+ with \d+% (fewer|more) sentences than “acquisition=Random”", output
    )
    assert all(
        text in page
        for text in ("2 different pools or test sets", "it is unfinished", "never reached", "&lt;script&gt;")
    )
    assert not re.search(r"<script|<b>|src=\"(?!data:)|href=", page)
    assert Path("figures/1-agreement-1.svg").read_text().count("<svg") == 1


def test_each_strategy_has_its_own_baseline_and_a_passive_run_its_own_part(alner, small):
    alner("train", "-m", *small, "model=hmm,naive_bayes", "acquisition=random,margin", "output_dir=sweep")
    alner("train", *small, "model=hmm", "loop=passive", "output_dir=passive")
    active, passive = load_runs("sweep", "passive").comparable()[0]
    baselines = Comparison(active, None, None, None).baselines
    assert len(passive.all) == 1
    assert {name: base.replace("Random", "Margin") for name, base in baselines.items() if "Margin" in name} == {
        name: name for name in baselines if "Margin" in name
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "no run here"),
        ("run --baseline x", "--baseline must be"),
        ("run --target 80", "at most 1"),
        ("run -o run/curve.csv", ".html"),
    ],
)
def test_a_report_that_cannot_be_made(alner, small, arguments, message):
    alner("train", *small, "loop.budget=10", "output_dir=run")
    assert message in alner("report", *arguments.split(), status=1)
