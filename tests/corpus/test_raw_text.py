import datetime
import gzip
import json

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from alner import AlnerError, read
from alner.corpus import limits
from tests.corpus.samples import marked

TEXTS = ['She said "stop", then left. We stayed.', "No change; none at all.\nSeen again today."]
CSV = (
    'id,text,ward\na,"She said ""stop"", then left. We stayed.",3\nb,"No change; none at all.\nSeen again today.",NA\n'
)
MEANT = [("a", TEXTS[0], {"ward": "3"}), ("b", TEXTS[1], {"ward": "NA"})]


def content(corpus):
    assert not any(sentence.has_labels for sentence in corpus)
    return [(d.id, d.text, d.meta) for d in corpus.documents]


@pytest.mark.parametrize("name", ["note.txt", "note", "note.TXT.gz"])
def test_a_file_is_a_document_with_its_exact_text(file, name):
    text = " 👍🏽 A line that is\r\nwrapped. Cafe\u0301 next.\r\n\r\n我住在北京。\r\n"
    data = ("\ufeff" + text).encode()
    corpus = read(file(gzip.compress(data) if name.endswith("gz") else data, name))
    assert content(corpus) == [("note", text, {})]
    assert [s.text for s in corpus] == ["👍🏽 A line that is\r\nwrapped.", "Cafe\u0301 next.", "我住在北京。"]


@pytest.mark.parametrize(
    "text",
    [
        "Hello world\nGood morning\n",
        "WBC 4.5\nHGB 13\nPLT 200\n",
        "[1] See above.\n",
        "Aspirin PO\nHeparin IV\n",
        "Vi o gato hoje\nE o outro não viu\n",
    ],
)
def test_short_lines_are_no_column_file(file, text):
    assert marked(read(file(text))) == [(text, None)]


def test_a_document_a_line(file):
    assert content(read(file("one thing\n\nanother\n"), format="lines")) == [
        ("1", "one thing", {}),
        ("3", "another", {}),
    ]


def test_a_folder(file, tmp_path, caplog):
    (tmp_path / "ward").mkdir()
    for name in ("b.txt", "ward/b.txt", "README.md", "scan.pdf", "photo.png", ".hidden"):
        file("Some text.", name)
    file('{"text": "A record."}', "a.jsonl")
    file("", "empty.txt")
    assert [d.id for d in read(tmp_path).documents] == ["a.jsonl#1", "b", "empty", "ward/b"]
    assert "unless --format is given: photo.png." in caplog.text
    assert "locked PDF: scan.pdf." in caplog.text and "hidden file: .hidden." in caplog.text
    assert "Passed over as a licence or a README: README.md." in caplog.text


@pytest.mark.parametrize("separator", ["\n\n", " "])
def test_a_long_file_comes_in_parts_that_cut_no_sentence(file, monkeypatch, separator):
    monkeypatch.setattr(limits, "PART", 200)
    monkeypatch.setattr("alner.corpus.formats.text._REACH", 100)
    sentences = [f"This is sentence number {n} of many." for n in range(40)]
    corpus = read(file(text := separator.join(sentences)))
    assert [s.text for s in corpus] == sentences
    assert len(corpus.documents) > 4
    assert "".join(d.text for d in corpus.documents) == text
    assert all(text.startswith(d.text, d.meta["start"]) for d in corpus.documents)


def separated(separator):
    return (
        CSV.replace("id,text,", f"id{separator}text{separator}")
        .replace(',"', f'{separator}"')
        .replace('.",', f'."{separator}')
    )


TABLES = {
    "clean": CSV,
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "stray spaces": separated(" , "),
    "another case": CSV.replace("id,text", "ID,Text"),
    "empty rows": "\n" + CSV.replace("3\n", "3\n,,\n\n") + ",,\n",
    "a title": "Notes of the ward, second export\n\n" + CSV,
    "a title and another name": "Export,,\n" + CSV.replace("text", "finding"),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_read_as_the_clean_one(file, text):
    assert content(read(file(text, "notes.csv"))) == MEANT


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("one.csv", 'text\n"Stop," she said, and left.\nWe stayed, all of us.\n'),
        ("one.csv", '"""Stop,"" she said, and left."\n"We stayed, all of us."\n'),
        ("raw.tsv", '7\t"Stop," she said, and left.\n8\tWe stayed, all of us.\n'),
        ("classes.csv", 'text,label\n"""Stop,"" she said, and left.",POS\n"We stayed, all of us.",NEG\n'),
    ],
)
def test_other_tables(file, name, text):
    assert marked(read(file(text, name))) == [('"Stop," she said, and left.', None), ("We stayed, all of us.", None)]


@pytest.mark.parametrize(
    ("text", "column", "texts"),
    [
        ("id,comment\n1,It is fine.\n2,It is not.\n3,So it goes.\n", 2, ["It is fine.", "It is not.", "So it goes."]),
        ("id,type,comment\n1,mail,It is fine.\n2,review,It is not.\n", None, ["It is fine.", "It is not."]),
        (
            "Anna Smith\nBob went to Paris.\nSo did we all.\n",
            None,
            ["Anna Smith", "Bob went to Paris.", "So did we all."],
        ),
        ("id,text,label\n1,red shoes,shop\n2,Paris hotel,travel\n", None, ["red shoes", "Paris hotel"]),
        ('id,text\n1,"Stop" he said\n2,"Well, no."\n', None, ['"Stop" he said', "Well, no."]),
    ],
)
def test_no_row_is_lost_or_altered(file, text, column, texts):
    assert [document.text for document in read(file(text, "a.csv"), text_column=column).documents] == texts


