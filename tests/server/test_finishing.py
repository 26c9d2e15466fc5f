import io
import json
import zipfile

import pytest

from alner import evaluate, read
from alner.certification.certificate import is_certified_by
from alner.corpus.demo import demo_corpus
from alner.server.projects import backup
from alner.server.worker.scheduler import Scheduler
from tests.server.conftest import sqlite_only

GOLD = demo_corpus(450)
SPANS = {sentence.text: sentence.spans for sentence in GOLD}
RECORDS = [{"id": each.id, "text": each.text, "tokens": each.words, "ward": 3} for each in GOLD]


def finishing(person):
    return person.get("/status")["finishing"]


@pytest.fixture
def go_on(lead, work):
    def call(person, until="certified"):
        for _ in range(30):
            work()
            if (found := finishing(lead.at(person.project_id)))["stage"] == until:
                return
            person.answer_from(SPANS, 40)
        raise AssertionError(found)

    return call


def whole(person):
    return [json.loads(line) for line in person.raw("GET", "/export?whole=true").text.splitlines()]


@pytest.fixture
def sampling(project, go_on):
    lead, a, b = project(RECORDS, types=GOLD.types)
    lead.send("PUT", "/goal", {"recall": 0.8}, status=204)
    go_on(a, "sampling")
    return lead, a, b


@pytest.fixture
def certified(sampling, go_on):
    go_on(sampling[1])
    return sampling


def test_a_project_is_finished_and_its_certificate_is_for_its_export(sampling, go_on, work, file):
    lead, a, b = sampling
    assert "no certificate now" in lead.get("/certificate", status=409)
    assert not any(item["suggested"] for item in b.answer_from(SPANS, 10))
    held = b.next()
    for _ in range(4):
        a.answer_from(SPANS, 30)
        work()
    assert (finishing(lead)["stage"], a.next()) == ("sampling", None)  # nobody reads in vain meanwhile
    assert held["number"] in finishing(lead)["awaited"]
    b.answer(held, spans=[span._asdict() for span in SPANS[held["text"]]])
    go_on(a)
    response = lead.raw("GET", "/export?whole=true")
    assert json.loads(response.headers["x-warnings"]) == []
    result, certificate = read(file(response.content, "whole.jsonl")), lead.get("/certificate")
    assert [(each.id, each.meta["ward"]) for each in result.documents] == [(each["id"], 3) for each in RECORDS]
    assert evaluate(GOLD, result).recall >= certificate["recall"] >= 0.8
    assert certificate["collection"]["unread"] > 100
    assert [reader["name"] for reader in certificate["readers"]] == ["a", "b"]
    assert is_certified_by(file(json.dumps(certificate), "c.json"), result.documents)
    assert certificate["sha256"] in lead.raw("GET", "/certificate?form=html").text
    a.get("/certificate", status=403)


@pytest.mark.slow
@sqlite_only
def test_the_certificate_outlasts_a_new_worker_a_copy_and_a_backup(certified, site, tmp_path):
    lead = certified[0]
    certificate = lead.get("/certificate")
    backup.back_up(site, lead.project_id, "lead", tmp_path / "p.alner")
    others = backup.copy(site, lead.project_id, "lead", "copy"), backup.restore(site, tmp_path / "p.alner", "lead", "r")
    scheduler = Scheduler(site)
    while scheduler.turn():
        pass
    for project_id in (lead.project_id, *(each.id for each in others)):
        assert lead.at(project_id).get("/certificate") == certificate


@pytest.mark.slow
@sqlite_only
def test_more_text_voids_the_certificate_at_once(certified, work):
    lead = certified[0]
    lead.upload(["An otter near Dartmoor."])
    assert "void" in lead.get("/certificate", status=409)
    work()
    assert "The text has changed" in finishing(lead)["message"]
    assert "no certificate says" in lead.raw("GET", "/export?whole=true").headers["x-warnings"]


@pytest.mark.slow
@sqlite_only
def test_a_withdrawn_annotators_text_is_asked_again(certified, go_on):
    lead, _, b = certified
    before = whole(lead)
    lead.post("/changes/withdraw", {"annotator": "a"})
    assert "void" in lead.get("/certificate", status=409)
    go_on(b)
    assert [reader["name"] for reader in lead.get("/certificate")["readers"]] == ["b"]
    assert len(whole(lead)) == len(before)


@pytest.mark.slow
@sqlite_only
def test_a_skipped_sentence_of_the_sample_is_named_and_a_lead_can_label_it(sampling, go_on):
    lead, a, _ = sampling
    a.answer_from(SPANS, 1)  # which was handed out before the labels were frozen
    a.answer(item := a.next(), state="skip")
    go_on(a, "waiting")
    assert finishing(lead)["awaited"] == [item["number"]]
    lead.answer(item, spans=[span._asdict() for span in SPANS[item["text"]]])
    go_on(a)


@pytest.mark.slow
@sqlite_only
def test_a_new_type_has_read_sentences_asked_again(certified, go_on):
    lead, a, _ = certified
    lead.post("/types", {"name": "Weather"}, status=204)
    assert "void" in lead.get("/certificate", status=409)
    go_on(a)
    assert lead.get("/certificate")["recall"] >= 0.8


@pytest.mark.slow
@sqlite_only
def test_taking_the_goal_away_gives_no_second_try_for_free(certified, work):
    lead = certified[0]
    certificate = lead.get("/certificate")
    lead.send("DELETE", "/goal", status=204)
    work()
    assert finishing(lead) is None
    lead.send("PUT", "/goal", {"recall": 0.8}, status=204)
    work()
    assert lead.get("/certificate") == certificate


@sqlite_only
def test_a_redaction_has_numbers_for_names_and_says_that_nothing_is_certified(start, work, gold):
    lead, a, _ = start(size=100)
    assert "no present model" in lead.get("/export", status=409, format="redacted")
    a.answer_from(gold, 60)
    work()
    response = lead.raw("GET", "/export?format=redacted&numbered=true")
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    assert len(archive.namelist()) == 100
    assert b"[Place-1]" in b"".join(map(archive.read, archive.namelist()))
    assert "no certificate says" in response.headers["x-warnings"]


@sqlite_only
def test_a_goal_needs_a_lead_an_active_project_and_known_types(project):
    lead, a, _ = project(["Some text."])
    a.send("PUT", "/goal", {"recall": 0.9}, status=403)
    lead.send("PUT", "/goal", {"recall": 98}, status=422)
    assert "Z" in lead.send("PUT", "/goal", {"recall": 0.9, "types": ["Z"]}, status=400)
    plain = project(["Some text."], "plain", name="plain")[0]
    assert "people read everything" in plain.send("PUT", "/goal", {"recall": 0.9}, status=409)
