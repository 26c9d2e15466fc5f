import json
import zipfile

import cassis
import pytest

from alner import AlnerError, read
from tests.corpus.samples import marked

TEXT = "👍🏽 Hello.\r\n\r\nNew York sleeps."
YORK = [TEXT.index("New"), TEXT.index(" sleeps")]
MEANT = [(TEXT, [("New York", "LOC")])]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[*YORK, "LOC"]], "Comments": []},
        {"data": TEXT, "Labels": [[*YORK, "LOC"]]},
        {
            "text": TEXT,
            "entities": [{"id": 3, "start_offset": YORK[0], "end_offset": YORK[1], "label": "LOC"}],
            "relations": [],
        },
        [TEXT, {"entities": [[*YORK, "LOC"]]}],
    ],
)
@pytest.mark.parametrize("as_array", [False, True])
def test_doccano_and_spacy(file, record, as_array):
    assert marked(read(file(json.dumps([record], indent=2) if as_array else lines(record), "export.json"))) == MEANT


@pytest.mark.parametrize("offsets", [[12, 16], [10, 14]])
def test_doccano_counts_utf16_units_unless_only_code_points_fit(file, offsets):
    text = "😊😊 We saw Oslo at noon"
    assert marked(read(file(lines({"text": text, "label": [[*offsets, "X"]]}), "a.jsonl"))) == [(text, [("Oslo", "X")])]


def test_prodigy_has_labels_only_where_a_task_was_accepted(file, caplog):
    task = {"text": "in Oslo now", "spans": [{"start": 3, "end": 7, "label": "LOC", "token_start": 1, "token_end": 1}]}
    answers = [{"answer": "reject"}, {"answer": "ignore"}, {"_task_hash": 1}, {"answer": "accept"}]
    binary = task | {"answer": "accept", "_view_id": "ner"}
    corpus = read(file(lines(*(task | a for a in answers), {"text": "no", "answer": "accept"}, binary), "db.jsonl"))
    assert [spans for _, spans in marked(corpus)] == [None, None, None, [("Oslo", "LOC")], [], [("Oslo", "LOC")]]
    assert (corpus[3].unlabelled, corpus[5].unlabelled) == ((), ((0, 3), (7, 11)))
    assert "3 tasks were rejected" in caplog.text


def region(shift=0, label="LOC"):
    return {"start": YORK[0] + shift, "end": YORK[1] + shift, "text": "New York", "labels": [label]}


def annotation(value, **fields):
    return {"result": [{"type": "labels", "value": value}, {"type": "relation"}], **fields}


@pytest.mark.parametrize(
    "task",
    [
        {"data": {"text": TEXT}, "annotations": [annotation(region())]},
        {"data": {"ner": TEXT}, "completions": [annotation(region(2))]},  # in UTF-16 units
        {"data": {"text": TEXT}, "annotations": [annotation(region(-2))]},  # with CRLF as one
        {"data": {"text": TEXT}, "annotations": [annotation(region(), ground_truth=True), annotation(region(0, "X"))]},
        {"data": {"text": TEXT}, "annotations": [annotation(region()), annotation(region(0, "X"), was_cancelled=True)]},
        {"text": TEXT, "label": [region()], "annotation_id": 4},
    ],
)
def test_label_studio(file, task):
    assert marked(read(file(json.dumps([task]), "project-1.json"))) == MEANT


def test_label_studios_regions_without_labels_are_unlabelled(file):
    untyped = annotation({"start": 3, "end": 8, "taxonomy": [["a"]]})["result"]
    elsewhere = {"to_name": "title", "value": {"start": 0, "end": 2, "labels": ["X"]}}
    task = {"data": {"text": TEXT, "title": "Hi"}, "annotations": [{"result": [*untyped, elsewhere]}]}
    (document,) = read(file(json.dumps([task]), "a.json")).documents
    assert (document.spans, document.unlabelled) == ((), ((3, 8),))


@pytest.mark.parametrize("key", ["NE", "Ner", "Entity", "NamedEntity"])
def test_tags_in_conllus_last_column(file, key):
    assert read(file("\t".join(["1", "Oslo", *"_______", f"{key}=B-LOC"]), "a.conllu")).types == ["LOC"]


