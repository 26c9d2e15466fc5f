"""The real Label Studio, with a real alner server as its back end."""

import json
import time

import httpx
import pytest

from alner import ActiveLearner, Answer, evaluate, load_model, read
from benchmarks.services import Server
from tests.server.people import PASSWORD, Person
from tests.tools.conftest import new_project

TASKS, ANSWERS, BETWEEN_RETRIEVALS = 1500, 400, 100


@pytest.fixture
def lead(tmp_path):
    server = Server(tmp_path / "data")
    with httpx.Client(base_url=server.url, timeout=120) as client:
        token = server.next_line().split("#")[1].strip()
        client.post("/api/setup", json={"name": "lead", "password": PASSWORD, "token": token})
        lead = Person(client, "lead")
        yield lead.at(lead.post("/projects", {"name": "linked"}, status=201)["id"])
    server.kill()


def once_trained(lead, labelled):
    for _ in range(600):
        status = lead.get("/status")
        if status["labelled"]["sentences"] >= labelled and status["model"] and status["model"]["is_current"]:
            return status
        time.sleep(1)
    pytest.fail(f"No model came: {status}")


def by_score(label_studio, project):
    """What the Data Manager lists by score, after predictions are retrieved and chosen as the guide says."""
    everything = {"selectedItems": {"all": True, "excluded": []}}
    label_studio.post(
        f"/api/dm/actions?id=retrieve_tasks_predictions&project={project}", json=everything
    ).raise_for_status()
    latest = label_studio.get("/api/ml/", params={"project": project}).json()[0]["model_version"]
    label_studio.patch(f"/api/projects/{project}/", json={"model_version": latest}).raise_for_status()
    query = {"project": project, "page_size": TASKS, "query": json.dumps({"ordering": ["tasks:predictions_score"]})}
    tasks = label_studio.get("/api/tasks", params=query).json()["tasks"]
    assert tasks[0]["predictions_score"] < tasks[-1]["predictions_score"]
    return [task for task in tasks if not task["total_annotations"]]


def result_of(sentence):
    values = ({"start": a, "end": b, "text": sentence.text[a:b], "labels": [label]} for a, b, label in sentence.spans)
    return [{"from_name": "label", "to_name": "text", "type": "labels", "value": value} for value in values]


def test_answering_in_the_order_of_the_scores_beats_the_order_of_the_file(label_studio, lead, shared, tmp_path):
    pool = read(shared / "corpora/ncbi_disease/train.tsv").take(range(TASKS))
    test, gold = read(shared / "corpora/ncbi_disease/dev.tsv"), {sentence.text: sentence for sentence in pool}
    project = new_project(label_studio, ["Disease"])
    url = f"{lead.client.base_url}{lead.post('/links/label-studio', status=201)['path']}"
    assert (
        label_studio.post("/api/ml/", json={"project": project, "url": url, "title": "alner"}).json()["state"] == "CO"
    )
    label_studio.post(f"/api/projects/{project}/import", json=[{"text": s.text} for s in pool]).raise_for_status()
    for done in range(BETWEEN_RETRIEVALS, ANSWERS + 1, BETWEEN_RETRIEVALS):
        for task in by_score(label_studio, project)[:BETWEEN_RETRIEVALS]:
            body = {"result": result_of(gold[task["data"]["text"]]), "lead_time": 5}
            last = label_studio.post(f"/api/tasks/{task['id']}/annotations/", json=body).raise_for_status().json()
        status = once_trained(lead, done - 10)  # a few texts are there twice
    assert lead.get("/links")["label-studio"]["problem"] is None
    (tmp_path / "model.zip").write_bytes(lead.raw("GET", "/model").content)
    in_file_order = ActiveLearner(pool, ["Disease"])
    in_file_order.teach(Answer(sentence.id, sentence.spans) for sentence in pool.take(range(ANSWERS)))
    in_file_order.fit()
    linked, plain = (
        evaluate(test, model.label(test)).f1 for model in (load_model(tmp_path / "model.zip"), in_file_order.tagger)
    )
    print(f"F1 is {linked:.3f} in the order of the scores, and {plain:.3f} in that of the file.")
    assert linked >= plain + 0.03

    text = task["data"]["text"]
    value = {"start": 0, "end": len(text), "text": text, "labels": ["Disease"]}
    whole = {"from_name": "label", "to_name": "text", "type": "labels", "value": value}
    label_studio.patch(f"/api/annotations/{last['id']}/", json={"result": [whole]}).raise_for_status()
    assert lead.labels()[text] == [(text, "Disease")]
    label_studio.delete(f"/api/annotations/{last['id']}/").raise_for_status()
    assert text not in lead.labels()
    assert lead.get("/status")["labelled"]["sentences"] < status["labelled"]["sentences"]
