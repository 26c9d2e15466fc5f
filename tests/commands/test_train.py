import json
import shutil
from pathlib import Path

import pytest
from hydra.utils import get_class

from alner import read
from alner.loop.simulated.run_folder import RunFolder
from alner.settings import build_simulation, compose, load_splits
from alner.settings.composing import CONF
from alner.settings.options import GROUPS
from alner.taggers.arguments import parameters_of
from tests.commands.results import curve, results, snapshot

COLUMNS = "round sentences tokens_read tokens_asked seconds precision recall f1 macro_f1 fit_time select_time"
FILES = [f"{path.parent.name}={path.stem}" for path in sorted(CONF.glob("*/*.yaml"))]
REGISTERED = [f"{group}={name}" for group, parts in (GROUPS | {"consumer": GROUPS["model"]}).items() for name in parts]
OPTIONS = sorted({*FILES, *REGISTERED})


@pytest.mark.plots
def test_a_runs_folder(alner, small):
    alner("train", *small)
    (folder,) = Path("outputs").iterdir()
    assert list(Path().iterdir()) == [Path("outputs")]
    assert [list(row) for row in curve(folder)] == [COLUMNS.split()] * 3
    assert [d.provenance.round for d in read(folder / "labelled.jsonl").documents] == [0] * 10 + [1] * 10 + [2] * 10
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert "micro avg" in (folder / "report.txt").read_text()
    provenance = json.loads((folder / "provenance.json").read_text())
    assert len(provenance["corpora"]["train"]["sha256"]) == 64
    assert "torch" in provenance["versions"]


def test_the_demo_has_a_learning_curve_and_says_what_it_is(alner):
    output = alner("train", "model=feature_crf", "loop.budget=3000", "output_dir=run")
    first, *_, last = (float(row["f1"]) for row in curve(Path("run")))
    assert first < 0.7 < 0.9 < last
    assert "synthetic, model-labelled" in output
    assert "20% is held out, by sentence, with data.split_seed=0" in output


def test_the_same_seed_gives_the_same_run_alone_and_in_a_sweep(alner, small):
    alner("train", *small, "output_dir=alone", "seed=1")
    alner("train", *small, "-m", "seed=0,1", "output_dir=sweep (é)")
    assert results(Path("sweep (é)/0")) != results(Path("sweep (é)/1")) == results(Path("alone"))
    assert "already holds" in alner("train", "-m", *small, "output_dir=alone", status=1)


def test_passive_trains_once_on_everything_and_dev_is_scored(alner, small, files, demo):
    alner("train", *small, "loop=passive", f"data.dev={files / 'test.tsv'}", "output_dir=run")
    (row,) = curve(Path("run"))
    assert (int(row["sentences"]), row["dev_f1"]) == (len(demo[0]), row["f1"])


@pytest.mark.parametrize("name", ["my data", "données", "a,b", "v[1] (old)", "it's", "a=b", "~x", "no", "2024"])
def test_paths_need_no_extra_quoting(alner, small, files, name):
    shutil.copy(files / "train.tsv", name)
    alner("train", *small[1:], f"data.train={name}", f"output_dir=out/{name}", "loop.budget=1")
    alner("train", *small[1:], f"data.train={name}", f"resume=out/{name}", "loop.budget=11")
    assert len(curve(Path("out") / name)) == 2


def test_in_a_sweep_a_comma_separates_paths(alner, small, files):
    for name in ("é [1].tsv", "a,b.tsv"):
        shutil.copy(files / "train.tsv", name)
    alner("train", "-m", *small[1:], "data.train=é [1].tsv,'a,b.tsv'", "loop.budget=1")
    assert len(list(Path("outputs").glob("*/*/curve.csv"))) == 2


def test_filters_apply_to_every_split():
    splits = load_splits(compose(["data.drop_types=[Date,Gear]", "data.min_length=6", "data.max_length=9"]).data)
    for corpus in splits.all.values():
        assert (corpus.types, set(corpus.words.lengths)) == (["Place", "Species"], {6, 7, 8, 9})


