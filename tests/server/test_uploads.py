"""Uploads of several files, of text that is there already, and of what is not a person's labels."""

import json

import pytest

from alner import read, write
from tests.server.conftest import sqlite_only

NOTES = {"a.txt": "Ann saw Oslo. It rained.", "b.txt": "Rome was warm. Bob left."}
CONLL = "Ann\tB-Person\nsaw\tO\nOslo\tO\n"


def texts_left(person):
    texts = []
    while item := person.next():
        texts.append(item["text"])
        person.answer(item, state="skip")
    return sorted(texts)


@sqlite_only
def test_each_file_keeps_its_own_known_types(project):
    lead, *_ = project([], types=[])
    lead.upload({"people.conll": CONLL, "places.conll": "Bob\tO\nsaw\tO\nRome\tB-Place\n"})
    known = {record["text"]: record.get("known_types") for record in lead.exported()}
    assert known == {"Ann saw Oslo": ["Person"], "Bob saw Rome": ["Place"]}


def test_the_same_file_twice_is_a_question_and_is_added_only_on_request(project):
    lead, *_ = project(NOTES)
    more = NOTES | {"c.txt": "New."}
    assert lead.upload(more, status=409, repeats="ask") == (
        "The text of 2 of the upload's 3 documents is there already.\nNothing was added yet."
    )
    assert (lead.get("")["sentences"], len(lead.get("/status")["uploads"])) == (4, 1)
    assert lead.upload(more).items() >= {"documents": 1, "sentences": 1, "repeated": 2}.items()
    assert lead.upload(NOTES, repeats="add")["sentences"] == 4
    assert lead.get("")["sentences"] == 9


@sqlite_only
@pytest.mark.parametrize("format", ["jsonl", "conll", "label_studio"])
@pytest.mark.parametrize("at_once", [False, True])
def test_an_export_lands_on_the_sentences_of_its_raw_text(project, format, at_once):
    first, a, _ = project(NOTES)
    while item := a.next():
        towns = [town for town in ("Oslo", "Rome") if town in item["text"]]
        a.answer(item, *towns, state="done" if towns else "skip")
    name = {"jsonl": "e.jsonl", "conll": "e.conll", "label_studio": "e.json"}[format]
    export = {name: first.raw("GET", "/export", params={"format": format}).content}
    second, a, _ = project([] if at_once else NOTES, name="second")
    added = second.upload(NOTES | export if at_once else export)
    assert (added["labelled"], added["repeated"], second.get("")["sentences"]) == (2, 2, 4)
    assert second.labels() == first.labels()
    assert texts_left(a) == ["Bob left.", "It rained."]


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_raw_text_after_its_export_is_a_question_and_labelled_sentences_are_not_asked(project, work, kind):
    export = [{"text": "Ann saw Oslo .", "spans": [[8, 12, "X"]]}, {"text": "Bob left.", "spans": [[0, 3, "X"]]}]
    lead, a, _ = project(export, kind, tagger="feature_crf")
    before = lead.labels()
    assert lead.upload(NOTES, status=409, repeats="ask") == (
        "The project has labels already for 2 sentences of the new text.\nNothing was added yet."
    )
    assert lead.upload(NOTES)["warnings"] == [
        "Nobody is asked about 2 sentences that the project has labelled already."
    ]
    work()
    assert texts_left(a) == ["It rained.", "Rome was warm."]
    twin = {"Ann saw Oslo.": [("Oslo", "X")]} if kind == "active" else {}
    assert (lead.labels(), lead.get("/status")["labelled"]["sentences"]) == (before | twin, 2)
    work()
    assert lead.get("/status")["monitor"]["verdict"] == "done"


@sqlite_only
def test_a_labelled_excerpt_stands_for_the_one_place_that_it_is_from(project):
    excerpt = {"text": "Ann saw Oslo. It rained.", "spans": [[8, 12, "X"]], "document": "second", "start": 10}
    lead, a, _ = project([excerpt], "plain")
    starts = {"first": "Eve sang.", "second": "Bob left."}
    lead.upload([{"id": name, "text": f"{start} {excerpt['text']}"} for name, start in starts.items()])
    assert texts_left(a) == ["Bob left.", "Eve sang. Ann saw Oslo. It rained."]


