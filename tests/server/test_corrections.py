"""Drafts, skips, settlements and stale tabs: what is kept, what is refused, and what is counted."""

import json
import time

import pytest
from sqlalchemy import update

from alner.server.store.tables import Item
from alner.server.work import leases
from tests.server.conftest import sqlite_only

TEXT = "Ann flew to Oslo."


@pytest.fixture
def paged(project, monkeypatch):
    """A plain project of three documents, each of three pages."""
    monkeypatch.setattr("alner.server.work.items._PAGE", 1)
    return project([" ".join(f"Page {page} of {name} ends." for page in (1, 2, 3)) for name in "xyz"], "plain")


def marked(view):
    return [view["text"][span["start"] : span["end"]] for span in view["spans"]]


def counted(lead):
    return {row["user"]: (row["items"], row["skipped"], row["settled"]) for row in lead.get("/status")["people"]}


def test_saving_a_page_gives_the_next_of_its_document_and_any_free_page_can_be_opened(paged):
    _, a, b = paged
    second = a.answer(a.post("/documents/6/open")["next"])["next"]
    assert (second["text"], second["page_states"]) == ("Page 2 of z ends.", ["done", "open", "open"])
    third = a.post(f"/items/{second['pages'][2]}/open")["next"]
    assert "Somebody else" in b.post(f"/items/{second['number']}/open", status=409)
    assert a.answer(third)["next"]["text"] == "Page 2 of z ends."
    assert a.answer(second)["next"]["text"] == "Page 1 of x ends."
    assert a.answer(third, "Page")["next"]["text"] == "Page 1 of x ends."


def test_a_kept_draft_stays_its_owners_until_they_leave_the_project(paged, monkeypatch):
    lead, a, b = paged
    monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
    page = a.next()
    a.answer(page, "Page", state="draft")
    a.post("/documents/6/open")
    assert b.next()["number"] != page["number"]
    assert "Somebody else" in b.post(f"/items/{page['number']}/open", status=409)
    assert marked(a.post("/documents/0/open")["next"]) == ["Page"]
    lead.send("PUT", "/members", {"names": ["b"]}, status=204)
    inherited = b.post("/documents/0/open")["next"]
    assert (inherited["number"], marked(inherited), inherited["origins"]) == (page["number"], ["Page"], ["other"])


@sqlite_only
def test_a_lead_who_finishes_a_kept_page_settles_it_and_its_owner_is_shown_that(project):
    lead, a, _ = project([TEXT], "plain")
    a.answer(a.next(), "Ann", state="draft")
    page = lead.post("/documents/0/open")["next"]
    assert (marked(page), page["settles"]) == (["Ann"], True)
    assert lead.answer(page, "Ann", "Oslo", revision=page["revision"])["status"] == "settled"
    again = a.post("/documents/0/open")["next"]
    assert (marked(again), again["is_settled"]) == (["Ann", "Oslo"], True)
    assert "settled" in a.answer(again, "Ann", revision=again["revision"])["unused"]
    assert lead.labels() == {TEXT: [("Ann", "X"), ("Oslo", "X")]}


def test_saving_a_correction_gives_the_next_page_of_its_document_and_takes_no_other(paged):
    lead, a, b = paged
    pages = [b.next()]
    for _ in range(3):
        pages.append(b.answer(pages[-1])["next"])
    assert b.answer(pages[0], "Page")["next"]["text"] == "Page 2 of x ends."
    assert b.answer(pages[1], "Page")["next"]["text"] == "Page 3 of x ends."
    assert b.answer(pages[2], "Page")["next"]["text"] == pages[3]["text"] == "Page 1 of y ends."
    assert lead.answer(pages[0], "ends")["next"]["text"] == "Page 2 of x ends."
    assert [document["people"] for document in a.get("/documents")["documents"]] == [["b", "lead"], ["b"], []]


def test_people_share_a_document_only_when_no_other_is_left(paged):
    lead, a, b = paged
    assert [a.next()["text"], b.next()["text"]] == ["Page 1 of x ends.", "Page 1 of y ends."]
    assert b.answer(b.next())["next"]["text"] == "Page 2 of y ends."
    given = []
    while page := lead.next():
        given.append(page["text"][5:11])
        lead.answer(page)
    assert given == ["1 of z", "2 of z", "3 of z", "2 of x", "3 of x", "3 of y"]


def test_an_export_warns_of_the_documents_that_are_half_done(paged):
    lead, a, _ = paged

    def warnings_after(pages):
        for _ in range(pages):
            a.answer(a.next(), "Page")
        return json.loads(lead.raw("GET", "/export").headers["x-warnings"])

    assert warnings_after(3) == []
    assert warnings_after(2) == ["The export leaves out 1 document of which only some pages are finished"]
    assert warnings_after(1) == []


def test_a_lease_lapses_in_real_time(project, monkeypatch):
    _, a, b = project([TEXT])
    item = a.next()
    assert b.next() is None
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.2)
    assert a.next()["number"] == item["number"]  # which renews the lease, for that long
    time.sleep(0.25)
    assert b.next()["number"] == item["number"]
    assert a.answer(item, "Ann", revision=item["revision"])["unused"] is None


