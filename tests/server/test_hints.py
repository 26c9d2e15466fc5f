"""Hints in a project."""

import io
import json
import shutil
import time
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pytest

from alner import load_model
from alner.hints import Terms
from alner.policy import encoders
from alner.server.models import hint_sources, hints
from alner.server.projects import purge
from alner.server.store import models
from alner.server.store.site import ChatServer
from alner.server.worker.scheduler import Scheduler
from tests.hints.chat_server import entities, error
from tests.server.conftest import sqlite_only


@pytest.fixture(scope="module")
def terms(demo):
    pairs = {s.text[start:end]: label for s in demo[0].take(range(150)) for start, end, label in s.spans}
    return {"names.tsv": "\n".join(f"{name}\t{label}" for name, label in pairs.items())}


def add(lead, files, kind="terms", status=201, **query):
    return lead.upload(files, f"/hints/{kind}", status, **query)


def only(lead):
    (hint,) = lead.get("/hints")["hints"]
    return hint


def downloaded(lead, folder):
    zipfile.ZipFile(io.BytesIO(lead.raw("GET", "/model").content)).extractall(folder)
    return load_model(folder)


def suggested(person, gold, count=8):
    return sum(len(item["suggested"] or ()) for item in person.answer_from(gold, count))


def test_a_list_suggests_at_once_is_judged_by_the_answers_and_goes_with_the_model(start, work, gold, terms, tmp_path):
    lead, a, _ = start()
    a.upload(terms, "/hints/terms", 403)
    add(lead, terms)
    assert only(lead)["report"] is None
    work()
    report = only(lead)["report"]
    assert (report["matches"] > 100, report["precision"], report["problem"]) == (True, None, "")
    assert report["examples"][0]["text"] in terms["names.tsv"]
    assert [hint.name for hint in downloaded(lead, tmp_path / "a").hints] == ["names.tsv"]
    items = a.answer_from(gold, 12)
    assert any(item["suggested"] for item in items)
    assert not any(item["suggested"] for item in items[3::4])  # the audit's
    work()
    assert only(lead)["report"]["labelled"] == 12
    assert only(lead)["report"]["precision"] > 0.5

    lead.send("PATCH", "", {"settings": {"keep_hints": False}}, 204)
    assert not lead.get("/status")["model"]["is_current"]
    work()
    assert (lead.get("/status")["model"]["is_current"], downloaded(lead, tmp_path / "b").hints) == (True, ())


@sqlite_only
@pytest.mark.parametrize("kind", ["active", "plain"])
def test_a_removed_hint_leaves_no_suggestions_and_no_model(start, work, gold, terms, kind):
    lead, a, _ = start(kind, audit_size=0)
    number = add(lead, terms)["number"]
    assert add(lead, terms, replace=True)["number"] == only(lead)["number"] != number
    lead.send("DELETE", f"/hints/{number}", status=404)
    work()
    assert lead.post("/predict", {"texts": [terms["names.tsv"].split("\t")[0]]})["spans"] != [[]]
    lead.send("DELETE", f"/hints/{only(lead)['number']}", status=204)
    work()
    assert (lead.get("/status")["model"], suggested(a, gold)) == (None, 0)


def test_a_second_hint_of_the_same_name_replaces_the_first_only_when_asked(project, work):
    lead, *_ = project(["Oslo, Rome and Bonn."])

    def added(names, **query):
        reply = add(lead, {"a.txt": names}, type="X", **query)
        return reply["name"], reply["outcome"]

    def found():
        work()
        listed = lead.get("/hints")["hints"]
        return {hint["name"]: [match["text"] for match in hint["report"]["examples"]] for hint in listed}

    assert [added("Oslo"), added("Rome")] == [("a.txt", "added"), ("a (2).txt", "added beside")]
    assert found() == {"a.txt": ["Oslo"], "a (2).txt": ["Rome"]}
    lead.send("PATCH", f"/hints/{lead.get('/hints')['hints'][0]['number']}", {"types": {"X": "Y"}}, 204)
    assert [added("Oslo"), added("Rome")] == [("a.txt", "kept"), ("a (2).txt", "kept")]
    assert [hint["types"] for hint in lead.get("/hints")["hints"]] == [{"X": "Y"}, {"X": "X"}]
    assert added("Bonn", replace=True) == ("a.txt", "replaced")
    assert found() == {"a.txt": ["Bonn"], "a (2).txt": ["Rome"]}