@sqlite_only
def test_the_same_raw_text_in_two_files_of_one_upload_is_a_question(project):
    lead, *_ = project([])
    files = NOTES | {"copy.txt": NOTES["a.txt"], "e.conll": CONLL + ".\tO\n"}
    assert "2 of the upload's 4 documents" in lead.upload(files, status=409, repeats="ask")
    assert lead.upload(files).items() >= {"documents": 2, "sentences": 4, "labelled": 1}.items()
    assert lead.upload(["Yes.", "Yes."], repeats="ask")["sentences"] == 2


@sqlite_only
def test_labels_for_a_part_of_a_plain_document_leave_the_rest_to_do(project):
    lead, a, _ = project({"a.txt": NOTES["a.txt"]}, "plain")
    lead.upload([{"text": "Ann saw Oslo.", "spans": [[8, 12, "X"]]}])
    item = a.next()
    assert item["text"] == "It rained."
    a.answer(item)
    assert lead.labels() == {NOTES["a.txt"]: [("Oslo", "X")]}


@sqlite_only
def test_a_files_labels_do_not_replace_a_persons(project):
    lead, a, _ = project(["Ann saw Oslo."])
    a.answer(a.next(), "Ann")
    added = lead.upload([{"text": "Ann saw Oslo.", "spans": [[8, 12, "X"]]}])
    assert (added["labelled"], lead.labels()) == (0, {"Ann saw Oslo.": [("Ann", "X")]})
    assert "not used for 1 sentence " in added["warnings"][-1]


@sqlite_only
def test_every_file_is_read_or_named(project):
    lead, *_ = project([], "plain")
    files = dict.fromkeys(["drivers-license.txt", "LICENSE.txt", "a.docx", "b.PDF", ".DS_Store"], "Some text.")
    warnings = " ".join(lead.upload(files)["warnings"])
    assert [document["name"] for document in lead.get("/documents")["documents"]] == ["drivers-license"]
    assert [name for name in files if name not in warnings] == ["drivers-license.txt"]


@sqlite_only
def test_a_saved_hugging_face_folder_is_read(project, tmp_path):
    import datasets

    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-Place"]))
    features = datasets.Features({"tokens": datasets.Sequence(datasets.Value("string")), "ner_tags": tags})
    train = datasets.Dataset.from_dict({"tokens": [["In", "Oslo"]], "ner_tags": [[0, 1]]}, features)
    datasets.DatasetDict(train=train).save_to_disk(tmp_path / "set")
    paths = [path for path in (tmp_path / "set").rglob("*") if path.is_file()]
    lead, *_ = project([])
    assert lead.upload({str(path.relative_to(tmp_path)): path.read_bytes() for path in paths})["warnings"] == []
    assert lead.labels() == {"In Oslo": [("Oslo", "Place")]}


@sqlite_only
@pytest.mark.parametrize(
    ("files", "query", "remedy"),
    [
        ({"notes.txt": "Zürich".encode("latin-1"), "more.txt": "Fine."}, {"encoding": "utf-8"}, "“Encoding”"),
        ({"notes.csv": "left,right\nSome words here.,Other words here.\n"}, {}, "“Column of the text”"),
    ],
    ids=["encoding", "column"],
)
def test_a_refusal_names_the_users_file_and_the_pages_field(project, files, query, remedy):
    lead, *_ = project([])
    message = lead.upload(files, status=400, **query)
    assert message.startswith("notes.")
    assert remedy in message
    assert not any(word in message for word in ("--", "data.", "upload-part", "/"))


@sqlite_only
@pytest.mark.parametrize("format", ["jsonl", "label_studio", "prodigy"])
def test_a_models_labels_are_no_answers_in_any_format_that_can_say_so(project, fitted, demo, tmp_path, format):
    predicted = fitted.label(demo[1])
    write(predicted, path := tmp_path / ("p.json" if format == "label_studio" else "p.jsonl"), format=format)
    if format == "label_studio":
        assert all(task["predictions"] and not task.get("annotations") for task in json.loads(path.read_text()))
    lead, *_ = project([])
    added = lead.upload({path.name: path.read_bytes()})
    assert (added["documents"], added["labelled"]) == (len(read(path).documents), 0)
