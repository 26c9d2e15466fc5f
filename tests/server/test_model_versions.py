"""Production models are kept as versions, whatever happens to their project."""

import io
import json
import shutil
import zipfile

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from alner import cli, load_model
from alner.errors import AlnerError
from alner.policy import encoders
from alner.server.projects import purge
from alner.server.store import accounts, models
from alner.server.store.site import Site
from alner.server.store.tables import Project, Training
from alner.server.web.app import create_app
from alner.server.worker import final_fits, model_versions
from alner.server.worker.scheduler import Scheduler
from tests.server.conftest import InPlace, sqlite_only
from tests.server.people import PASSWORD, Person

TEXTS = [{"id": "one", "text": "In Oslo."}, {"id": "two", "text": "At Oslo."}, {"id": "three", "text": "To Oslo."}]


@pytest.fixture
def train(site):
    def call(lead, *kinds, site=site):
        for kind in kinds:
            lead.post(f"/final-models/{kind}/fit", status=204)
            final_fits.run(site, final_fits.FinalFits(site, "worker").take())
        assert not any(each["fit"] for each in lead.get("/final-models")["kinds"])

    return call


@pytest.fixture
def answered(project):
    def make(name="p", **settings):
        lead, a, _ = project(TEXTS, name=name, **settings)
        for _ in range(2):
            a.answer(a.next(), "Oslo")
        return lead, a

    return make


@pytest.fixture
def elsewhere(tmp_path, site):
    """Gives the administrator of another server."""
    other = Site(tmp_path / "elsewhere").open()
    accounts.add_user(other, "lead", PASSWORD, True)
    app = create_app(other)
    app.state.helpers = InPlace()
    with TestClient(app) as client:
        yield Person(client, "lead")
    other.close()


def versions(lead):
    return lead.get("/final-models")["versions"]


def column(lead, name):
    return [each[name] for each in versions(lead)]


def zips(lead):
    return [lead.raw("GET", f"/final-models/versions/{number}").content for number in column(lead, "version")]


def wheel(lead, number):
    """Its file's name, and its content."""
    response = lead.raw("GET", f"/final-models/versions/{number}?form=wheel")
    return response.headers["Content-Disposition"].split("''")[1], zipfile.ZipFile(io.BytesIO(response.content))


def weights(archive):
    (name,) = (name for name in archive.namelist() if name.endswith(".safetensors"))
    return archive.read(name)


def restored(lead, own, name):
    return lead.at(lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name=name)["id"])


def test_versions_outlast_training_a_reset_a_copy_and_a_backup_but_no_purge(answered, train, lead, site):
    own, a = answered()
    train(own, "default")
    first = zips(own)
    a.answer(a.next(), "Oslo")
    train(own, "default", "fast")
    kept, files = versions(own), zips(own)
    assert [(each["version"], each["kind"], each["labels"]["sentences"], each["is_current"]) for each in kept] == [
        (3, "fast", 3, True),
        (2, "default", 3, True),
        (1, "default", 2, False),
    ]
    assert kept[2]["clock"] < kept[1]["clock"] and kept[2]["time"] < kept[1]["time"]
    assert (files[2:], own.raw("GET", "/final-models/default").content) == (first, files[1])

    copy = lead.at(own.post("/copy", {"name": "copy"}, status=201)["id"])
    back = restored(lead, own, "back")
    for other in (copy, back):
        assert [each | {"package": None} for each in versions(other)] == [each | {"package": None} for each in kept]
        assert zips(other) == files
    assert weights(wheel(back, 1)[1]) == weights(wheel(own, 1)[1])

    own.post("/reset", status=204)
    assert (zips(own), column(own, "is_current")) == (files, [False] * 3)
    assert column(restored(lead, own, "after the reset"), "is_current") == [False] * 3

    assert purge.versions_to_purge(site, own.project_id, "one") == {"p": 3, "copy": 3}
    purge.purge(site, own.project_id, "lead", "one")
    assert (versions(own), versions(copy), zips(back)) == ([], [], files)
    assert own.get("/status")["events"][0]["what"] == "purged 1 document, which erased 3 final models"


