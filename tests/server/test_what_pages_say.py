"""What the pages say of a project is so."""

import io
import zipfile

from alner import load_model
from alner.server.worker import trainer
from tests.server.conftest import sqlite_only


def test_a_deleted_comment_is_gone(project):
    lead, a, b = project(["In Oslo"], overlap=1)
    item = a.next()
    a.answer(item, comment="Is it?")
    b.answer(b.next(), comment="It is.")
    a.answer(item, "Oslo")
    assert [each["comment"] for each in lead.get("/status")["comments"]] == ["It is."]


def test_left_unmarked_counts_what_its_link_lists(project):
    lead, a, _ = project(["Oslo won", "New Oslo won", "So Oslo lost"])
    for _ in range(3):
        item = a.next()
        a.answer(item, *{"Oslo won": ["Oslo"], "New Oslo won": ["New Oslo"]}.get(item["text"], []))
    counts = {group["text"]: group["unmarked"] for group in lead.get("/mentions")["mentions"]}
    assert counts == {text: lead.get("/search", find="unmarked", text=text)["total"] for text in counts}
    assert counts["Oslo"] == 2


def test_an_annotator_finds_their_labels_where_another_answer_holds_and_nothing_of_that_one(project):
    _, a, b = project(["Ann in Oslo"], overlap=1)
    a.answer(a.next(), "Ann")
    b.answer(b.next(), "Oslo", comment="Secret")
    for person, own in ((a, "Ann"), (b, "Oslo")):
        assert [hit["text"] for hit in person.get("/search")["hits"]] == [own]
        assert [group["text"] for group in person.get("/mentions")["mentions"]] == [own]
        (hit,) = person.get("/search", find="items", text="in")["hits"]
        assert ([hit["text"][span["start"] : span["end"]] for span in hit["spans"]], hit["comment"]) == ([own], "")
        assert person.get("/search", type="Y")["total"] == person.get("/search", text="in")["total"] == 0


@sqlite_only
def test_a_copy_and_a_restored_project_have_the_model_at_once(start, gold, work, person):
    lead, a, _ = start(size=60)
    a.answer_from(gold, 20)
    work()
    copied = lead.at(lead.post("/copy", {"name": "copy"}, 201)["id"])
    backup = {"b.zip": lead.raw("GET", "/backup").content}
    admin = person("admin", is_admin=True)
    restored = admin.at(admin.upload(backup, "/backups", 201, name="restored")["id"])
    for other in (copied, restored):
        assert other.get("/status")["model"]
        assert other.raw("GET", "/model").content == lead.raw("GET", "/model").content
    assert copied.get("/status")["model"] == lead.get("/status")["model"]


@sqlite_only
def test_no_model_with_a_list_is_given_once_the_page_says_that_it_has_none(project, work, tmp_path):
    lead, *_ = project(["We saw Oslo.", "Oslo is cold."])
    lead.upload({"a.txt": "Oslo\tX"}, "/hints/terms", 201)
    work()
    lead.send("PATCH", "", {"settings": {"keep_hints": False}}, 204)
    assert "still being made" in lead.raw("GET", "/model", 409).text
    work()
    zipfile.ZipFile(io.BytesIO(lead.raw("GET", "/model").content)).extractall(tmp_path / "model")
    assert load_model(tmp_path / "model").hints == ()


@sqlite_only
def test_a_held_item_follows_the_hints(project, work):
    lead, a, _ = project(["We saw Oslo.", "Oslo is cold."])
    assert a.next()["suggested"] == []
    number = lead.upload({"a.txt": "Oslo\tX"}, "/hints/terms", 201)["number"]
    assert a.next()["awaits_suggestions"]
    work()
    assert (len(a.next()["suggested"]), a.next()["awaits_suggestions"]) == (1, False)
    lead.send("DELETE", f"/hints/{number}", status=204)
    work()
    assert a.next()["suggested"] == []


@sqlite_only
def test_a_ranking_that_is_asked_for_during_a_fit_has_the_labels_that_came_meanwhile(start, gold, work, monkeypatch):
    lead, a, _ = start(size=80)
    fit = trainer.Trainer._fit

    def while_people_go_on(self):
        monkeypatch.setattr(trainer.Trainer, "_fit", fit)
        a.answer_from(gold, 30)
        lead.post("/review", status=202)
        fit(self)

    monkeypatch.setattr(trainer.Trainer, "_fit", while_people_go_on)
    a.answer_from(gold, 2)
    work()
    review = lead.get("/review")
    assert (bool(review["time"]), review["problem"]) == (True, None)


@sqlite_only
def test_errors_show_no_type_that_was_merged(start, gold, work):
    lead, a, _ = start(audit_size=30)
    a.answer_from(gold, 130)
    work()
    first, second, *_ = lead.get("/errors")["errors"]["types"]
    lead.post("/changes/remove-type", {"name": first, "into": second})
    assert lead.get("/errors") == {"errors": None, "is_outdated": True, "corrected": 0}
    work()
    assert first not in lead.get("/errors")["errors"]["types"]


def test_a_list_is_shown_before_it_is_used_and_its_columns_are_chosen_in_the_pages_words(project):
    lead, *_ = project(["We saw Oslo.", "Oslo is cold."])
    table = {"a.csv": "Town,River\nOslo,Aker\nRome,Tiber\nBonn,Rhine\nLima,Rimac"}
    assert "“Column of the terms”" in lead.upload(table, "/hints/terms", 400)
    shown = lead.upload(table, "/hints/terms", 201, term_column="town", type="X", preview=True)
    assert (shown["first"][0], shown["size"], shown["matching"], shown["matches"]) == (["Oslo", "X"], 4, 1, 2)
    assert lead.get("/hints")["hints"] == []
