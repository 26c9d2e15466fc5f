"""Bulk changes, taking things back, and undoing all of that."""

import json
import random

import pytest

from alner.server.errors import Conflict
from alner.server.labels import changes
from tests.server.conftest import sqlite_only
from tests.server.labelling import TEXTS, found, without_stamps


def relabel(lead, action, to=None, hits=None, preview=False, **query):
    if not (hits := hits or lead.get("/search", **query)["hits"]):
        return {"change": None}
    return lead.post("/changes/relabel", {"action": action, "type": to, "hits": hits, "preview": preview})


def undo(person, status=200, **body):
    return person.post("/changes/undo", body, status)


def everything(lead):
    status = lead.get("/status")
    return lead.exported(), lead.get("/agreement")["pairs"], *map(status.get, ("labelled", "spans", "people", "types"))


def test_hits_are_retyped_removed_and_marked_with_a_preview_and_undone(labelled):
    lead, *_ = labelled
    before, listed = everything(lead), lead.get("/changes")
    assert (relabel(lead, "retype", "Y", preview=True, text="oslo")["changed"], everything(lead)) == (2, before)
    first = relabel(lead, "retype", "Y", text="oslo", exact=True)
    assert (first["changed"], first["left_out"]) == (1, [{"index": 1, "reason": "it is so already"}])
    marked = relabel(lead, "mark", "Y", text="oslo", find="unmarked")
    assert marked["left_out"] == [{"index": 0, "reason": "it would overlap another span"}]
    relabel(lead, "remove", text="ann")
    assert found(lead) == [("Oslo", "Y"), ("OSLO", "Y"), ("New Oslo", "X"), ("Oslo", "Y")]
    assert (lead.labels()[TEXTS[3]], lead.get("/status")["people"]) == ([("Oslo", "Y")], before[4])
    for _ in range(3):
        undo(lead)
    assert (everything(lead), lead.get("/changes"), len(found(lead))) == (before, listed, 4)
    undo(lead, 409)


@sqlite_only
def test_newer_answers_are_neither_overwritten_nor_undone(labelled):
    lead, a, _, items = labelled
    stale, view = lead.get("/search", text="oslo")["hits"], a.get(f"/items/{items[TEXTS[1]]['number']}")
    a.answer(items[TEXTS[0]], "Oslo", "saw")
    done = relabel(lead, "remove", hits=stale)
    assert (done["changed"], done["left_out"][0]["reason"]) == (2, "a newer answer has changed its item")
    assert "A lead has changed" in a.answer(view, "cold", revision=view["revision"], status=409)
    a.answer(view, "cold")
    assert "stay, for 1 item" in undo(lead)["message"]
    assert [text for text, _ in found(lead)] == ["saw", "Oslo", "cold", "New Oslo"]


@sqlite_only
def test_people_who_agreed_still_do_and_an_answer_sent_again_is_no_new_one(project):
    lead, a, b = project(TEXTS[:1], overlap=1)
    item = a.next()
    sent = a.answer(item, "Oslo", key="k")["answer"]
    b.answer(b.next(), "Oslo")
    relabel(lead, "retype", "Y")
    assert (a.answer(item, "Oslo", key="k")["answer"], lead.get("/agreement")["unsettled"]) == (sent, 0)
    assert (a.get("/earlier")["spans"][0]["label"], a.next()) == ("Y", None)


@pytest.mark.slow
def test_withdrawn_answers_give_way_and_the_audit_and_the_model_follow(start, work, gold):
    lead, a, b = start()
    a.answer_from(gold, 24)
    for _ in range(16):
        b.answer(b.next())
    work()
    before, careless = everything(lead), {r["text"] for r in lead.exported() if r["annotator"] == "b"}
    preview = lead.post("/changes/withdraw", {"annotator": "B", "preview": True})
    assert (preview, everything(lead)) == ({"items": 16, "audit": 4, "asked_again": 16, "change": None}, before)
    lead.post("/changes/withdraw", {"annotator": "b"})
    assert not lead.get("/status")["model"]["is_current"]
    work()
    status = lead.get("/status")
    assert (status["labelled"]["audited"], status["model"]["seen"], status["model"]["is_current"]) == (6, 24, True)
    assert ([person["user"] for person in status["people"]], lead.get("/errors")["errors"] is None) == (["a"], False)
    assert lead.next()["text"] in careless
    lead.post("/changes/withdraw", {"annotator": "b"}, 409)
    undo(lead)
    assert everything(lead) == before


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_withdrawn_items_go_to_others_first(project, kind):
    lead, a, b = project(TEXTS, kind)
    careless = set()
    for _ in range(2):
        b.answer(item := b.next())
        careless.add(item["text"])
    lead.post("/changes/withdraw", {"annotator": "b"})
    for _ in range(3):
        item = b.next()
        assert item["text"] not in careless
        b.answer(item)
    assert {a.next()["text"], b.next()["text"]} == careless  # since nothing else is left


