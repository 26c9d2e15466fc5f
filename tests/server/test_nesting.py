"""Nested spans, and what hangs on spans, in a project."""

import json

import pytest
from hypothesis import HealthCheck, given, settings

from alner import Corpus, read, write
from alner.server.projects import backup, purge
from alner.server.store import models
from alner.server.store.tables import Project
from alner.server.worker.assignment import Assignment
from alner.server.worker.learners import opened
from tests.corpus.test_attachments import content, documents
from tests.nested import nested_corpus
from tests.server.conftest import sqlite_only
from tests.server.test_worker import trainer

TEXT = "Bank of Oslo hired Tom."
SPANS = [
    {"start": 0, "end": 12, "label": "X", "concept": "Q1"},
    {"start": 8, "end": 12, "label": "Y"},
    {"start": 19, "end": 22, "label": "Y", "attributes": {"Negated": True}},
]
RECORD = {"id": "d", "text": TEXT, "spans": SPANS, "relations": [{"head": 0, "tail": 2, "label": "employs"}]}


def hanging(person):
    (record,) = person.exported()
    return record["spans"], record.get("relations")


def relabel(lead, action, label=None, **query):
    return lead.post(
        "/changes/relabel", {"action": action, "type": label, "hits": lead.get("/search", **query)["hits"]}
    )


@sqlite_only
@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(document=documents())
def test_nothing_is_lost_through_a_project(project, tmp_path_factory, document):
    folder = tmp_path_factory.mktemp("round")
    lead, *_ = project(None, types=(), name=folder.name)
    write(Corpus([document]), folder / "in.jsonl")
    lead.upload({"in.jsonl": (folder / "in.jsonl").read_bytes()})
    for query in ("", "?whole=true"):
        (folder / "out.jsonl").write_bytes(lead.raw("GET", f"/export{query}").content)
        assert content(read(folder / "out.jsonl").documents[0]) == content(document)


def test_they_follow_a_change_of_type_are_void_without_their_span_and_return_with_an_undo(project):
    lead, *_ = project([RECORD], types=("X", "Y", "Z"))
    assert lead.get("")["settings"]["nesting"]
    relabel(lead, "retype", "Z", text="Tom")
    retyped = [*SPANS[:2], SPANS[2] | {"label": "Z"}], RECORD["relations"]
    assert hanging(lead) == retyped
    relabel(lead, "remove", text="Tom")
    assert hanging(lead) == (SPANS[:2], None)
    lead.post("/changes/undo", {})
    assert hanging(lead) == retyped
    lead.post("/changes/remove-type", {"name": "Z", "into": "Y"})
    assert hanging(lead) == (SPANS, RECORD["relations"])


@sqlite_only
def test_they_pass_a_copy_and_a_backup_and_go_with_a_purge(project, site, tmp_path):
    lead, *_ = project([RECORD])
    backup.back_up(site, lead.project_id, "lead", tmp_path / "p.alner")
    copy = backup.copy(site, lead.project_id, "lead", "copy")
    purge.purge(site, lead.project_id, "lead", "d")
    assert b"Negated" not in b"".join(path.read_bytes() for path in site.data.glob("*.*") if path.is_file())
    lead.at(copy.id).get("/export", status=409)
    restored = backup.restore(site, tmp_path / "p.alner", "lead", "restored")
    assert hanging(lead.at(restored.id)) == (SPANS, RECORD["relations"])


@sqlite_only
def test_a_file_that_comes_again_brings_them_to_labels_that_lack_them_and_an_undo_takes_them(project):
    bare = [{key: span[key] for key in ("start", "end", "label")} for span in SPANS]
    lead, *_ = project([{"id": "d", "text": TEXT, "spans": bare}])
    change = lead.upload([RECORD], repeats="merge")["change"]
    assert hanging(lead) == (SPANS, RECORD["relations"])
    assert lead.upload([RECORD], repeats="merge")["change"] is None
    lead.post("/changes/undo", {"change": change})
    assert hanging(lead) == (bare, None)


@sqlite_only
def test_a_relation_between_pages_keeps_its_document_whole(project):
    text = f"Acme is big. {'It rained a lot on that day. ' * 80}Tom left."
    spans = [{"start": 0, "end": 4, "label": "X"}, {"start": len(text) - 9, "end": len(text) - 6, "label": "Y"}]
    relations = [{"head": 0, "tail": 1, "label": "employs"}]
    lead, *_ = project([{"text": text, "spans": spans, "relations": relations}])
    assert hanging(lead) == (spans, relations)
    item = lead.get(f"/items/{lead.get('/search', text='Acme')['hits'][0]['item']}")
    assert [(each["head"]["text"], each["tail"]["text"]) for each in item["relations"]] == [("Acme", "Tom")]


