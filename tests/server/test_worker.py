import io
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import select, text

from alner import Document, evaluate, load_model
from alner.server.projects import lifecycle, purge
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project, Worker
from alner.server.text import holdouts
from alner.server.worker.scheduler import Scheduler
from alner.server.worker.trainer import Trainer
from tests.server.conftest import sqlite_only


def roles(site, items):
    with site.reading() as db:
        return [db.scalar(select(Item.role).where(Item.number == item["number"])) for item in items]


def trainer(site, name="p"):
    with site.reading() as db:
        return Trainer(site, lifecycle.named(db, name))


@pytest.mark.slow
def test_the_worker_chooses_suggests_monitors_and_gives_a_model(start, work, gold, demo, site, tmp_path):
    lead, a, _ = start()
    lead.get("/model", status=404)
    for _ in range(5):
        items = a.answer_from(gold, 27)
        work()
    assert set(roles(site, items)) == {"chosen", "audit"}
    assert not any(item["suggested"] for item, role in zip(items, roles(site, items), strict=True) if role == "audit")
    assert sum(bool(item["suggested"]) for item in items) > 10
    status = lead.get("/status")
    assert status["worker"] == {"is_running": True, "activity": "", "error": ""}
    assert (status["monitor"]["estimate"]["sentences"], status["monitor"]["verdict"]) == (30, "go on")
    assert len(status["monitor"]["lines"]["vsa"]) == 5
    response = lead.raw("GET", "/model")
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(tmp_path / "model")
    assert "recovered" in response.headers["x-warnings"]
    tagger = load_model(tmp_path / "model")
    assert evaluate(demo[1], tagger.label(demo[1])).f1 > 0.7
    new = [demo[1][0].text, ""]
    predicted = a.post("/predict", {"texts": new})["spans"]
    assert [[(s["start"], s["end"], s["label"]) for s in own] for own in predicted] == tagger.predict(new)
    assert 0 < predicted[0][0]["probability"] <= 1
    assert len(trainer(site)._learner.monitor.history) == 5