@sqlite_only
def test_whoever_works_alone_gets_their_withdrawn_items_again(project):
    lead, a, _ = project(TEXTS)
    lead.send("PUT", "/members", {"names": ["a"]}, status=204)
    held = a.answer(item := a.next())["next"]
    lead.post("/changes/withdraw", {"annotator": "a"})
    assert a.answer(held)["next"]["text"] == item["text"]


@pytest.mark.parametrize("kind", ["active", "plain"])
@pytest.mark.parametrize("state", ["done", "skip", "draft"])
def test_an_item_that_is_taken_out_while_it_is_open_is_saved_and_counts_after_an_undo(project, kind, state):
    lead, a, _ = project(["Ann saw Oslo."], kind)
    item = a.next()
    lead.upload(["It rained."])
    lead.post("/changes/take-out", {"upload": 1})
    saved = a.answer(item, "Ann", state=state, keeps_labels=True, revision=item["revision"])
    assert ("taken out" in saved["unused"], saved["next"]["text"], found(lead)) == (True, "It rained.", [])
    undo(lead)
    assert found(lead) == [("Ann", "X")] * (state == "done")


@sqlite_only
def test_a_join_that_is_saved_while_its_text_is_out_holds_after_an_undo(project):
    text = "Ann saw Oslo. Bob left."
    lead, a, _ = project([text])
    item = a.get(f"/items/{a.next()['number']}", start=0, end=len(text))
    lead.post("/changes/take-out", {"upload": 1})
    a.answer(item, "Ann", "Bob", start=0, end=len(text))
    undo(lead)
    assert (found(lead), a.next()) == ([("Ann", "X"), ("Bob", "X")], None)


@sqlite_only
@pytest.mark.parametrize("state", ["done", "skip"])
@pytest.mark.parametrize(("into", "kept"), [(None, [("Oslo", "Y")]), ("Y", [("Ann", "Y"), ("Oslo", "Y")])])
def test_an_open_item_with_a_span_of_a_type_that_goes_is_saved(project, state, into, kept):
    lead, a, _ = project(TEXTS[:1])
    item = a.next()
    lead.post("/changes/remove-type", {"name": "X", "into": into})
    a.answer(item, "Ann", ("Oslo", "Y"), state=state, keeps_labels=True, types=item["types"], type_ids=item["type_ids"])
    assert found(lead) == (kept if state == "done" else [])


@sqlite_only
def test_a_withdrawal_from_some_time_on_and_each_annotators_export(project):
    lead, a, b = project(TEXTS[:1], overlap=1)
    a.answer(a.next(), "Ann")
    b.answer(item := b.next(), "Oslo")
    b.answer(item, "saw")

    def exported(**query):
        records = map(json.loads, lead.raw("GET", "/export", params=query).text.splitlines())
        return [(r["id"].partition("@")[2], r["spans"][0]["start"]) for r in records]

    assert (exported(each_version=True), exported(each_version=True, annotator="a")) == (
        [("a", 0), ("b", 4)],
        [("a", 0)],
    )
    lead.raw("GET", "/export", 409, params={"annotator": "a"})
    lead.post("/changes/withdraw", {"annotator": "b", "since": lead.get("/search")["hits"][0]["time"]})
    assert exported(annotator="b") == [("", 8)]
    assert lead.post("/changes/withdraw", {"annotator": "b"})["asked_again"] == 0
    assert exported(annotator="a") == [("", 0)]


