"""Joining sentences and pages loses no labels, whoever saves or settles what, and in whichever order."""

import json

import pytest

from alner.server.labels import retractions
from tests.server.conftest import sqlite_only

ANN, BOB = "Ann flew home.", "Bob came late."
BOTH = f"{ANN} {BOB}"


def label_all(person):
    """Marks each item's first word. Gives the items by their text."""
    given = {}
    while item := person.next():
        person.answer(item, item["text"][:3])
        given[item["text"]] = item
    return given


def joined(person, item, status=200):
    return person.get(f"/items/{item['number']}", status, start=0, end=len(BOTH))


def save(person, view, *marked, **fields):
    """As the editor does."""
    return person.answer(view, *marked, **{name: view[name] for name in ("start", "end", "revision")} | fields)


@sqlite_only
def test_a_neighbours_mended_breaks_stay(project):
    lead, a, _ = project([BOTH])
    items = label_all(a)
    a.answer(items[BOB], "Bob", breaks=[4])
    view = joined(a, items[ANN])
    assert view["breaks"] == [15, 19]
    save(a, view, "Ann", "Bob")
    assert lead.exported()[0]["sentences"] == [0, 4, 5]


def test_a_neighbour_that_a_colleague_takes_or_saves_meanwhile_is_a_conflict(project):
    lead, a, b = project([BOTH])
    view = joined(a, mine := a.next())
    theirs = b.next()
    assert "is labelling" in save(a, view, "Ann", status=409)
    b.answer(theirs, theirs["text"][:3])
    assert "has saved the text that you joined" in save(a, view, "Ann", status=409)
    assert lead.labels() == {theirs["text"]: [(theirs["text"][:3], "X")]}
    again = joined(a, mine)
    assert again["origins"] == ["other"]
    save(a, again, "Ann", "Bob")
    assert lead.labels() == {BOTH: [("Ann", "X"), ("Bob", "X")]}


@sqlite_only
def test_an_annotator_cannot_join_a_settled_sentence_from_either_side(project):
    lead, a, _ = project([BOTH])
    items = label_all(a)
    lead.answer(items[ANN], ("Ann", "Y"), state="settled")
    for item in items.values():
        assert "only a lead" in joined(a, item, 409)
        assert "only a lead" in a.answer(item, start=0, end=len(BOTH), status=409)
    assert lead.labels() == {ANN: [("Ann", "Y")], BOB: [("Bob", "X")]}


@sqlite_only
@pytest.mark.parametrize("way", ["by the version", "by its extent"])
def test_settling_for_the_one_who_did_not_join_keeps_the_added_sentences_labels(project, way):
    lead, a, b = project([BOTH], overlap=1)
    items, _ = label_all(a), label_all(b)
    save(a, joined(a, items[ANN]), ("Ann", "Y"), "Bob", breaks=[])
    (found,) = lead.get("/agreement")["disagreements"]
    if way == "by the version":
        chosen = {name: found["versions"][1][name] for name in ("spans", "breaks", "types", "type_ids")}
        lead.answer(items[ANN], state="settled", revision=found["revision"], **chosen)
        assert lead.labels() == {BOTH: [("Ann", "X"), ("Bob", "X")]}
        assert lead.exported()[0]["sentences"] == [0, 4]
    else:
        lead.answer(items[ANN], "Ann", state="settled", start=0, end=len(ANN))
        assert lead.labels() == {ANN: [("Ann", "X")], BOB: [("Bob", "X")]}


@sqlite_only
def test_going_back_to_an_item_that_a_colleague_has_joined_shows_all_of_its_labels(project):
    _, a, b = project([BOTH], overlap=1)
    items, _ = label_all(a), label_all(b)
    save(a, joined(a, items[ANN]), ("Ann", "Y"), ("Bob", "Y"))
    view = b.get("/earlier")
    assert (view["text"], [span["label"] for span in view["spans"]], view["origins"]) == (BOTH, ["X"] * 2, ["own"] * 2)


@sqlite_only
def test_a_join_that_is_taken_back_frees_its_neighbour(project):
    lead, a, _ = project([BOTH])
    items = label_all(a)
    save(a, joined(a, items[ANN]), "home. Bob", breaks=[])
    a.answer(items[ANN], state="skip")
    assert lead.labels() == {BOB: [("Bob", "X")]}
    assert a.get(f"/items/{items[ANN]['number']}")["text"] == ANN


@sqlite_only
def test_settling_one_half_of_a_join_leaves_the_other_its_labels(project):
    lead, a, _ = project([BOTH])
    items = label_all(a)
    save(a, joined(a, items[ANN]), "flew", "home. Bob", breaks=[])
    lead.answer(items[BOB], "late", state="settled")
    assert lead.labels() == {ANN: [("flew", "X")], BOB: [("late", "X")]}
    assert lead.exported()[0]["unlabelled"] == [[9, 14]]
    assert lead.get("/status")["spans"] == {"X": 2, "Y": 0}


