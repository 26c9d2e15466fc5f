import shutil
import uuid
from functools import cache

import argon2
import psycopg
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import make_url

from alner.server.store import accounts
from alner.server.store.site import SQLITE_FILE, Site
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


def new_database(url, template="template1"):
    name = f"t{uuid.uuid4().hex}"
    with psycopg.connect(url.format("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return url.format(name)


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Gives a database with today's tables, which is quicker to copy than to make: a file, or a name in PostgreSQL."""

    @cache
    def make(server=None):
        site = Site(tmp_path_factory.mktemp("migrated"), server and new_database(server)).open()
        site.close()
        return make_url(site.url).database if server else site.data / SQLITE_FILE

    return make


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, migrated):
    """None for SQLite, or else the URL of a database."""
    if request.param == "sqlite":
        return None
    server = request.getfixturevalue("postgresql")
    return new_database(server, migrated(server))


def empty(database):
    """Drop all tables, so that an earlier release's can be put there."""
    if database:
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


class CompiledStatements(dict):
    """One cache for all tests' engines. SQLAlchemy's keys start with an engine's own dialect object."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, value):
        super().__setitem__((key[0].name, *key[1:]), value)


COMPILED = CompiledStatements()

sqlite_only = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def site(database, migrated, tmp_path, tiny_encoder, monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", argon2.PasswordHasher(1, 8, 1))
    site = Site(tmp_path / "data", database, tiny_encoder)
    if not database and not site.data.exists():
        site.data.mkdir(mode=0o700)
        shutil.copy(migrated(), site.data)
    site.engine.update_execution_options(compiled_cache=COMPILED)
    yield site.open()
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
