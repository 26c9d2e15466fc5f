"""Finishing runs, redaction, the dial and the lenient measures, by their commands."""

import csv
import json
from pathlib import Path

import pytest

from alner import Corpus, Span, load_model, read, write
from tests.commands.results import curve

NOTES = [
    {"id": "Ann_Lee.txt", "text": "Ann Lee met ANN  LEE and Bo.", "ward": "Lee's", "age": 3},
    {"id": "n2", "text": "=Nobody came.", "ward": "B", "age": 4},
]
NAMES = [[(0, 7), (12, 20), (25, 27)], []]


@pytest.fixture
def notes(file):
    spans = [[{"start": start, "end": end, "label": "Name"} for start, end in own] for own in NAMES]
    return file("\n".join(json.dumps(note | {"spans": own}) for note, own in zip(NOTES, spans, strict=True)), "n.jsonl")


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_run_ends_certified_and_a_resumed_one_ends_the_same(alner, files):
    goal = [f"data.train={files / 'train.tsv'}", "model=feature_crf", "finish.recall=0.7", "loop.self_training=false"]
    assert "The goal is certified" in alner("train", *goal, "output_dir=run")
    certificate, last = json.loads(Path("run/certificate.json").read_text()), curve(Path("run"))[-1]
    scores = json.loads(alner("evaluate", files / "train.tsv", "run/finished.jsonl", "--json"))
    assert float(last["recall"]) == pytest.approx(scores["recall"], abs=1e-6)
    assert scores["recall"] >= certificate["recall"] >= 0.7
    assert int(last["sentences"]) == 300 - certificate["collection"]["unread"] < 250
    assert "holds" in alner("verify", "run/certificate.json", "run/finished.jsonl")

    alner("train", *goal, "loop.budget=120", "loop.budget_unit=sentences", "output_dir=cut")
    assert not Path("cut/certificate.json").exists()
    assert "void" in alner("verify", "run/certificate.json", "cut/finished.jsonl", status=1)
    alner("train", "resume=cut", "loop.budget=null")
    assert json.loads(Path("cut/certificate.json").read_text()) == certificate


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("finish.precision=0.9", "needs finish.recall"),
        ("finish.recall=98", "finish.recall is 98"),
        ("finish.recall=0.9 finish.types=[Town]", "'Town'"),
        ("finish.recall=0.9 annotation=partial", "annotation"),
    ],
)
def test_a_goal_that_cannot_be_is_refused(alner, small, overrides, message):
    assert message in alner("train", *small, *overrides.split(), status=1).replace("`", "")


def test_a_redacted_folder_has_no_name_in_a_text_or_a_files_name(alner, notes):
    alner("convert", notes, "--to", "redacted", "out")
    found = {path.name: path.read_text() for path in Path("out").glob("[!.]*")}
    assert found == {"000001.txt": "[Name] met [Name] and [Name].", "000002.txt": "=Nobody came."}


def test_a_redacted_table_numbers_names_cleans_other_columns_and_names_those(alner, notes, caplog):
    alner("convert", notes, "--to", "redacted", "--numbered", "out.csv")
    first, second = rows("out.csv")
    assert first["text"] == "[Name-1] met [Name-1] and [Name-2]."
    assert (first["ward"], first["age"], second["text"]) == ("[Name-1]'s", "3", "'=Nobody came.")
    assert not any(name in Path("out.csv").read_text().lower() for name in ("ann", "lee"))
    assert "passed through" in caplog.text and "ward, age" in caplog.text


def test_a_key_is_written_only_on_request_and_apart_and_undoes_the_redaction(alner, notes):
    assert "elsewhere" in alner("convert", notes, "--to", "redacted", "--key", "out/key", "out", status=1)
    assert "go with --to redacted" in alner("convert", notes, "--key", "key", "out.jsonl", status=1)
    alner("convert", notes, "--to", "redacted", "--key", "key", "out")
    text, key = Path("out/000001.txt").read_text(), json.loads(Path("key").read_text().splitlines()[0])
    for each in reversed(key["replaced"]):
        text = text[: each["start"]] + each["text"] + text[each["end"] :]
    assert (key["id"], text) == (NOTES[0]["id"], NOTES[0]["text"])
    assert Path("key").stat().st_mode & 0o077 == 0


def test_text_that_nobody_has_labelled_is_not_passed_off_as_redacted(alner, file):
    assert "names would show" in alner("convert", file("Ann came."), "--to", "redacted", "out", status=1)
    assert not Path("out").exists()


