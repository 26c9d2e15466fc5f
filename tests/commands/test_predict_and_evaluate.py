import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from alner import Corpus, read, write
from alner.corpus import Words
from alner.corpus.alignment import align, outermost
from alner.taggers import FeatureCRF
from tests.commands.results import curve
from tests.nested import nested_corpus


@pytest.mark.parametrize("output", ["predicted.jsonl", "predicted.tsv"])
def test_a_runs_score_is_that_of_predict_and_evaluate(alner, small, files, output):
    alner("train", *small, "output_dir=run")
    alner("predict", "run/model", files / "test.tsv", "-o", output)
    scores = json.loads(alner("evaluate", files / "test.tsv", output, "--json"))
    for name in ("precision", "recall", "f1", "macro_f1"):
        assert scores[name] == pytest.approx(float(curve(Path("run"))[-1][name]), abs=1e-6)
    assert list(scores["per_type"]) == ["Date", "Gear", "Place", "Species"]
    assert f"{scores['f1']:.4f}" in alner("evaluate", files / "test.tsv", output)


def test_running_text_keeps_its_text_id_and_fields(alner, fitted, file):
    fitted.save("model")
    given = {"id": "n1", "text": "👍🏽 It rained.\r\n\r\nWe saw a  otter near Dartmoor.", "ward": 3}
    alner(
        "predict",
        "model",
        file(json.dumps(given | {"source": "person", "seconds": 4, "spans": []}), "in.jsonl"),
        "-o",
        "out.jsonl",
    )
    record = json.loads(Path("out.jsonl").read_text())
    assert record.items() >= given.items()
    assert not {"source", "seconds"} & record.keys()
    assert "Dartmoor" in [record["text"][span["start"] : span["end"]] for span in record["spans"]]


def test_raw_text_is_tagged_a_batch_at_a_time_with_probabilities(alner, fitted, demo, file, tmp_path, monkeypatch):
    fitted.save("model")
    (tmp_path / "notes").mkdir()
    texts = [" ".join(s.text for s in demo[1].take(range(first, first + 5))) for first in range(0, 50, 5)]
    for number, text in enumerate(texts):
        file(text, f"notes/{number}.txt")
    sizes, label = [], FeatureCRF.label
    monkeypatch.setattr(
        FeatureCRF, "label", lambda self, batch, *rest: sizes.append(len(batch)) or label(self, batch, *rest)
    )
    monkeypatch.setattr("alner.bulk.job._BATCH", 500)
    alner("predict", "model", "notes", "-o", "out.jsonl")
    assert max(sizes) <= 15
    documents = read("out.jsonl").documents
    assert [list(document.spans) for document in documents] == fitted.predict(texts)
    sentence = next(sentence for sentence in documents[0].sentences[1:] if sentence.spans)
    tokens, spans = align(sentence.tokens, sentence.spans)
    allowed = fitted.tagset.allowed(spans[:1], np.zeros(len(tokens), dtype=bool))
    expected = fitted.posterior(Words.of([sentence.words])).log_likelihood(torch.from_numpy(allowed)).exp().item()
    start, end, kind = sentence.spans[0]
    assert documents[0].details[start + sentence.start, end + sentence.start, kind] == {
        "probability": pytest.approx(expected, abs=1e-4)
    }


@pytest.mark.parametrize("target", ["label_studio", "prodigy"])
def test_predictions_go_to_an_annotation_tool_as_suggestions(alner, fitted, files, target):
    fitted.save("model")
    alner("predict", "model", files / "test.tsv", "-o", "out.json", "--to", target)
    assert "Place" in Path("out.json").read_text()
    assert not any(sentence.has_labels for sentence in read("out.json"))


def test_bad_input(alner, fitted, file):
    fitted.save("model")
    gold = file("a\tB-X\n")
    assert "no model.json here" in alner("predict", "nowhere", gold, "-o", "out.jsonl", status=1)
    assert "this is the input" in alner("predict", "model", gold, "-o", gold, status=1)
    assert "no such file" in alner("predict", "model", "missing", "-o", "out.jsonl", status=1)
    assert "texts differ" in alner("evaluate", gold, file("b\tO\n", "other"), status=1)
    assert gold.read_text() == "a\tB-X\n"
    assert not Path("out.jsonl").exists()


def test_help_and_evaluate_import_no_torch(files):
    gold = files / "test.tsv"
    for arguments in (["--help"], ["evaluate", gold, gold], ["check", gold]):
        run = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "alner", *arguments], capture_output=True, check=True
        )
        assert b"typer" in run.stderr
        assert b"torch" not in run.stderr


def test_every_span_counts_in_any_order_of_documents_unless_only_the_outermost_are_wanted(alner):
    gold = nested_corpus(6)
    write(gold, "gold.jsonl")
    write(Corpus([each.relabelled(outermost(each.spans)) for each in gold.documents[::-1]]), "flat.jsonl")
    scores = json.loads(alner("evaluate", "gold.jsonl", "flat.jsonl", "--json"))
    assert (scores["precision"], scores["recall"]) == (1, 0.6)
    assert json.loads(alner("evaluate", "gold.jsonl", "flat.jsonl", "--json", "--outermost"))["f1"] == 1


def test_two_predictions_are_compared_in_pairs(alner):
    gold = nested_corpus(60)
    write(gold, "gold.jsonl")
    write(Corpus([each.relabelled(outermost(each.spans)) for each in gold.documents]), "flat.jsonl")
    lead = json.loads(alner("evaluate", "gold.jsonl", "gold.jsonl", "flat.jsonl", "--json"))["f1_difference"]
    assert 0.15 < lead["low"] < lead["value"] == pytest.approx(0.25) and lead["high"] < 0.35
    assert "neither is clearly better" in alner("evaluate", "gold.jsonl", "flat.jsonl", "flat.jsonl")


def test_a_listed_names_id_reaches_documents_and_tables(alner, file):
    write(nested_corpus(60), "labels.jsonl")
    terms = file("Term;Type;Concept ID\nRiga;Town;Q1773\nOslo;Town;\n", "terms.csv")
    alner("fit", "labels.jsonl", "--terms", terms, "--tagger", "feature_crf", "-o", "model")
    notes = file("concept,text\nmine,We saw Riga today .\nyours,We saw Oslo today .\n", "notes.csv")
    alner("predict", "model", notes, "-o", "out.jsonl")
    assert [each.details[each.spans[0]].get("concept") for each in read("out.jsonl").documents] == ["Q1773", None]
    alner("predict", "model", notes, "-o", "out.csv", "--to", "entities")
    rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["concept_"], row["concept"]) for row in rows] == [("mine", "Q1773"), ("yours", "")]