@sqlite_only
def test_back_after_a_skip_shows_the_labels_that_were_there(paged):
    _, a, _ = paged
    first = a.next()
    a.answer(first, "Page", state="draft")
    second = a.answer(first, state="skip", comment="Unreadable")["next"]
    view = a.get("/earlier")
    assert (view["status"], marked(view), view["comment"]) == ("skip", ["Page"], "Unreadable")
    assert "keeps_labels" in a.answer(second, "ends", state="skip", status=400)
    third = a.answer(second, "ends", state="skip", keeps_labels=True)["next"]
    assert marked(a.get("/earlier")) == ["ends"]
    a.answer(third, state="skip")
    assert a.get("/earlier")["spans"] is None


@sqlite_only
def test_a_document_of_skipped_pages_is_not_done_and_a_skip_that_is_labelled_is_no_skip(paged):
    lead, a, _ = paged

    def state():
        first = a.get("/documents")["documents"][0]
        return first["state"], first["skipped_pages"]

    for _ in range(3):
        a.answer(a.next(), state="skip", comment="Unreadable")
    assert (state(), counted(lead)) == (("skipped", 3), {"a": (0, 3, 0)})
    shown = lead.get(f"/items/{lead.get('/status')['comments'][0]['item']}", review=True)
    assert (shown["status"], shown["spans"]) == ("skip", None)
    assert shown["comments"] == [{"user": "a", "status": "skip", "comment": "Unreadable"}]
    a.get(f"/items/{shown['number']}", 403, review=True)
    a.answer(a.post("/documents/0/open")["next"], "Page")
    assert (state(), counted(lead)) == (("partly skipped", 2), {"a": (1, 2, 0)})
    for _ in range(2):
        a.answer(a.post("/documents/0/open")["next"])
    assert (state(), counted(lead)) == (("done", 0), {"a": (3, 0, 0)})


@sqlite_only
@pytest.mark.parametrize("first", ["settled", "done"])
def test_a_leads_correction_is_a_settlement_and_stays_one(project, first):
    lead, a, _ = project([TEXT])
    a.answer(item := a.next(), "Ann")
    saved = lead.answer(item, "Oslo", state=first)
    assert (saved["status"], saved["is_first"]) == ("settled", False)
    assert lead.get("/earlier").items() >= {"status": "settled", "is_settled": True, "settles": True}.items()
    assert lead.answer(item, "Oslo", seconds=1)["status"] == "settled"
    assert "settled" in a.answer(item, "flew")["unused"]
    assert lead.labels() == {TEXT: [("Oslo", "X")]}
    assert lead.get("/agreement") == {"pairs": [], "unsettled": 0, "disagreements": []}
    assert (counted(lead), lead.get("")["answered"]) == ({"a": (1, 0, 0), "lead": (0, 0, 1)}, 0)


@sqlite_only
def test_a_lead_who_is_handed_an_item_is_one_more_annotator(project):
    lead, a, _ = project([TEXT], overlap=1)
    a.answer(a.next(), "Ann")
    item = lead.next()
    assert (item["spans"], item["comments"], lead.answer(item, "Oslo")["status"]) == (None, [], "done")
    assert (lead.answer(item, "flew")["status"], lead.get("/agreement")["unsettled"]) == ("done", 1)


def test_a_stale_tab_does_not_overwrite_a_newer_answer(project):
    lead, a, b = project([TEXT], overlap=1)
    item = a.next()
    b.answer(b.next(), "flew")
    a.answer(item, "Ann", revision=item["revision"], key="first")
    assert "another tab" in a.answer(item, "Oslo", revision=item["revision"], key="second", status=409)
    assert "another tab" in a.get(f"/items/{item['number']}", 409, revision=item["revision"])
    a.answer(item, "Ann", revision=item["revision"], key="first")
    assert lead.labels() == {TEXT: [("Ann", "X")]}
    (found,) = lead.get("/agreement")["disagreements"]
    a.answer(item, "Oslo", revision=a.get("/earlier")["revision"])
    assert "Somebody else" in lead.answer(item, "Ann", state="settled", revision=found["revision"], status=409)
    assert lead.labels() == {TEXT: [("Oslo", "X")]}


@sqlite_only
def test_a_span_keeps_the_type_that_was_pressed_when_two_names_are_swapped(project):
    lead, a, _ = project([TEXT])
    item = a.next()
    for former, name in [("X", "T"), ("Y", "X"), ("T", "Y")]:
        lead.post("/types", {"former": former, "name": name}, status=204)
    for wrong in ([0], [0, 2], [0, -1]):
        assert "type_ids" in a.answer(item, types=item["types"], type_ids=wrong, status=400)
    a.answer(item, ("Ann", "X"), types=item["types"], type_ids=item["type_ids"])
    assert lead.labels() == {TEXT: [("Ann", "Y")]}


@sqlite_only
def test_kept_suggestions_and_self_tags_come_back_as_what_they_are(project, site):
    lead, a, _ = project([TEXT])
    with site.writing() as db:
        db.execute(update(Item).values(suggested=[[0, 3, 0], [12, 16, 0]], asked=[[0, 8]]))
    item = a.next()
    for comment in ("first", "corrected"):
        a.answer(item, "Ann", "flew", "Oslo", comment=comment, saw_suggestions=comment == "first")
        assert a.get("/earlier")["origins"] == ["suggestion", "own", "self_tag"]
    assert lead.get(f"/items/{item['number']}")["origins"] == ["suggestion", "other", "self_tag"]
