"""Today's server opens whole the databases and the backups of each release, and work goes on in them."""

import io
import shutil
import subprocess
import zipfile
from collections import Counter

import argon2
import pytest

from alner import load_model
from alner.server.store import accounts
from alner.server.store.site import Site
from benchmarks import services
from tests.release import extras, tangles, viewing
from tests.release.viewing import Caller, assert_holds
from tests.server import conftest as server

pytestmark = pytest.mark.slow

client, database, postgresql, work = server.client, server.database, server.postgresql, server.work
migrated = server.migrated


@pytest.fixture
def name_of_database(database):
    return "postgresql" if database else "sqlite"


@pytest.fixture
def site(stored, database, name_of_database, tmp_path):
    """A copy of the release's site, which opening brings up to date."""
    shutil.copytree(stored / name_of_database / "data", tmp_path / "data")
    server.empty(database)
    if database:
        command = [services.postgresql_programs() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", "--no-psqlrc"]
        subprocess.run([*command, "--file", stored / "postgresql" / "dump.sql", database], check=True)
    site = Site(tmp_path / "data", database).open()
    yield site
    site.close()


def models_in(backup):
    return {name for name in zipfile.ZipFile(io.BytesIO(backup)).namelist() if name.endswith("model.zip")}


def assert_work_goes_on(client, work, project_id):
    """New answers join the old ones in the export, and the worker trains on them."""
    lead, annotator, path = Caller(client, "lead"), Caller(client, "a"), f"/projects/{project_id}"
    work()
    before = lead("GET", f"{path}/status")
    for _ in range(6):
        item = annotator("POST", f"{path}/next")["next"]
        annotator("POST", f"{path}/items/{item['number']}/answers", {"spans": item["suggested"]})
    work()
    after = lead("GET", f"{path}/status")
    assert not after["worker"]["error"]
    assert after["model_time"] > before["model_time"]
    assert after["labelled"]["sentences"] >= before["labelled"]["sentences"] + 6


def with_self_tags(view):
    """A release counted no self-tags among the spans. Today the counts are those of the export."""
    if not view["project"]["settings"]["self_tagging"]:
        return dict(view)
    counts = Counter(label for record in view["export"] for _, _, label in record["spans"])
    return view | {"counts": view["counts"] | {"spans": dict(counts)}}


def assert_extras_hold(client, project_id, released):
    """The hints, changes and roles are as they were, and the last change can still be undone."""
    assert_holds(extras.of_project(client, project_id), released["view"], "extras")
    Caller(client, "lead")("POST", f"/projects/{project_id}/changes/undo", {})
    assert_holds(viewing.exported(Caller(client, "lead"), project_id), released["before_the_change"])


def assert_production_models_are_versions(client, released, folder, tmp_path):
    lead, path = Caller(client, "lead"), f"/projects/{released['project_id']}/final-models"
    listed = lead("GET", path)
    assert_holds(listed["kinds"], released["kinds"])
    assert [(each["version"], each["package"], each["encoder"]) for each in listed["versions"]] == [
        (2, "extras_tagger_fast", None),
        (1, "extras_tagger", None),
    ]
    for version, kind in enumerate(extras.KINDS, 1):
        content = lead("GET", f"{path}/versions/{version}")
        assert content == lead("GET", f"{path}/{kind}") == (folder / f"{kind}.zip").read_bytes()
        (tmp_path / "model.zip").write_bytes(content)
        assert_holds(extras.spans_of(load_model(tmp_path / "model.zip")), released["spans"][kind])
    wheel = zipfile.ZipFile(io.BytesIO(lead("GET", f"{path}/default", params={"form": "wheel"})))
    assert "extras_tagger/__init__.py" in wheel.namelist()


def assert_the_link_works(client, released):
    """Its secret is still good, and an annotation that it sent can be deleted through it."""
    lead, project_id = Caller(client, "lead"), released["project_id"]
    assert_holds(lead("GET", f"/projects/{project_id}/links"), released["links"])
    assert extras.LINKED_TEXT in [record["text"] for record in viewing.exported(lead, project_id)]
    extras.tell_link(client, released["link"], action="ANNOTATIONS_DELETED", annotations=[{"id": 1}])
    assert extras.LINKED_TEXT not in [record["text"] for record in viewing.exported(lead, project_id)]


def test_a_database_shows_the_same_and_work_goes_on(stored, seen, name_of_database, client, work, tmp_path):
    released = seen[name_of_database]
    assert_holds(Caller(client, "lead")("GET", "/users"), released["users"])
    assert client.post("/api/login", json={"name": "gone", "password": viewing.PASSWORD}).status_code == 401
    for name in viewing.PROJECTS:
        assert_holds(
            viewing.of_project(client, **released[name]["asked"]), with_self_tags(released[name]["view"]), name
        )
    if more := released.get("extras"):
        assert_production_models_are_versions(client, more, stored / name_of_database, tmp_path)
        assert_extras_hold(client, more["project_id"], more)
        assert_the_link_works(client, more)
        assert_work_goes_on(client, work, more["project_id"])
    for name in viewing.PROJECTS:
        assert_work_goes_on(client, work, released[name]["asked"]["project_id"])


def test_random_projects_show_the_same_and_their_changes_are_undone(seen, name_of_database, client):
    for project_id, views in seen[name_of_database]["tangles"]:
        Caller(client, "lead")("POST", f"/projects/{project_id}/undelete")
        assert_holds(tangles.as_changes_are_undone(client, project_id, len(views) > 1), views, f"project {project_id}")


class TestBackups:
    @pytest.fixture
    def site(self, database, tmp_path, monkeypatch):
        """An empty one, whose logins are quick."""
        monkeypatch.setattr(accounts, "_hasher", argon2.PasswordHasher(1, 8, 1))
        site = Site(tmp_path / "data", database).open()
        for name in viewing.USERS:
            accounts.add_user(site, name, viewing.PASSWORD, name == "lead")
        yield site
        site.close()

    def test_random_projects_are_restored_and_their_changes_are_undone(self, stored, seen, client):
        for seed, (_, views) in enumerate(seen["sqlite"]["tangles"]):
            backup = (stored / "sqlite" / f"tangle-{seed}.zip").read_bytes()
            project_id = Caller(client, "lead")("POST", "/backups", files={"files": ("backup.zip", backup)})["id"]
            assert_holds(tangles.as_changes_are_undone(client, project_id, len(views) > 1), views, f"seed {seed}")

    def test_a_backup_is_restored_whole_and_work_goes_on(self, stored, seen, client, work):
        lead = Caller(client, "lead")
        for name in viewing.PROJECTS:
            backup = (stored / "sqlite" / f"{name}.zip").read_bytes()
            project_id = lead("POST", "/backups", files={"files": ("backup.zip", backup)})["id"]
            lead("PUT", f"/projects/{project_id}/members", {"names": ["a", "b"]})
            asked = seen["sqlite"][name]["asked"] | {"project_id": project_id, "texts": None}
            view = with_self_tags(seen["sqlite"][name]["view"])
            view["predictions"] = None  # its model predicts once the worker has it
            assert_holds(viewing.of_project(client, **asked), view, name)
            assert models_in(lead("GET", f"/projects/{project_id}/backup")) >= models_in(backup) > set()
            assert_work_goes_on(client, work, project_id)
        if more := seen["sqlite"].get("extras"):
            project_id = lead("POST", "/backups", files={"files": (stored / "sqlite" / "extras.zip").read_bytes()})[
                "id"
            ]
            assert lead("GET", f"/projects/{project_id}")["members"] == []
            for name in ("a", "b"):
                lead("POST", f"/projects/{project_id}/former-members", {"name": name, "is_same_person": True})
            assert_extras_hold(client, project_id, more)
            assert_work_goes_on(client, work, project_id)


def test_the_release_stored_every_kind_of_answer(seen):
    view = seen["sqlite"]["active"]["view"]
    assert {row["status"] for row in view["history"]} == {"done", "skip", "draft", "settled"}
    assert view["agreement"]["unsettled"]
    assert view["counts"]["labelled"]["audited"]
    assert any(view["predictions"]["spans"])
    if more := seen["sqlite"].get("extras"):
        assert [hint["kind"] for hint in more["view"]["hints"]] == ["terms", "predictions"]
        assert more["view"]["export"] != more["before_the_change"]
        assert [each["model"]["is_current"] for each in more["kinds"][:2]] == [False, True]
        assert all(any(spans) for spans in more["spans"].values())