def test_label_studios_predictions_are_no_labels_and_its_times_are_kept(file):
    tasks = [
        {"id": 5, "data": {"text": TEXT}, "annotations": [], "predictions": [annotation(region())]},
        {
            "id": 6,
            "data": {"text": TEXT, "ward": 1},
            "annotations": [{"result": [], "lead_time": 4.5, "completed_by": 2}],
        },
    ]
    corpus = read(file(json.dumps(tasks), "project-1.json"))
    assert marked(corpus) == [(TEXT, None), (TEXT, [])]
    assert (corpus.documents[1].id, corpus.documents[1].meta) == ("6", {"ward": 1})
    assert (corpus.documents[1].provenance.seconds, corpus.documents[1].provenance.annotator) == (4.5, "2")


@pytest.mark.parametrize(("mark", "shift"), [("", 0), ("\ufeff", 0), ("\ufeff", 1), ("", -2)])
@pytest.mark.parametrize("given", ["a.ann", "a.txt", "."])
def test_brat(file, tmp_path, given, mark, shift):
    file(mark + TEXT, "a.txt")
    file(
        f"T1\tLOC {YORK[0] + shift} {YORK[1] + shift}\tNew York\r\n\r\nA1\tCity T1\r\n#1\tAnnotatorNotes T1\tok\r\n",
        "a.ann",
    )
    assert marked(read(tmp_path / given)) == MEANT


def test_brats_fragments_and_its_texts_without_annotations(file, tmp_path, caplog):
    file("North and South\nAmerica", "a.txt")
    file("T1\tLOC 0 5;16 23\tNorth America\nT2\tLOC 10 15;16 23\tSouth America\n", "a.ann")
    for name, text in {"b.txt": "Seen.", "b.ann": "", "c.txt": "Not seen.", "annotation.conf": "[entities]"}.items():
        file(text, name)
    fragments = [("North", "LOC"), ("South\nAmerica", "LOC"), ("America", "LOC")]
    whole = [("North and South\nAmerica", "LOC"), ("South\nAmerica", "LOC")]
    assert [spans for _, spans in marked(read(tmp_path))] == [whole, [], None]
    assert read(tmp_path).documents[0].details == {(0, 23, "LOC"): {"gaps": [[5, 16]]}}
    assert [spans for _, spans in marked(read(tmp_path, rules=2))] == [fragments, [], None]
    assert "a.ann, from line 1: 1 discontinuous spans" in caplog.text


PUBTATOR = "12|t|On gout.\n12|a|It is no flu.\n12\t3\t7\tgout\tDisease\tD1\n"
PUBTATOR += "12\t18\t21\tflu\tDisease\n12\tCID\tD1\tD2\n\n13|t|None.\n"


@pytest.mark.parametrize("text", [PUBTATOR, "\ufeffMy corpus\n\n" + PUBTATOR.replace("\n", "\r\n\r\n")])
def test_pubtator(file, text):
    corpus = read(file(text))
    assert marked(corpus) == [("On gout. It is no flu.", [("gout", "Disease"), ("flu", "Disease")]), ("None.", [])]
    assert (corpus.documents[0].id, corpus.documents[0].details) == ("12", {(3, 7, "Disease"): {"concept": "D1"}})


DKPRO = "de.tudarmstadt.ukp.dkpro.core.api"
XMI = f"""<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore" xmi:version="2.0"
  xmlns:ner="http:///{DKPRO.replace(".", "/")}/ner/type.ecore">
<cas:NULL xmi:id="0"/>
<ner:NamedEntity xmi:id="7" sofa="1" begin="{YORK[0] + 2}" end="{YORK[1] + 2}" value="LOC"/>
<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" sofaString="{TEXT.replace(chr(13) + chr(10), "&#13;&#10;")}"/>
<cas:View sofa="1" members="7"/>
</xmi:XMI>"""


def test_uima_counts_utf16_units(file):
    assert marked(read(file(XMI, "a.xmi"))) == MEANT


