"""The queue of likely label errors."""

import pytest

from tests.server.conftest import sqlite_only


def ranked(lead, work, **query):
    assert lead.post("/review", status=202) and lead.get("/review")["is_wanted"]
    work()
    return lead.get("/review", **query)


@pytest.mark.slow
def test_a_careless_annotators_errors_come_first_and_decisions_hold(project, work):
    lead, a, b = project([f"On day {n} we saw {town} again." for n, town in enumerate(["Oslo", "Rome", "Bonn"] * 15)])
    assert "takes 20 labelled" in ranked(lead, work)["problem"]
    for count in range(42):
        person = b if count % 7 == 2 else a
        item = person.next()
        person.answer(item, *([] if person is b else [item["text"][-11:-7]]), seconds=0.2 if person is b else 4)
    queue = ranked(lead, work)
    assert [(p["user"], p["flagged"] > 0.5, p["too_fast"]) for p in queue["people"]] == [
        ("a", False, 0),
        ("b", True, 1),
    ]
    assert {(f["annotator"], f["reason"], len(f["proposed"])) for f in queue["flags"]} == {("b", "missed", 1)}
    assert queue["waiting"] + queue["audit_flags"] == 6

    kept, taken, edited = queue["flags"][:3]
    assert lead.post(f"/review/{kept['number']}", {"decision": "keep"}) == {"change": None}
    change = lead.post(f"/review/{taken['number']}", {"decision": "take"})["change"]
    lead.post(f"/review/{taken['number']}", {"decision": "take"}, 409)
    lead.answer(lead.get(f"/items/{edited['item']}"), "day")
    assert lead.get("/review")["waiting"] == queue["waiting"] - 3
    assert "newer answer" in lead.post(f"/review/{edited['number']}", {"decision": "take"}, 409)
    assert (lead.labels()[kept["text"]], len(lead.labels()[taken["text"]])) == ([], 1)
    again = {flag["item"] for flag in ranked(lead, work)["flags"]}
    assert again.isdisjoint(flag["item"] for flag in (kept, taken, edited))
    lead.post("/changes/undo", {"change": change})
    lead.post(f"/review/{kept['number']}", {"decision": "open"})
    assert {flag["item"] for flag in lead.get("/review")["flags"]} == again | {kept["item"], taken["item"]}

    audited, *_ = (flag for flag in lead.get("/review", with_audit=True)["flags"] if flag["is_audit"])
    assert "flatters the estimate" in lead.post(f"/review/{audited['number']}", {"decision": "take"}, 409)
    lead.post(f"/review/{audited['number']}", {"decision": "take", "accepts_flattery": True})
    assert lead.get("/status")["audit_corrected"] == lead.get("/errors")["corrected"] == 1


@sqlite_only
def test_taking_a_flag_changes_one_sentence_of_a_page(project, work):
    text = " ".join(f"On day {n} we saw Oslo again." for n in range(30))
    starts = [at for at in range(len(text)) if text.startswith("Oslo", at)]
    spans = [[at, at + 4, "X"] for at in starts if at not in starts[3:5]]
    lead, *_ = project([{"text": text, "spans": spans}], "plain")
    for left, flag in zip((1, 0), ranked(lead, work)["flags"], strict=True):
        lead.post(f"/review/{flag['number']}", {"decision": "take"})
        assert len(lead.labels()[text]) == 30 - left


@sqlite_only
def test_people_who_agreed_still_do_after_the_models_version_is_taken(project, work):
    lead, a, b = project([f"On day {n} we saw Oslo again." for n in range(30)], "plain", overlap=1)
    for person in (a, b):
        while item := person.next():
            person.answer(item, *([] if " 7 " in item["text"] else ["Oslo"]))
    flag, *_ = ranked(lead, work)["flags"]
    lead.post(f"/review/{flag['number']}", {"decision": "take"})
    assert (lead.labels()[flag["text"]], lead.get("/agreement")["unsettled"]) == ([("Oslo", "X")], 0)
