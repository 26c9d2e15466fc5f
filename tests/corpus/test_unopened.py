"""An export in which a document that nobody opened looks like one without entities."""

import json
from dataclasses import replace

import numpy as np
import pytest

from alner import Corpus, read, write
from alner.errors import FileError

NAMES = {"doccano": "export.jsonl", "brat": "export", "uima": "export"}


@pytest.fixture
def export(demo, tmp_path):
    """Writes 200 documents, of which only the `opened` ones have their spans."""

    def make(opened, format="doccano"):
        documents = [sentence.alone() for sentence in demo[0].take(range(200))]
        documents = [replace(d, id=f"{n:03}", spans=d.spans if n in opened else ()) for n, d in enumerate(documents)]
        write(Corpus(documents), tmp_path / NAMES[format], format=format)
        return tmp_path / NAMES[format]

    return make


def labelled(corpus):
    return [int(document.id) for document in corpus.documents if not document.is_raw]


@pytest.mark.parametrize("format", NAMES)
def test_the_documents_after_the_last_opened_one_are_unlabelled(export, format, caplog):
    path = export(range(50), format)
    assert labelled(corpus := read(path)) == list(range(50))
    assert any(not document.spans for document in corpus.documents[:50])
    assert "nobody seems to have opened 150 documents" in caplog.text
    assert len(labelled(read(path, empty="labelled"))) == 200


@pytest.mark.parametrize("format", NAMES)
def test_a_small_batch_that_nobody_opened_is_unlabelled(demo, tmp_path, format):
    documents = [replace(s.alone(), id=f"{n:03}", spans=()) for n, s in enumerate(demo[0].take(range(8)))]
    write(Corpus(documents), tmp_path / NAMES[format], format=format)
    assert labelled(read(tmp_path / NAMES[format])) == []


def test_two_people_who_began_at_different_places(export):
    found = labelled(read(export([*range(40), *range(100, 140)])))
    assert set(found) <= {*range(40), *range(100, 140)}
    assert len(found) >= 76


def test_a_finished_export_keeps_its_documents_without_entities(export, caplog):
    assert len(labelled(read(export(range(200))))) == 200
    assert "opened" not in caplog.text


def test_an_export_that_nobody_has_begun_is_unlabelled(export):
    assert labelled(read(export(()))) == []


def test_documents_that_were_opened_in_a_random_order_get_a_question(export):
    path = export(set(np.random.default_rng(0).choice(200, 80, replace=False).tolist()))
    with pytest.raises(FileError, match=r"hold names that are marked in others\. Did nobody open them\?"):
        read(path)
    assert all(document.spans or document.is_raw for document in read(path, empty="unlabelled").documents)


def test_a_file_whose_documents_without_entities_come_last_gets_a_question(file):
    records = [{"text": f"Oslo has {n} parks.", "label": [[0, 4, "City"]]} for n in range(30)]
    records += [{"text": f"It has {n} parks.", "label": []} for n in range(30)]
    with pytest.raises(FileError, match="the last 30 documents have no span"):
        read(file("\n".join(map(json.dumps, records)), "sorted.jsonl"))


def test_short_documents_whose_names_never_repeat_get_a_question_if_most_have_no_span(file):
    opened = set(np.random.default_rng(0).choice(100, 30, replace=False).tolist())
    records = [{"text": f"Name{n:03} left.", "label": [[0, 7, "Person"]] * (n in opened)} for n in range(100)]
    with pytest.raises(FileError, match="70 of 100 documents have no span"):
        read(file("\n".join(map(json.dumps, records)), "export.jsonl"))


def test_a_batch_for_inception_that_nobody_has_begun_is_unlabelled(demo, tmp_path):
    batch = [replace(s.alone().without_labels(), id=str(n)) for n, s in enumerate(demo[0].take(range(8)))]
    write(Corpus(batch), tmp_path / "batch.conll", format="conll2002")
    assert labelled(read(tmp_path / "batch.conll")) == []
