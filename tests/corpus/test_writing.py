import csv
import json
import shutil
from dataclasses import replace

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner import AlnerError, Corpus, Document, Provenance, Span, read, write
from alner.corpus.alignment import outermost
from alner.corpus.document import to_characters
from alner.corpus.files.losses import is_labelled
from alner.corpus.files.tagged import rows_of

TARGETS = {
    "jsonl": "out.jsonl.gz",
    "alner": "out.alner",
    "doccano": "out.jsonl",
    "label_studio": "out.json",
    "prodigy": "out.jsonl",
    "brat": "out",
    "uima": "out",
    "conll": "out.tsv",
    "csv": "out.csv",
    "conllu": "out.conllu",
    "huggingface": "out.parquet",
}
OF_OFFSETS = list(TARGETS)[:7]

WORDS = [
    "Oslo",
    "a",
    "#",
    '"',
    ",",
    ";",
    "NA",
    "=A1",
    "'",
    "-",
    "1",
    "O",
    "_",
    "é",
    "e\u0301",
    "東京",
    "👍🏽",
    "|",
    "\\n",
    "End.",
]
LABELS = ["LOC", "creative-work", "PER.NAM", "I", "B", "a|b%41", "a/b", "Straße"]
SPACES = [" ", " ", " ", "", "  ", "\n", "\r\n", "\n\n", "\t", "\u00a0", "\u2028"]


@st.composite
def documents(draw, name):
    pieces = draw(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(SPACES)), min_size=1, max_size=8))
    bare = Document.from_text(name, "".join(word + space for word, space in pieces).rstrip())
    places = st.integers(0, len(bare.tokens) - 1)
    drawn = draw(st.lists(st.tuples(places, st.integers(1, 3), st.sampled_from(LABELS)), max_size=3))
    spans = to_characters([(a, min(a + n, len(bare.tokens)), label) for a, n, label in drawn], bare.tokens)
    gaps = [] if spans else [(0, len(bare.text))] * draw(st.booleans())
    gaps += [tuple(bare.tokens[draw(places)].tolist())] if not gaps and draw(st.booleans()) else []
    return replace(bare, spans=tuple(sorted(set(spans))), unlabelled=tuple(gaps))


def in_tokens(corpus):
    return [rows_of(sentence, "IOB2")[1:3] for sentence in corpus]


def in_words(corpus):
    """The labels of each document, whatever its white space."""
    return [
        (sorted(("".join(d.text[a:b].split()), label) for a, b, label in d.spans), in_tokens(Corpus([d])))
        for d in corpus.documents
    ]


def after_losses(document, lost):
    """Return the document with just the changes to its labels that were reported."""
    spans = document.spans
    if "sentence ends" in lost:
        spans = [Span(s.start + a, s.start + b, label) for s in document.sentences for a, b, label in s.spans]
    if "overlap" in lost:
        spans = outermost(spans)
    loses_gaps = ("unlabelled ranges" if is_labelled(document) else "unlabelled documents") in lost
    return replace(document, spans=tuple(spans), unlabelled=() if loses_gaps else document.unlabelled)


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.tuples(documents("1"), documents("2")))
def test_a_round_trip_changes_only_what_is_reported(tmp_path_factory, target, drawn):
    folder = tmp_path_factory.getbasetemp() / target
    shutil.rmtree(folder, ignore_errors=True)
    corpus, path = Corpus(drawn), folder / TARGETS[target]
    lost = " ".join(write(corpus, path, format=target))
    back = read(path)
    assert [d.id for d in back.documents] == ["1", "2"]
    same_text = [d.text for d in back.documents] == [d.text for d in corpus.documents]
    assert same_text == ("white space" not in lost)
    assert in_words(back) == in_words(Corpus([after_losses(document, lost) for document in drawn]))
    if target in OF_OFFSETS:
        assert [d.spans for d in back.documents] == [d.spans for d in corpus.documents]
    else:
        assert in_tokens(back) == in_tokens(corpus)
    assert not (lost and target in ("jsonl", "alner"))