@pytest.mark.parametrize("cell", ['"[{""start"": 9}]"', "O O O B-LOC O"])
def test_labels_in_a_table_of_texts_are_noticed(file, cell, caplog):
    read(file(f"text,label\nIt is in Oslo.,{cell}\n", "a.csv"))
    assert "`label`" in caplog.text and "not read" in caplog.text


def test_a_workbook(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in (["Notes"], [], ["id", "Text", "ward"], ["a", TEXTS[0], 3], [], ["b", TEXTS[1], "NA"]):
        book.active.append(row)
    book.create_sheet().append(["more"])
    book.save(tmp_path / "notes.xlsx")
    assert content(read(tmp_path / "notes.xlsx")) == MEANT
    assert "1 further sheets" in caplog.text


def test_a_workbook_with_a_token_a_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Sentence #", "Word", "Tag"], [1, "Oslo", "B-LOC"], [None, ",", "O"], [2, 1994, "O"]):
        book.active.append(row)
    book.save(tmp_path / "tokens.xlsx")
    assert marked(read(tmp_path / "tokens.xlsx")) == [("Oslo ,", [("Oslo", "LOC")]), ("1994", [])]


def test_parquet(tmp_path):
    table = pa.table({"id": [7], "body": TEXTS[:1], "day": [datetime.date(2020, 1, 2)], "kind": ["memo"]})
    parquet.write_table(table, tmp_path / "notes.parquet")
    assert content(read(tmp_path / "notes.parquet")) == [("7", TEXTS[0], {"day": "2020-01-02", "kind_": "memo"})]


@pytest.mark.parametrize("name", ["two.csv", "two.jsonl", "two.json"])
def test_two_columns_of_text_need_a_choice(file, name):
    record = {"Before": "It was here all day.", "After": "It is there all day."}
    text = {
        "csv": "Before,After\n" + ",".join(record.values()),
        "jsonl": json.dumps(record),
        "json": json.dumps([record], indent=1),
    }
    path = file(text[name[4:]], name)
    with pytest.raises(AlnerError, match=r"(?i)several columns hold running text. .* one of: before, after"):
        read(path)
    for choice in ("after", 2):
        assert content(read(path, text_column=choice)) == [("1", record["After"], {"Before": record["Before"]})]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", CSV[:-12], "line 3: a quotation mark here is never closed"),
        ("a.csv", CSV + "c,One, two, three.,4\n", "line 5: this row has 5 cells"),
        ("a.csv", CSV + "c,It was cut of", "line 5: only the last row lacks cells"),
        ("a.tsv", 'id\ttext\n1\t"It opens here.\n2\tAnd "this" is next.\n', "line 2: a quotation mark here is never"),
        ("a.txt.gz", gzip.compress(b"Some text.\n" * 50)[:-12], "cut off"),
        ("a.json", '[\n{"text": "a"},\n{"text": "b"}', "line 3: the JSON array is cut off"),
        ("a.json", '[\n{"text": "a"},\n{"text": "b', "line 3: this is not JSON, or it is cut off"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "line 1: this record is nested too deeply"),
        ("a.parquet", "PAR1 and no more", "cut off"),
        ("a.xlsx", "PK and no more", "cut off"),
        ("a.alner", "ARROW1 and no more", "cut off"),
        ("a.pdf", "%PDF", "damaged or locked PDF"),
        ("a.txt", "Finé.\n".encode() * 5000 + b"caf\xe9", "line 5001: this is not utf-8"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_faults(file, name, data, message):
    with pytest.raises(AlnerError, match=f"{name}.*{message}"):
        read(file(data, name))


@pytest.mark.parametrize(
    ("limit", "name", "message"),
    [
        ("RECORD", "a.jsonl", "the record has over"),
        ("DOCUMENT", "a.jsonl", "the document has over"),
        ("RECORD", "a.csv", "the line has"),
    ],
)
def test_limits(file, monkeypatch, limit, name, message):
    monkeypatch.setattr(limits, limit, 2000)
    monkeypatch.setattr("alner.corpus.files.records._BLOCK", 100)
    long = "So it goes. " * 200
    with pytest.raises(AlnerError, match=f"line 2: {message}"):
        read(file(f"text\n{long}" if name == "a.csv" else f'{{"text": "a"}}\n{{"text": "{long}"}}', name))


@pytest.mark.parametrize("indent", [None, 1])
def test_records_that_cross_the_blocks_in_which_json_is_read(file, monkeypatch, indent):
    monkeypatch.setattr("alner.corpus.files.records._BLOCK", 7)
    records = [{"text": f"Text é {n}.", "n": [n * 1.5, None, True]} for n in range(9)]
    corpus = read(file(json.dumps(records, indent=indent), "a.json"))
    assert [{"text": d.text, **d.meta} for d in corpus.documents] == records
    assert [s.line for s in corpus] == [2 + 8 * n if indent else 1 for n in range(9)]