@sqlite_only
def test_a_language_model_and_a_list_of_the_same_name_are_both_kept(project, site, client):
    client.app.state.site = replace(site, llm=ChatServer("http://localhost:1/v1", "m"))
    lead, *_ = project(["Oslo."])
    add(lead, {"m": "Oslo"}, type="X")
    for outcome in ("added beside", "replaced"):
        assert lead.post("/hints/language-model", {"host": "localhost:1"}, 201)["outcome"] == outcome
    assert [hint["name"] for hint in lead.get("/hints")["hints"]] == ["m", "m (2)"]


@sqlite_only
def test_bad_hints_are_refused_with_their_cause(start, tiny_classifier):
    lead, *_ = start()
    assert "'Town' on 1 of its terms" in add(lead, {"a.csv": "term,type\nOslo,Town"}, status=400)
    assert add(lead, {"my list.txt": "Oslo\n/(/"}, status=400, type="Place").startswith("my list.txt")
    assert "have no type" in add(lead, {"a.txt": "Oslo"}, status=400)
    assert "has no spans" in add(lead, {"a.txt": "Some text."}, "predictions", 400)
    assert "no zip of a model" in add(lead, {"a.zip": "no"}, "model-file", 400)
    for name in (tiny_classifier, "../x", "a/b/c", "tests"):
        assert "no name of a model" in lead.post("/hints/model", {"model": name}, 400)
    assert "No language model" in lead.post("/hints/language-model", {"host": "a"}, 400)
    assert lead.get("/hints")["hints"] == []
    add(lead, {"a.csv": "term,type\nOslo,Town\nRome,place"}, add_types=True)
    assert only(lead)["types"] == {"Town": "Town", "place": "Place"}


@sqlite_only
def test_a_models_types_are_proposed_changed_and_follow_a_renaming(project, site, work, tiny_classifier):
    lead, *_ = project(["We saw Quito.", "Quebec is cold.", "It rains."])
    hint_sources.add_model(site, hint_sources.Target(lead.project_id, "lead"), tiny_classifier)
    work()
    assert only(lead)["types"] == {"LOC": None, "PER": None}
    assert "Choose those" in only(lead)["report"]["problem"]
    path = f"/hints/{only(lead)['number']}"
    lead.send("PATCH", path, {"types": {"ORG": "X"}}, 400)
    lead.send("PATCH", path, {"types": {"LOC": "Y"}}, 204)
    lead.send("PATCH", "", {"types": {1: "Town"}}, 204)
    work()
    assert only(lead)["types"] == {"LOC": "Town", "PER": None}
    (span,) = lead.post("/predict", {"texts": ["To Quimper"]})["spans"][0]
    assert (span["start"], span["label"]) == (3, "Town")


@sqlite_only
@pytest.mark.parametrize("kind", ["model-file", "predictions"])
def test_an_alner_model_or_its_predictions(start, work, gold, fitted, demo, tmp_path, kind):
    lead, a, _ = start()
    fitted.save(tmp_path / "model")
    records = [{"text": s.text, "spans": s.spans} for s in fitted.label(demo[0])]
    add(lead, records if kind == "predictions" else {"old.zip": models.zipped(tmp_path / "model").read()}, kind)
    work()
    assert only(lead)["report"]["matches"] > 50
    assert suggested(a, gold) > 0


@sqlite_only
def test_an_uploaded_model_cannot_name_the_servers_files(start, work, fitted, tmp_path):
    lead, *_ = start()
    fitted.save(tmp_path / "model")
    about = json.loads((path := tmp_path / "model" / "model.json").read_text())
    about["parts"] = {"hint 0": {"kind": "spacy", "name": "x", "model": str(tmp_path), "types": None}}
    path.write_text(json.dumps(about))
    add(lead, {"old.zip": models.zipped(tmp_path / "model").read()}, "model-file")
    work()
    assert "no list of terms or public model" in only(lead)["report"]["problem"]
    assert lead.get("/status")["worker"]["error"] == ""