@sqlite_only
def test_answers_from_before_spans_could_nest_are_flat(project, site):
    lead, a, _ = project(["Bank of Oslo is big.", "Bank of Lima is big.", "Bank of Riga is big."])
    a.answer(first := a.next(), first["text"][:12])
    assert "flat" not in json.dumps(lead.exported())
    stale = a.next()
    lead.send("PATCH", "", {"settings": {"nesting": True}}, status=204)
    a.answer(stale, stale["text"][:12], nesting=stale["nesting"])
    a.answer(last := a.next(), last["text"][:12], nesting=last["nesting"])
    expected = {first["text"]: True, stale["text"]: True, last["text"]: False}
    assert {each["text"]: each["alner_provenance"].get("flat", False) for each in lead.exported()} == expected
    assert sorted(example.is_flat for example in trainer(site)._learner.examples().items) == [False, True, True]


@sqlite_only
@pytest.mark.parametrize("nesting", [False, True])
def test_a_name_is_marked_inside_spans_only_where_they_may_nest(project, nesting):
    lead, a, _ = project([TEXT], nesting=nesting)
    a.answer(a.next(), "Bank of Oslo")
    assert relabel(lead, "mark", "Y", text="Oslo", find="unmarked")["changed"] == nesting


@sqlite_only
def test_the_worker_suggests_nested_spans(project, work):
    corpus = nested_corpus(120)
    lead, a, _ = project([each.text for each in corpus], types=corpus.types, nesting=True, audit_size=0)
    gold = {sentence.text: sentence.spans for sentence in corpus}
    a.answer_from(gold, 50)
    work()
    assert any(len(item["suggested"]) == 2 for item in a.answer_from(gold, 20))
    assert len(lead.post("/predict", {"texts": ["We saw Bank of Riga today ."]})["spans"][0]) == 2


@sqlite_only
def test_a_stored_model_keeps_its_inner_spans_and_their_renamed_type(project, site, work):
    corpus = nested_corpus(120)
    lead, a, _ = project([each.text for each in corpus], types=corpus.types, nesting=True, audit_size=0)
    a.answer_from({sentence.text: sentence.spans for sentence in corpus}, 50)
    work()
    lead.send("PATCH", "", {"types": {place: f"new {name}" for place, name in enumerate(corpus.types)}}, 204)
    with site.reading() as db:
        assignment, model = (
            Assignment(site, db.get(Project, lead.project_id)),
            models.latest(db, lead.project_id, "trained"),
        )
    (spans,) = opened(assignment, model).predict(["We saw Bank of Riga today ."])
    assert [span.label.split()[0] for span in spans] == ["new", "new"]


@sqlite_only
@pytest.mark.parametrize("is_own_export", [False, True])
def test_other_attachments_replace_those_of_the_project_only_on_request(project, is_own_export):
    lead, *_ = project([RECORD])
    spans = [SPANS[0] | {"concept": "Q2"}, SPANS[1], {"start": 19, "end": 22, "label": "Y"}]
    relations = [{"head": 0, "tail": 2, "label": "fired"}]
    edited = (lead.exported()[0] if is_own_export else RECORD) | {"spans": spans, "relations": relations}
    assert "other attributes" in str(lead.upload([edited])["warnings"])
    assert hanging(lead) == (SPANS, RECORD["relations"])
    lead.upload([edited], repeats="update")
    assert hanging(lead) == (spans, relations)
    lead.upload([RECORD], repeats="update")
    assert hanging(lead) == (SPANS, RECORD["relations"])


@sqlite_only
@pytest.mark.parametrize(("could_nest", "unsettled"), [(False, 0), (True, 1)])
def test_an_inner_span_is_a_disagreement_only_if_both_could_mark_it(project, could_nest, unsettled):
    lead, a, b = project([TEXT], nesting=True, overlap=1)
    a.answer(a.next(), "Bank of Oslo", nesting=could_nest)
    b.answer(b.next(), "Bank of Oslo", ("Oslo", "Y"))
    found = lead.get("/agreement")
    assert (found["unsettled"], found["pairs"][0]["kappa"] < 1) == (unsettled, could_nest)
