from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

from sqlalchemy import func, select

from alner.server.projects import purge
from alner.server.store import texts
from alner.server.store.tables import Answer
from alner.server.work import leases
from tests.server.conftest import sqlite_only


def numbered(count):
    return [f"Text number {n} is in Oslo." for n in range(count)]


def stored_answers(site):
    with site.reading() as db:
        return db.scalar(select(func.count()).select_from(Answer))


def test_people_at_once_get_every_sentence_once_without_any_worker(project, site):
    people = project(numbered(70))

    def annotate(person):
        return [item["text"] for item in person.answer_from(dict.fromkeys(numbered(70), ()), 99)]

    with ThreadPoolExecutor(3) as pool:
        seen = [text for own in pool.map(annotate, people) for text in own]
    assert sorted(seen) == sorted(numbered(70))
    status = people[0].get("/status")
    assert (status["labelled"], stored_answers(site)) == (
        {"sentences": 70, "tokens": 490, "audited": 7, "audited_tokens": 49},
        70,
    )
    assert {person["seconds_an_item"] for person in status["people"]} == {3}


def test_an_item_stays_with_its_holder_until_the_lease_ends_and_a_late_answer_counts(project, monkeypatch):
    lead, a, b = project(numbered(1))
    item = a.next()
    assert (a.next(), b.next()) == (item, None)
    assert "not given to you" in b.answer(item, status=403)
    monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
    a.next()
    assert b.next()["number"] == item["number"]
    a.answer(item, "Oslo")
    assert (b.next(), [*lead.labels().values()]) == (None, [[("Oslo", "X")]])


def test_an_answer_sent_twice_is_stored_once_and_a_correction_keeps_it(project, site):
    lead, a, _ = project(numbered(2))
    item = a.next()
    assert a.answer(item, "Oslo", key="k")["answer"] == a.answer(item, "Oslo", key="k")["answer"]
    assert a.get("/earlier")["spans"] == [{"start": 20, "end": 24, "label": "X"}]
    for _ in range(2):
        assert not a.answer(item, ("Text", "Y"), comment="=SUM(A1)")["is_first"]
    a.answer(item, "Oslo", key="k")
    assert (stored_answers(site), [*lead.labels().values()]) == (2, [[("Text", "Y")]])
    assert [row.split(",")[5] for row in lead.raw("GET", "/history").text.splitlines()] == ["holds", "0", "1"]
    assert ",'=SUM(A1)" in lead.raw("GET", "/history").text
    assert lead.get("/status")["comments"][0]["comment"] == "=SUM(A1)"
    a.get("/earlier", status=404, steps=2)


@sqlite_only
def test_bad_answers_are_refused(project, site):
    _, a, _ = project(numbered(1))
    item = a.next()
    assert "no type 'Z'" in a.answer(item, ("Oslo", "Z"), status=400)
    assert "marks nothing" in a.answer(item, spans=[{"start": 0, "end": 99, "label": "X"}], status=400)
    assert "where a token does" in a.answer(item, breaks=[1], status=400)
    assert "Load it again" in a.answer(item, start=1, status=409)
    assert "Only a lead" in a.answer(item, state="settled", status=403)
    assert "seconds is not valid" in a.answer(item, seconds=-1, status=422)
    assert stored_answers(site) == 0


def test_overlap_agreement_and_settling(project):
    lead, a, b = project(["Bank of Oslo is in Oslo.", "Rome and Paris."], overlap=1)
    given = {a: {"B": ["Bank of Oslo"], "R": ["Rome", "Paris"]}, b: {"B": ["Bank"], "R": ["Paris", "Rome"]}}
    for person, spans in given.items():
        while item := person.next():
            assert item["spans"] is None
            person.answer(item, *spans[item["text"][0]])
    found = lead.get("/agreement")
    (pair,), (disagreement,) = found["pairs"], found["disagreements"]
    assert (pair["items"], round(pair["strict"], 2), pair["relaxed"], round(pair["kappa"], 2)) == (2, 0.67, 1, 0.62)
    assert "In 1 unsettled disagreement," in lead.raw("GET", "/export").headers["x-warnings"]
    settled = {"number": disagreement["item"], "text": disagreement["text"]}
    lead.answer(settled, "of Oslo", state="settled")
    assert "settled" in a.answer(settled, "Bank of Oslo", comment="later")["unused"]
    assert lead.labels()[settled["text"]] == [("of Oslo", "X")]
    assert (lead.get("/agreement")["unsettled"], lead.get("/agreement")["pairs"]) == (0, [pair])


