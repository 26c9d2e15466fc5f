"""What a linked tool no longer has is withdrawn."""

import pytest
from sqlalchemy import delete, select, update

from alner.server.labels import retractions
from alner.server.projects import purge
from alner.server.store.tables import LinkedAnnotation, Project
from alner.server.worker.pool import Pool
from tests.server.conftest import sqlite_only
from tests.server.linking import Inception, LabelStudio

NAMED, REDACTED, OTHER = "Ann saw Oslo.", "XXX saw Oslo.", "Bob left."


@pytest.fixture
def linked(project):
    lead, *_ = project([])
    return lead, LabelStudio(lead)


def as_the_last_release_stored_it(site):
    """It kept neither sources nor users' names, and no annotation's task or steps."""
    with site.writing() as db:
        key = LinkedAnnotation.key
        db.execute(delete(LinkedAnnotation).where(key.contains("/source/") | key.contains(":user/")))
        db.execute(update(LinkedAnnotation).where(key.startswith("label-studio")).values(digest=""))
        for record in db.query(LinkedAnnotation):
            record.digest = record.digest[:64]


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_a_redacted_name_is_no_longer_exported_whoever_labelled_it(project, kind, work):
    lead, a, _ = project([], kind)
    studio = LabelStudio(lead)
    studio.predict([NAMED])
    a.answer(a.next(), "Ann")
    sent = studio.annotation(1, NAMED, "Ann", "Oslo")
    studio.send(NAMED, sent)
    work()
    studio.predict([REDACTED], [sent])
    assert "does not fit" in lead.get("/links")["label-studio"]["problem"]["what"]
    assert "Nothing is finished" in lead.get("/export", status=409)
    work()
    assert lead.get("/status")["model"] is None
    studio.send(NAMED, sent)
    studio.send(NAMED, sent | {"id": 2})
    studio.annotate(1, REDACTED, "Oslo")
    assert lead.labels() == {REDACTED: [("Oslo", "X")]}
    assert "no change to undo" in lead.post("/changes/undo", {}, status=409)
    studio.predict([NAMED])
    assert lead.labels() == {NAMED: [("Ann", "X")]}


@sqlite_only
def test_an_annotation_that_still_fits_follows_its_text_and_the_old_text_is_purged_alone(linked, site):
    lead, studio = linked
    sent = studio.annotation(1, NAMED, "Oslo")
    studio.send(NAMED, sent)
    studio.predict([REDACTED], [sent])
    purge.purge(site, lead.project_id, "lead", "1")
    assert lead.labels() == {REDACTED: [("Oslo", "X")]}
    assert "Ann" not in lead.raw("GET", "/history").text
    purge.purge(site, lead.project_id, "lead", lead.exported()[0]["document"])
    with site.reading() as db:
        assert not any(db.scalars(select(LinkedAnnotation.spans)))
    assert studio.predict([REDACTED], [sent])[0]["result"] == []
    studio.annotate(1, REDACTED, "saw")
    assert lead.get("/unlabelled", text="Oslo")["hits"] == []
    assert lead.get("/status")["labelled"]["sentences"] == 0


@sqlite_only
def test_text_that_another_task_or_an_upload_has_stays(project):
    lead, a, _ = project([OTHER])
    a.answer(a.next(), "Bob")
    studio = LabelStudio(lead)
    studio.annotate(1, NAMED, "Ann", task=1)
    studio.annotate(2, NAMED, "Oslo", task=2)
    studio.annotate(3, OTHER, "left", task=3)
    studio.delete_tasks(2, 3)
    assert lead.labels() == {OTHER: [("Bob", "X")], NAMED: [("Ann", "X")]}


def test_deleted_tasks_are_withdrawn_in_one_change_that_can_be_undone(linked, work):
    lead, studio = linked
    studio.annotate(1, NAMED, "Ann")
    studio.annotate(2, OTHER, "Bob", task=2)
    lead.post("/changes/remove-type", {"name": "X", "into": "Y"})
    before = lead.labels()
    studio.delete_tasks(1, 2, 99)
    studio.annotate(3, NAMED, "Oslo")
    copy = lead.at(lead.post("/copy", {"name": "copy"}, status=201)["id"])
    work()
    for each in (lead, copy):
        assert each.get("/status")["labelled"]["sentences"] == 0
        assert "Label Studio deleted 2 texts (1, 2)" in str(each.post("/changes/undo", {}))
        assert each.labels() == before
    lead.post("/changes/undo", {})
    assert lead.labels() == {NAMED: [("Ann", "X")], OTHER: [("Bob", "X")]}


@sqlite_only
def test_a_text_that_is_deleted_and_imported_again_is_stored_once(linked):
    lead, studio = linked
    studio.annotate(1, NAMED, "Ann")
    studio.delete_tasks(1)
    studio.annotate(2, NAMED, "Oslo", task=2)
    assert lead.labels() == {NAMED: [("Oslo", "X")]}
    assert lead.get("/status")["sentences"] == 1
    lead.post("/changes/undo", {})
    assert lead.labels() == {NAMED: [("Oslo", "X")]}


