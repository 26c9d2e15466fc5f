import itertools
import re

import pytest

from tests.server.conftest import sqlite_only
from tests.server.linking import Inception, LabelStudio

TEXT = "😀 Ann saw Oslo. It rained."
FIRST, SECOND = "😀 Ann saw Oslo.", "It rained."


@pytest.fixture
def linked(project):
    lead, *_ = project([])
    return lead, LabelStudio(lead)


def test_annotations_corrections_and_deletions_become_answers(linked, work):
    lead, studio = linked
    studio.annotate(1, TEXT, "Ann", lead_time=8)
    assert lead.labels() == {FIRST: [("Ann", "X")], SECOND: []}
    work()
    studio.annotate(1, TEXT, ("Oslo", "Y"))
    assert lead.labels() == {FIRST: [("Oslo", "Y")], SECOND: []}
    (person,) = [each for each in lead.get("/status")["people"] if each["items"]]
    assert (person["user"], person["items"], person["seconds"]) == ("label-studio:1", 2, pytest.approx(8))
    studio.annotate(2, TEXT, "Ann", by=2)
    assert lead.labels()[FIRST] == [("Ann", "X")]
    studio.delete(2)
    assert lead.labels()[FIRST] == [("Oslo", "Y")]
    studio.annotate(1, TEXT, was_cancelled=True)
    work()
    status = lead.get("/status")
    assert (status["labelled"]["sentences"], status["sentences"], status["model"]) == (0, 2, None)
    studio.annotate(3, TEXT, ("Oslo", "Y"))
    assert lead.labels() == {FIRST: [("Oslo", "Y")], SECOND: []}
    assert "no change to undo" in lead.post("/changes/undo", {}, status=409)


@sqlite_only
def test_any_order_of_repeated_webhooks_gives_the_same_labels(linked):
    lead, studio = linked
    for number, order in enumerate(itertools.permutations(range(4))):
        text, kept, deleted = f"Ann saw Oslo {number} times.", 2 * number, 2 * number + 1
        states = (kept, "Ann"), (kept, "Oslo"), (deleted, "saw")
        sent = [studio.annotation(key, text, span, task=number) for key, span in states]
        for step in (*order, order[0]):
            studio.send(text, sent[step]) if step < 3 else studio.delete(deleted)
        assert lead.labels()[text] == [("Oslo", "X")], order
    assert "changes nothing" in studio.send(text, sent[0])["notes"][0]
    assert len(lead.get("/status")["uploads"]) == 1


@sqlite_only
@pytest.mark.parametrize("kind", ["active", "plain"])
def test_text_that_the_project_has_is_not_added_and_a_span_may_cross_sentences(project, kind, work):
    lead, *_ = project([TEXT], kind)
    studio = LabelStudio(lead)
    assert len(studio.predict([TEXT, "New.", "New.", " ", None])) == 5
    assert lead.get("/status")["sentences"] == 3
    assert "Task 5 has no text" in lead.get("/links")["label-studio"]["problem"]["what"]
    studio.predict([TEXT])
    assert lead.get("/links")["label-studio"]["problem"] is None
    studio.annotate(1, TEXT, "Ann")
    studio.annotate(1, TEXT, "Oslo. It")
    studio.annotate(2, "New.", "New", task=2)
    assert lead.labels() == {TEXT: [("Oslo. It", "X")], "New.": [("New", "X")]}
    work()
    assert lead.get("/status")["model"]["is_current"]


@sqlite_only
def test_what_does_not_fit_gets_a_clear_answer_and_loses_nothing(linked):
    lead, studio = linked
    assert "lacked the type Z" in studio.annotate(1, TEXT, ("Ann", "Z"))["notes"][0]
    before = lead.labels()
    misfit = studio.annotation(1, "Cy saw Rome.", "Rome")
    assert "may have been changed" in studio.send(TEXT, misfit, 409)["detail"]
    assert "Annotation 1" in lead.get("/links")["label-studio"]["problem"]["what"]
    studio.annotate(2, "Cy ran. Di sat.", ("Cy", None), task=2)
    assert lead.labels() == before | {"Di sat.": []}
    assert "tasks" in studio.post("predict", {"tasks": 3}, 400)["detail"]
    for config, cause in {
        '<View><Text name="t" value="$t"/><Choices name="c" toName="t"/></View>': "marks no spans",
        studio.config.replace("<Text", '<Text valueType="url"'): "calls none",
        "<!DOCTYPE a><a/>": "no plain XML",
    }.items():
        studio.config = config
        assert cause in studio.setup(400)["detail"]


@sqlite_only
def test_a_repair_outlasts_the_annotation_being_sent_again(linked, site):
    lead, studio = linked
    studio.annotate(1, TEXT, "Ann")
    lead.post("/changes/remove-type", {"name": "X", "into": "Y"})
    studio.annotate(1, TEXT, "Ann", "rained")
    assert lead.labels() == {FIRST: [("Ann", "Y")], SECOND: [("rained", "Y")]}
    lead.post("/changes/withdraw", {"annotator": "label-studio:1"})
    studio.annotate(1, TEXT, "Ann", "rained")
    assert lead.get("/status")["labelled"]["sentences"] == 0


