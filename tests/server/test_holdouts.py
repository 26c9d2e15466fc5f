from collections import Counter

from sqlalchemy import select

from alner.server.projects import purge
from alner.server.store.tables import Item
from alner.server.text import holdouts, seed_set
from tests.server.conftest import sqlite_only


def texts(name, count):
    return [f"{name} number {n} is in Oslo." for n in range(count)]


def rows(site, role):
    with site.reading() as db:
        return sorted(db.scalars(select(Item.row).where(Item.role == role)))


def test_later_text_gets_its_share_and_no_answer_is_lost(project, site):
    lead, a, _ = project(texts("Old", 200), audit_size=8)
    a.answer_from(dict.fromkeys(texts("Old", 200), ()), 33)
    assert lead.get("/status")["labelled"]["audited"] == 8
    lead.upload(texts("New", 600))
    assert Counter(row < 200 for row in rows(site, "audit")) == {True: 2, False: 6}
    assert Counter(row < 200 for row in rows(site, "validation")) == {True: 20, False: 60}
    assert Counter(record.get("audit", False) for record in lead.exported()) == {True: 2, False: 31}
    before = rows(site, "audit"), rows(site, "validation")
    holdouts.replenish(site, lead.project_id)
    assert (rows(site, "audit"), rows(site, "validation")) == before


@sqlite_only
def test_many_small_uploads_get_their_share_too(project, site):
    lead, *_ = project(texts("Old", 100), audit_size=10)
    for number in range(25):
        lead.upload(texts(f"New{number}", 4))
    is_old = Counter(row < 100 for row in rows(site, "audit"))
    assert is_old.total() == 10
    assert 2 <= is_old[False] <= 8


@sqlite_only
def test_imported_labels_take_no_share_and_an_imported_audit_stays(project, site):
    labelled = [{"text": text, "spans": [], "audit": n < 3} for n, text in enumerate(texts("Done", 300))]
    lead, *_ = project(texts("Raw", 100), audit_size=10)
    lead.upload(labelled)
    assert (len(rows(site, "audit")), lead.get("/status")["labelled"]["audited"]) == (7, 3)
    lead.upload(texts("More", 600))
    assert Counter(row // 100 if row < 400 else "more" for row in rows(site, "audit")) == {0: 1, "more": 6}
    assert [record["text"] for record in lead.exported() if record.get("audit")] == texts("Done", 3)


@sqlite_only
def test_the_worker_draws_what_a_killed_import_did_not(project, site, work, monkeypatch):
    lead, *_ = project(texts("First", 100), audit_size=10)
    monkeypatch.setattr(seed_set, "draw", lambda *_: None)
    lead.upload(texts("Second", 300))
    lead.upload(texts("Third", 100))
    assert max(rows(site, "audit")) < 100
    work()
    assert Counter((row >= 100) + (row >= 400) for row in rows(site, "audit")) == {0: 2, 1: 6, 2: 2}
    assert len(rows(site, "validation")) == 50


@sqlite_only
def test_purged_text_has_no_share(project, site):
    lead, *_ = project([{"id": "wrong", "text": " ".join(texts("Wrong", 900))}, *texts("Right", 200)], audit_size=30)
    purge.purge(site, lead.project_id, "lead", "wrong")
    holdouts.replenish(site, lead.project_id)
    assert [(len(own), min(own) >= 900) for own in (rows(site, "audit"), rows(site, "validation"))] == [(20, True)] * 2


@sqlite_only
def test_a_smaller_size_ends_the_audit_as_it_stands(project, site):
    lead, a, _ = project(texts("Old", 100), audit_size=8)
    a.answer_from(dict.fromkeys(texts("Old", 100), ()), 33)
    lead.send("PATCH", "", {"settings": {"audit_size": 2}}, status=204)
    lead.upload(texts("New", 100))
    holdouts.replenish(site, lead.project_id)
    assert len(rows(site, "audit")) == lead.get("/status")["labelled"]["audited"] == 8


def test_the_audit_turns_to_a_later_upload_and_says_until_then_what_it_does_not_cover(project):
    old, new = texts("Old", 200), texts("New", 600)
    lead, a, _ = project(old, audit_size=16)
    a.answer_from(dict.fromkeys(old, ()), 64)
    assert lead.get("/status")["uncovered"] == []
    lead.upload({"later.txt": "\n\n".join(new)})
    assert lead.get("/status")["uncovered"] == [{"name": "later.txt", "share": 0.75, "audited": 0, "waiting": 12}]
    a.answer_from(dict.fromkeys(old + new, ()), 25)
    status = lead.get("/status")
    assert (status["uncovered"], status["labelled"]["audited"]) == ([], 16)
