"""Labels belong to the text: uploads and exports that come back, undoing in any order, repeats and breaks."""

import subprocess
import sys

import pytest
from sqlalchemy import select, update

from alner.server.labels import changes
from alner.server.store import projection
from alner.server.store.tables import Item, Project
from tests.server.conftest import sqlite_only
from tests.server.labelling import TEXTS, found, label, without_stamps
from tests.server.test_repairs import everything, relabel, undo

TEXT = TEXTS[0]  # Ann saw Oslo.
KINDS = pytest.mark.parametrize("kind", ["active", "plain"])


def edited(record, *marked):
    pairs = [(each, "X") if isinstance(each, str) else each for each in marked]
    return record | {"spans": [[at := record["text"].index(text), at + len(text), name] for text, name in pairs]}


@sqlite_only
def test_somebody_who_was_asked_about_one_type_leaves_the_others(project):
    lead, a, b = project([TEXT], overlap=1)
    a.answer(a.next(), "Ann", ("Oslo", "Y"))
    b.answer(b.next(), "saw", types=["X"])
    (record,) = lead.exported()
    assert (lead.labels(), record["annotator"]) == ({TEXT: [("saw", "X"), ("Oslo", "Y")]}, "a, b")


@sqlite_only
@KINDS
def test_another_projects_export_replaces_no_answer_and_none_under_its_authors_name(project, kind):
    lead, a, _ = project([TEXT], kind)
    other, b, _ = project([TEXT], kind, name="other")
    a.answer(a.next(), "Ann")
    b.answer(b.next(), "Oslo")
    theirs = other.exported()
    assert (lead.upload(theirs)["change"], lead.labels()) == (None, {TEXT: [("Ann", "X")]})
    assert lead.upload(theirs, repeats="update")["changed"] == ["In 1, “Ann” (X) becomes “Oslo” (X)."]
    assert (lead.labels(), lead.exported()[0].get("annotator")) == ({TEXT: [("Oslo", "X")]}, None)
    assert '"end": 3' in lead.raw("GET", "/export", params={"each_version": True}).text
    undo(lead)
    assert lead.labels() == {TEXT: [("Ann", "X")]}


@KINDS
def test_an_older_export_and_a_correction_both_hold_or_the_conflict_is_shown(project, kind):
    lead, a, _ = project([TEXT], kind)
    a.answer(item := a.next(), "Ann")
    (record,) = lead.exported()
    a.answer(item, ("Ann", "Y"))
    lead.exported()
    assert (lead.upload([record])["change"], lead.upload([edited(record, "Ann", "Oslo")])["updated"]) == (None, 1)
    assert lead.labels() == {TEXT: [("Ann", "Y"), ("Oslo", "X")]}
    refused = lead.upload([edited(record, "Oslo")])
    assert (refused["updated"], refused["conflicts"], "“Ann” in 1" in refused["warnings"][-1]) == (0, 1, True)
    assert lead.upload([edited(record, "Oslo")], repeats="update")["updated"] == 1
    assert lead.labels() == {TEXT: [("Oslo", "X")]}


@sqlite_only
def test_one_edited_line_changes_one_item_whatever_has_happened_since_its_export(labelled):
    lead, *_ = labelled
    lead.upload([{"text": "Rome is old.", "spans": [[0, 4, "Y"]]}])
    first, *others = lead.exported()
    lead.post("/changes/remove-type", {"name": "Y", "into": "X"})
    lead.post("/changes/take-out", {"upload": 2})
    lead.post("/types", {"former": "X", "name": "Y"}, 204)
    before = lead.exported()
    done = lead.upload([edited(first, "Ann"), *others])
    assert (done["updated"], done["sentences"], done["conflicts"], lead.get("")["types"]) == (1, 0, 0, ["Y"])
    assert (lead.labels()[TEXT], without_stamps(lead.exported()[1:])) == ([("Ann", "Y")], without_stamps(before[1:]))
    undo(lead)
    assert lead.exported() == before


