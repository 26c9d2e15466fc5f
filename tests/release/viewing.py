"""What a user sees of each stored thing. A release and today's code both run this, so it keeps to their interface."""

import csv
import io
import json
from dataclasses import asdict

import pytest

from alner import ActiveLearner, Answer
from alner.acquisition import VoteEntropy
from alner.corpus import split
from alner.corpus.demo import demo_corpus
from alner.loop import Monitor, Partial, SelfTagging
from alner.taggers import Bagging, FeatureCRF

TAGGERS = [
    "feature_crf",
    "frozen_transformer_crf",
    "bilstm_crf",
    "transformer_crf",
    "maxent",
    "naive_bayes",
    "svm",
    "hmm",
]
LEARNERS = {
    "plain": lambda: {"tagger": FeatureCRF(), "monitor": Monitor(validation_size=10)},
    "committee": lambda: {"tagger": Bagging(FeatureCRF(), 2), "utility": VoteEntropy()},
    "partial": lambda: {"tagger": FeatureCRF(), "annotation": Partial(0.8, calibrate=False)},
    "self_tagging": lambda: {"tagger": FeatureCRF(), "annotation": SelfTagging(0.8, calibrate=False)},
}
PASSWORD = "a long password"
PROJECTS = ("active", "plain", "assisted")
USERS = ("lead", "a", "b")


def plain(value):
    """Return the value as it comes back from JSON."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def assert_holds(today, released, place="the value"):
    """Assert that two JSON values are equal, but for the fields that `today` has gained and the last digits."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            assert key in today, f"{place} has lost {key}"
            assert_holds(today[key], value, f"{place}.{key}")
    elif isinstance(released, list) and isinstance(today, list):
        assert len(today) == len(released), f"{place} is {today}, and was {released}"
        for index, pair in enumerate(zip(today, released, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        expected = pytest.approx(released, abs=2e-3) if isinstance(released, float) else released
        assert today == expected, f"{place} is {today!r}, and was {released!r}"


def new_learner(name, pool):
    return ActiveLearner(pool, pool.types, seed=3, **LEARNERS[name]())


def gold_answers(queries, gold, **fields):
    """Answer queries from a labelled corpus, within what each asks."""
    spans = {sentence.id: sentence.spans for sentence in gold}

    def is_asked(span, query):
        return query.asked is None or any(start < span.end and span.start < end for start, end in query.asked)

    return [Answer(q.id, [span for span in spans[q.id] if is_asked(span, q)], **fields) for q in queries]


def demo_splits():
    return split(demo_corpus(160), share=0.15)


def of_corpus(corpus):
    documents = [
        {
            "id": document.id,
            "text": document.text,
            "tokens": document.tokens,
            "breaks": document.breaks,
            "spans": document.spans,
            "unlabelled": document.unlabelled,
            "fields": _fields(document),
            "details": sorted(document.details.items()),
            "sources": [document.source_at(span.start) for span in document.spans],
        }
        for document in corpus.documents
    ]
    return plain({"kind": corpus.kind, "language": corpus.language, "ids": [s.id for s in corpus], "all": documents})


def _fields(document):
    """Return the user's fields and the provenance. The first release keeps both in `meta`, and later ones apart."""
    fields = dict(document.meta)
    if hasattr(document, "provenance"):
        fields = asdict(document.provenance) | {"known_types": document.known_types} | fields
    if fields.get("known_types") is not None:
        fields["known_types"] = sorted(fields["known_types"])
    return fields


def of_model(tagger, corpus):
    posterior = tagger.posterior(corpus.take(range(3)).words)
    return plain(
        {
            "name": tagger.name,
            "settings": tagger.settings(),
            "spans": tagger.spans(corpus),
            "marginals": posterior.marginals().detach() if tagger.gives_probabilities else None,
        }
    )


def of_learner(learner, corpus):
    engine = getattr(learner, "engine", learner)  # the releases' learner is its own
    members = next(engine.selector.model.members(corpus.take(range(3)).words, engine.rng("view")))
    return plain(
        {
            "round": learner.round,
            "types": learner.types,
            "remaining": learner.remaining,
            "log": [{"id": entry.id, "round": entry.round, **entry.answer.to_dict()} for entry in learner.log],
            "pending": [asdict(query) for query in learner.pending],
            "labelled": of_corpus(learner.labelled()),
            "model": of_model(learner.tagger, corpus),
            "members": [member.marginals() for member in members],
            "history": learner.monitor.history,
            "set_aside": learner.monitor.set_aside,
            "has_estimate": learner.monitor.estimate is not None,
        }
    )


def of_run(folder):
    with (folder / "curve.csv").open() as file:
        curve = list(csv.DictReader(file))
    return {
        "curve": curve,
        "labelled": [_labels(line) for line in (folder / "labelled.jsonl").read_text().splitlines()],
    }


def _labels(line):
    record = json.loads(line)
    spans = [[span["start"], span["end"], span["label"]] for span in record["spans"]]
    return {"text": record["text"], "spans": spans, "unlabelled": record.get("unlabelled", [])}


class Caller:
    """A script that uses the HTTP API as one user. Each call must succeed."""

    def __init__(self, client, name):
        self._client = client
        response = client.post("/api/login", json={"name": name, "password": PASSWORD})
        assert response.is_success, response.text
        self._headers = {"Authorization": f"Bearer {response.json()['token']}"}
        client.cookies.clear()

    def __call__(self, method, path, body=None, **options):
        response = self._client.request(method, f"/api{path}", headers=self._headers, json=body, **options)
        assert response.is_success, f"{method} {path}: {response.text}"
        is_json = response.content and response.headers["content-type"] == "application/json"
        return response.json() if is_json else response.content


def exported(lead, project_id):
    return [_labels(line) for line in lead("GET", f"/projects/{project_id}/export").splitlines()]


def of_project(client, project_id, items, texts):
    """`items` lists the user and the number of each item to look at, and `texts` are given to the project's model."""
    callers = {name: Caller(client, name) for name in USERS}
    lead, path = callers["lead"], f"/projects/{project_id}"
    status = lead("GET", f"{path}/status")
    history = csv.DictReader(io.StringIO(lead("GET", f"{path}/history").decode("utf-8-sig")))
    shown = [callers[name]("GET", f"{path}/items/{number}") for name, number in items]
    return {
        "project": _only(lead("GET", path), "kind", "language", "state", "types", "settings", "sentences"),
        "members": lead("GET", path)["members"],
        "export": exported(lead, project_id),
        "history": [_as_given(row) for row in history if not row.get("copy of") and row["status"] != "edit"],
        "counts": _only(status, "labelled", "spans", "uploads", "comments"),
        "people": [_only(person, "user", "seconds") for person in status["people"] if person["user"] != "lead"],
        "agreement": lead("GET", f"{path}/agreement"),
        "items": [_only(item, "number", "text", "tokens", "breaks", "spans", "status", "comment") for item in shown],
        "predictions": texts and lead("POST", f"{path}/predict", {"texts": texts}),
    }


def _as_given(row):
    """An answer in the history. A release listed an edit as a copy, which took the answer's place and its `holds`."""
    return {name: value for name, value in row.items() if name not in ("holds", "copy of", "voided by change")}


def _only(record, *names):
    return {name: record[name] for name in names}