@sqlite_only
def test_a_missed_deletion_comes_with_the_next_list_which_spares_later_annotations(linked, monkeypatch):
    lead, studio = linked
    studio.annotate(1, NAMED, "Ann")
    listed_at = studio.now()
    studio.annotate(2, OTHER, "Bob", task=2)
    studio.predict([NAMED, OTHER], at=listed_at)
    assert lead.labels() == {OTHER: [("Bob", "X")]}
    studio.event("TASKS_CREATED", tasks=[{"id": 2, "data": {"body": OTHER}}])
    assert lead.labels() == {OTHER: [("Bob", "X")]}
    version = studio.setup()
    monkeypatch.setattr("alner.server.links.assessing._THIS_START", "next")
    assert studio.setup() != version


@sqlite_only
def test_label_studio_annotations_of_the_last_release_stay_until_they_are_gone_there(linked, site):
    lead, studio = linked
    texts = [NAMED, OTHER, "Cy ran.", "Di sat.", "Ed hid."]
    sent = [studio.annotation(n, text, text.split()[0], task=n) for n, text in enumerate(texts, 1)]
    studio.predict(texts, sent)
    as_the_last_release_stored_it(site)
    studio.delete_tasks(5)
    studio.predict([REDACTED, *texts[1:4]], sent[2:])
    assert lead.labels() == {"Cy ran.": [("Cy", "X")], "Di sat.": [("Di", "X")]}


@sqlite_only
@pytest.mark.parametrize("field", ["doc.text", "doc.pages[1].text", "doc.pages.1.text"])
def test_a_nested_field_is_followed(linked, field):
    lead, studio = linked
    studio.config = studio.config.replace("$body", f"${field}")
    task = {"id": 1, "data": {"doc": {"text": NAMED, "pages": [{}, {"text": NAMED}]}}}
    studio.event("ANNOTATION_CREATED", annotation=studio.annotation(1, NAMED, "Ann"), task=task)
    assert lead.labels() == {NAMED: [("Ann", "X")]}


def test_inception_withdraws_what_its_user_no_longer_has_and_nobody_elses(project):
    lead, *_ = project([])
    tool = Inception(lead)
    first, second = tool.marked(NAMED, "Ann"), tool.marked(OTHER, "Bob", name=2)
    tool.train(tool.marked("Cy ran.", "Cy", name=3, user="a2"))
    tool.train(tool.marked("Di sat.", "Di"), projectId=11)
    tool.train(first, second)
    tool.train(second, {**first, "xmi": "cut off"}, status=400)
    assert list(lead.labels()) == ["Cy ran.", "Di sat.", NAMED, OTHER]
    tool.train(second)
    assert list(lead.labels()) == ["Cy ran.", "Di sat.", OTHER]
    tool.train(first, second)
    assert lead.labels()[NAMED] == [("Ann", "X")]
    tool.train(tool.marked(REDACTED, "Oslo", user="a2"))
    assert list(lead.labels()) == ["Di sat.", OTHER, REDACTED]


def test_users_who_differ_in_case_stay_apart_and_one_of_the_last_release_stays_the_same(project, site):
    lead, *_ = project([])
    tool = Inception(lead)
    tool.train(tool.marked(NAMED, "Ann", user="Admin"))
    as_the_last_release_stored_it(site)
    for _ in range(2):
        tool.train(tool.marked(NAMED, "Ann", user="Admin"), tool.marked(OTHER, "Bob", user="Admin", name=2))
        tool.train(tool.marked(NAMED, "Oslo", user="admin"))
    people = {each["user"]: each["items"] for each in lead.get("/status")["people"] if each["items"]}
    assert people == {"inception:admin": 2, "inception:admin~2": 1}
    lead.post("/changes/withdraw", {"annotator": "inception:admin~2"})
    assert lead.labels() == {NAMED: [("Ann", "X")], OTHER: [("Bob", "X")]}


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_a_replaced_text_is_not_asked_found_or_learnt_even_after_a_reset(project, kind, site, work):
    lead, a, _ = project([], kind)
    studio = LabelStudio(lead)
    studio.annotate(1, NAMED, "Ann")
    studio.annotate(2, OTHER, "Bob", task=2)
    copy = lead.at(lead.post("/copy", {"name": "copy"}, status=201)["id"])
    work()
    studio.predict([REDACTED])
    work()
    assert lead.get("/status")["model"]["is_current"]
    assert "Ann" not in lead.raw("GET", "/history").text
    retractions.reset(site, lead.project_id, "lead")
    work()
    assert lead.get("/status")["sentences"] == 2
    assert lead.get("/unlabelled", text="Ann")["hits"] == []
    with site.reading() as db:
        stored = db.get_one(Project, lead.project_id)
    assert [sentence.text for sentence in Pool(site, stored, site.scratch).corpus] == [OTHER, REDACTED]
    asked = []
    while item := a.next():
        asked.append(item["text"])
        a.answer(item)
    assert sorted(asked) == [OTHER, REDACTED]
    assert copy.labels()[NAMED] == [("Ann", "X")]
