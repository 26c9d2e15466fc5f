import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner.corpus import Corpus, Document, Provenance, Span, read, write
from alner.errors import AlnerError

OSLO = Document.from_text("a", "Oslo is cold. So is Bergen.", [Span(0, 4, "LOC"), Span(20, 26, "LOC")])
OURS = Provenance("person", "a1", 2, 4.5, audit=True, self_tagged=((14, 27),), suggested=((0, 4),))
THEIRS = {"source": "reuters", "round": 7, "annotator": "desk", "seconds": "long", "audit": True}


def read_with(fields, file):
    (document,) = read(file(json.dumps({"text": OSLO.text, "spans": OSLO.spans, **fields}), "a.jsonl")).documents
    return document


def test_the_flat_fields_of_a_record_set_the_typed_ones(file):
    document = read_with({"known_types": ["LOC"], "seconds": 3, "source": "person", "round": 1, "ward": 2}, file)
    assert (document.provenance, document.known_types) == (Provenance("person", round=1, seconds=3), ("LOC",))
    assert document.meta == {"ward": 2}


@pytest.mark.parametrize("name", ["a.jsonl", "a.alner"])
def test_meta_is_the_users_alone(name, tmp_path):
    meta = {"audit": 1, "known_types": ["X"], "seconds": 3, "source": "self_tagged", "self_tagged": [[0, 4]]}
    document = replace(OSLO, meta=meta)
    write(Corpus([document]), tmp_path / name)
    for each in (document, *read(tmp_path / name).documents):
        assert (each.meta, each.provenance, each.known_types) == (meta, Provenance(), None)
    assert replace(OSLO, provenance=OURS, known_types=("LOC",)).meta == {}


@pytest.mark.parametrize("meta", [{"source": "reuters"}, {"source": "model"}, {"round": 3}, {"audit": "2023 Q1"}])
def test_a_field_with_another_meaning_stays_the_users(meta, file):
    document = read_with(meta, file)
    assert (document.provenance, document.source_at(0)) == (Provenance(), "imported")
    assert document.relabelled([]).meta == meta


def test_the_fields_of_raw_text_stay_the_users_when_it_is_labelled(file):
    fields = {"source": "person", "round": 7, "annotator": "desk", "seconds": 90, "audit": True}
    (raw,) = read(file(json.dumps({"text": "Oslo.", **fields}), "a.jsonl")).documents
    labelled = raw.relabelled([], Provenance("model"))
    assert (labelled.meta, labelled.provenance) == (fields, Provenance("model"))


def test_top_level_fields_of_a_record_are_ours_but_for_the_users_source(tmp_path):
    write(Corpus([replace(OSLO, meta=THEIRS, provenance=OURS)]), tmp_path / "a.jsonl")
    record = json.loads((tmp_path / "a.jsonl").read_text())
    assert [record[name] for name in THEIRS] == ["reuters", 2, "a1", 4.5, True]
    assert [span["source"] for span in record["spans"]] == ["person", "self_tagged"]


def test_a_sentence_alone_has_its_part_of_the_provenance():
    first, second = (s.alone() for s in replace(OSLO, meta=THEIRS, provenance=OURS).sentences)
    assert first.provenance == replace(OURS, seconds=None, self_tagged=())
    assert second.provenance == replace(OURS, seconds=None, self_tagged=((0, 13),), suggested=())
    assert second.meta == THEIRS


documents = st.builds(
    replace,
    st.sampled_from([OSLO, OSLO.without_labels()]),
    meta=st.dictionaries(st.sampled_from([*THEIRS, "suggested"]), st.sampled_from(["person", "x", 1, None])),
    known_types=st.sampled_from([None, (), ("LOC",)]),
    provenance=st.builds(
        Provenance,
        st.sampled_from(["person", "imported", "self_tagged", "hint", "model"]),
        *(st.sampled_from(each) for each in (["", "a1"], [None, 0], [None, 1.5], [None, 2.0], [False, True])),
        st.sampled_from([None, (), ((0, 4),)]),
        st.sampled_from([(), ((0, 4),)]),
    ),
)


@pytest.mark.parametrize("name", ["a.jsonl", "a.alner"])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(documents, min_size=20, max_size=20))
def test_both_kinds_of_field_survive_a_round_trip(tmp_path_factory, name, written):
    path = tmp_path_factory.mktemp("trip") / name
    write(Corpus(written), path)
    for before, after in zip(written, read(path).documents, strict=True):
        assert after.meta == before.meta
        assert (after.provenance, after.known_types) == (before.provenance, before.known_types)


@pytest.mark.parametrize("overflow", [[], {"source": "robot"}, {"suggested": [[1]]}, {"user_fields": 3}, {"x": 1}])
def test_damaged_provenance_is_refused_with_its_line(file, overflow):
    with pytest.raises(AlnerError, match="line 1: the field `alner_provenance` is not as alner writes it"):
        read(file(json.dumps({"text": "a", "spans": [], "alner_provenance": overflow}), "a.jsonl"))


def test_a_fingerprint_is_the_one_that_stored_runs_hold(file):
    record = {"text": "Oslo.", "spans": [[0, 4, "LOC"]], "known_types": ["LOC"], "seconds": 3, "source": "reuters"}
    raw = {"text": "Bergen.", "seconds": 2}
    corpus = read(file(f"{json.dumps(record)}\n{json.dumps(raw)}", "a.jsonl"))
    assert corpus.fingerprint()[:16] == "4370a1ab538feb92"
