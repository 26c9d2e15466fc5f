"""What a project says of its model, and starting from a saved one."""

import io
import json
import zipfile

import numpy as np
import pytest

from alner import evaluate, load_model
from alner.policy import initial
from alner.server.store import models
from alner.taggers import HMM, Examples
from tests.server.conftest import sqlite_only


def seen(lead):
    model = lead.get("/status")["model"]
    return model and (model["seen"], model["labelled"], model["is_current"])


def download(lead, folder):
    response = lead.raw("GET", "/model")
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(folder)
    return load_model(folder), json.loads(response.headers["x-warnings"])[1:]


@pytest.fixture
def as_good(fitted, demo):
    """Says whether a tagger has kept most of the saved model's F1."""

    def f1(tagger):
        return evaluate(demo[1], tagger.label(demo[1])).f1

    return lambda tagger: f1(tagger) > 0.8 * f1(fitted)


@pytest.fixture
def saved(fitted, tmp_path):
    """The zip of a model."""
    fitted.save(tmp_path / "saved")
    return {"m.zip": models.zipped(tmp_path / "saved").read()}


def test_a_model_is_current_only_when_it_has_seen_every_label_that_holds(start, lead, work, gold, tmp_path):
    own, a, _ = start(size=100, audit_size=0)
    assert seen(own) is None
    first, *_ = a.answer_from(gold, 12)
    work()
    assert (seen(own), download(own, tmp_path / "a")[1]) == ((12, 12, True), [])
    a.answer_from(gold, 5)
    assert seen(own) == (12, 17, False)
    assert lead.get("/projects")[0]["model"] == own.get("/status")["model"]
    assert download(own, tmp_path / "b")[1] == ["This model has learnt from 12 of the 17 labelled sentences."]
    work()
    assert seen(own) == (17, 17, True)
    a.answer(first, first["text"][: first["tokens"][0][1]], spans=[])
    assert seen(own) == (16, 17, False)
    work()
    a.answer(first, state="skip")
    assert seen(own) == (16, 16, False)
    work()
    assert seen(own) == (16, 16, True)


def test_a_model_with_a_types_former_name_is_not_current(start, work, gold, tmp_path):
    lead, a, _ = start(size=100, audit_size=0)
    a.answer_from(gold, 12)
    work()
    former = lead.get("")["types"][0]
    lead.send("PATCH", "", {"types": {0: "Renamed"}}, status=204)
    assert seen(lead) == (12, 12, False)
    assert download(lead, tmp_path / "a")[1] == [f"This model says {former} for the type Renamed."]
    work()
    assert (seen(lead), download(lead, tmp_path / "b")[1]) == ((12, 12, True), [])
    assert "Renamed" in (tmp_path / "b" / "model.json").read_text()


@sqlite_only
def test_the_advice_names_the_unlabelled_text_that_it_lacks(project, work):
    labelled = [{"text": f"Ann saw {number} towns.", "spans": [[0, 3, "X"]]} for number in range(200)]
    lead, *_ = project([*labelled, "Bob left."], tagger="feature_crf")
    work()
    assert "200 sentences or more were added without labels" in lead.get("/status")["monitor"]["advice"]


@sqlite_only
def test_a_model_of_the_last_tagger_is_not_current_and_the_audit_counts_if_it_is_trained_on(start, work, gold):
    lead, a, _ = start()
    a.answer_from(gold, 12)
    work()
    assert (seen(lead), lead.get("/status")["labelled"]["audited"]) == ((12, 12, True), 3)
    lead.send("PATCH", "", {"settings": {"tagger": "frozen_transformer_crf"}}, status=204)
    assert seen(lead) == (12, 12, False)
    work()
    assert seen(lead) == (12, 12, True)
    lead.send("PATCH", "", {"settings": {"tagger": "bilstm_crf"}}, status=204)
    assert seen(lead) == (9, 9, False)


@sqlite_only
def test_annotators_are_not_told_of_the_worker(project, person):
    _, a, _ = project(["In Oslo."])
    a.base = "/api"
    assert not {"model", "worker"} & a.get("/projects")[0].keys()