@sqlite_only
def test_only_a_lead_deletes_a_version_and_its_number_is_not_used_again(answered, train, lead):
    own, a = answered()
    other, _ = answered("other")
    train(own, "default", "default")
    a.send("DELETE", "/final-models/versions/2", status=403)
    a.get("/final-models/versions/2", status=403)
    other.send("DELETE", "/final-models/versions/2", status=404)
    own.send("DELETE", "/final-models/versions/2", status=204)
    assert "may have been deleted" in own.get("/final-models/versions/2", status=404)
    back = restored(lead, own, "back")
    for each in (own, back):
        train(each, "default")
        assert column(each, "version") == [3, 1]


@sqlite_only
def test_dropping_the_model_to_start_from_deletes_no_version(answered, train):
    own, _ = answered()
    train(own, "default")
    own.post("/reset", status=204)
    own.upload({"m.zip": zips(own)[0]}, "/start-model", 204)
    own.send("DELETE", "/start-model", status=204)
    assert column(own, "version") == [1]


@sqlite_only
def test_a_model_of_another_tagger_is_not_current(answered, train, work):
    own, _ = answered()
    work()
    train(own, "default", "fast")
    own.send("PATCH", "", {"settings": {"tagger": "frozen_transformer_crf"}}, status=204)
    reason = "This model was made with the tagger feature_crf, and the project now has frozen_transformer_crf."
    assert column(own, "why_outdated") == [[reason]] * 2
    assert not own.get("/final-models")["kinds"][0]["model"]["is_current"]
    for path in ("/model", "/final-models/default"):
        assert reason in json.loads(own.raw("GET", path).headers["X-Warnings"])
    own.send("PATCH", "", {"settings": {"tagger": "feature_crf"}}, status=204)
    assert column(own, "is_current") == [True, True]


@pytest.mark.slow
@sqlite_only
def test_a_model_of_another_encoder_is_not_current_and_still_opens(answered, train, work, site, tmp_path, lead):
    own, _ = answered(tagger="frozen_transformer_crf")
    work()
    train(own, "default", "fast")
    back = restored(lead, own, "back")
    moved = shutil.copytree(site.encoder, tmp_path / "moved")
    other = shutil.copytree(site.encoder, tmp_path / "other")
    (other / "config.json").write_text((other / "config.json").read_text() + "\n")

    def opened(at, project):
        with site.reading() as db:
            stored = db.get_one(Project, project.project_id)
            return model_versions.open_version(at, stored, models.versions(db, stored.id)[0])

    for folder, is_same in ((moved, True), (other, False)):
        restarted = Site(site.data, encoder=str(folder))
        Scheduler(restarted).turn()
        assert column(own, "is_current") == [is_same] * 2
        assert opened(restarted, own).encoder.name == (str(moved) if is_same else str(site.encoder))
        if is_same:
            assert opened(restarted, back).encoder.name == str(moved)
        else:
            with pytest.raises(AlnerError, match="Version 1 cannot be opened on this server"):
                opened(restarted, back)
            train(own, "default", site=restarted)
        restarted.close()
    assert [(each["encoder"] == "other", each["is_current"]) for each in versions(own)] == [
        (True, True),
        (False, False),
        (False, False),
    ]


@pytest.mark.slow
@sqlite_only
def test_a_project_that_compares_encoders_gets_a_model_of_the_one_that_it_has(answered, train, site, monkeypatch):
    names = site.encoder, str(shutil.copytree(site.encoder, site.data / "winner"))
    monkeypatch.setattr(encoders, "_ENGLISH", tuple(encoders.KnownEncoder(name, 1, 1) for name in names))
    own, _ = answered(tagger="frozen_transformer_crf", compare_encoders=True)
    with site.writing() as db:
        db.get_one(Training, own.project_id).encoder = {"name": names[1], "revision": "any"}
    train(own, "default", site=(free := Site(site.data)))
    free.close()
    assert column(own, "encoder") == ["winner"]


