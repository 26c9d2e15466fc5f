import json

import pytest

from alner import AlnerError, Span, read, write


def record(text, *entities, **fields):
    spans = [{"start": text.index(e), "end": text.index(e) + len(e), "label": "X"} for e in entities]
    return json.dumps({"text": text, "spans": spans, **fields}) + "\n"


def as_columns(corpus, tmp_path):
    write(corpus, tmp_path / "out.tsv")
    return (tmp_path / "out.tsv").read_text().split()


@pytest.mark.parametrize("before", ["👍🏽 ", "cafe\u0301 ", "One.\r\n\r\n", "a\u2028b ", "  "])
def test_offsets_survive_import_and_export(file, tmp_path, before):
    text = before + "Oslo sleeps."
    write(read(file(record(text, "Oslo"), "in.jsonl")), tmp_path / "out.jsonl")
    (line,) = (tmp_path / "out.jsonl").read_text().splitlines()
    written = json.loads(line)
    assert written["text"] == text
    assert [text[span["start"] : span["end"]] for span in written["spans"]] == ["Oslo"]


def test_everything_survives_a_round_trip(file, tmp_path):
    line = record("Aa b. Cc d.", "Aa b", id="x", tokens=[[0, 2], [3, 5], [6, 11]], sentences=[0, 2])
    given = json.loads(line) | {"unlabelled": [[6, 11]], "source": "person", "other": {"a": 1}, "format_version": 1}
    write(read(file(json.dumps(given), "in.jsonl")), tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == given


@pytest.mark.parametrize("marked", ["New York", "New York ", " New York"])
def test_spaces_at_a_spans_edge_change_no_token(file, tmp_path, marked):
    corpus = read(file(record("in New York now", marked), "in.jsonl"))
    assert as_columns(corpus, tmp_path) == ["in", "O", "New", "B-X", "York", "I-X", "now", "O"]


def test_a_span_right_after_a_quotation_mark(file, tmp_path):
    assert as_columns(read(file(record('"Oslo"', "Oslo"), "in.jsonl")), tmp_path) == ['"', "O", "Oslo", "B-X", '"', "O"]


def test_two_entities_in_one_token_split_it(file, tmp_path, caplog):
    corpus = read(file(record("Oslo-Bergen line", "Oslo", "Bergen", tokens=["Oslo-Bergen", "line"]), "in.jsonl"))
    assert as_columns(corpus, tmp_path) == ["Oslo", "B-X", "-", "O", "Bergen", "B-X", "line", "O"]
    assert corpus[0].words == ["Oslo-Bergen", "line"], "tokens that follow gold spans would give them away"
    assert "2 spans start or end inside a token" in caplog.text


def test_nested_spans_are_kept_and_written_as_a_further_column(file, tmp_path, caplog):
    corpus = read(file(record("Bank of England", "Bank of England", "England", "Bank"), "in.jsonl"))
    assert len(corpus[0].spans) == 3
    assert not caplog.text
    assert " ".join(as_columns(corpus, tmp_path)) == "# levels = 2 Bank B-X B-X of I-X O England I-X B-X"


def test_gold_spans_move_no_sentence_break(file, caplog):
    text = "They saw Help! The Film twice. It ran."
    labelled, bare = (read(file(record(text, *spans), "in.jsonl")) for spans in (["Help! The Film"], []))
    assert [sentence.id for sentence in labelled] == [sentence.id for sentence in bare]
    assert [s.text[start:end] for s in labelled for start, end, _ in s.spans] == ["Help!", "The Film"]
    assert len(labelled.documents[0].spans) == 1
    assert "run over 1 sentence ends" in caplog.text


def test_missing_spans_mean_unlabelled_and_empty_spans_mean_no_entity(file):
    corpus = read(file('{"text": "a b"}\n\n{"text": "c", "spans": []}\n{"text": ""}', "in.jsonl"))
    assert [sentence.has_labels for sentence in corpus] == [False, True]
    assert len(corpus.documents) == 3


def test_names_in_another_case_and_spans_as_lists(file):
    lines = '\ufeff{"Text": "a b", "SPANS": [{"Start": 0, "End": 1, "Label": "X"}]}\r\n'
    lines += '{"text": "a", "spans": [["0", 1.0, "X"]]}'
    assert [sentence.spans for sentence in read(file(lines, "no-suffix"))] == [(Span(0, 1, "X"),)] * 2


def test_repeated_ids_become_unique(file, caplog):
    assert [d.id for d in read(file(record("a", id=7) * 2, "in.jsonl")).documents] == ["7", "7~2"]
    assert "1 documents repeat" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"', "not JSON"),
        ('["a"]', "no `text`"),
        ('{"text": "a", "spans": [{"start": 0, "end": 5, "label": "X"}]}', "marks nothing"),
        ('{"text": "a b", "spans": [{"start": 1, "end": 2, "label": "X"}]}', "marks nothing"),
        ('{"text": "a", "spans": [{"start": 0.5, "end": 1, "label": "X"}]}', "whole numbers"),
        ('{"text": "a", "spans": [{"start": 0, "end": 1}]}', "name of a type"),
        ('{"text": "a", "spans": 3}', "not a list"),
        ('{"text": "a b", "tokens": [[2, 3], [0, 1]]}', "in order"),
        ('{"text": "a b", "tokens": ["a", "c"]}', "token 2 is not in the text"),
        ('{"text": "a b", "tokens": ["a"], "spans": [[2, 3, "X"]]}', "outside the tokens"),
        ('{"text": "a b", "tokens": ["a", "b"], "sentences": [0, 5]}', "first token"),
        ('{"text": "a", "seconds": -1}', "`seconds` is no"),
        ('{"text": "\\ud83d"}', "surrogate"),
        ('{"text": "a", "format_version": 2}', "format version 2.*Upgrade"),
    ],
)
def test_bad_records(file, line, message):
    with pytest.raises(AlnerError, match=rf"in.jsonl, line 2: .*{message}"):
        read(file(record("fine") + line, "in.jsonl"))