@sqlite_only
def test_the_download_builds_on_the_model_to_start_from_and_the_answers(project, work, saved, as_good, tmp_path):
    lead, a, _ = project([f"Zork {n} saw nothing." for n in range(12)], types=["Beast"])
    lead.upload(saved, "/start-model", 204)
    work()
    assert download(lead, tmp_path / "a")[1] == [
        "Nothing is labelled yet. This model knows only what the hints or the model to start from knew."
    ]
    for _ in range(8):
        a.answer(a.next(), ("Zork", "Beast"))
    work()
    tagger, warnings = download(lead, tmp_path / "b")
    assert (tagger.predict(["Zork 99 saw nothing."]), warnings) == ([[(0, 4, "Beast")]], [])
    assert as_good(tagger)


@sqlite_only
def test_a_model_of_another_tagger_is_used_and_changes_no_setting(start, work, saved, as_good, tmp_path):
    lead, *_ = start(size=200, tagger="feature_crf")
    lead.upload(saved, "/start-model", 204)
    lead.send("PATCH", "", {"settings": {"tagger": "frozen_transformer_crf"}}, status=204)
    work()
    tagger, _ = download(lead, tmp_path / "a")
    assert (tagger.name, lead.get("/status")["start_model"]["is_used"]) == ("frozen_transformer_crf", True)
    assert as_good(tagger)
    lead.upload(saved, "/start-model", 204)
    assert lead.get("")["settings"]["tagger"] == "frozen_transformer_crf"


@sqlite_only
def test_a_model_that_would_have_no_effect_is_refused_and_one_that_has_none_says_so(start, saved, gold, monkeypatch):
    monkeypatch.setattr(initial, "STAND_INS", 5)
    lead, a, _ = start(size=20, tagger="frozen_transformer_crf")
    lead.upload(saved, "/start-model", 204)
    a.answer_from(gold, 6)
    before = lead.get("/status")["start_model"]
    assert not before["is_used"]
    assert "would have no effect" in lead.upload(saved, "/start-model", 409)
    assert lead.get("/status")["start_model"] == before


@sqlite_only
def test_a_model_that_is_damaged_or_not_offered_changes_nothing(project, fitted, demo, tmp_path):
    lead, *_ = project(["In Oslo."])
    fitted.save(folder := tmp_path / "model")
    weights = next(path for path in folder.iterdir() if path.suffix != ".json")
    content = weights.read_bytes()
    weights.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    message = lead.upload({"m.zip": models.zipped(folder).read()}, "/start-model", 400)
    assert "damaged" in message
    assert "/" not in message
    (other := HMM()).fit(Examples.of(demo[0]), np.random.default_rng(0))
    other.save(tmp_path / "hmm")
    assert "does not offer" in lead.upload({"m.zip": models.zipped(tmp_path / "hmm").read()}, "/start-model", 400)
    assert (lead.get("/status")["start_model"], lead.get("")["types"]) == (None, ["X", "Y"])


@sqlite_only
def test_a_dropped_model_leaves_nothing_behind(start, work, saved):
    lead, a, _ = start(size=30)
    lead.upload(saved, "/start-model", 204)
    work()
    for _ in range(2):
        lead.send("DELETE", "/start-model", status=204)
    work()
    status = lead.get("/status")
    assert (status["start_model"], status["model"], a.next()["suggested"]) == (None, None, [])
    assert [event["what"] for event in status["events"]].count("dropped the model to start from") == 1


@sqlite_only
def test_every_page_of_a_plain_project_gets_suggestions(start, work, saved, fitted, demo):
    lead, a, _ = start("plain", 120)
    lead.upload(saved, "/start-model", 204)
    work()
    row = next(row for row in range(119, 0, -1) if fitted.predict([demo[0][row].text])[0])
    item = a.post(f"/documents/{row}/open")["next"]
    assert (item["text"], bool(item["suggested"])) == (demo[0][row].text, True)


@sqlite_only
def test_a_model_to_start_from_follows_swapped_names_also_into_copies_and_backups(start, work, saved, demo, lead):
    own, *_ = start(size=30)
    own.upload(saved, "/start-model", 204)
    work()
    texts = {"texts": [sentence.text for sentence in demo[1]]}

    def predicted(project):
        return [span["label"] for spans in project.post("/predict", texts)["spans"] for span in spans]

    first, second, *_ = own.get("")["types"]
    expected = [{first: second, second: first}.get(label, label) for label in predicted(own)]
    assert {first, second} <= set(expected)
    own.send("PATCH", "", {"types": {"0": second, "1": first}}, status=204)
    copied = lead.at(own.post("/copy", {"name": "c"}, 201)["id"])
    restored = lead.at(lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="r")["id"])
    work()
    assert predicted(own) == predicted(copied) == predicted(restored) == expected
