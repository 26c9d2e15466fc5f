"""Layouts that are easily misread: each is read as meant, named in a warning, or refused."""

import json

import pytest

from alner import AlnerError, read
from alner.corpus.files.options import ReadOptions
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


def test_null_for_the_spans_means_that_nobody_labelled_the_text(file, caplog):
    records = [{"text": TEXT, "marks": marks} for marks in ([SPAN], None, [])]
    assert [document.is_raw for document in read(file(json.dumps(records), "a.json")).documents] == [False, True, False]
    assert "1 records have null" in caplog.text


@pytest.mark.parametrize(
    ("cell", "start"),
    [(" Ask Lind now", 5), (" Ask Lind now", 4), ('"Hello\r\nAsk Lind now"', 11), ('"Hello\r\nAsk Lind now"', 10)],
)
def test_offsets_may_count_a_cells_white_space_or_not(tmp_path, cell, start):
    path = tmp_path / "a.csv"
    path.write_bytes(f"""id,text,marks\r\n1,{cell},"[({start}, {start + 4}, 'PER')]"\r\n""".encode())
    assert marked(read(path)) == [("Lind", "PER")]


def test_tokens_and_spans_in_a_list_for_each_sentence(file):
    sentences = [["Ask", "Lind"], ["Now", "!"], ["In", "New", "York"]]
    record = {"doc_key": "a", "sentences": sentences, "ner": [[[1, 1, "PER"]], [], [[5, 6, "LOC"]]]}
    corpus = read(file(json.dumps(record), "a.json"))
    assert marked(corpus) == [("Lind", "PER"), ("New York", "LOC")]
    assert [list(sentence.words) for sentence in corpus] == sentences


def test_one_of_several_lists_of_records_is_chosen_as_the_error_advises(file):
    path = file(json.dumps({split: [{"text": TEXT, "marks": [SPAN]}] for split in ("train", "test")}), "a.json")
    with pytest.raises(AlnerError, match="--records to one of: train, test"):
        read(path)
    assert marked(read(path, records="test")) == [("Lind", "PER")]


@pytest.mark.parametrize(("key", "label"), [("Type", "PER"), ("note", "ENTITY")])
def test_bioc_after_a_long_comment_and_with_other_infons(file, caplog, key, label):
    comment = "<!--\n" + "Terms of use.\n" * 30 + "-->"
    annotation = f'<annotation><infon key="{key}">PER</infon><location offset="4" length="4"/></annotation>'
    document = f"<document><passage><offset>0</offset><text>{TEXT}</text>{annotation}</passage></document>"
    path = file(f'<?xml version="1.0"?>\n{comment}\n<collection>{document}</collection>', "a.xml")
    assert marked(read(path)) == [("Lind", label)]
    assert ("no infon `type`" in caplog.text) == (label == "ENTITY")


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
    "a span a row": ("text,start,end,label\nAda Lind of the Royal Bank,40,66,PER\n", "a.csv"),
    "beside the records": (json.dumps({"data": [{"text": TEXT}], "annotations": [SPAN]}), "a.json"),
    "in a passage": (json.dumps({"passages": [{"offset": 0, "text": TEXT, "entities": [SPAN]}]}), "a.json"),
    "inline tags": ("Ask <PER>Lind</PER> about it today.", "a.txt"),
    "inline links": ("Ask [Lind](PER) about it today.", "a.txt"),
    "TEI in text": ("Ask <persName>Lind</persName> about it today.", "a.txt"),
    "MUC in a page": ('<p>Ask <ENAMEX TYPE="PERSON">Lind</ENAMEX> about it.', "a.html"),
    "displaCy": ('<div>Ask <mark class="entity">Lind <span>PER</span></mark> about it.</div>', "a.html"),
    "no label in the list": (json.dumps({"text": TEXT, "marks": [{"start": 4, "end": 8, "labels": []}]}), "a.json"),
    "chains": (WEBANNO.format("", "pr[1]\t*->1-1").replace("SP=", "CH=type.Link|referenceType|relation"), "a.tsv"),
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