@pytest.mark.slow
@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_composes_and_builds(option, files):
    layer = ["+data.layers.again.column=2"] if option.startswith("tasks") else []
    splits = load_splits(compose([f"data.train={files / 'test.tsv'}", *layer]).data)
    assert build_simulation(compose([option, "loop.audit_size=5"]), splits).curve == []


@pytest.mark.parametrize(
    "option",
    [o for o in OPTIONS if o.startswith(("model", "acq", "sel", "comm")) and not o.endswith(("none", "combined"))]
    + [
        "annotation=partial",
        "cost=seconds",
        "balance=boost",
        "stopping=stable_predictions",
        "stopping=agreement_slope",
    ],
)
def test_the_configs_defaults_are_the_constructors(option):
    group, _, name = option.partition("=")
    values = getattr(compose([option]), group)
    kind = get_class(values.pop("_target_"))
    assert group not in GROUPS or kind is GROUPS[group][name]
    parameters = parameters_of(kind)
    assert values == {name: parameters[name].default for name in values}


def test_a_module_in_the_working_folder_adds_a_utility_with_a_config_file(alner, small):
    Path("mine/acquisition").mkdir(parents=True)
    Path("mine/acquisition/last.yaml").write_text("_target_: my_strategies.Last\n")
    Path("my_strategies.py").write_text(
        "import numpy\nfrom alner.acquisition import Utility\n\n\nclass Last(Utility):\n"
        "    def __call__(self, tagger, words, rng):\n        return numpy.arange(len(words))\n"
    )
    alner("train", *small, "--config-dir", "mine", "acquisition=last", "selection=top", "output_dir=run")
    later = [int(d.meta["document"]) for d in read("run/labelled.jsonl").documents if d.provenance.round]
    assert min(later) > 250


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.train=missing.tsv", "missing.tsv: there is no such file"),
        ("data.test=empty.tsv", "empty.tsv: the file is empty"),
        ("data.test=ragged.tsv", "ragged.tsv, line 3"),
        ("data.train=bare.tsv", "bare.tsv has no labels"),
        ("data.train=null", "data.test is given without data.train"),
        ("data=wnut17", "Choose one"),
        ("data.drop_types=[Specis]", "Its types are: Date, Gear"),
        ("data.min_length=500", "No sentence"),
        ("data.language=German", "no language code"),
        ("data.trian=x", "trian"),
        ("loop.budgte=3", "budgte"),
        ("+loop.budgte=3", "budgte"),
        ("+acquisition.agregate=max", "agregate"),
        ("model.l3=1", "l3"),
        ("model.l2=much", "l2"),
        ("model=featur_crf", "feature_crf"),
        ("loop.batch_size=0", "loop.batch_size is 0"),
        ("loop.budget_unit=euros", "tokens_asked, tokens_read, sentences, seconds"),
        ("selection.threshold=1", "selection.threshold is 1"),
        ("device=abacus", "'abacus' is not available"),
        ("device=cuda:99", "Set device=auto"),
        ("committee=mc_dropout", "Set committee to bagging"),
        ("loop.rescore=0.5", "Set loop.subsample"),
        ("loop.consumer_every=0", "loop.consumer_every is 0"),
        ("replay=.", "there is no run here"),
        ("output_dir=empty.tsv", "this is a file"),
        ("resume=.", "there is no run here"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(alner, small, file, override, message):
    file("", "empty.tsv"), file("a O\nb O\nc\n", "ragged.tsv"), file("a\nb\n", "bare.tsv")
    assert message in alner("train", *small, override, status=1)
    assert len(list(Path().iterdir())) == 3


def test_an_encoder_that_cannot_be_downloaded(alner, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (line,) = alner("train", "model.encoder=no/such-encoder", status=1).splitlines()
    assert "model=feature_crf needs no download" in line
    assert not list(Path().iterdir())


def test_a_folder_in_use_is_left_alone(alner, small):
    alner("train", *small, "output_dir=run")
    before = snapshot(Path("run"))
    assert "already holds a run. Go on with it by resume=run" in alner("train", *small, "output_dir=run", status=1)
    with RunFolder(Path("run")).locked():
        assert "another process" in alner("train", "resume=run", status=1)
    assert snapshot(Path("run")) == before
