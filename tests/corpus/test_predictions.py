"""Other systems' output."""

import json

import pytest

from alner import read
from tests.corpus.test_records import marked

TEXT = "Ada Lind-Berg saw Oslo"
FOUND = [("Ada Lind-Berg", "PER"), ("Oslo", "LOC")]
SPANS = [{"start": 0, "end": 13, "label": "PER"}, {"start": 18, "end": 22, "label": "LOC"}]
OTHER = [{"start": 0, "end": 3, "label": "ORG"}]


def lines(*records):
    return "\n".join(map(json.dumps, records))


def piece(tag, word, start, end):
    return {"entity": tag, "score": 0.9, "index": 1, "word": word, "start": start, "end": end}


@pytest.mark.parametrize(
    "entities",
    [
        [
            {"entity_group": "PER", "score": 0.9, "word": "ada lind - berg", "start": 0, "end": 13},
            {"entity_group": "LOC", "score": 0.9, "word": " Oslo", "start": 17, "end": 22},
        ],
        [
            *(piece("B-PER", "Ada", 0, 3), piece("I-PER", "ĠLind", 4, 8), piece("I-PER", "-", 8, 9)),
            *(piece("I-PER", "Berg", 9, 13), piece("O", "saw", 14, 17)),
            *(piece("B-LOC", "Os", 18, 20), piece("B-LOC", "##lo", 20, 22)),
        ],
        [
            {"text": "Ada Lind-Berg", "start_pos": 0, "end_pos": 13, "labels": [{"value": "PER", "confidence": 0.9}]},
            {"text": "Oslo", "start_pos": 18, "end_pos": 22, "labels": [{"value": "LOC", "confidence": 0.9}]},
        ],
    ],
    ids=["grouped", "by token", "flair"],
)
def test_what_a_library_returns(file, entities):
    assert marked(read(file(lines({"text": TEXT, "entities": entities}), "a.jsonl"))) == FOUND


def test_characters_without_spaces_between_them_are_no_subwords(file):
    tags = ["B-PER", "I-PER", "B-LOC", "I-LOC", "B-LOC", "I-LOC"]
    record = {"text": "张三北京上海", "entities": [piece(tag, "", n, n + 1) for n, tag in enumerate(tags)]}
    assert marked(read(file(lines(record), "a.jsonl"))) == [("张三", "PER"), ("北京", "LOC"), ("上海", "LOC")]


def test_a_row_for_each_entity_in_any_order(file):
    rows = [f"a;{TEXT};Oslo;LOC;18.0;22.0", "b;Nothing is here;;;;", f"a;{TEXT};Ada Lind-Berg;PER;0;13"]
    corpus = read(file("\n".join(["Doc ID;sentence;text;Type;Start;End", *rows]), "a.csv"))
    assert (marked(corpus), [(each.id, each.is_raw) for each in corpus.documents]) == (
        FOUND,
        [("a", False), ("b", False)],
    )


def regions(spans):
    return [{"result": [{"value": {"start": s["start"], "end": s["end"], "labels": [s["label"]]}} for s in spans]}]


@pytest.mark.parametrize(
    ("record", "labels"),
    [
        ({"data": {"text": TEXT}, "predictions": regions(SPANS)}, []),
        ({"data": {"text": TEXT}, "predictions": regions(SPANS), "annotations": regions(OTHER)}, [("Ada", "ORG")]),
        ({"text": TEXT, "_task_hash": 1, "spans": SPANS}, []),
        (
            {"text": TEXT, "q.responses": [OTHER], "q.responses.status": ["submitted"], "q.suggestion": SPANS},
            [("Ada", "ORG")],
        ),
        ({"text": TEXT, "q.responses": [OTHER], "q.responses.status": ["discarded"], "q.suggestion": SPANS}, []),
        ({"fields": {"text": TEXT}, "suggestions": {"q": {"value": SPANS}}}, []),
        ({"text": TEXT, "q.responses": None, "q.suggestion": SPANS}, []),
        (
            {"fields": {"text": TEXT}, "responses": {"q": [{"value": OTHER}]}, "suggestions": {"q": {"value": SPANS}}},
            [("Ada", "ORG")],
        ),
    ],
)
def test_a_tools_suggestions_are_predictions_and_never_labels(file, record, labels):
    path = file(lines(record), "a.jsonl")
    assert marked(read(path, predictions=True)) == FOUND
    assert (marked(read(path)), read(path).documents[0].is_raw) == (labels, not labels)