@sqlite_only
def test_a_worker_that_starts_before_the_draw_takes_up_the_validation_set(start, work, gold, site, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(holdouts, "replenish", lambda *_: None)
        lead, a, _ = start()
        work()
    holdouts.replenish(site, lead.project_id)
    a.answer_from(gold, 30)
    work()
    assert lead.get("/status")["monitor"]["verdict"] == "go on"


@sqlite_only
def test_self_tagging_asks_a_part_and_takes_corrections_elsewhere(start, work, gold, site):
    lead, a, _ = start(self_tagging=True, audit_size=0)
    a.answer_from(gold, 80)
    work()
    item = a.answer(a.next(), state="skip")["next"]
    while not item["asked"]:
        item = a.answer(item, state="skip")["next"]
    with site.writing() as db:  # as if the model doubted the first word alone
        stored, (first, second, third, *_) = db.get(Item, (a.project_id, item["number"])), item["tokens"]
        stored.asked, stored.suggested = [first], [[*second, 0], [*third, 0]]
    removed, left = a.next()["suggested"]
    a.answer(item, spans=[left])
    record = next(record for record in lead.exported() if record["text"] == item["text"])
    assert left | {"source": "self_tagged"} in record["spans"]
    assert not any(start <= removed["start"] < end for start, end in record["self_tagged"])
    learner = trainer(site)._learner
    (example,) = (own for own in learner.examples().items if " ".join(own.words) == item["text"])
    assert (example.asked[:3].tolist(), example.asked.sum(), example.spans) == ([True, True, False], 2, [])
    assert len(learner.engine.annotation.questions) >= 1


@sqlite_only
def test_the_learner_gets_corrections_times_and_mended_sentences(project, site):
    _, a, _ = project(["They saw Help! The Film twice."])
    own, first = trainer(site), a.next()
    second = a.answer(first, seconds=7)["next"]
    a.answer(first, first["text"].split()[0], seconds=1)

    def examples():
        with site.reading() as db:
            own._teacher.catch_up(db.scalar(select(Project)))
        return [(len(example.words), example.spans) for example in own._learner.examples().items]

    assert examples() == [(4, [(0, 1, "X")])]
    assert [(timing.seconds, timing.annotator) for timing in own._learner.engine.ledger.timings()] == [(7, "a")]
    a.answer(a.get(f"/items/{second['number']}", start=0, end=30), "Help! The Film", start=0, end=30, breaks=[])
    assert examples() == [(8, [(2, 6, "X")])]


@sqlite_only
def test_a_saved_model_suggests_from_the_first_item_and_chooses_no_setting(project, work, fitted, demo, tmp_path):
    lead, a, _ = project([sentence.text for sentence in demo[1]][:9], types=[])
    fitted.save(tmp_path / "model")
    described = tmp_path / "model" / "model.json"
    described.write_text(described.read_text().replace('"l2"', f'"cache_dir": "{tmp_path}/made", "l2"'))
    assert "no zip" in lead.upload({"m.zip": b"text"}, "/start-model", 400)
    lead.upload({"m.zip": models.zipped(tmp_path / "model").read()}, "/start-model", 204)
    work()
    item = a.next()
    assert [tuple(span.values()) for span in item["suggested"]] == fitted.predict([item["text"]])[0] != []
    assert lead.get("")["types"] == demo[0].types
    assert not (tmp_path / "made").exists()


@sqlite_only
def test_a_plain_project_gets_suggestions_unless_they_are_off(start, work, gold):
    lead, a, _ = start("plain", 100)
    a.answer_from(gold, 60)
    work()
    assert any(item["suggested"] for item in a.answer_from(gold, 10))
    lead.send("PATCH", "", {"settings": {"suggestions": False}}, status=204)
    assert not any(item["suggested"] for item in a.answer_from(gold, 9))


def test_a_failure_is_shown_annotation_goes_on_and_another_worker_takes_over(start, gold, site, tmp_path, work):
    lead, a, _ = start(size=40, tagger="frozen_transformer_crf")
    (empty := tmp_path / "no encoder").mkdir()
    broken = Site(site.data if site.is_sqlite else tmp_path / "other", site.url, str(empty))
    (first := Scheduler(broken)).name = "first"
    first.beat()
    first.turn()
    a.answer_from(gold, 12)
    work()
    assert "could not be downloaded or opened" in lead.get("/status")["worker"]["error"]
    with site.writing() as db:
        db.get(Worker, "first").seen = 0
    assert not lead.get("/status")["worker"]["is_running"]
    work()
    assert (lead.get("/status")["worker"]["error"], bool(lead.get("/status")["model_time"])) == ("", True)
    broken.close()


@sqlite_only
def test_a_copy_after_a_purge_learns_from_the_right_sentences(project, site):
    lead, a, _ = project([{"id": "secret", "text": "It was seen. It left."}, "In Oslo", "Near Lima", "To Rome"])
    purge.purge(site, lead.project_id, "lead", "secret")
    while item := a.next():
        a.answer(item, item["text"].split()[1])
    lead.post("/copy", {"name": "copy"}, status=201)
    examples = trainer(site, "copy")._learner.examples().items
    assert sorted(own.words[1] for own in examples) == ["Lima", "Oslo", "Rome"]


def test_a_purge_erases_sentences_that_came_as_an_export_and_names_a_restored_twin(project, site, lead):
    def excerpt(text):
        return {"id": text, "text": text, "spans": [[0, 3, "X"]], "document": "1", "start": 0}

    own, *_ = project([excerpt("Ann left."), excerpt("Bob is of another file.")])
    own.upload([{"id": "1", "text": "Ann left. It rained."}])
    lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="restored")
    own.post("/copy", {"name": "copy"}, status=201)
    assert purge.twins(site, own.project_id, "1") == ["restored"]
    assert purge.purge(site, own.project_id, "lead", "1") == ["p", "copy"]
    assert list(own.labels()) == ["Bob is of another file."]


