"""The estimate of F1 never rests on a linked tool's labels, or on the sentences that it has left over."""

from sqlalchemy import update

from alner.server.links import audit
from alner.server.store import projection
from alner.server.store.migrations import records
from alner.server.store.tables import Item, Project
from tests.server.conftest import sqlite_only
from tests.server.linking import LabelStudio


def label_all(studio, sentences):
    sent = [studio.annotation(n, s.text, *s.spans, task=n) for n, s in enumerate(sentences, 1)]
    studio.predict([sentence.text for sentence in sentences], sent)


def test_the_audit_keeps_its_blind_labels_and_asks_no_more(start, demo, gold, site):
    lead, a, _ = start()
    a.answer_from(gold, 40)
    blind = {record["text"]: record["spans"] for record in lead.exported() if record.get("audit")}
    assert any(blind.values())
    studio = LabelStudio(lead, demo[0].types)
    for number, text in enumerate([*blind, *list(gold)[:100]], 1):
        studio.annotate(number, text, task=number)
    a.answer_from(gold, 60)
    assert {record["text"]: record["spans"] for record in lead.exported() if record.get("audit")} == blind
    assert sum("ended the audit" in event["what"] for event in lead.get("/status")["events"]) == 1
    with site.reading() as db:
        assert audit.is_ended(db, db.get_one(Project, lead.project_id))


@sqlite_only
def test_an_estimate_that_the_last_release_made_from_linked_labels_goes(project, demo, site, work):
    lead, *_ = project([], types=demo[0].types)
    label_all(LabelStudio(lead, demo[0].types), list(demo[0])[:80])
    before = lead.labels()
    with site.writing() as db:
        db.execute(update(Item).where(Item.row < 40).values(role="audit"))
        project = db.get_one(Project, lead.project_id)
        project.settings = project.settings | {"audit_size": 200}
        projection.conclude_documents(db, project, range(40), project.tick())
    work()
    assert "estimate" in lead.get("/status")["monitor"]
    with site.changing(lead.project_id) as (db, project):
        records.clear_linked_labels_from_audit(db, project)
    assert "estimate" not in lead.get("/status")["monitor"]
    work()
    status = lead.get("/status")
    assert status["labelled"]["audited"] == 0
    assert "f1" not in str(status["monitor"])
    assert lead.labels() == before