@sqlite_only
def test_an_export_is_known_by_a_copy_and_gives_its_labels_back_after_a_reset(project, lead):
    own, a, _ = project([TEXT])
    a.answer(a.next(), "Ann")
    (record,) = own.exported()
    copy = lead.at(own.post("/copy", {"name": "copy"}, 201)["id"])
    assert copy.upload([edited(record, "Oslo")])["updated"] == 1
    assert own.upload(copy.exported())["change"] is None
    own.post("/reset", status=204)
    assert (own.upload([record])["labelled"], own.labels()) == (1, {TEXT: [("Ann", "X")]})


@KINDS
def test_a_wrong_file_of_labels_is_previewed_and_undone_with_its_type(project, kind):
    lead, a, _ = project(TEXTS[:2], kind)
    wrong = [{"text": TEXT, "spans": [[4, 7, "Verb"]]}]
    assert "labels for 1 sentence without any" in lead.upload(wrong, status=409, repeats="ask")
    assert (lead.upload(wrong, preview=True)["labelled"], found(lead)) == (1, [])
    number = lead.upload(wrong)["change"]
    assert found(lead) == [("saw", "Verb")]
    undone = undo(lead, change=number)["change"]
    assert (found(lead), lead.get("")["types"]) == ([], ["X", "Y"])
    undone = undo(lead, change=undo(lead, change=undone)["change"])
    assert (undone["message"].startswith("Undone"), found(lead)) == (True, [])
    assert label(a, {text: [] for text in TEXTS[:2]}).keys() == set(TEXTS[:2])


@sqlite_only
def test_taking_out_an_upload_takes_its_labels_off_other_text(project):
    lead, *_ = project([TEXT])
    lead.upload([{"text": TEXT, "spans": [[0, 3, "X"]]}, "It rained."])
    lead.post("/changes/take-out", {"upload": 2})
    assert found(lead) == []
    undo(lead)
    assert found(lead) == [("Ann", "X")]


KILLED = """
import os, pathlib, sys
from alner.corpus.files.options import ReadOptions
from alner.corpus.reading import Reading
from alner.server.labels import changes
from alner.server.store import projection
from alner.server.store.site import Site
from alner.server.text import uploads

data, file, project_id, module, name = sys.argv[1:]
real = getattr(globals()[module], name)
setattr(globals()[module], name, lambda *given: (real(*given), os.kill(os.getpid(), 9)))
uploads.add_text(Site(pathlib.Path(data)), int(project_id), "lead", "f", Reading(file, ReadOptions(language="en")))
"""


@sqlite_only
@pytest.mark.slow
@pytest.mark.parametrize(("after", "labelled"), [("changes append", 0), ("projection conclude_documents", 1500)])
def test_an_upload_that_is_killed_leaves_all_of_its_labels_or_none(project, site, file, after, labelled):
    texts = [f"Ann saw Oslo {n} times." for n in range(1500)]
    lead, *_ = project(texts)
    path = file("\n".join(f'{{"text": "{text}", "spans": [[0, 3, "X"]]}}' for text in texts), "labels.jsonl")
    command = [sys.executable, "-c", KILLED, site.data, path, str(lead.project_id), *after.split()]
    assert subprocess.run(command).returncode == -9
    assert lead.get("/status")["labelled"]["sentences"] == labelled


def test_changes_are_undone_and_redone_in_any_order(labelled):
    lead, *_ = labelled
    before = everything(lead)
    retyped = relabel(lead, "retype", "Y", text="ann")["change"]
    withdrawn = lead.post("/changes/withdraw", {"annotator": "a"})["change"]
    merged = lead.post("/changes/remove-type", {"name": "Y", "into": "X"})["change"]
    undo(lead, change=withdrawn)
    assert found(lead, text="ann") == [("Ann", "X")]
    undo(lead, change=merged)
    assert found(lead, text="ann") == [("Ann", "Y")]
    undone = undo(lead, change=retyped)["change"]
    assert (without_stamps(lead.exported()), *everything(lead)[1:]) == (without_stamps(before[0]), *before[1:])
    assert f"undo change {undone}" in undo(lead, 409, change=retyped)
    assert undo(lead, change=undone)["message"] == "Redone: lead gave 1 span the type Y."
    assert found(lead, text="ann") == [("Ann", "Y")]