@pytest.mark.slow
def test_a_purge_erases_a_document_from_history_copies_caches_and_models(start, work, gold, site):
    lead, a, _ = start(size=30, tagger="frozen_transformer_crf", audit_size=0)
    lead.upload([{"id": "secret", "text": "Zzyzx was seen. Zzyzx left.", "ward": "Zzyzx"}])
    lead.upload(["Later text."])
    while item := a.next():
        a.answer(item, (item["text"].split()[0], "Place"), comment=item["text"])
    copy = lead.at(lead.post("/copy", {"name": "copy"}, status=201)["id"])
    work()

    def traces():
        folders = [site.data]
        if not site.is_sqlite:
            with site.writing() as db:
                db.execute(text("CHECKPOINT"))
                table = db.scalar(
                    text("SELECT current_setting('data_directory') || '/' || pg_relation_filepath('users')")
                )
            folders.append(Path(table).parent)
        paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return [path.name for path in paths if b"Zzyzx" in path.read_bytes()]

    lead.get("/search")
    if not site.is_sqlite:
        with site.writing() as db:
            db.execute(text("ANALYZE"))
    (abandoned := site.scratch.with_name("killed")).mkdir()
    (abandoned / "left").write_text("Zzyzx")
    (in_use := site.scratch / "upload").write_text("Under way")
    texts.store(site, "killed", [(1, Document.from_text("secret", "Zzyzx came."))])
    assert traces()
    assert purge.purge(site, lead.project_id, "lead", "secret") == ["p", "copy"]
    assert (traces(), list(site.caches.iterdir()), in_use.exists()) == ([], [], True)
    for own in (lead, copy):
        own.get("/model", status=404)
        assert "Zzyzx" not in own.raw("GET", "/history").text
    assert a.next() is None
    work()
    assert (len(lead.exported()), lead.get("/status")["worker"]["error"], traces()) == (31, "", [])
    assert ["Later", "text", "."] in [own.words for own in trainer(site)._learner.examples().items]


@pytest.mark.slow
@sqlite_only
def test_a_project_with_nothing_left_gets_no_forecast(start, work, gold):
    lead, a, _ = start()
    for _ in range(8):
        a.answer_from(gold, 35)
        work()
    monitor = lead.get("/status")["monitor"]
    assert (monitor["forecast"]["sentences"], "The last 20 sentences" in monitor["advice"]) == (20, True)
    a.answer_from(gold, 20)
    work()
    monitor = lead.get("/status")["monitor"]
    assert (monitor["verdict"], "forecast" in monitor) == ("done", False)


@sqlite_only
def test_a_restarted_worker_lets_the_saved_model_choose_before_it_takes_in_the_answers(
    start, gold, work, site, monkeypatch
):
    lead, a, _ = start(batch_size=5, audit_size=0)
    answered = a.answer_from(gold, 25)
    work()
    answered += a.answer_from(gold, lead.get("/status")["queued"] - 2)
    monkeypatch.setattr("alner.server.worker.restarting.MANY_LABELS", 20)
    monkeypatch.setattr("alner.server.worker.teaching.Teacher.catch_up", lambda *_: 1 / 0)
    Scheduler(site).turn()
    assert lead.get("/status")["queued"] >= 25
    chosen = a.answer_from(gold, 20)
    assert len({(item["document"], item["start"]) for item in answered + chosen}) == len(answered) + 20
    assert any(item["suggested"] for item in chosen[2:])


@sqlite_only
def test_a_saved_model_chooses_nothing_once_labels_were_taken_back(start, gold, work, site, monkeypatch):
    lead, a, b = start(batch_size=5, audit_size=0)
    a.answer_from(gold, 23)
    b.answer_from(gold, 2)
    work()
    a.answer_from(gold, lead.get("/status")["queued"] - 2)
    lead.post("/changes/withdraw", {"annotator": "b"})
    waiting = lead.get("/status")["queued"]
    monkeypatch.setattr("alner.server.worker.restarting.MANY_LABELS", 20)
    monkeypatch.setattr("alner.server.worker.queue.Queue.is_running_dry", lambda *_: True)
    monkeypatch.setattr("alner.server.worker.teaching.Teacher.catch_up", lambda *_: 1 / 0)
    Scheduler(site).turn()
    assert lead.get("/status")["queued"] == waiting < 25
