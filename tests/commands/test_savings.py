"""Self-tagging, cost, rare types and further layers in whole runs."""

import csv
import json
from pathlib import Path

import pytest

from alner import load_model, read
from alner.analysis import load_runs
from tests.commands.results import curve, results, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def layers(demo, files):
    """Made-up trees and chunks for the small corpus, as overrides."""
    for part, corpus in zip(("train", "test"), demo, strict=True):
        trees, chunks = [], []
        for sentence in corpus:
            for i, word in enumerate(sentence.words, 1):
                head, tag = (1, "CAP") if word.istitle() and i > 1 else (i - 1, "LOW")
                trees.append(f"{i}\t{word}\t_\t{tag}\t_\t_\t{head}\t{tag.lower()}:x\t_\t_")
                chunks.append(f"{word}\t{'BII'[i - 1] + '-NP' if i <= 3 else 'O'}")
            trees.append(""), chunks.append("")
        (files / f"{part}.conllu").write_text("\n".join(trees))
        (files / f"{part} (chunks).txt").write_text("\n".join(chunks))
    names = {"parse": "{}.conllu", "upos": "{}.conllu", "chunk": "{} (chunks).txt"}
    return {
        n: [f"+data.layers.{n}.{p}={files / form.format(p)}" for p in ("train", "test")] for n, form in names.items()
    }


@pytest.mark.parametrize(
    ("overrides", "names"),
    [
        ("annotation=self_tagging cost=ratio balance=boost_and_oversample acquisition=vote_entropy", ""),
        ("annotation=partial annotation.unit=chunk cost=ranks cost.reading=asked balance=focus", "chunk"),
        ("tasks=alternating balance=batch cost=constrained", "parse chunk"),
    ],
)
def test_parts_compose_and_resume(alner, small, layers, overrides, names):
    settings = [*small, *overrides.split(), *(each for name in names.split() for each in layers[name])]
    alner("train", *settings, "output_dir=whole")
    alner("train", *settings, "output_dir=part", "loop.budget=20")
    alner("train", "resume=part", "loop.budget=30")
    assert results(Path("part")) == results(Path("whole"))
    assert snapshot(Path("part/layers")) == snapshot(Path("whole/layers"))


@pytest.mark.plots
def test_each_task_has_its_curve_labels_and_model(alner, small, layers):
    assert "parse_las" in alner("train", *small, *layers["parse"], *layers["upos"], "output_dir=run")
    last = {name: float(value) for name, value in curve(Path("run"))[-1].items()}
    assert 0.8 < last["parse_las"] <= last["parse_uas"] < last["upos_f1"]
    assert [s.text for s in read("run/layers/upos/labelled.jsonl")] == [s.text for s in read("run/labelled.jsonl")]
    assert [span.label for span in load_model("run/layers/parse_head").predict(["We saw it"])[0]] == [
        "root",
        "-1",
        "-1",
    ]


@pytest.mark.plots
def test_per_type_curves_and_counts(alner, small):
    alner("train", *small, "output_dir=run")
    with Path("run/types.csv").open() as file:
        last = [row for row in csv.DictReader(file) if row["round"] == "2"]
    assert sum(int(row["labelled"]) for row in last) == sum(len(s.spans) for s in read("run/labelled.jsonl"))
    assert sum(float(row["f1"]) for row in last) / 4 == pytest.approx(
        float(curve(Path("run"))[-1]["macro_f1"]), abs=1e-5
    )
    assert Path("run/types.png").exists()
    assert {s.seconds for s in read("run/labelled.jsonl")} == {None}  # they are modelled


def test_batches_of_a_given_time(alner, small):
    alner("train", *small, "loop.budget=80", "loop.batch_seconds=300", "cost=seconds", "output_dir=run")
    _, second, third, *_ = (float(row["seconds"]) for row in curve(Path("run")))
    assert 250 < third - second < 450  # an early model expects too few entities


def test_an_experiment_is_a_sweep_that_ends_in_a_comparison(alner, small):
    output = alner(
        "train",
        *small,
        "experiment=self_tagging",
        "seed=0",
        "loop.budget=40",
        "++annotation.threshold=0.9",
        "output_dir=sweep",
    )
    heading, *rows = output.splitlines()[-6:-2]
    assert [row.split()[0] for row in rows] == [f"annotation={name}" for name in ("None", "SelfTagging", "Partial")]
    assert "wrong self-tags" in heading
    assert ["self_tagged" in curve(Path("sweep") / job)[0] for job in "012"] == [False, True, True]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("annotation=partial annotation.threshold=0", "annotation.threshold is 0"),
        ("annotation=self_tagging annotation.threshold=99", "at most 1, such as 0.99"),
        ("annotation=partial annotation.unit=chunk", "+data.layers.chunk"),
        ("balance=boost balance.types=[Specis]", "Choose one of: Date, Gear"),
        ("experiment=tasks seed=0", "Add a layer"),
        ("cost=seconds selection=coreset", "Set selection to diverse"),
        ("cost.source=recorded", "has no time"),
        ("cost=seconds data.train=negative.jsonl", "negative.jsonl, line 2: `seconds` is no annotation time"),
        ("cost=seconds data.train=missing.jsonl", "1 sentences have no recorded time"),
        ("+data.layers.pos.train=missing.jsonl +data.layers.pos.test=x", "does not fit as data.layers.pos"),
        ("+data.layers.parse.column=head", "Give +data.layers.parse.train=FILE.conllu"),
    ],
)
def test_bad_input_stops_before_the_run(alner, small, file, overrides, message):
    for name, seconds in (("negative", -1), ("missing", None)):
        records = [{"text": "In Oslo", "spans": [[3, 7, "Place"]], "seconds": each} for each in (3, seconds)]
        file("\n".join(map(json.dumps, records)), f"{name}.jsonl")
    assert message in alner("train", *small, *overrides.split(), status=1)
    assert not list(Path().rglob("config.yaml"))


@pytest.mark.parametrize(
    ("name", "strategies"),
    {"utilities": 7, "stopping": 1, "reuse": 6, "criteria": 6, "cost": 5, "rare_types": 7, "tasks": 4}.items(),
)
def test_each_comparison_runs_all_its_strategies(alner, small, layers, name, strategies):
    more = {"tasks": layers["upos"], "reuse": ["consumer=hmm"]}.get(name, [])
    small = [each for each in small if name != "reuse" or not each.startswith("model=")]
    alner("train", *small, *more, f"experiment={name}", "seed=0", "loop.budget=20", "output_dir=sweep")
    assert load_runs("sweep").curves.groupby("strategy").size().tolist() == [2] * strategies
