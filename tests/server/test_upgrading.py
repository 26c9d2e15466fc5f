"""A project of the first release, whose joins had hidden labels, comes out right from its database and its backup.

In it, `a` and `b` marked the name in each sentence, and `Zoe` had been suggested. Then:

- the lead settled Ann's sentence, and `a` joined it with Bob's, which left the export;
- `a` joined Eve's sentence with Joe's, and the lead chose the version of `b`, which left Joe unmarked;
- the lead settled Tom's sentence, and `a` joined Ida's with it, which overrode the settlement;
- `b` joined Mia's sentence with Leo's, and nothing went wrong.
"""

from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from alner.server import store
from alner.server.projects import backup
from alner.server.store.site import Site
from tests.server.conftest import empty

DATA = Path(__file__).with_name("data")
EXPECTED = {
    "Ann flew home.": [("Ann", "Y")],
    "Bob came late.": [("Bob", "X")],
    "Eve sang well. Joe left soon.": [("Eve", "X"), ("Joe", "X")],
    "Ida swam fast.": [("Ida", "X")],
    "Tom rode away.": [("Tom", "Y")],
    "Mia ran there. Leo sat still.": [("Mia", "X"), ("Leo", "X")],
    "Zoe went east.": [("Zoe", "X")],
}


@pytest.fixture
def database(database, tmp_path):
    """It has the released tables and rows when the site is opened."""
    empty(database)
    released, tables = sa.create_engine("sqlite://").connect(), sa.MetaData()
    released.connection.executescript((DATA / "released_joins.sql").read_text())
    tables.reflect(released)
    site = Site(tmp_path / "data", database)
    site.data.mkdir()
    with site.writing() as db:
        settings = config.Config(attributes={"connection": db.connection()})
        settings.set_main_option("script_location", str(Path(store.__file__).with_name("migrations")))
        command.upgrade(settings, "0001")
        for table in tables.sorted_tables:
            for row in released.execute(sa.select(table)).mappings() if table.name != "alembic_version" else ():
                db.execute(sa.insert(table).values({name: value for name, value in row.items() if value is not None}))
        for name in ("projects", "uploads", "events") if database else ():
            db.execute(sa.select(sa.func.setval(f"{name}_id_seq", 100)))
    site.close()
    released.close()
    return database


def test_the_labels_that_joins_hid_come_back(site, lead, person, tmp_path):
    b = person("b")
    restored = backup.restore(site, DATA / "released_joins.zip", "lead", "restored")
    backup.back_up(site, restored.id, "lead", tmp_path / "again.zip")
    again = backup.restore(site, tmp_path / "again.zip", "lead", "again")
    for project_id in (1, restored.id, again.id):
        at = lead.at(project_id)
        at.send("PUT", "/members", {"names": ["b"]}, status=204)
        assert at.labels() == EXPECTED
        status = at.get("/status")
        assert (status["labelled"]["sentences"], status["queued"]) == (9, 0)
        assert ["Restored by the upgrade" in each["comment"] for each in status["comments"]] == [True]
        steps = (b.at(project_id).get("/earlier", steps=steps) for steps in range(1, 8))
        earlier = {view["text"][:3]: view for view in steps}
        assert (earlier["Zoe"]["origins"], earlier["Bob"]["origins"]) == (["suggestion"], ["own"])
        b.at(project_id).answer(earlier["Mia"], state="skip")
        assert at.labels().items() >= {"Mia ran there.": [("Mia", "X")], "Leo sat still.": [("Leo", "X")]}.items()
