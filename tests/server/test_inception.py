"""INCEpTION's large requests, its HTTP client, and which of its sentences count as read."""

import json
import shutil
import subprocess
from pathlib import Path

import cassis
import httptools  # noqa: F401  With this installed, uvicorn would choose it.
import httpx
import pytest

from benchmarks.services import Server
from tests.conftest import missing
from tests.server.conftest import sqlite_only
from tests.server.linking import Inception
from tests.server.people import PASSWORD, Person

NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"]
STORY = " ".join(
    f"{name} came. It rained {n} days. It snowed {n} days. It blew {n} days." for n, name in enumerate(NAMES)
)


@pytest.fixture
def linked(project):
    lead, *_ = project([])
    return lead, Inception(lead)


def empty(lead):
    return [text for text, spans in lead.labels().items() if not spans]


def mark_in_turn(tool, text, names):
    for count in range(1, len(names) + 1):
        tool.train(tool.marked(text, *names[:count]))


@sqlite_only
@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        (STORY, NAMES[:5], 12),
        (STORY, ["Ann", "Ed"], 0),
        (STORY, ["Cy", "Flo", "Ann", "Ed"], 0),
        (STORY, ["Ann", "Bob", "Cy", "Di", "Flo", "Ed"], 15),
        (STORY, ["Ann", "Bob", "Cy", "Flo", "Di", "Ed"], 0),
        (STORY.replace("It rained 1", "Ann ran 1"), NAMES, 0),
        (STORY.replace("It rained 1", "Anna ran 1"), NAMES, 15),
        (STORY.replace("Flo", "It is far. " * 10 + "Flo"), NAMES, 12),
        ("Ann came. It rained. Bob came. Cy came.", ["Ann", "Bob"], 1),
    ],
    ids=["top", "few", "jumping", "once back", "jumping late", "name passed", "other word", "long gap", "first lines"],
)
def test_sentences_between_spans_are_empty_only_for_who_reads_from_the_top(linked, text, names, count):
    lead, tool = linked
    mark_in_turn(tool, text, names)
    assert len(empty(lead)) == count
    assert len(lead.labels()) == count + len(names)


@sqlite_only
def test_spans_that_come_at_once_must_be_dense(linked):
    lead, tool = linked
    tool.train(sparse := tool.marked(STORY, *NAMES))
    assert empty(lead) == []
    dense = "Ann ran. It rained. It snowed. Bob ran. Cy ran. It blew. Di ran. Ed ran."
    tool.train(sparse, tool.marked(dense, *NAMES[:4], name=2))
    assert empty(lead) == ["It rained.", "It snowed.", "It blew."]


@sqlite_only
def test_only_a_persons_spans_of_the_layer_and_its_subtypes_are_read(linked):
    lead, tool = linked
    subtype = tool.system.create_type("custom.names.Person", "custom.Span")
    other = tool.system.create_type("elsewhere.Span")
    cas = cassis.Cas(tool.system, sofa_string="😀 Ann saw Oslo. Bob left. Cy ran.")
    cas.add(subtype(begin=2, end=5, label="X"))
    cas.add(other(begin=6, end=9))
    cas.add(tool.layer(begin=10, end=14, label="Y", inception_internal_predicted=True))
    cas.add_all([tool.layer(begin=16, end=19), tool.layer(begin=26, end=28, label="Y")])
    view = cas.create_view("second")
    view.sofa_string = "Other text."
    view.add(tool.layer(begin=6, end=9, label="Y"))
    document = {"xmi": cas.to_xmi(), "documentId": 1, "userId": "a1"}
    tool.train(document)
    assert lead.labels() == {"😀 Ann saw Oslo.": [("Ann", "X")], "Cy ran.": [("Cy", "Y")]}
    beyond = document | {"xmi": document["xmi"].replace('end="29"', 'end="99"')}
    assert "outside the text" in tool.train(beyond, status=400).text


@sqlite_only
def test_a_request_may_be_larger_than_a_document_and_each_refusal_is_shown(linked, site, client, monkeypatch):
    lead, tool = linked

    def refusal(status, **request):
        assert client.post(f"{tool.path}/train", **request).status_code == status
        return lead.get("/links")["inception"]["problem"]["what"]

    body = json.dumps(tool.body(documents=[tool.marked("Ann came.", "Ann")])).encode()
    assert "no whole JSON" in refusal(400, content=body[:-1])
    assert "metadata" in refusal(400, json={"typeSystem": ""})
    assert "2 GB" in refusal(413, headers={"content-length": str(3 << 30)})
    assert lead.get("/status")["sentences"] == 0
    assert client.post(f"{tool.path}/train", content=body + b" " * (70 << 20)).status_code == 204
    assert lead.labels() == {"Ann came.": [("Ann", "X")]}
    monkeypatch.setattr("alner.server.links.inception._MAX_XMI", 10)
    assert "Split it" in refusal(400, content=body)
    monkeypatch.setattr("alner.server.store.disk.has_room", lambda *_: False)
    assert "too full" in refusal(507, content=body)
    assert not list(site.scratch.glob("tmp*"))


@sqlite_only
def test_a_fault_is_shown_after_inception_has_stopped_waiting(linked, client, monkeypatch):
    lead, tool = linked
    monkeypatch.setattr("alner.server.links.inception.WAITING", 0)
    tool.train(tool.marked("Ann came.", "Ann"), {"xmi": "cut off", "documentId": 7, "userId": "a1"})
    client.app.state.trainings.submit(int).result()
    assert "Document 7" in lead.get("/links")["inception"]["problem"]["what"]
    assert list(lead.labels()) == ["Ann came."]


@pytest.mark.slow
def test_javas_client_trains_and_gets_predictions(tmp_path, capfd):
    if not shutil.which("java"):
        missing("Java")
    server = Server(tmp_path / "data", "--no-worker")
    try:
        with httpx.Client(base_url=server.url, timeout=60) as client:
            token = server.next_line().split("#")[1].strip()
            client.post("/api/setup", json={"name": "lead", "password": PASSWORD, "token": token})
            lead = Person(client, "lead")
            lead = lead.at(lead.post("/projects", {"name": "linked"}, status=201)["id"])
            tool = Inception(lead)
            document = tool.marked("Zoë came. 😀", "Zoë")
            body = json.dumps(tool.body(documents=[document], document=document), ensure_ascii=False)
            urls = [f"{server.url}{tool.path}/{route}" for route in ("train", "predict", "train")]
            command = ["java", Path(__file__).with_name("Post.java"), *urls]
            done = subprocess.run(command, input=body.encode(), stdout=subprocess.PIPE, check=True)
            assert done.stdout.split() == [b"204", b"200", b"204"]
            assert [*lead.labels().values()] == [[("Zoë", "X")]]
    finally:
        server.kill()
    assert "upgrade" not in capfd.readouterr().err
