"""Run with a release's code, `main` stores one of everything in the working folder, with what it saw there."""

import json
import pkgutil
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import argon2
import numpy as np
import sqlalchemy as sa
from fastapi.testclient import TestClient

import alner
from alner import Answer, Corpus, Span, load_model, read, taggers, write
from alner.analysis import load_runs
from alner.server.store import accounts
from alner.server.store.site import Site
from alner.server.web.app import create_app
from alner.train import main as train
from benchmarks.releases import ROOT
from tests.release import RELEASES, extras, tangles, viewing
from tests.release.viewing import Caller, gold_answers


def models(folder, tiny, pool, test):
    """Save a model of each tagger. The frozen encoder's fills the vector cache."""
    classes = {getattr(value, "name", None): value for value in map(vars(taggers).get, taggers.__all__)}
    seen = {}
    for name in viewing.TAGGERS:
        tagger = classes[name](**tiny.get(name, {}))
        tagger.fit(taggers.Examples.of(pool.take(range(30))), np.random.default_rng(0))
        tagger.prepare(test.words)
        tagger.save(folder / name)
        seen[name] = viewing.of_model(load_model(folder / name), test)
    return seen


def learners(folder, pool, test):
    """Save each learner with an audit, a skip, a correction, a partial answer, a later type and pending queries."""
    seen = {}
    for name in viewing.LEARNERS:
        learner = viewing.new_learner(name, pool)
        learner.teach(gold_answers(learner.propose_audit(6), pool, audit=True))
        learner.teach(gold_answers(learner.propose(25), pool, annotator="a", seconds=4.5))
        skipped, corrected, partial, imported = learner.propose(4)
        mistake = Answer(corrected.id, [(*corrected.tokens[0], pool.types[0])], "b")
        learner.teach([Answer(skipped.id, skip=True), mistake, Answer(partial.id, asked=partial.tokens[:1])])
        learner.teach(gold_answers([corrected], pool, annotator="b", supersedes=mistake.id))
        learner.teach(gold_answers([imported], pool, source="imported"))
        learner.fit()
        learner.add_type("Later")
        learner.teach(gold_answers(learner.propose(12)[:9], pool, annotator="a"))
        learner.fit()
        learner.save(folder / name)
        seen[name] = viewing.of_learner(learner, test)
    return seen, learner.labelled()


def corpora(folder, labelled, predicted):
    """Write labels with their provenance, predictions, raw text and a user's fields, as JSON Lines and as a pool."""
    raw = Corpus.from_texts(["Zoë saw 🦦 in Köln.  Then she left."]).documents[0]
    spans = (Span(0, 3, "Person"), Span(13, 17, "Place"))
    documents = [
        *labelled.documents,
        *predicted.documents[:2],
        replace(raw, id="raw", meta={"shelf": 7}),
        replace(raw, id="mixed", spans=spans, unlabelled=(), meta={"source": "imported", "self_tagged": [[13, 17]]}),
    ]
    for name in ("labels.jsonl", "labels.alner"):
        write(Corpus(documents), folder / name)
    return {name: viewing.of_corpus(read(folder / name)) for name in ("labels.jsonl", "labels.alner")}


def runs(folder, encoder):
    """Finish two runs and a sweep."""
    small = [f"data.train={folder / 'pool.jsonl'}", f"data.test={folder / 'test.jsonl'}", "loop.budget=30"]
    small += ["loop.budget_unit=sentences", "loop.seed_size=10", "loop.batch_size=10"]
    commands = {
        "default": [*small, f"model.encoder={encoder}"],
        "elaborate": [
            *small,
            *("model=feature_crf", "committee=bagging", "acquisition=vote_entropy", "annotation=partial"),
            *("cost=seconds", "balance=boost_and_oversample", "consumer=maxent", "loop.audit_size=5"),
        ],
        "sweep": ["-m", *small, "model=feature_crf", "acquisition=margin,random"],
    }
    for name, command in commands.items():
        train([*command, f"output_dir={folder / name}"])
    seen = {name: viewing.of_run(folder / name) for name in ("default", "elaborate")}
    return seen | {"sweep": {"command": commands["sweep"], "f1": load_runs(folder / "sweep").curves["f1"].tolist()}}


