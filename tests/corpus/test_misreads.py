"""Layouts that are easily misread: each is read as meant, named in a warning, or refused."""

import json

import pytest

from alner import AlnerError, read
from alner.corpus.files.source import ReadOptions
from alner.corpus.reading import Reading

TEXT = "Ask Lind about Oslo today, please."
SPAN = {"start": 4, "end": 8, "type": "PER"}
WEBANNO = (
    "#FORMAT=WebAnno TSV 3.3\n#T_SP={}\n\n#Text=Ask Lind\n1-1\t0-3\tAsk\t_\t_\n1-2\t4-8\tLind\t{}\n"  # layer, cells
)


def marked(corpus):
    return [(document.text[a:b], label) for document in corpus.documents for a, b, label in document.spans]


@pytest.mark.parametrize(
    "marks",
    [
        json.dumps([SPAN]),
        [{"start": 4.0, "end": 8.0, "type": "PER"}],
        [[4, 8, "PER", 0.9]],
        [[4, 8, "PER", "Lind"]],
        [{"span": [4, 8], "type": "PER"}],
        [{"offsets": [[4, 8]], "type": "PER", "text": ["Lind"]}],
        {"start": [4], "end": [8], "label": ["PER"]},
        [{"label_id": 3, "entity": "Lind", **SPAN}],
    ],
)
def test_spans(file, marks):
    assert marked(read(file(json.dumps({"text": TEXT, "marks": marks}), "a.json"))) == [("Lind", "PER")]


def test_an_empty_list_within_a_list_means_no_entities(file):
    records = [{"text": TEXT, "review": [{"marks": marks}]} for marks in ([SPAN], [])]
    assert not read(file(json.dumps(records), "a.json")).documents[1].is_raw


@pytest.mark.parametrize(
    "tokens", [[["O", "Ask"], ["B-PER", "Lind"]], [{"Word": "Ask", "Tag": "O"}, {"Word": "Lind", "Tag": "B-PER"}]]
)
def test_tokens_with_their_tags(file, tokens):
    assert marked(read(file(json.dumps({"sentence": tokens}), "a.json"))) == [("Lind", "PER")]


def test_bioc_with_annotations_only_on_the_document(file):
    annotation = {"infons": {"type": "PER"}, "locations": [{"offset": 4, "length": 4}]}
    record = {"passages": [{"offset": 0, "text": TEXT}], "annotations": [annotation]}
    assert marked(read(file(json.dumps(record), "a.json"))) == [("Lind", "PER")]


def test_a_page_is_read_as_a_browser_shows_it(file):
    page = '<html><body>a<i style="display: none">x</i><center>b</center></body></html><p>c</p>'
    assert read(file(page, "a.html")).documents[0].text == "a\n\nb\n\nc"


NAMED = {
    "by type": (json.dumps({"text": TEXT, "label": {"name": {"Lind": [[4, 7]]}}}), "a.json"),
    "a span a row": (f'text,start,end,label\n"{TEXT}",4,8,PER\n', "a.csv"),
    "beside the records": (json.dumps({"data": [{"text": TEXT}], "annotations": [SPAN]}), "a.json"),
    "in a passage": (json.dumps({"passages": [{"offset": 0, "text": TEXT, "entities": [SPAN]}]}), "a.json"),
    "inline tags": ("Ask <PER>Lind</PER> about it today.", "a.txt"),
    "inline links": ("Ask [Lind](PER) about it today.", "a.txt"),
    "columns in a page": ("<p>Ask O<p>Lind B-PER<p>now O<p>please O", "a.html"),
    "a layer without features": (WEBANNO.format("webanno.custom.Person|", "*\t"), "a.tsv"),
    "identifiers alone": (WEBANNO.format("type.NamedEntity|identifier|value", "Q1\t*"), "a.tsv"),
}


@pytest.mark.parametrize("case", NAMED)
def test_unread_labels_are_named(file, case):
    reading = Reading(file(*NAMED[case]), ReadOptions())
    assert not any(document.spans for document in list(reading))
    assert reading.notes.about_labels()


REFUSED = {
    "cut off here": (f'text,marks\n"{TEXT}","[(4, 8, \'PER\')]"\n"{TEXT}","[(4, 8, \'PER\'), (15"\n', "a.csv"),
    "nested too deeply": ("<font>word " * 3000, "a.html"),
    "no BioC document": (json.dumps({"passages": [TEXT]}), "a.json"),
    "not what its sentence has": (WEBANNO.format("custom.A|b", "PER\t").replace("=Ask", "=Do ask"), "a.tsv"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_faults(file, message):
    with pytest.raises(AlnerError, match=message):
        read(file(*REFUSED[message]))