@sqlite_only
def test_a_types_new_name_is_undone_by_its_number(labelled):
    lead, *_ = labelled
    lead.post("/types", {"former": "X", "name": "Name"}, 204)
    undo(lead, 409)
    undo(lead, change=lead.get("/changes")[0]["number"])
    assert (lead.get("")["types"], found(lead, text="ann")) == (["X", "Y"], [("Ann", "X")])


@KINDS
def test_a_reset_is_undone_with_its_audit_and_the_answers_since_stay(project, kind):
    texts = [f"Ann saw Oslo {n} times." for n in range(40)]
    lead, a, b = project(texts, kind, audit_size=4)
    a.answer_from(dict.fromkeys(texts, ()), 12)
    before = everything(lead)
    lead.post("/reset", status=204)
    assert lead.get("/status")["labelled"]["sentences"] == 0
    redo = undo(lead)["change"]
    assert everything(lead) == before
    undo(lead, change=redo)
    b.answer(item := b.next(), "Ann")
    undo(lead)
    assert lead.labels() == {record["text"]: [] for record in before[0]} | {item["text"]: [("Ann", "X")]}
    for person in (a, b):
        person.answer_from(dict.fromkeys(texts, ()), 40)
    assert (len(lead.exported()), lead.get("/status")["labelled"]["sentences"]) == (40, 40)


@sqlite_only
def test_a_mended_break_stays_when_a_colleague_saves_later(project):
    lead, a, b = project([TEXT], overlap=1)
    a.answer(a.next(), "Ann", breaks=[8])
    b.answer(item := b.next(), "Ann", breaks=[])
    assert lead.exported()[0]["sentences"] == [0, 2]
    lead.answer(item, "Ann", breaks=[], state="settled")
    assert "sentences" not in lead.exported()[0]


@sqlite_only
@pytest.mark.parametrize("way", ["in the editor", "in a search"])
def test_a_self_tag_that_a_person_gives_the_same_type_is_theirs(project, site, way):
    lead, a, _ = project([TEXT])
    with site.writing() as db:
        db.execute(update(Item).values(suggested=[[8, 12, 0]], asked=[[0, 3]]))
    a.answer(item := a.next(), "Oslo")
    assert lead.exported()[0]["spans"][0]["source"] == "self_tagged"
    if way == "in the editor":
        a.answer(item, "Oslo", confirmed=item["suggested"])
    else:
        relabel(lead, "retype", "X", text="oslo")
    a.answer(item, "Oslo", comment="Once more.")
    assert (lead.exported()[0]["spans"][0]["source"], a.get("/earlier")["origins"]) == ("person", ["own"])


def test_a_repeated_sentence_gets_its_twins_labels_until_it_has_a_persons(project):
    lead, a, _ = project([TEXT, "Ann  saw Oslo .", f"{TEXT} {TEXT}"])
    a.answer(a.next(), "Oslo")
    a.answer(a.next(), state="skip")
    records = lead.exported()
    assert [record["alner_provenance"].get("source") for record in records] == [None, "twin", "twin"]
    assert {record["text"][span["start"] : span["end"]] for record in records for span in record["spans"]} == {"Oslo"}
    assert (lead.upload(records)["change"], lead.get("/status")["labelled"]["sentences"]) == (None, 1)
    a.answer(a.next(), "Ann")
    assert [record.get("annotator") for record in lead.exported()] == ["a", "a", None]


@sqlite_only
def test_a_change_is_planned_again_if_an_answer_comes_before_it_is_made(labelled, monkeypatch):
    lead, a, _, items = labelled
    up_to_date = changes.up_to_date

    def then_answer(site, project_id):
        seen = up_to_date(site, project_id)
        real = site.changing

        def answering_first(*arguments):
            monkeypatch.undo()
            a.answer(items[TEXT], "Ann", "saw")
            return real(*arguments)

        monkeypatch.setattr(type(site), "changing", lambda _, *arguments: answering_first(*arguments))
        return seen

    hits = lead.get("/search", text="ann")["hits"]
    monkeypatch.setattr(changes, "up_to_date", then_answer)
    assert relabel(lead, "remove", hits=hits)["changed"] == 0
    assert lead.labels()[TEXT] == [("Ann", "X"), ("saw", "X")]


