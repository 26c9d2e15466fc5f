"""Models for production in a project."""

import io
import re
import time
import zipfile

import pytest

from alner import load_model
from alner.server.models import packages
from alner.server.projects import purge
from alner.server.worker import final_fits, finalising
from tests.server.conftest import sqlite_only


@pytest.fixture
def fit(site):
    """Does every fit that waits."""

    def call():
        while uid := final_fits.FinalFits(site, "worker").take():
            final_fits.run(site, uid)

    return call


def state(lead, kind):
    return next(each for each in lead.get("/final-models")["kinds"] if each["kind"] == kind)


def ask(lead, kind, status=204):
    return lead.post(f"/final-models/{kind}/fit", status=status)


@pytest.mark.slow
def test_a_model_has_every_label_is_scored_on_the_audit_and_says_when_it_is_outdated(start, gold, fit, tmp_path):
    lead, a, _ = start(audit_size=20)
    assert "Nothing is labelled" in ask(lead, "fast", 409)
    a.answer_from(gold, 80)
    for kind in ("fast", "fast", "default"):
        ask(lead, kind)
    assert state(lead, "fast") == {"kind": "fast", "fit": {"activity": "", "error": ""}, "model": None}
    lead.raw("GET", "/final-models/fast", 404)
    fit()
    model = state(lead, "fast")["model"]
    assert (model["labels"]["sentences"], model["score"]["basis"], model["score"]["sentences"]) == (80, "audit", 20)
    assert (model["is_current"], model["forms"], state(lead, "fast")["fit"]) == (True, ["model", "wheel"], None)

    (tmp_path / "m.zip").write_bytes(lead.raw("GET", "/final-models/fast").content)
    assert load_model(tmp_path / "m.zip").facts["score"] == model["score"]
    a.answer_from(gold, 1)
    wheel = lead.raw("GET", "/final-models/default?form=wheel")
    assert (
        "have changed since" in wheel.headers["X-Warnings"] and "''p_tagger-20" in wheel.headers["Content-Disposition"]
    )
    assert "p_tagger/__init__.py" in zipfile.ZipFile(io.BytesIO(wheel.content)).namelist()
    ask(lead, "fast")
    fit()
    assert [state(lead, kind)["model"]["is_current"] for kind in ("default", "fast")] == [False, True]


@sqlite_only
def test_a_fine_tuned_model_goes_to_hugging_face_also_from_a_backup(start, gold, fit, monkeypatch, person):
    monkeypatch.setattr("alner.taggers.neural.training.Training.batches", lambda *_: [[0, 1]])
    monkeypatch.setattr("alner.taggers.neural.training.Training.run", lambda *_: None)
    lead, a, _ = start(size=30)
    a.answer_from(gold, 10)
    ask(lead, "fine_tuned")
    fit()
    assert "score" not in state(lead, "fine_tuned")["model"]
    admin = person("admin", is_admin=True)
    back = admin.at(admin.upload({"b.zip": lead.raw("GET", "/backup").content}, "/backups", 201, name="back")["id"])
    own, restored = (
        zipfile.ZipFile(io.BytesIO(each.raw("GET", "/final-models/fine_tuned?form=huggingface").content))
        for each in (lead, back)
    )
    for name in ("config.json", "model.safetensors", "tokenizer.json", "README.md"):
        assert own.read(name) == restored.read(name)


@sqlite_only
def test_a_failure_is_shown_and_a_purge_or_a_stop_leaves_no_model(project, site, fit, monkeypatch):
    lead, a, _ = project([{"id": "one", "text": "In Oslo."}, {"id": "two", "text": "At Oslo."}])
    a.answer(a.next())
    ask(lead, "default")
    fit()
    assert "no labelled span" in state(lead, "default")["fit"]["error"]
    a.answer(a.next(), "Oslo")
    fitted = finalising._fitted
    for meanwhile in (
        lambda: lead.send("DELETE", "/final-models/default/fit", status=204),
        lambda: purge.purge(site, lead.project_id, "lead", "one"),
    ):
        monkeypatch.setattr(finalising, "_fitted", lambda *given, meanwhile=meanwhile: (fitted(*given), meanwhile())[0])
        ask(lead, "default")
        fit()
        assert state(lead, "default") == {"kind": "default", "fit": None, "model": None}


@sqlite_only
def test_a_process_that_is_killed_is_reported_and_one_that_is_called_off_is_ended(labelled, site):
    lead, *_ = labelled
    fits = final_fits.FinalFits(site, "worker")

    def started():
        ask(lead, "fast")
        fits.look()
        return fits._running[1]

    def follow():
        while fits._running:
            fits.look()
            time.sleep(0.01)

    started().kill()
    follow()
    assert "was killed" in state(lead, "fast")["fit"]["error"]
    process = started()
    lead.send("DELETE", "/final-models/fast/fit", status=204)
    follow()
    assert process.exitcode < 0 and state(lead, "fast")["fit"] is None


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("Café Drugs!", "cafe_drugs"),
        ("2026 trial", "project_2026_trial"),
        ("病历 NER", "ner_[0-9a-f]{6}"),
        ("東京", "project_[0-9a-f]{6}"),
        ("?", "project_[0-9a-f]{6}"),
        ("a" * 70, "a{60}_[0-9a-f]{6}"),
    ],
)
def test_any_projects_name_gives_a_packages(name, stem):
    assert re.fullmatch(stem, packages.stem_of(name))
    assert packages.stem_of(name) != packages.stem_of(f"合同{name}")