@sqlite_only
def test_no_text_goes_to_a_language_model_without_consent_or_past_its_budget(
    start, site, client, chat, gold, monkeypatch
):
    def work(llm):
        scheduler = Scheduler(replace(site, llm=llm))
        while scheduler.turn():
            pass

    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    chat.reply = lambda text: entities(*((text[start:end], label) for start, end, label in gold[text]))
    llm = ChatServer(chat.url.replace("//", "//user:secret@"), "m")
    client.app.state.site = replace(site, llm=llm)
    lead, a, _ = start(size=100)
    work(llm)
    assert lead.get("/hints")["language_model"] == {"host": chat.host, "model": "m"}
    assert chat.host in lead.post("/hints/language-model", {"host": "elsewhere"}, 409)
    lead.post("/hints/language-model", {"host": chat.host, "url": chat.url}, 422)
    lead.post("/hints/language-model", {"host": chat.host, "budget": 50}, 201)
    work(ChatServer(chat.url.replace("127.0.0.1", "localhost"), "m"))
    assert "nothing is sent" in only(lead)["report"]["problem"]
    assert chat.requests == []
    for _ in range(2):  # the second worker has started anew
        work(llm)
        assert len(chat.requests) == only(lead)["counts"]["calls"] == 50
    assert "budget of 50" in only(lead)["report"]["problem"]
    assert suggested(a, gold) > 0
    assert lead.at(lead.post("/copy", {"name": "q"}, 201)["id"]).get("/hints")["hints"] == []

    lead.post("/hints/language-model", {"host": chat.host, "budget": 60}, 201)
    assert only(lead)["counts"]["calls"] == 50
    client.app.state.site = replace(site, llm=ChatServer(chat.url.replace("127.0.0.1", "localhost"), "m"))
    lead.post("/hints/language-model", {"host": chat.host.replace("127.0.0.1", "localhost")}, 201)
    assert only(lead)["counts"] == {}  # nothing has gone to that host


@pytest.fixture
def with_llm(start, site, client, chat, monkeypatch):
    """Starts a project with a language model. Gives its lead, an annotator, and a function that runs one worker."""

    def started(kind="active"):
        def work():
            while scheduler.turn():
                pass

        monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
        client.app.state.site = replace(site, llm=ChatServer(chat.url, "m"))
        scheduler = Scheduler(client.app.state.site)
        lead, a, _ = start(kind, size=100, audit_size=0)
        lead.post("/hints/language-model", {"host": chat.host}, 201)
        return lead, a, work

    return started


@sqlite_only
@pytest.mark.parametrize(("kind", "by_button"), [("active", False), ("plain", False), ("active", True)])
def test_a_language_model_that_has_recovered_is_used_without_an_answer(
    with_llm, chat, gold, monkeypatch, kind, by_button
):
    lead, a, work = with_llm(kind)
    chat.reply = lambda _: error(429, "No credit.", code="insufficient_quota")
    monkeypatch.setattr("alner.server.worker.scheduler._FORGET", 0)
    for _ in range(2):
        work()
        assert "“No credit.”" in only(lead)["report"]["problem"]
        assert only(lead)["counts"]["calls"] == len(chat.requests) == 4
    chat.reply = lambda text: entities(*((text[start:end], label) for start, end, label in gold[text]))
    if by_button:
        a.post(f"/hints/{only(lead)['number']}/retry", {}, 403)
        lead.send("POST", f"/hints/{only(lead)['number']}/retry", status=204)
    else:
        monkeypatch.setattr("alner.hints.language_model.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 61))
    work()
    assert (only(lead)["report"]["problem"], only(lead)["report"]["sentences"]) == ("", 100)
    assert only(lead)["counts"]["calls"] == len(set(chat.texts)) + 4 * by_button
    assert suggested(a, gold) > 0


def test_sentences_are_counted_before_they_are_sent_and_under_a_renewed_consent(with_llm, client, chat):
    lead, _, work = with_llm()
    site, counted = client.app.state.site, []

    def reply(text):
        with site.reading() as db:
            counted.append(hints.of_project(db, lead.project_id)[0].counts["calls"])
        if text == chat.texts[0]:
            hints.add_language_model(site, lead.project_id, "lead", chat.host, 6)
        return "No." if text == chat.texts[0] else entities()

    chat.reply = lambda text: reply(text) if len(chat.requests) <= 4 else entities()
    work()
    assert counted == [4] * 4
    assert only(lead)["counts"] == {"calls": 6, "replies that were refusals or malformed": 1}
    assert len(chat.requests) == 6


@sqlite_only
def test_nothing_more_is_sent_once_a_language_model_is_removed(with_llm, site, chat):
    lead, _, work = with_llm()
    number = only(lead)["number"]
    chat.reply = lambda text: (text == chat.texts[0] and hints.remove(site, lead.project_id, "l", number)) or entities()
    work()
    assert (len(chat.requests), lead.get("/hints")["hints"]) == (4, [])


def test_hints_are_in_backups_and_copies(start, work, terms, lead):
    own, *_ = start()
    add(own, terms)
    restored = lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="r")
    copied = own.post("/copy", {"name": "c"}, 201)
    work()
    assert only(lead.at(restored["id"])) == only(lead.at(copied["id"])) == only(own)