@sqlite_only
def test_the_worker_finishes_a_change_whose_maker_was_killed(labelled, site, work, monkeypatch):
    lead, a, *_ = labelled
    with monkeypatch.context() as patch:
        patch.setattr(projection, "catch_up", lambda *_: None)
        lead.post("/changes/withdraw", {"annotator": "a"})
    assert a.next() is None
    work()
    assert a.next()["text"] in TEXTS
    with site.reading() as db:
        assert db.scalar(select(Project.projected == Project.last_change))


@sqlite_only
def test_an_audit_that_grows_late_takes_sentences_that_selection_never_had(project, site):
    lead, *_ = project([f"Ann saw Oslo {n} times." for n in range(300)], audit_size=0)

    def rows(role):
        with site.reading() as db:
            return set(db.scalars(select(Item.row).where(Item.role == role)))

    kept_back = rows("validation")
    lead.send("PATCH", "", {"settings": {"audit_size": 20}}, 204)
    assert (len(rows("audit")), rows("audit") < kept_back, len(rows("validation"))) == (20, True, 30)


@sqlite_only
def test_a_file_that_is_added_again_brings_only_what_is_new_in_it(project):
    lead, a, _ = project([TEXT])
    a.answer(item := a.next(), "Ann")
    (record,) = lead.exported()
    lead.upload([edited(record, "Ann", "Oslo")])
    assert lead.upload([record])["conflicts"] == 1
    a.answer(item, "Ann")
    lead.upload([edited(record, "Ann", "saw", "Oslo")])
    assert found(lead) == [("Ann", "X"), ("saw", "X")]
    lead.upload([record], repeats="update")
    assert found(lead) == [("Ann", "X")]


@sqlite_only
def test_a_files_new_type_comes_again_after_an_undo_and_a_removed_one_costs_no_span(project):
    lead, a, _ = project([TEXT])
    a.answer(a.next(), "Ann")
    (record,) = lead.exported()
    lead.post("/changes/remove-type", {"name": "Y"})
    assert (lead.upload([edited(record, ("Ann", "Y"))])["conflicts"], found(lead)) == (1, [("Ann", "X")])
    lead.upload([edited(record, ("Ann", "N"))])
    undo(lead)
    lead.upload([edited(record, ("Ann", "N"))])
    assert found(lead) == [("Ann", "N")]


@sqlite_only
def test_undoing_an_upload_keeps_a_type_that_a_withdrawn_answer_has(project):
    lead, a, _ = project([TEXT])
    upload = lead.upload([{"text": "Rome is old.", "spans": [[0, 4, "Z"]]}])["change"]
    a.answer(a.next(), ("Oslo", "Z"))
    withdrawal = lead.post("/changes/withdraw", {"annotator": "a"})["change"]
    undo(lead, change=upload)
    undo(lead, change=withdrawal)
    assert found(lead) == [("Oslo", "Z")]


@sqlite_only
@KINDS
def test_text_is_asked_once_the_upload_that_had_its_labels_is_undone(project, kind):
    lead, a, _ = project([], kind)
    upload = lead.upload([edited({"text": TEXT}, "Ann")])["change"]
    lead.upload([f"{TEXT} It rained all day."])
    undo(lead, change=upload)
    assert TEXT in {item["text"] for item in a.answer_from({TEXT: (), "It rained all day.": ()}, 2)}


@sqlite_only
def test_an_export_from_before_a_reset_brings_back_no_text_that_was_taken_out(project):
    lead, a, _ = project([TEXT])
    a.answer(a.next(), "Ann")
    records = lead.exported()
    lead.post("/changes/take-out", {"upload": 1})
    lead.post("/reset", status=204)
    assert lead.upload(records)["sentences"] == 0


@sqlite_only
def test_a_tab_from_before_an_undo_is_stale(labelled):
    lead, a, _, items = labelled
    relabel(lead, "retype", "Y", text="ann")
    shown = a.get(f"/items/{items[TEXT]['number']}")
    undo(lead)
    assert "A lead has changed" in a.answer(shown, ("Ann", "Y"), revision=shown["revision"], status=409)