class Team:
    """A lead and two annotators in a new project, which has raw text and some imported labels."""

    def __init__(self, client, name, pool, kind="active", **settings):
        self.callers = {name: Caller(client, name) for name in viewing.USERS}
        self.items = []
        self._pool = pool
        settings |= {"tagger": "feature_crf", "guidelines": "Mark every name."}
        project = {"name": name, "kind": kind, "types": pool.types, "settings": settings}
        self.id = self.callers["lead"]("POST", "/projects", project)["id"]
        self.call("lead", "PUT", "/members", {"names": ["a", "b"]})
        texts = [sentence.text for sentence in pool]
        raw = [{"text": " ".join(texts[start : start + 6]), "shelf": start} for start in range(20, 110, 6)]
        labelled = [{"text": text, "spans": self.spans_in(text)} for text in texts[:20]]
        for file, records in {"raw.jsonl": raw, "labelled.jsonl": labelled}.items():
            self.call("lead", "POST", "/uploads", files={"files": (file, "\n".join(map(json.dumps, records)))})

    def call(self, user, method, path, body=None, **options):
        return self.callers[user](method, f"/projects/{self.id}{path}", body, **options)

    def spans_in(self, text):
        found = {s.text: s for s in self._pool if s.text in text}
        shifted = [(text.index(s.text), span) for s in found.values() for span in s.spans]
        return [{"start": at + span.start, "end": at + span.end, "label": span.label} for at, span in shifted]

    def next(self, user):
        return self.call(user, "POST", "/next")["next"]

    def answer(self, user, item, **fields):
        body = {"spans": self.spans_in(item["text"]), "seconds": 3} | fields
        self.call(user, "POST", f"/items/{item['number']}/answers", body)
        self.items.append((user, item["number"]))
        return item


def active_project(client, pool, work):
    """It has an audit, double answers, disagreements, a settlement, a correction, a join, a skip and a draft."""
    team = Team(client, "active", pool, overlap=1, batch_size=5, audit_size=4)
    work()
    first = [team.answer("a", team.next("a")) for _ in range(10)]
    for _ in range(4):
        team.answer("b", team.next("b"))
    disputed = team.next("b")
    team.answer("b", disputed, spans=[_first_token(disputed, pool)], comment="Is this a name?")
    team.answer("lead", disputed, status="settled")
    unsettled = team.next("b")
    team.answer("b", unsettled, spans=[_first_token(unsettled, pool)])
    team.answer("a", first[-1], spans=[_first_token(first[-1], pool)])
    work()
    while not (item := team.next("a"))["after"]:
        team.answer("a", item)
    joined = team.call("a", "GET", f"/items/{item['number']}", params={"start": item["start"], "end": item["end"] + 3})
    team.answer("a", joined, start=joined["start"], end=joined["end"], breaks=[])
    team.answer("a", team.next("a"), spans=[], status="skip", comment="Garbled.")
    team.answer("a", team.next("a"), status="draft")
    team.call("lead", "POST", "/types", {"name": "Later"})
    work()
    return team


def plain_project(client, pool, work):
    """It has finished pages, one with mended sentence breaks, and a draft."""
    team = Team(client, "plain", pool, "plain")
    team.answer("a", team.next("a"))
    page = team.next("b")
    team.answer("b", page, breaks=page["breaks"][1:])
    team.answer("b", team.next("b"), status="draft")
    work()
    return team


def assisted_project(client, pool, work):
    """It starts from a model and self-tags, and its annotator keeps what is suggested."""
    team = Team(client, "assisted", pool, self_tagging=True, batch_size=5, audit_size=0)
    model = Path(shutil.make_archive("start", "zip", "models/feature_crf"))
    team.call("lead", "POST", "/start-model", files={"files": (model.name, model.read_bytes())})
    for _ in range(2):
        work()
        for _ in range(6):
            item = team.next("a")
            team.answer("a", item, spans=item["suggested"], saw_suggestions=True)
    work()
    return team