@sqlite_only
def test_predictions_follow_the_model_and_put_useful_tasks_first(project, demo, work, monkeypatch):
    lead, *_ = project([], types=demo[0].types)
    studio, sentences = LabelStudio(lead, demo[0].types), list(demo[0])
    texts = [sentence.text for sentence in sentences]
    untrained = studio.setup()["model_version"]
    assert not any(each["result"] for each in studio.predict(texts))
    work()
    missed = [studio.annotation(n, s.text, *s.spans, task=n) for n, s in enumerate(sentences[:180], 1)]
    studio.predict(texts, missed)
    work()
    results = studio.predict(texts, missed)[180:]
    assert results[0]["model_version"] == studio.setup()["model_version"] != untrained
    found = [{(v["start"], v["end"], *v["labels"]) for v in (r["value"] for r in each["result"])} for each in results]
    is_right = [spans == set(sentence.spans) for spans, sentence in zip(found, sentences[180:], strict=True)]
    in_order = [right for _, right in sorted(zip((each["score"] for each in results), is_right, strict=True))]
    assert sum(in_order[:40]) < sum(in_order[-40:]) > 35
    status = lead.get("/status")
    assert (status["labelled"]["sentences"], status["labelled"]["audited"]) == (180, 0)
    assert "estimate" not in status["monitor"]
    assert lead.get("/unlabelled", text=texts[-1])["hits"]
    monkeypatch.setattr("alner.server.links.label_studio._PREDICTING", 0)
    assert studio.predict(texts[:2], missed) == [{}, {}]


@sqlite_only
def test_inception_gets_the_two_best_types_at_utf16_offsets(project, work):
    lead, *_ = project([])
    tool = Inception(lead)
    assert tool.predict(TEXT, name=3)[1] == []
    text = "😀 Ann saw Oslo. Nobody is named here. " * 10
    spans = [span for at in range(0, len(text), 38) for span in ((at + 2, at + 5, "X"), (at + 10, at + 14, "Y"))]
    tool.train(tool.document(text, spans), tool.document(text, user="a2"))
    assert lead.labels() == {FIRST: [("Ann", "X"), ("Oslo", "Y")], "Nobody is named here.": []}
    work()
    xmi, found = tool.predict("😀😀 Ann saw Oslo. 😀 Ann saw Oslo.", name=4, range={"begin": 0, "end": 18})
    found = sorted((each for each in found if each.get_covered_text() == "Ann"), key=lambda each: -each.label_score)
    assert [(each.label, each.inception_internal_predicted) for each in found] == [("X", True), ("Y", True)]
    assert re.search(r'begin="5" end="8"', xmi)
    tool.train(tool.document(text, spans[:2]))
    assert lead.get("/status")["labelled"]["sentences"] == 1
    assert "no span layer" in tool.train(status=400, layer="custom.Other").text
    assert "no plain XMI" in tool.train({"xmi": "<!DOCTYPE a><a/>", "documentId": 2, "userId": "a"}, status=400).text


def test_a_secret_is_for_one_tool_and_is_hashed_limited_and_revocable(linked, site, client, caplog):
    lead, studio = linked
    secret = studio.path.rpartition("/")[2]
    studio.setup()
    assert client.get(f"{studio.path}/health").json() == {"status": "UP"}
    assert "linked already" in lead.post("/links/label-studio", status=409)
    assert client.post(f"/link/inception/{secret}/train", json={}).status_code == 403
    assert client.post(f"{studio.path}/setup", content=b" " * (3 << 20)).status_code == 413
    assert client.post(f"{studio.path}/predict", headers={"content-length": str(65 << 20)}).status_code == 413
    assert "64 MB" in lead.get("/links")["label-studio"]["problem"]["what"]
    stored = (
        b"".join(path.read_bytes() for path in site.data.glob("alner.sqlite*")) + lead.raw("GET", "/backup").content
    )
    ours = "".join(record.getMessage() for record in caplog.records if record.name.startswith("alner"))
    assert not any(
        word in f"{stored} {ours} {lead.get('/links')} {lead.get('/status')}" for word in (secret, "their-token")
    )
    lead.send("DELETE", "/links/label-studio", status=204)
    assert [client.get(f"{studio.path}/health").status_code for _ in range(6)] == [403] * 4 + [429] * 2
    renewed = LabelStudio(lead)
    renewed.setup()
    assert {client.get(f"/link/label-studio/{guess}/health").status_code for guess in range(50)} == {403, 429}
    renewed.setup(429)


@sqlite_only
def test_a_copy_shares_no_later_text_and_knows_what_has_come(linked):
    lead, studio = linked
    sent = studio.annotation(1, TEXT, "Ann")
    studio.send(TEXT, sent)
    copy = lead.at(lead.post("/copy", {"name": "copy"}, status=201)["id"])
    studio.annotate(2, "Bob left.", "Bob", task=2)
    assert copy.get("/links") == {"label-studio": None, "inception": None}
    other = LabelStudio(copy)
    assert "changes nothing" in other.send(TEXT, sent)["notes"][0]
    other.annotate(2, "Cy ran.", "Cy", task=2)
    assert (list(lead.labels())[2:], list(copy.labels())[2:]) == (["Bob left."], ["Cy ran."])


@sqlite_only
def test_odd_annotations_cost_no_others_their_labels(linked):
    lead, studio = linked
    odd = studio.annotation(2, TEXT, "Ann", " ", task=2, lead_time=-1)
    odd["result"][0]["from_name"] = "an earlier name"
    studio.predict(["Bob left.", TEXT], [studio.annotation(1, "Bob left.", ("Bob", "x" * 200)), odd])
    assert lead.labels() == {FIRST: [("Ann", "X")], SECOND: []}
    assert "Annotation 1 of task 1 has a label" in lead.get("/links")["label-studio"]["problem"]["what"]
    studio.annotate(2, TEXT, "Ann", by=2, task=2)
    studio.delete(2)
    assert lead.get("/status")["labelled"]["sentences"] == 0
