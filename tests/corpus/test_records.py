"""Labels in any tool's records: they are read, or named, and the advice works."""

import csv
import io
import json
import re

import pytest

from alner import AlnerError, read
from alner.corpus.files.options import ReadOptions
from alner.corpus.reading import Reading

TEXT = "Ask Lind about Ten Mile Creek today."
WORDS = ["Ask", "Lind", "about", "Ten", "Mile", "Creek", "today", "."]
TAGS = ["O", "B-Who", "O", "B-Where", "I-Where", "I-Where", "O", "O"]
SPANS = [(4, 8, "Who"), (15, 29, "Where")]
MEANT = [("Lind", "Who"), ("Ten Mile Creek", "Where")]


def objects(start, end, label, less=0):
    return [{start: a, end: b - less, label: kind} for a, b, kind in SPANS]


def table(**cells):
    csv.writer(file := io.StringIO()).writerows([cells, cells.values()])
    return file.getvalue()


def marked(corpus):
    return [(document.text[a:b], label) for document in corpus.documents for a, b, label in document.spans]


POINTS = [{"label": [kind], "points": [{"start": a, "end": b - 1, "text": TEXT[a:b]}]} for a, b, kind in SPANS]
REGIONS = [{"start": a, "end": b, "labels": [kind]} for a, b, kind in SPANS]
LAYOUTS = {
    "ents": {"text": TEXT, "ents": objects("start", "end", "label")},
    "deep": {"source": TEXT, "job": {"result": {"found": objects("startOffset", "endOffset", "type")}}},
    "nested text": {"doc": {"body": TEXT}, "mentions": objects("begin", "end", "category")},
    "inclusive by words": {"text": TEXT, "marks": objects("from", "to", "tag", less=1)},
    "inclusive by quotes": {"content": TEXT, "annotation": POINTS},
    "lengths": {"text": TEXT, "entities": [{"offset": a, "length": b - a, "category": k} for a, b, k in SPANS]},
    "label first": {"text": TEXT, "entities": [[kind, a, b] for a, b, kind in SPANS]},
    "other keys under spans": {"text": TEXT, "spans": objects("begin", "end", "type")},
    "wrapped": {"version": 2, "payload": {"items": [{"text": TEXT, "spans": objects("start", "end", "label")}]}},
    "wrapped pairs": {"classes": ["Who"], "annotations": [[TEXT, {"entities": SPANS}]]},
    "token indices": [{"tokenized_text": WORDS, "ner": [[1, 1, "Who"], [3, 5, "Where"]]}],
    "token objects": {"tokens": [{"orth": word, "ner": tag} for word, tag in zip(WORDS, TAGS, strict=True)]},
    "token pairs": {"sentence": list(zip(WORDS, TAGS, strict=True))},
    "WikiANN": {"tokens": WORDS, "ner_tags": TAGS, "langs": ["en"] * 8, "spans": ["Who: Lind"]},
}
FILES = {name: ("a.json", json.dumps(record)) for name, record in LAYOUTS.items()} | {
    "literal": ("a.txt", f"TRAIN_DATA = [\n  {(TEXT, {'entities': SPANS})!r},\n]"),
    "regions in a cell": ("a.csv", table(id=1, lead_time=2.5, label=json.dumps(REGIONS), text=TEXT)),
    "tuples in a cell": ("a.csv", table(note=TEXT, found=SPANS)),
    "lists in cells": ("a.csv", table(tokens=WORDS, tags=TAGS)),
    "arrays in cells": ("a.csv", table(tokens=str(WORDS).replace(",", ""), tags=str(TAGS).replace(",", ""))),
}


@pytest.mark.parametrize("layout", FILES)
def test_it_is_read(file, layout, caplog):
    name, content = FILES[layout]
    assert (marked(read(file(content, name))), caplog.text) == (MEANT, "")


@pytest.mark.parametrize("format", ["jsonl", "doccano", "prodigy", "label_studio", "text", "lines"])
def test_under_any_format_unread_labels_are_named_and_the_advice_works(file, format):
    path = file(json.dumps({"text": TEXT, "review": [{"kept": objects("start", "end", "type")}]}), "a.json")
    reading = Reading(path, ReadOptions(format))
    assert not any(document.spans for document in reading)
    (warning,) = reading.notes.about_labels()
    advice = re.search(r"--format (\w+) --spans-field (\S+)\.$", warning)
    assert marked(read(path, format=advice[1], spans_field=advice[2]) if advice else read(path)) == MEANT


def test_options_name_unusual_keys_and_settle_the_ends(file):
    path = file(json.dumps({"rows": [{"said": TEXT, "hits": objects("a", "z", "what", less=1)}]}), "a.json")
    options = {"records": "rows", "spans_field": "hits"}
    with pytest.raises(AlnerError, match="--span-keys"):
        read(path, **options)
    assert marked(read(path, span_keys="a,z,what", **options)) == MEANT
    assert marked(read(path, span_keys="a,z,what", ends="exclusive", **options))[0] == ("Lin", "Who")
    unclear = file(json.dumps({"tokens": WORDS, "entities": [{"start": 3, "end": 5, "type": "X"}]}), "b.json")
    with pytest.raises(AlnerError, match="--ends"):
        read(unclear)
    assert marked(read(unclear, ends="exclusive")) == [("Ten Mile", "X")]


def test_tags_beside_a_text_and_predictions_are_read_as_the_warning_says(file, caplog):
    tagged = file(table(text=" ".join(WORDS), bio=" ".join(TAGS)), "a.csv")
    assert not marked(read(tagged)) and "--format records --tag-column bio" in caplog.text
    assert marked(read(tagged, format="records", tag_column="bio")) == MEANT
    task = {"data": {"text": TEXT}, "predictions": [{"result": [{"value": region} for region in REGIONS]}]}
    predicted = file(json.dumps([task]), "a.json")
    assert not marked(read(predicted)) and "--spans-field predictions.result" in caplog.text
    assert marked(read(predicted, spans_field="predictions.result")) == MEANT


def test_other_fields_raise_no_alarm(file, caplog):
    fields = {"tags": ["news", "B-movie"], "box": [1, 2, 3, 4], "when": {"start": 1999, "end": 2001}, "label": "good"}
    assert read(file(json.dumps({"text": TEXT} | fields), "a.json")).documents[0].meta == fields
    assert not caplog.text