@pytest.fixture
def rich():
    text = "Bank of Oslo  shut. It opened."
    spans = (Span(0, 12, "ORG"), Span(8, 12, "LOC"))
    fields = {"meta": {"ward": 3}, "known_types": ("ORG",), "provenance": Provenance(self_tagged=((14, 18),))}
    document = replace(Document.from_text("../a b", text, spans), unlabelled=((20, 22),), **fields)
    return Corpus([replace(document, details={spans[0]: {"concept": "Q1"}}, names=("s1", "s2"))])


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.alner"])
def test_the_native_formats_hold_everything(rich, tmp_path, name):
    assert write(rich, tmp_path / name, strict=True) == []
    (back,), (given,) = read(tmp_path / name).documents, rich.documents
    for field in ("id", "text", "spans", "unlabelled", "meta", "provenance", "known_types", "names", "details"):
        assert getattr(back, field) == getattr(given, field)


@pytest.mark.parametrize(
    ("target", "losses"),
    [
        ("doccano", "lose their concept, 1 unlabelled ranges, 1 self-tagged, before a type was added"),
        ("brat", "1 unlabelled ranges, 1 self-tagged, before a type, 1 documents lose their further"),
        ("conll", "lose their concept, a type, white space, ids, 1 documents lose their further, spaCy"),
    ],
)
def test_what_a_format_cannot_hold_is_counted_or_refused(rich, tmp_path, target, losses, caplog):
    with pytest.raises(AlnerError, match="nothing was written"):
        write(rich, tmp_path / TARGETS[target], format=target, strict=True)
    assert not list(tmp_path.iterdir())
    lost = write(rich, tmp_path / TARGETS[target], format=target)
    assert len(lost) == len(caplog.records) == len(losses.split(", "))
    assert all(part in message for part, message in zip(losses.split(", "), lost, strict=True))


@pytest.mark.parametrize("target", [name for name in TARGETS if name != "conll"])
def test_ids_survive_and_name_no_other_folder(rich, tmp_path, target):
    write(rich, path := tmp_path / "in" / TARGETS[target], format=target)
    assert [d.id for d in read(path).documents] == ["../a b"]
    assert [path.name for path in (tmp_path / "in").iterdir()] == [TARGETS[target]]


@pytest.mark.parametrize("name", ["out.conllu", "out.csv", "out.parquet", "out.alner"])
def test_plain_tags_stay_plain(file, tmp_path, name):
    write(read(file("the\tDT\n-\t-LRB-\nend\tNN\n")), tmp_path / name)
    assert (read(tmp_path / name).kind, read(tmp_path / name).types) == ("tags", ["-LRB-", "DT", "NN"])


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    words = ["=SUM(A1)", "@x", "+A1", "-", "-3", "'=x"]
    write(Corpus([Document.from_words("=1+A1", [words])]), tmp_path / "out.csv")
    _, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert ([row[2] for row in rows], rows[0][0]) == (["'=SUM(A1)", "'@x", "'+A1", "-", "-3", "''=x"], "'=1+A1")
    assert read(tmp_path / "out.csv")[0].words == words


def test_the_datasets_library_opens_what_is_written(rich, tmp_path):
    write(rich, tmp_path / "out", format="hf")
    dataset = datasets.load_from_disk(tmp_path / "out")
    assert dataset.features["ner_tags"].feature.names == ["O", "B-ORG", "I-ORG"]
    assert dataset["ner_tags"] == [[1, 2, 2, 0, 0], [-1, 0, 0]]


def test_prodigy_gets_spans_that_fit_its_tokens(tmp_path):
    write(Corpus([Document.from_text("1", "in NewYork", [Span(6, 10, "X")])]), tmp_path / "o.jsonl", format="prodigy")
    task = json.loads((tmp_path / "o.jsonl").read_text())
    assert [(token["text"], token["ws"]) for token in task["tokens"]] == [("in", True), ("New", False), ("York", False)]
    assert (task["spans"][0]["token_start"], task["spans"][0]["token_end"]) == (2, 2)


def test_a_folder_with_something_in_it_is_never_replaced(rich, file, tmp_path):
    file("mine", "keep.txt")
    with pytest.raises(AlnerError, match="something here already"):
        write(rich, tmp_path, format="brat")
    with pytest.raises(AlnerError, match="does not say which format"):
        write(rich, tmp_path / "out.ann")
