import io
import zipfile

import pytest

from alner import read
from alner.server.web.routes.files import _ENDINGS
from tests.server.conftest import sqlite_only
from tests.server.labelling import without_stamps

LABELLED = {"id": "old", "text": "We saw Oslo. Then Rome.", "spans": [[7, 11, "Place"]], "unlabelled": [[13, 23]]}


def test_imported_labels_count_and_only_the_rest_is_asked(project):
    lead, a, _ = project([LABELLED])
    assert lead.get("")["types"] == ["X", "Y", "Place"]
    assert (lead.labels(), lead.exported()[0]["known_types"]) == ({"We saw Oslo.": [("Oslo", "Place")]}, ["Place"])
    assert a.answer(item := a.next())["next"] is None
    assert (item["text"], item["before"]) == ("Then Rome.", "We saw Oslo. ")
    assert lead.upload([LABELLED], labels=False, repeats="add")["labelled"] == 0
    assert a.next()["document_row"] == 2


def test_a_bad_upload_names_its_line_and_changes_nothing(project, site, monkeypatch):
    monkeypatch.setattr("alner.server.store.texts._BATCH_CHARACTERS", 10)
    lead, *_ = project([])
    files = {"a.txt": "Fine text.", "in/b.jsonl": '{"text": "Fine."}\n' * 5 + '{"text": "a", "spans": [[0, 9, "Z"]]}'}
    assert lead.upload(files, status=400).startswith("in/b.jsonl, line 6: the span")
    assert (lead.get("")["sentences"], lead.get("")["types"], lead.get("/status")["uploads"]) == (0, ["X", "Y"], [])
    assert not list(site.scratch.iterdir())


@sqlite_only
def test_a_files_name_is_a_documents_and_never_a_path(project, tmp_path):
    lead, *_ = project([], "plain")
    files = {"../../x.txt": "In Oslo.", "../../x.ann": "T1\tX 3 7\tOslo\n", "/tmp/Dr. Y": "Raw.", "scan.pdf": "%PDF"}
    assert lead.upload(files)["warnings"] == ["Passed over as a damaged or locked PDF: scan.pdf."]
    assert [(d["name"], d["state"]) for d in lead.get("/documents")["documents"]] == [
        ("../../x", "done"),
        ("/tmp/Dr. Y", "raw"),
    ]
    assert not list(tmp_path.rglob("x.*"))


@sqlite_only
def test_odd_fields_block_nobody_and_a_second_upload_of_a_file_is_noticed(project):
    lead, a, _ = project(records := [{"text": "In Oslo.", "title": "cut \ud83d", "score": float("nan")}])
    assert a.next()["fields"] == {"title": "cut ?", "score": None}
    assert "already" in lead.upload(records)["warnings"][0]


@sqlite_only
def test_only_presets_can_be_chosen(project):
    lead, *_ = project([])
    for settings in ({"tagger": "os.system"}, {"_target_": "x"}, {"committee": "mc_dropout"}, {"overlap": 2}):
        assert "not valid" in lead.send("PATCH", "", {"settings": settings}, status=400)


def test_types_are_added_and_renamed_while_an_answer_is_under_way(project):
    lead, a, _ = project(["In Oslo."])
    item = a.next()
    for body in ({"name": "Town", "former": "X"}, {"name": "New"}):
        lead.post("/types", body, status=204)
    lead.post("/types", {"name": "Y", "former": "New"}, status=409)
    a.answer(item, "Oslo", types=item["types"])
    assert (lead.labels(), lead.exported()[0]["known_types"]) == ({"In Oslo.": [("Oslo", "Town")]}, ["Town", "Y"])


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_a_reset_keeps_history_and_a_copy_and_a_backup_keep_all(project, lead, kind):
    own, a, _ = project([LABELLED | {"unlabelled": []}, "In Paris."], kind)
    a.answer(a.next(), "Paris", comment="seen")
    before, history = own.exported(), own.raw("GET", "/history").text
    backup = own.raw("GET", "/backup").content
    copies = [
        own.post("/copy", {"name": "copy"}, status=201),
        lead.upload({"b.zip": backup}, "/backups", 201, name="back"),
    ]
    for name in ("a", "b"):
        lead.at(copies[1]["id"]).post("/former-members", {"name": name, "is_same_person": True}, status=204)
    own.post("/reset", status=204)
    assert (a.next()["text"], a.get("")["answered"]) == ("In Paris.", 0)
    assert without_stamps(own.exported()) == without_stamps(before[:1])
    assert "seen" in own.raw("GET", "/history").text
    for other in (lead.at(copy["id"]) for copy in copies):
        assert (other.exported(), other.raw("GET", "/history").text, other.get("")["members"]) == (
            before,
            history,
            ["a", "b"],
        )
        assert a.at(other.project_id).next() is None
    assert "already" in lead.upload({"b.zip": backup}, "/backups", 409)
    assert "damaged" in lead.upload({"b.zip": backup[:-30]}, "/backups", 400, name="cut")
    assert len(lead.get("/projects")) == 3


@sqlite_only
def test_a_deleted_project_is_out_of_reach_and_comes_back(project, lead):
    own, a, _ = project(["In Oslo."])
    a.answer(a.next(), "Oslo")
    own.send("DELETE", "", status=204)
    a.post("/next", status=404)
    own.post("/undelete", status=204)
    assert own.labels() == {"In Oslo.": [("Oslo", "X")]}


@sqlite_only
def test_every_format_is_exported_and_logged(project, tmp_path):
    lead, a, _ = project(["👍🏽 =SUM(A1) in Oslo."], name='a "b"/ü')
    a.answer(a.next(), "Oslo")
    for format, ending in (each for each in _ENDINGS.items() if each[0] != "redacted"):
        response, path = lead.raw("GET", "/export", params={"format": format}), tmp_path / f"{format}{ending}"
        zipfile.ZipFile(io.BytesIO(response.content)).extractall(path) if not ending else path.write_bytes(
            response.content
        )
        assert [(s.text[start:end], label) for s in read(path) for start, end, label in s.spans] == [("Oslo", "X")]
    assert response.headers["content-disposition"].endswith("''a%20%22b%22%2F%C3%BC.alner")
    assert (
        lead.get("/status")["events"][0].items()
        >= {"user": "lead", "what": "exported the annotations as alner"}.items()
    )