@pytest.mark.parametrize("name", ["a.xmi", "a.json", "a.zip"])
def test_a_layer_of_ones_own_in_uima(file, tmp_path, name):
    types = cassis.TypeSystem()
    layer = types.create_type("webanno.custom.Place")
    types.create_feature(layer, "sort", "uima.cas.String")
    cas = cassis.Cas(types, sofa_string=TEXT)
    cas.add_all([layer(begin=YORK[0], end=YORK[1], sort="LOC"), layer(begin=3, end=8)])
    if name == "a.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("a.xmi", cas.to_xmi())
            archive.writestr("TypeSystem.xml", types.to_xml())
    else:
        file(cas.to_json() if name == "a.json" else cas.to_xmi(), name)
        file(types.to_xml(), "TypeSystem.xml")
    corpus = read(tmp_path)
    assert (marked(corpus), corpus.documents[0].unlabelled) == (MEANT, ((3, 8),))


def test_nested_mentions_and_exact_text_in_conllu(file):
    rows = [("1", "Bank", "Entity=(1-org-new"), ("2", "of", "_"), ("3-4", "Oslo's", "SpaceAfter=No")]
    rows += [("3", "Oslo", "Entity=(2-place-new)1)"), ("4", "'s", "_"), ("5", ".", "_")]
    path = file("".join("\t".join([n, form, "_", "X", *"_____", misc]) + "\n" for n, form, misc in rows))
    assert marked(read(path)) == [("Bank of Oslo's.", [("Bank of Oslo", "org"), ("Oslo", "place")])]
    assert read(path, tag_column="upos").types == ["X"]


def test_tokens_and_tags_in_json(file):
    record = {"id": "r", "tokens": ["in", "Oslo"], "ner_tags": ["O", "B-LOC"]}
    assert marked(read(file(lines(record), "train.jsonl"))) == [("in Oslo", [("Oslo", "LOC")])]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ann", "T1\tX 0 2\tin\nT2\tX 2 6\tOslo\n", "line 2: the text at 2-6 is not the one"),
        ("a.ann", "T1\tX 3 70\tOslo\n", "line 1: the span 3-70 marks nothing"),
        ("a.ann", "T1\tX 3 7", "line 1: this line is cut off"),
        ("a.ann", "T1\tX 3", "line 1: this is cut off"),
        ("b.ann", "T1\tX 3 7\tOslo", "its text is missing"),
        ("p.txt", PUBTATOR.replace("\t3\t7", "\t2\t6"), "line 3: the text at 2-6"),
        ("p.txt", PUBTATOR[:40], "line 3: this line is cut off"),
        ("p.txt", PUBTATOR.replace("12\t18", "13\t18"), "line 4: this line has another id"),
        ("d.jsonl", lines({"text": "a", "label": []}, {"text": "a", "label": [[0, 4, "X"]]}), "line 2: the span 0-4"),
        ("l.json", json.dumps([{"text": TEXT, "label": [region(-5)]}]), "line 1: the text at"),
        ("s.json", '[["a", {"entities": []}],\n["b"]]', "line 2: this is no example"),
        ("u.xmi", XMI.replace(f'end="{YORK[1] + 2}"', 'end="99"'), "line 5: the span"),
        ("u.xmi", XMI[:-40], "line 7: this is no whole UIMA CAS"),
        ("u.xmi", XMI.replace("\n", "<!DOCTYPE x>", 1), "DOCTYPE"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults(file, name, text, message):
    file("in Oslo", "a.txt")
    with pytest.raises(AlnerError, match=f"{name}.*{message}"):
        read(file(text, name))


@pytest.mark.parametrize(
    ("name", "documents", "spans", "first"),
    [
        ("brat", 1, 75, ("the Rabbit-Hole", "LOC")),
        ("conllu", 1, 336, ("NASA", "organization")),
        ("doccano/bsner_bw_admin.jsonl", 454, 444, ("kgotla ya Magapatona", "ORG")),
        ("doccano/export_sequence_labeling.jsonl", 3, 4, ("EU", "ORG")),
        ("doccano/import_overlapping.jsonl", 1, 1, ("e", "LOC")),
        ("pubtator", 100, 787, ("enzyme deficiency", "DiseaseClass")),
        ("spacy", 2, 3, ("Shaka Khan", "PERSON")),
    ],
)
def test_published_files(shared, name, documents, spans, first):
    found = marked(read(shared / "formats" / name))
    assert (len(found), sum(len(own) for _, own in found), found[0][1][0]) == (documents, spans, first)