@sqlite_only
def test_a_purge_erases_the_examples(project, site, work):
    lead, *_ = project([{"id": "a", "text": "A secret in Oslo."}, {"id": "b", "text": "It rains in Lima."}])
    add(lead, {"a.txt": "Oslo\nLima"}, type="X")
    work()
    assert "secret" in json.dumps(only(lead))
    purge.purge(site, lead.project_id, "lead", "a")
    assert "secret" not in json.dumps(only(lead))


@pytest.mark.parametrize("says_where_from", [True, False])
def test_a_purge_erases_the_documents_own_names_and_the_models_among_the_hints(project, site, work, says_where_from):
    texts = {"a": "Quill met Oslo.", "b": "Ferro met Oslo."}
    lead, *_ = project([{"id": id, "text": text, "spans": [[0, 5, "X"], [10, 14, "Y"]]} for id, text in texts.items()])
    work()
    exported = lead.raw("GET", "/terms").text
    plain = "\n".join(",".join(line.split(",")[:2]) for line in exported.splitlines())
    add(lead, {"terms.csv": exported if says_where_from else plain})
    add(lead, {"only.txt": "Quill"}, type="X")
    add(lead, {"own.zip": lead.raw("GET", "/model").content}, "model-file")
    work()
    purge.purge(site, lead.project_id, "lead", "a")
    work()
    with site.reading() as db:
        (left,) = hints.of_project(db, lead.project_id)
        assert sorted(Terms.restored(hints.state_of(left)).terms) == [("Ferro", "X"), ("Oslo", "Y")]
    assert only(lead)["report"]


@sqlite_only
def test_terms_are_exported_without_the_audits(start, gold):
    lead, a, _ = start()
    lead.raw("GET", "/terms", 409)
    items = a.answer_from(gold, 20)
    del items[3::4]
    marked = {item["text"][start:end] for item in items for start, end, _ in gold[item["text"]]}
    rows = lead.raw("GET", "/terms").content.decode("utf-8-sig").splitlines()
    assert {row.split(",")[0] for row in rows[1:]} == marked


@sqlite_only
def test_encoders_are_listed_first_and_compared_only_when_the_lead_says_so(
    start, site, client, gold, tiny_encoder, tmp_path, monkeypatch
):
    names = tiny_encoder, str(shutil.copytree(tiny_encoder, tmp_path / "twin"))
    monkeypatch.setattr(encoders, "_ENGLISH", tuple(encoders.KnownEncoder(name, 1, 1) for name in names))
    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    lead, a, _ = start(size=100, tagger="frozen_transformer_crf", audit_size=0)
    assert lead.get("/hints")["encoders"] == []
    client.app.state.site = free = replace(site, encoder=None)
    a.answer_from(gold, 20)
    for compares in (False, True):
        lead.send("PATCH", "", {"settings": {"compare_encoders": compares}}, 204)
        scheduler = Scheduler(free)
        while scheduler.turn():
            pass
        found = lead.get("/hints")
        assert (len(found["encoders"]), len(found["encoder_scores"])) == (2, 2 * compares)