@pytest.mark.parametrize("into", ["Y", None])
def test_a_type_is_merged_or_removed_and_an_open_page_can_still_be_saved(labelled, work, into):
    lead, a, b, _ = labelled
    lead.upload({"a.csv": "term,type\nAnn,X"}, "/hints/terms", 201)
    lead.upload(["Rome is old."])
    before, view = everything(lead), b.next()
    assert lead.post("/changes/remove-type", {"name": "X", "into": into})["spans"] == 3
    assert ({label for _, label in found(lead)}, len(found(lead)), lead.get("")["types"]) == (
        {"Y"},
        4 if into else 1,
        ["Y"],
    )
    assert (a.get("/earlier")["type_ids"], lead.get("/hints")["hints"][0]["types"]) == ([1], {"X": into})
    work()
    assert lead.get("/status")["model"]["is_current"]
    lead.post("/types", {"name": "Z", "former": "Y"}, 204)
    lead.post("/types", {"name": "Y", "former": "Z"}, 204)
    lead.post("/types", {"name": "X"}, 204)
    assert "new type X" in undo(lead, 409)
    lead.post("/types", {"name": "W", "former": "X"}, 204)
    b.answer(view, ("Rome", "Y"), types=view["types"], type_ids=view["type_ids"], state="draft")
    undo(lead)
    assert (without_stamps(lead.exported()), lead.get("")["types"]) == (without_stamps(before[0]), ["X", "Y", "W"])
    assert lead.get("/hints")["hints"][0]["types"] == {"X": "X"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["active", "plain"])
def test_an_upload_is_taken_out_and_comes_back_even_from_a_backup(project, lead, work, kind):
    own, a, _ = project([{"text": "Bob left.", "spans": [[0, 3, "X"]]}], kind)
    own.upload(TEXTS[:3])
    a.answer(item := a.next(), "s")
    work()
    before = everything(own)
    assert own.post("/changes/take-out", {"upload": 2}).items() >= {"sentences": 3, "labelled": 1}.items()
    work()
    status = own.get("/status")
    assert (status["sentences"], len(status["uploads"]), status["model"]["seen"], a.next()) == (1, 1, 1, None)
    assert (list(own.labels()), len(found(own)), own.get("/unlabelled", text="oslo")["hits"]) == (["Bob left."], 1, [])
    assert "taken out" in a.get(f"/items/{item['number']}", 404)
    restored = lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="r")
    for each in (own, lead.at(restored["id"])):
        undo(each)
        assert (everything(each), len(found(each)), len(each.get("/unlabelled", text="oslo")["hits"])) == (before, 2, 1)
        assert each.next()["text"] in TEXTS


@sqlite_only
def test_a_change_that_is_cut_off_leaves_nothing(labelled, monkeypatch):
    lead, *_ = labelled
    before, listed, append = everything(lead), lead.get("/changes"), changes.append

    def cut_off(*arguments):
        append(*arguments)
        raise Conflict("Cut off.")

    monkeypatch.setattr(changes, "append", cut_off)
    for path, body in [("withdraw", {"annotator": "a"}), ("remove-type", {"name": "X"}), ("take-out", {"upload": 1})]:
        lead.post(f"/changes/{path}", body, 409)
    assert (everything(lead), lead.get("/changes")) == (before, listed)


@sqlite_only
@pytest.mark.parametrize("seed", range(4))
def test_any_changes_to_joined_settled_and_shared_items_are_undone(project, seed):
    rng = random.Random(seed)
    lead, *people = project([" ".join(TEXTS)] * 2, ["active", "plain"][seed % 2], types=("X", "Y", "Z"), overlap=0.5)
    for person in people * 6:
        if item := person.next():
            query = {"start": item["start"], "end": item["end"] + 2 * (rng.random() < 0.4)}
            wider = person.client.get(f"{person.base}/items/{item['number']}", params=query, headers=person.headers)
            view = wider.json() if wider.is_success else item
            spans = [(word, rng.choice("XYZ")) for word in ("Ann", "Oslo") if word in view["text"]]
            person.answer(view, *spans, start=view["start"], end=view["end"])
            if rng.random() < 0.2:
                lead.answer(view, *spans[:1], state="settled", start=view["start"], end=view["end"])
    steps = [
        lambda: relabel(lead, "retype", "Y", text="oslo"),
        lambda: lead.post("/changes/withdraw", {"annotator": "a"}),
        lambda: lead.post("/changes/remove-type", {"name": "Z", "into": "X"}),
        lambda: relabel(lead, "mark", "X", text="is", find="unmarked"),
    ]
    states = []
    for step in rng.sample(steps, len(steps)):
        state = everything(lead)
        if step()["change"]:
            states.append(state)
    assert len(states) >= 2
    for state in reversed(states):
        undo(lead)
        assert everything(lead) == state


