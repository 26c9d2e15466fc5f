"""Kills, full disks, damaged files and a second server."""

import errno
import io
import json
import logging
import shutil
import threading
import zipfile

import filelock
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from alner import AlnerError, lifetime, read
from alner.cli import app
from alner.server import processes
from alner.server.errors import Conflict
from alner.server.projects import backup, lifecycle
from alner.server.store import accounts, disk, models
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.server.web.app import create_app
from tests.server.conftest import InPlace, new_database, sqlite_only
from tests.server.people import PASSWORD, Person


@pytest.fixture
def answered(project):
    """The lead of a project with one answer."""
    lead, a, _ = project(["In Oslo."])
    a.answer(a.next(), "Oslo")
    return lead


def test_an_unfinished_restore_holds_no_name_and_is_cleared_later(answered, lead, site, monkeypatch):
    for _ in range(2):  # what a restore has done when it is killed
        lifecycle.create(site, lifecycle.NewProject(name="back"), "lead", state="building")
    lead.upload({"b.zip": answered.raw("GET", "/backup").content}, "/backups", 201, name="back")
    monkeypatch.setattr(lifecycle, "_LONGEST_BUILD", 0)
    lead.post("/projects", {"name": "later"}, status=201)
    with site.reading() as db:
        assert sorted(db.scalars(sa.select(Project.name))) == ["back", "later", "p"]


@sqlite_only
def test_a_name_that_is_taken_during_a_restore_stays_with_its_project(answered, lead, site, tmp_path, monkeypatch):
    backup.back_up(site, answered.project_id, "lead", tmp_path / "b.zip")
    store = backup.texts.store

    def store_while_the_name_is_taken(*arguments):
        lead.post("/projects", {"name": "back"}, status=201)
        return store(*arguments)

    monkeypatch.setattr(backup.texts, "store", store_while_the_name_is_taken)
    with pytest.raises(Conflict, match="project back already"):
        backup.restore(site, tmp_path / "b.zip", "lead", "back")
    assert [(each["name"], each["sentences"]) for each in lead.get("/projects")] == [("back", 0), ("p", 1)]


def test_a_backup_is_restored_in_the_other_kind_of_database(project, site, postgresql, tmp_path):
    records = [{"text": "👍🏽 In Oslo. Then Rome.", "ward": {"n": 1.5}}, {"text": "Bern.", "spans": [[0, 4, "Z"]]}]
    lead, a, _ = project(records, guidelines="Städte")
    item = a.next()
    a.answer(item, item["text"][-5:-1], comment="seen", seconds=2.5)
    model = models.store(site, lead.project_id, "trained", io.BytesIO(bytes(range(256))))
    with site.writing() as db:
        models.publish(db, model)
    other = Site(tmp_path / "other", new_database(postgresql) if site.is_sqlite else None).open()
    other_app = create_app(other)
    other_app.state.helpers = InPlace()
    for name in ("lead", "a"):
        accounts.add_user(other, name, PASSWORD, name == "lead")
    with TestClient(other_app) as client:
        there = Person(client, "lead")
        there = there.at(there.upload({"b.zip": lead.raw("GET", "/backup").content}, "/backups", 201)["id"])
        assert there.exported() == lead.exported()
        assert there.raw("GET", "/history").text == lead.raw("GET", "/history").text
        assert there.get("") == lead.get("") | {"members": [], "roles": {}}
        there.post("/former-members", {"name": "a", "is_same_person": True}, status=204)
        with other.reading() as db:
            model = models.latest(db, there.project_id, "restored")
        assert b"".join(models.content(other, model)) == bytes(range(256))
        annotator = Person(client, "a").at(there.project_id)
        assert annotator.answer(annotator.next())["next"] is None
        assert len(there.exported()) == 3
    other.close()


def with_each_byte_changed(content, step):
    for place in range(0, len(content), step):
        yield content[:place] + bytes([content[place] ^ 0x09]) + content[place + 1 :]