def test_a_model_redacts_the_text_column_of_a_table(alner, fitted, file):
    fitted.save("model")
    table = file("no,note\n7,We saw a otter near Dartmoor.\n8,\n9,It rained.\n", "in.csv")
    alner("predict", "model", table, "--text-column", "note", "--to", "redacted", "-o", "out.csv")
    found = rows("out.csv")
    assert [(row["no"], row["note"]) for row in found[1:]] == [("8", ""), ("9", "It rained.")]
    assert found[0]["note"].endswith("near [Place].")


@pytest.mark.parametrize(("measure", "expected"), [("exact", (1, 1)), ("overlap", (2, 2)), ("masked", (2, 1))])
def test_the_measures(alner, notes, measure, expected):
    first, second = read(notes).documents
    write(
        Corpus([first.relabelled([Span(0, 7, "Name"), Span(12, 15, "Name"), Span(25, 28, "Place")]), second]),
        "found.jsonl",
    )
    scores = json.loads(alner("evaluate", notes, "found.jsonl", "--measure", measure, "--json"))
    assert (scores["recall"] * 3, scores["precision"] * 3) == pytest.approx(expected)


def test_the_dial_trades_precision_for_recall_alike_in_fit_and_predict(alner, demo, files):
    write(demo[0].take(range(40)), "few.jsonl")
    test = files / "test.tsv"

    def scores(model, *options):
        alner("predict", model, test, "-o", "found.jsonl", *options)
        return json.loads(alner("evaluate", test, "found.jsonl", "--json"))

    alner("fit", "few.jsonl", "--tagger", "feature_crf", "--test", test, "-o", "plain")
    plain = scores("plain")
    wanted = round(plain["recall"] + 0.02, 2)
    said = alner("fit", "few.jsonl", "--tagger", "feature_crf", "--test", test, "--recall", wanted, "-o", "eager")
    eager = scores("eager")
    assert eager == scores("plain", "--recall", wanted)
    assert eager["recall"] >= wanted and eager["precision"] < plain["precision"]
    assert f"the precision is {eager['precision']:.3f}" in said
    assert f"set for a recall of {wanted}" in Path("eager/README.md").read_text()
    assert load_model("eager").facts["score"]["f1"] == pytest.approx(eager["f1"], abs=1e-3)
    assert "No setting" in alner("predict", "plain", test, "--recall", 1, "-o", "all.jsonl", status=1)


def redacted(alner, file, *records):
    alner("convert", file("\n".join(map(json.dumps, records)), "in.jsonl"), "out.jsonl", "--to", "redacted")
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_a_marked_name_is_hidden_throughout_its_document(alner, file):
    (found,) = redacted(alner, file, {"text": "Name: Ann. Then Ann met Anna.", "spans": [[6, 9, "N"]]})
    assert found["text"] == "Name: [N]. Then [N] met Anna."


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("john smith", "Smith, John", "[N], [N]"),
        ("Li Wu", "Wu, Li, Lisbon", "[N], [N], Lisbon"),
        ("Maria Lopez", "MariaLopez.pdf", "[N][N].pdf"),
        ("王小明", "患者王小明", "患者[N]"),
        ("Maria Lopez", {"Maria Lopez": 1}, {"[N]": 1}),
    ],
)
def test_a_name_is_hidden_in_other_fields_however_they_spell_it(alner, file, name, field, expected):
    (found,) = redacted(alner, file, {"text": name, "spans": [[0, len(name), "N"]], "about": field})
    assert found["about"] == expected


def test_a_users_fields_are_not_taken_for_the_place_of_a_part(alner, file):
    records = [{"text": "Ann spoke.", "spans": [[0, 3, "N"]], "file": "call.wav", "start": start} for start in (0, 9)]
    assert [each["start"] for each in redacted(alner, file, *records)] == [0, 9]
    alner("convert", "in.jsonl", "out", "--to", "redacted")
    assert len(list(Path("out").glob("*.txt"))) == 2


def test_text_that_was_not_read_for_every_type_is_not_redacted(alner, file):
    records = {"text": "Karl went.", "spans": [], "known_types": ["Date"]}, {"text": "Ann", "spans": [[0, 3, "Name"]]}
    given = file("\n".join(map(json.dumps, records)), "in.jsonl")
    assert "Nobody has looked for Name" in alner("convert", given, "out", "--to", "redacted", status=1)
    assert not Path("out").exists()


def test_a_goal_keeps_the_parts_that_are_not_given(alner):
    alner("project", "create", "p", "--types", "X,Y")
    assert "Give --recall" in alner("project", "finish", "p", status=1)
    alner("project", "finish", "p", "--recall", 0.9, "--measure", "masked", "--types", "X")
    assert "a masked recall of 0.95 for X" in alner("project", "finish", "p", "--recall", 0.95)
    assert "no goal" in alner("project", "finish", "p", "--remove")