def _first_token(item, pool):
    start, end = item["tokens"][0]
    return {"start": start, "end": end, "label": pool.types[0]}


def database(folder, url, release, pool, test):
    """Fill a site with users and projects, and back each up."""
    site = Site(folder / "data", url).open()
    for name in (*viewing.USERS, "gone"):
        accounts.add_user(site, name, viewing.PASSWORD, name == "lead")
    accounts.change_user(site, "gone", is_active=False)
    scheduler = pkgutil.resolve_name(release.scheduler)(site)

    def work():
        while scheduler.turn():
            pass

    app = create_app(site)
    app.state.helpers = app.state.predictor = SimpleNamespace(run=lambda call, *given: call(*given), close=lambda: None)
    with TestClient(app) as client:
        seen = {"users": Caller(client, "lead")("GET", "/users")}
        for name, make in zip(viewing.PROJECTS, (active_project, plain_project, assisted_project), strict=True):
            team = make(client, pool, work)
            asked = {"project_id": team.id, "items": team.items, "texts": [sentence.text for sentence in test]}
            seen[name] = {"asked": asked, "view": viewing.of_project(client, **asked)}
            (folder / f"{name}.zip").write_bytes(team.call("lead", "GET", "/backup"))
        if release.has_extras:
            team = Team(client, "extras", pool, audit_size=0)
            seen["extras"] = extras.make_project(client, site, team, work, folder)
        seen["tangles"] = []
        for seed in tangles.SEEDS:
            project_id = tangles.make_project(client, seed, release.has_extras)
            lead, path = Caller(client, "lead"), f"/projects/{project_id}"
            (folder / f"tangle-{seed}.zip").write_bytes(lead("GET", f"{path}/backup"))
            copy = lead("POST", f"{path}/copy", {"name": f"undone {seed}"})["id"]
            seen["tangles"].append([project_id, tangles.as_changes_are_undone(client, copy, release.has_extras)])
            lead("DELETE", f"/projects/{copy}")
            lead("DELETE", path)  # so that no worker trains it
    with site.writing() as db:  # as if long ago, so that it does not matter how soon the database is opened
        db.execute(sa.text("UPDATE leases SET expires = 1 WHERE expires IS NOT NULL"))
        db.execute(sa.text("UPDATE workers SET seen = 1"))
    site.close()
    return seen


@mock.patch("alner.server.worker.trainer.PAUSE", 0)
@mock.patch.object(accounts, "_hasher", argon2.PasswordHasher(1, 8, 1))
def main(commit, settings, postgresql=None):
    """`settings` is JSON, with the arguments that make each tagger tiny. `postgresql` is an empty database's URL."""
    assert not Path(alner.__file__).is_relative_to(ROOT / "alner"), "this is today's code, and no release"
    folder, tiny = Path.cwd(), json.loads(settings)
    tiny["bilstm_crf"] |= {"learning_rate": 0.05, "min_steps": 80}  # so that it finds some spans
    tiny["transformer_crf"] |= {"frozen_layers": None}  # likewise
    release = next(each for each in RELEASES if each.commit == commit)
    for name, corpus in zip(("pool.jsonl", "test.jsonl"), viewing.demo_splits(), strict=True):
        write(corpus, folder / name)
    pool, test = read(folder / "pool.jsonl"), read(folder / "test.jsonl")
    seen = {"models": models(folder / "models", tiny, pool, test)}
    seen["learners"], labelled = learners(folder / "learners", pool, test)
    if release.has_extras:
        seen["hinted"] = extras.make_learner(folder / "hinted", pool, test)
    seen["corpora"] = corpora(folder, labelled, load_model(folder / "models/feature_crf").label(test, True))
    seen["runs"] = runs(folder, tiny["frozen_transformer_crf"]["encoder"])
    seen["sqlite"] = database(folder / "sqlite", None, release, pool, test)
    if postgresql:
        seen["postgresql"] = database(folder / "postgresql", postgresql, release, pool, test)
    (folder / "seen.json").write_text(json.dumps(seen))