@sqlite_only
def test_roles_hold_for_one_project(project, lead):
    own, a, b = project(TEXTS[:1])
    _, at_other, _ = project(TEXTS[:1], name="q")
    own.send("PATCH", "", {"roles": {"a": "lead", "b": "reviewer"}}, 204)
    own.send("PUT", "/members", {"names": ["a", "b"]}, 204)
    assert (a.get("")["role"], at_other.get("")["role"], own.get("")["roles"]["b"]) == ("lead", "annotator", "reviewer")
    a.answer(item := a.next(), "Ann")
    assert b.answer(item, "Oslo")["status"] == "settled"
    assert found(b, find="settled") == [(TEXTS[0], None)]
    assert b.post("/changes/reopen", {"items": [item["number"]]})["asked_again"] == 0
    assert own.labels() == {TEXTS[0]: [("Ann", "X")]}
    undo(b)
    relabel(a, "remove")
    undo(b, 403)
    a.send("PATCH", "", {"settings": {"overlap": 0.5}}, 204)
    for person, method, path in [
        (b, "PATCH", ""),
        (b, "GET", "/export"),
        (a, "DELETE", ""),
        (at_other, "GET", "/status"),
    ]:
        person.send(method, path, {}, 403)
    assert [p.client.get("/api/users", headers=p.headers).status_code for p in (a, b)] == [200, 403]
    assert lead.at(own.post("/copy", {"name": "c"}, 201)["id"]).get("")["roles"] == {"a": "lead", "b": "reviewer"}


@sqlite_only
def test_an_export_from_before_a_withdrawal_does_not_replace_the_answer_that_holds_again(project):
    lead, a, b = project(TEXTS[:1], overlap=1)
    a.answer(a.next(), "Oslo")
    b.answer(b.next(), "saw")
    records = lead.exported()
    lead.post("/changes/withdraw", {"annotator": "b"})
    assert [lead.upload(records)["updated"], found(lead)] == [0, [("Oslo", "X")]]
    lead.exported()
    assert lead.upload(records)["updated"] == 0


@sqlite_only
def test_an_export_from_before_a_types_removal_does_not_bring_it_back(labelled):
    lead, *_ = labelled
    records = lead.exported()
    lead.post("/changes/remove-type", {"name": "X"})
    assert (lead.upload(records)["updated"], lead.get("")["types"]) == (0, ["Y"])
    undo(lead)
    assert lead.exported() == records


@sqlite_only
def test_an_export_is_edited_twice_and_people_who_agreed_still_do(project):
    lead, a, b = project(TEXTS[:1], overlap=1)
    for person in (a, b):
        person.answer(person.next(), "Oslo")
    (record,) = lead.exported()
    for name in ("New", "Y"):
        assert lead.upload([record | {"spans": [[0, 3, name]]}])["updated"] == 1
        assert (found(lead), lead.get("/agreement")["unsettled"]) == ([("Ann", name)], 0)
    undo(lead), undo(lead)
    assert lead.exported() == [record]


@sqlite_only
def test_a_withdrawal_counts_no_draft_as_an_answer_and_no_skip_as_labels(project):
    lead, a, b = project(TEXTS[:2], overlap=1)
    a.answer(item := a.next(), state="skip")
    assert b.next()["number"] == item["number"]
    b.answer(item, "s")
    b.answer(b.next(), state="draft")
    done = lead.post("/changes/withdraw", {"annotator": "b"})
    assert (done["items"], done["asked_again"]) == (1, 1)
