import uuid

import argon2
import psycopg
import pytest
from fastapi.testclient import TestClient

from alner.server.store import accounts
from alner.server.store.site import Site
from alner.server.web.app import create_app
from alner.server.worker.scheduler import Scheduler
from benchmarks import services
from tests.conftest import missing
from tests.server.labelling import TEXTS, label
from tests.server.people import PASSWORD, Person


@pytest.fixture(scope="session")
def postgresql():
    if not services.postgresql_programs():
        missing("PostgreSQL")
    with services.postgresql("-c fsync=off") as url:
        yield url


def new_database(url):
    name = f"t{uuid.uuid4().hex}"
    with psycopg.connect(url.format("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return url.format(name)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return None if request.param == "sqlite" else new_database(request.getfixturevalue("postgresql"))


sqlite_only = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def site(database, tmp_path, tiny_encoder, monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", argon2.PasswordHasher(1, 8, 1))
    site = Site(tmp_path / "data", database, tiny_encoder).open()
    yield site
    site.close()


class InPlace:
    """Stands in for the helper processes."""

    def run(self, function, *arguments, seconds=None):
        return function(*arguments)

    def close(self):
        pass


@pytest.fixture
def client(site):
    app = create_app(site)
    app.state.helpers = app.state.predictor = InPlace()
    with TestClient(app) as client:
        yield client


@pytest.fixture
def person(site, client):
    def make(name, is_admin=False):
        accounts.add_user(site, name, PASSWORD, is_admin)
        return Person(client, name)

    return make


@pytest.fixture
def lead(person):
    return person("lead", is_admin=True)


@pytest.fixture
def project(lead, person):
    """Makes one with these texts, and gives the lead and the two people assigned, each at that project."""
    people = [lead, person("a"), person("b")]

    def make(texts, kind="active", types=("X", "Y"), name="p", **settings):
        body = {"name": name, "kind": kind, "types": types, "settings": {"tagger": "feature_crf"} | settings}
        project_id = lead.post("/projects", body, status=201)["id"]
        at = [each.at(project_id) for each in people]
        at[0].send("PUT", "/members", {"names": ["a", "b"]}, status=204)
        if texts:
            at[0].upload(texts)
        return at

    return make


@pytest.fixture(scope="session")
def gold(demo):
    return {sentence.text: sentence.spans for sentence in demo[0]}


@pytest.fixture
def start(project, demo):
    """Makes a project of the demo corpus's text."""
    records = [{"id": s.id, "text": s.text, "tokens": s.words} for s in demo[0]]
    return lambda kind="active", size=300, **settings: project(records[:size], kind, demo[0].types, **settings)


@pytest.fixture
def work(site, monkeypatch):
    """Lets a worker do all that is due."""
    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    scheduler = Scheduler(site)

    def call():
        while scheduler.turn():
            pass

    return call


@pytest.fixture
def labelled(project):
    lead, a, b = project(TEXTS)
    items = label(a, dict(zip(TEXTS, [["Ann", "Oslo"], [("OSLO", "Y")], ["New Oslo"], [], None], strict=True)))
    return lead, a, b, items
