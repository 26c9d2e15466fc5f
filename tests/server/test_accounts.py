import re
import unicodedata

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from alner import AlnerError
from alner.server.store import accounts
from alner.server.store.tables import Table, User
from tests.server.conftest import sqlite_only
from tests.server.people import PASSWORD, Person

PUBLIC = {"/api/login", "/api/setup", "/health"}
FOR_ANNOTATORS = re.compile(
    r"/api/(me|logout|projects$)|(/\{project_id\}|\}/next|/earlier|/predict|/search|/mentions)$|/items/|/documents"
)


def test_the_migrations_make_the_tables_and_refuse_a_newer_database(site):
    with site.writing() as db:
        options = {"include_name": lambda name, *_: not str(name).startswith("word_index")}  # which is plain SQL
        assert compare_metadata(MigrationContext.configure(db.connection(), opts=options), Table.metadata) == []
        db.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(AlnerError, match="newer alner"):
        site.open()


def test_the_first_account_needs_the_last_link_which_works_once(site, client):
    earlier, token = accounts.setup_token(site), accounts.setup_token(site)
    statuses = [
        client.post("/api/setup", json={"name": name, "password": PASSWORD, "token": given}).status_code
        for name, given in (("a", earlier), ("Lead", token), ("b", token))
    ]
    assert (statuses, accounts.setup_token(site)) == ([403, 200, 403], None)
    assert client.get("/api/me").json().items() >= {"name": "lead", "is_admin": True}.items()
    with site.reading() as db:
        assert db.scalar(select(User.password_hash)).startswith("$argon2id$")


@sqlite_only
def test_every_route_needs_a_login_and_most_an_administrator(client, project, person):
    _, assigned, _ = project(["A text."])
    stranger, paths = person("c"), client.get("/openapi.json").json()["paths"]
    assert len(paths) > 25
    for path, method in ((p, method) for p in paths.keys() - PUBLIC - {"/api/logout"} for method in paths[p]):
        url = re.sub(r"\{\w+\}", "1", path)
        is_open = FOR_ANNOTATORS.search(path) and (method == "get" or not path.endswith(("projects", "_id}")))
        statuses = [
            client.request(method, url, headers=h).status_code for h in ({}, assigned.headers, stranger.headers)
        ]
        assert statuses[0] == 401, path
        assert (statuses[1] == 403) != bool(is_open), path
        assert statuses[2] in (403, 404) or "project_id" not in path, path
    assert stranger.get("/projects") == []
    for page in ("/", "/people", "/projects/1/annotate"):
        assert client.get(page, follow_redirects=False).headers["location"] == f"/login?next={page}"


@sqlite_only
def test_a_change_with_a_cookie_needs_the_csrf_token_and_the_same_site(client, lead):
    login = client.post("/api/login", json={"name": "lead", "password": PASSWORD})
    assert all(flag in login.headers["set-cookie"] for flag in ("HttpOnly", "SameSite=strict"))
    right = {"X-CSRF-Token": login.json()["csrf"]}
    tries = ({}, {"X-CSRF-Token": "x"}, right | {"Sec-Fetch-Site": "same-site"}, right, right)
    assert [client.post("/api/logout", headers=headers).status_code for headers in tries] == [403, 403, 403, 204, 401]


def test_failed_logins_are_limited_until_the_password_is_reset(client, site, lead):
    def status(password):
        return client.post("/api/login", json={"name": "lead", "password": password}).status_code

    assert [*map(status, ["wrong"] * 5 + [PASSWORD])] == [401] * 5 + [429]
    accounts.change_user(site, "lead", password="another password")
    assert status("another password") == 200
    lead.get("/me", status=401)


@sqlite_only
def test_managing_people(lead, person):
    other = person("other")
    assert "already" in lead.post("/users", {"name": "OTHER", "password": PASSWORD}, status=409)
    assert "8 to" in lead.post("/users", {"name": "new", "password": "short"}, status=400)
    assert "no administrator" in lead.send("PATCH", "/users/lead", {"is_admin": False}, status=409)
    other.send("PUT", "/me/password", {"old": "wrong", "new": PASSWORD}, status=401)
    lead.send("PATCH", "/users/other", {"is_active": False}, status=204)
    other.get("/me", status=401)


@sqlite_only
def test_a_large_request_is_refused_with_or_without_its_length(lead):
    for content in (b" " * 3_000_000, iter([b" " * 1_000_000] * 3)):
        assert "2 MB" in lead.raw("POST", "/projects", 413, content=content).text


@sqlite_only
def test_names_in_any_script_are_accepted_and_found_however_they_are_typed(lead, client):
    names = ["राहुल", "தமிழ்", "สมศักดิ์", "علی\u200cرضا", "ג׳ורג׳", "ジョン・スミス", "山田\u3000太郎", "བཀྲ་ཤིས", "İpek"]
    for name in (*names, "Siobhán O'Brien", "D’Arcy", "Nguyễn Văn An"):
        stored = lead.post("/users", {"name": name, "password": PASSWORD}, status=201)["name"]
        lead.send("PATCH", f"/users/{stored}", {"is_admin": True}, status=204)
        assert Person(client, unicodedata.normalize("NFD", name)).get("/me")["name"] == stored
    for name in ("a/b", "a, b", "<b>", "\u0301a", "root (command line)"):
        assert "user's name" in lead.post("/users", {"name": name, "password": PASSWORD}, status=400)


@sqlite_only
def test_setting_ones_own_password_ends_only_the_other_logins(lead, client):
    elsewhere = Person(client, "lead")
    lead.send("PATCH", "/users/lead", {"password": "another password"}, status=204)
    assert lead.get("/me")["name"] == "lead"
    elsewhere.get("/me", status=401)
