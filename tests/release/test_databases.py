"""Today's server opens whole the databases and the backups of each release, and work goes on in them."""

import io
import shutil
import subprocess
import zipfile

import pytest

from alner.server.store import accounts
from alner.server.store.site import Site
from benchmarks import services
from tests.release import viewing
from tests.release.viewing import Caller, assert_holds
from tests.server import conftest as server

pytestmark = pytest.mark.slow

client, database, postgresql, work = server.client, server.database, server.postgresql, server.work


@pytest.fixture
def name_of_database(database):
    return "postgresql" if database else "sqlite"


@pytest.fixture
def site(stored, database, name_of_database, tmp_path):
    """A copy of the release's site, which opening brings up to date."""
    shutil.copytree(stored / name_of_database / "data", tmp_path / "data")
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


def test_a_database_shows_the_same_and_work_goes_on(seen, name_of_database, client, work):
    released = seen[name_of_database]
    assert_holds(Caller(client, "lead")("GET", "/users"), released["users"])
    assert client.post("/api/login", json={"name": "gone", "password": viewing.PASSWORD}).status_code == 401
    for name in viewing.PROJECTS:
        assert_holds(viewing.of_project(client, **released[name]["asked"]), released[name]["view"], name)
    for name in viewing.PROJECTS:
        assert_work_goes_on(client, work, released[name]["asked"]["project_id"])


class TestBackups:
    @pytest.fixture
    def site(self, database, tmp_path):
        """An empty one."""
        site = Site(tmp_path / "data", database).open()
        for name in viewing.USERS:
            accounts.add_user(site, name, viewing.PASSWORD, name == "lead")
        yield site
        site.close()

    def test_a_backup_is_restored_whole_and_work_goes_on(self, stored, seen, client, work):
        lead = Caller(client, "lead")
        for name in viewing.PROJECTS:
            backup = (stored / "sqlite" / f"{name}.zip").read_bytes()
            project_id = lead("POST", "/backups", files={"files": ("backup.zip", backup)})["id"]
            lead("PUT", f"/projects/{project_id}/members", {"names": ["a", "b"]})
            asked = seen["sqlite"][name]["asked"] | {"project_id": project_id, "texts": None}
            view = seen["sqlite"][name]["view"] | {"predictions": None}  # its model predicts once the worker has it
            assert_holds(viewing.of_project(client, **asked), view, name)
            assert models_in(lead("GET", f"/projects/{project_id}/backup")) >= models_in(backup) > set()
            assert_work_goes_on(client, work, project_id)


def test_the_release_stored_every_kind_of_answer(seen):
    view = seen["sqlite"]["active"]["view"]
    assert {row["status"] for row in view["history"]} == {"done", "skip", "draft", "settled"}
    assert view["agreement"]["unsettled"]
    assert view["counts"]["labelled"]["audited"]
    assert any(view["predictions"]["spans"])