@sqlite_only
def test_a_damaged_backup_is_refused_or_restored_whole(answered, lead, client):
    refused = 0
    for number, content in enumerate(with_each_byte_changed(answered.raw("GET", "/backup").content, 23)):
        files = {"files": ("b.zip", content)}
        response = client.post(f"/api/backups?name=n{number}", files=files, headers=lead.headers)
        if response.status_code == 201:  # such as with another date in the zip
            assert lead.at(response.json()["id"]).labels() == answered.labels()
        else:
            assert (response.status_code, "damaged" in response.text) == (400, True)
            refused += 1
    assert refused > 20
    assert len(lead.get("/projects")) == 1 + number + 1 - refused


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_zip_of_a_model_is_refused(compression, tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        archive.writestr("model.json", json.dumps({"arrays": "weights"}))
        archive.writestr("weights", bytes(range(100)))
    refused = 0
    for content in with_each_byte_changed(file.getvalue(), 1):
        try:
            models.unpack(io.BytesIO(content), tmp_path)
        except AlnerError:
            refused += 1
    assert refused > 150


@pytest.fixture
def full_database(site):
    """Once called, SQLite answers every write with the error of a full disk."""

    def refuse(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            cursor.execute("PRAGMA max_page_count = 1")  # which leaves it as large as it is
            cursor.execute("CREATE TABLE too_large AS SELECT zeroblob(10000000)")

    yield lambda: sa.event.listen(sa.Engine, "before_cursor_execute", refuse)
    if sa.event.contains(sa.Engine, "before_cursor_execute", refuse):
        sa.event.remove(sa.Engine, "before_cursor_execute", refuse)


@sqlite_only
def test_with_a_full_database_work_can_be_rescued_and_nothing_claims_to_be_fine(
    answered, lead, client, site, full_database, tmp_path, caplog
):
    def command(*arguments):
        return CliRunner().invoke(app, ["project", *map(str, arguments), "--data", str(site.data)])

    assert client.get("/health").json() == {"status": "ok"}
    full_database()
    assert command("backup", "p", "-o", tmp_path / "b.zip").exit_code == 0
    assert command("export", "p", "-o", tmp_path / "p.jsonl").exit_code == 0
    assert [sentence.spans for sentence in read(tmp_path / "p.jsonl")] == [((3, 7, "X"),)]
    assert "log does not say" in caplog.text
    assert "disk is full" in command("restore", tmp_path / "b.zip", "--name", "q").stderr
    assert "disk is full" in answered.upload(["More text."], status=507)
    assert "disk is full" in lead.upload({"b.zip": (tmp_path / "b.zip").read_bytes()}, "/backups", 507, name="q")
    assert client.get("/health").status_code == 503
    assert (answered.labels(), answered.get("")["sentences"]) == ({"In Oslo.": [("Oslo", "X")]}, 1)


@sqlite_only
def test_a_file_that_finds_no_room_leaves_the_earlier_one(answered, site, tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def written(what):
        return CliRunner().invoke(app, ["project", what, "p", "-o", str(outputs[what]), "--data", str(site.data)])

    outputs = {what: tmp_path / f"{what}.jsonl" for what in ("backup", "export", "history")}
    assert [written(what).exit_code for what in outputs] == [0, 0, 0]
    earlier = {what: path.read_bytes() for what, path in outputs.items()}
    answered.upload([{"text": "In Rome.", "spans": [[3, 7, "X"]]}])
    monkeypatch.setattr("os.fsync", no_room)
    for what, path in outputs.items():
        assert "disk is full" in answered.get(f"/{what}", status=507)
        result = written(what)
        assert (result.exit_code, "writes to is full" in result.stderr, path.read_bytes()) == (1, True, earlier[what])
    assert list(site.scratch.iterdir()) == []


@sqlite_only
def test_an_upload_leaves_room_for_answers(answered, client, site, monkeypatch):
    usage = shutil.disk_usage(site.data)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage._replace(free=disk.RESERVE + 10_000))
    assert "too full" in answered.upload(["Some text. " * 1000], status=507)
    assert client.get("/health").status_code == 200
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage._replace(free=0))
    assert (client.get("/health").status_code, client.get("/health").json()["status"]) == (503, "full")


@sqlite_only
def test_a_second_server_says_why_it_starts_no_worker_and_takes_over_later(site, monkeypatch):
    said, started = threading.Event(), threading.Event()

    class Listener(logging.Handler):
        def emit(self, record):
            if "Another server or worker" in record.getMessage():
                said.set()

    class Process:
        """Stands in for a worker that lives until it is killed."""

        def __init__(self, **_):
            ended = threading.Event()
            self.pid, self.start, self.join, self.kill = 1, started.set, ended.wait, ended.set

    monkeypatch.setattr(processes, "_HANDOVER", 0.05)
    monkeypatch.setattr(lifetime.SPAWN, "Process", Process)
    monkeypatch.setattr(processes.log, "handlers", [Listener()])
    with filelock.FileLock(site.worker_lock):
        supervisor = processes.Supervisor(site)
        assert said.wait(60)
        assert not started.is_set()
    assert started.wait(60)
    supervisor.stop()