@sqlite_only
def test_a_version_from_a_backup_opens_no_path_that_it_names(answered, train, elsewhere):
    own, _ = answered(tagger="frozen_transformer_crf")
    train(own, "default")
    there = restored(elsewhere, own, "p")
    assert "an encoder that the server was not given" in there.get("/final-models/versions/1", 400, form="wheel")
    assert zips(there) == zips(own)


@sqlite_only
def test_projects_and_kinds_have_wheels_of_their_own_whose_names_last(answered, train, lead, elsewhere):
    projects = [answered(name)[0] for name in ("Drug NER", "drug-ner", "病历 NER", "合同 NER")]
    for each in projects:
        train(each, "default")
    own = projects[0]
    own.send("PATCH", "", {"name": "Renamed"}, status=204)
    train(own, "fast", "default")
    names = ["drug_ner_tagger", "drug_ner_tagger_fast", "drug_ner_tagger"]
    assert column(own, "package") == column(restored(elsewhere, own, "Moved"), "package") == names
    files = [wheel(own, number) for number in (1, 2, 3)]
    assert [file.split("-")[0] for file, _ in files] == names
    assert all(f"{name}/__init__.py" in archive.namelist() for name, (_, archive) in zip(names, files, strict=True))
    older, newer = ([*map(int, files[place][0].split("-")[1].split("."))] for place in (0, 2))
    assert older < newer

    projects += [lead.at(own.post("/copy", {"name": "Drug NER"}, status=201)["id"]), restored(lead, own, "back")]
    assert len({column(each, "package")[0] for each in projects}) == 6


@sqlite_only
@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("final_models.jsonl", '"kind": "default"', '"kind": "../x"'),
        ("final_models.jsonl", '"version": 1', '"version": 2'),
        ("final_models.jsonl", '"version": 1', '"version": 1, "is_from_backup": false'),
        ("project.json", '"p_tagger"', '"../p_tagger"'),
        ("project.json", '"annotator"', '"owner"'),
    ],
)
def test_a_backup_with_a_wrong_record_is_refused(answered, train, lead, member, old, new):
    own, _ = answered()
    train(own, "default")
    original = zipfile.ZipFile(io.BytesIO(own.raw("GET", "/backup").content))
    assert old in original.read(member).decode()
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name in original.namelist():
            content = original.read(name)
            archive.writestr(name, content.replace(old.encode(), new.encode()) if name == member else content)
    assert "damaged" in lead.upload({"b.zip": changed.getvalue()}, "/backups", 400, name="q")
    assert len(lead.get("/projects")) == 1


@sqlite_only
def test_the_commands_list_fetch_and_delete_versions_and_a_purge_announces_them(answered, train, site, tmp_path):
    def command(*arguments, status=0):
        result = CliRunner().invoke(cli.app, ["project", *map(str, arguments), "--data", str(site.data)])
        assert result.exit_code == status, result.output
        return result.output

    own, _ = answered()
    assert "no production model yet" in command("models", "p")
    train(own, "default", "fast", "default")
    command("models", "p", "--delete", 3)
    heading, *rows = map(str.split, command("models", "p").splitlines())
    assert (heading[0], [(row[0], row[3], *row[-2:]) for row in rows]) == (
        "version",
        [("2", "fast", "p_tagger_fast", "current"), ("1", "default", "p_tagger", "current")],
    )
    command("model", "p", "--version", 2, "-o", tmp_path / "folder")
    assert load_model(tmp_path / "folder").facts["kind"] == "fast"
    command("model", "p", "--version", 1, "--to", "wheel", "-o", tmp_path / "wheels")
    assert [path.name for path in (tmp_path / "wheels").iterdir()] == [wheel(own, 1)[0]]
    assert "something here already" in command("model", "p", "--version", 1, "-o", tmp_path / "folder", status=1)
    assert "no version 3" in command("model", "p", "--version", 3, "-o", tmp_path / "new", status=1)
    assert "model or wheel" in command("model", "p", "--version", 1, "--to", "huggingface", "-o", "new", status=1)
    assert command("purge", "p", "one").startswith("This also erases 2 production models of p")