def test_a_break_at_a_pages_edge_is_mended_by_joining_the_pages(project, site, monkeypatch):
    monkeypatch.setattr("alner.server.work.items._PAGE", 1)
    lead, a, _ = project([BOTH], "plain")
    view = joined(a, a.next())
    assert "cannot be kept" in save(a, view, state="draft", status=409)
    assert save(a, view, "home. Bob", breaks=[])["next"] is None
    assert (lead.labels(), "sentences" in lead.exported()[0]) == ({BOTH: [("home. Bob", "X")]}, False)
    assert (a.get("/documents")["documents"][0]["state"], a.get("/earlier")["page_states"]) == ("done", ["done"])
    retractions.reset(site, lead.project_id, "lead")
    assert list(label_all(a)) == [ANN, BOB]


@sqlite_only
def test_only_so_many_pages_can_be_joined(project, monkeypatch):
    monkeypatch.setattr("alner.server.work.items._PAGE", 1)
    _, a, _ = project([" ".join([BOTH] * 3)], "plain")
    assert "No more than 5 pages" in a.get(f"/items/{a.next()['number']}", 400, start=0, end=89)


def shown(view):
    return [(view["text"][span["start"] : span["end"]], span["label"]) for span in view["spans"]]


def test_a_join_shows_the_joiners_own_labels_and_keeps_the_neighbours_disagreement(project):
    lead, a, b = project([BOTH], overlap=1)
    items, _ = label_all(a), label_all(b)
    b.answer(items[BOB], ("Bob", "Y"))
    (before,) = lead.get("/agreement")["pairs"]
    view = joined(a, items[ANN])
    assert (shown(view), view["origins"]) == ([("Ann", "X"), ("Bob", "X")], ["own", "own"])
    assert shown(joined(lead, items[ANN]))[1] == ("Bob", "Y")
    save(a, view, *shown(view), breaks=[])
    found = lead.get("/agreement")
    assert (found["unsettled"], found["pairs"]) == (1, [before | {"items": 1}])


@sqlite_only
def test_a_disagreement_stays_when_an_item_of_one_annotator_takes_it_in(project):
    lead, a, b = project([BOTH], overlap=1)
    disputed = a.next()
    assert b.next() == disputed
    a.answer(disputed, ".")
    b.answer(disputed, (".", "Y"))
    view = joined(a, a.next())
    save(a, view, *shown(view), breaks=[])
    (found,) = lead.get("/agreement")["disagreements"]
    assert found["text"] == BOTH
    assert [(version["user"], version["spans"][0]["label"]) for version in found["versions"]] == [
        ("a", "X"),
        ("b", "Y"),
    ]


@sqlite_only
def test_a_settlement_and_its_taking_back_change_no_labels_outside_its_text(project):
    lead, a, _ = project([BOTH])
    items = label_all(a)
    save(a, joined(a, items[ANN]), "flew", "came")
    lead.answer(items[ANN], ("Ann", "Y"), state="settled", start=0, end=len(ANN))
    assert lead.labels() == {ANN: [("Ann", "Y")], BOB: [("came", "X")]}
    lead.answer(items[ANN], state="skip")
    assert lead.labels() == {BOTH: [("flew", "X"), ("came", "X")]}


@sqlite_only
def test_a_view_says_whether_a_skip_would_undo_a_join_whose_labels_a_new_join_shows(project, monkeypatch):
    monkeypatch.setattr("alner.server.work.items._PAGE", 1)
    _, a, _ = project([BOTH], "plain")
    page = a.next()
    view = joined(a, page)
    save(a, view, "Ann", "Bob")
    saved = a.get("/earlier")
    save(a, saved, "Ann", "Bob", state="skip", keeps_labels=True)
    skipped = a.get("/earlier")
    assert [each["is_joined"] for each in (page, view, saved, skipped)] == [False, True, True, False]
    assert (shown(skipped), shown(joined(a, page))) == ([("Ann", "X")], [("Ann", "X"), ("Bob", "X")])


@sqlite_only
def test_the_export_says_that_a_join_outranks_a_later_answer(project):
    lead, a, b = project([BOTH], overlap=1)
    first, second = a.next(), b.next()
    save(a, joined(a, first), "Ann", "Bob")
    save(b, second)
    assert lead.labels() == {BOTH: [("Ann", "X"), ("Bob", "X")]}
    assert json.loads(lead.raw("GET", "/export").headers["x-warnings"]) == [
        "In 1 unsettled disagreement, the answer that joins the most text stands, and among equals the later one"
    ]