def test_a_wrong_break_is_mended_and_the_neighbours_labels_come_along(project):
    lead, a, _ = project(["They saw Help! The Film twice."])
    first = a.next()
    second = a.answer(first, first["text"].split()[0])["next"]
    joined = a.get(f"/items/{second['number']}", start=0, end=30)
    assert (joined["text"], joined["breaks"], len(joined["spans"])) == ("They saw Help! The Film twice.", [15], 1)
    assert a.answer(joined, "Help! The Film", start=0, end=30, breaks=[])["next"] is None
    (record,) = lead.exported()
    assert (record["spans"], "sentences" in record) == ([{"start": 9, "end": 23, "label": "X"}], False)
    a.answer(joined, breaks=[9])
    assert lead.exported()[0]["sentences"] == [0, 2]


@sqlite_only
def test_a_join_loses_nobodys_work(project, person, monkeypatch):
    lead, a, b = project(["Ann flew to Oslo. Omar stayed."], overlap=1)
    item = a.next()
    assert b.next() == item
    other = lead.next()
    assert "Somebody else" in a.get(f"/items/{item['number']}", status=409, start=0, end=30)
    a.answer(item | {"text": "Ann flew to Oslo. Omar stayed."}, "Oslo", "Omar", start=0, end=30)
    assert b.answer(item, start=item["start"], end=item["end"])["unused"] is None
    assert "joined" in lead.answer(other)["unused"]
    assert [*lead.labels().values()] == [[("Oslo", "X"), ("Omar", "X")]]
    assert len(person("c", is_admin=True).at(lead.project_id).get(f"/items/{item['number']}")["spans"]) == 2


def test_a_plain_projects_documents_go_from_raw_to_done(project, monkeypatch):
    monkeypatch.setattr("alner.server.work.items._PAGE", 6)
    lead, a, b = project(
        [{"id": "one", "text": "It rained in Oslo all day. We left for Rome.", "ward": 3}, "Other."], "plain"
    )

    def states():
        return [document["state"] for document in a.get("/documents")["documents"]]

    assert states() == ["raw", "raw"]
    page = a.post("/documents/0/open")["next"]
    a.answer(page, "Oslo", state="draft")
    assert (states(), a.next()["spans"][0]["start"]) == (["in progress", "raw"], 13)
    following = a.answer(page, "Oslo")["next"]
    assert "Somebody else" in b.post("/documents/0/open", status=409)
    lead.get("/export", status=409)
    a.answer(following, "Rome")
    assert states()[0] == "done"
    assert lead.labels() == {"It rained in Oslo all day. We left for Rome.": [("Oslo", "X"), ("Rome", "X")]}
    assert lead.exported()[0].items() >= {"id": "one", "ward": 3, "annotator": "a"}.items()


@sqlite_only
def test_example_names_come_first_and_audits_are_mixed_in(project):
    texts = [*numbered(99), "A 100% rare GOUT case."]
    lead, a, _ = project(texts, examples=["gout", "1_0"], audit_size=0)
    assert a.next()["text"] == texts[-1]
    lead.send("PATCH", "", {"settings": {"audit_size": 5}}, status=204)
    a.answer_from(dict.fromkeys(texts, ()), 8)
    assert lead.get("/status")["labelled"]["audited"] == 2
    lead.send("PATCH", "", {"settings": {"audit_size": 0}}, status=204)
    a.answer_from(dict.fromkeys(texts, ()), 8)
    assert lead.get("/status")["labelled"]["audited"] == 2


def test_a_document_is_read_once_for_all_its_sentences(project, monkeypatch):
    lead, a, _ = project([" ".join(numbered(12)[:6])], audit_size=0)
    lead.upload([" ".join(numbered(12)[6:])])
    monkeypatch.setattr(texts, "document_at", read := Mock(wraps=texts.document_at))
    seen = a.answer_from(dict.fromkeys(numbered(12), ()), 99)
    assert sorted(item["text"] for item in seen) == sorted(numbered(12))
    assert sorted(call.args[2] for call in read.call_args_list) == [0, 6]


def test_a_purged_document_does_not_come_back_from_memory(project, site):
    lead, a, b = project([{"id": "secret", "text": "Zzyzx was seen. Zzyzx left."}])
    assert "Zzyzx" in a.next()["text"]
    purge.purge(site, lead.project_id, "lead", "secret")
    assert (a.next(), b.next()) == (None, None)
