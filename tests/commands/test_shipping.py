"""alner fit, alner package, and alner predict for production."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from alner import load_model, read
from alner.bulk import job, parts
from alner.corpus import Splitting


@pytest.fixture
def model(fitted, tmp_path):
    """It splits text as a released model does, so a sentence can be too long for it."""
    released = fitted.clone()
    released.splitting = Splitting(rules=1)
    released.save(tmp_path / "model")
    return "model"


@pytest.fixture
def texts(demo, fitted):
    return [sentence.text for sentence in demo[1] if any(fitted.predict([sentence.text]))]


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_from_labelled_files_to_a_wheel(alner, files):
    fit = ["fit", files / "train.tsv", "--tagger", "feature_crf", "-o", "fitted"]
    assert "held-out sentences" in alner(*fit)
    said = alner(*fit, "--kind", "fast", "--pool", files / "test.tsv", "--test", files / "test.tsv")
    assert "on the test set" in said and "simul" not in said + Path("fitted/README.md").read_text()
    shutil.make_archive("zipped", "zip", ".", "fitted")
    assert load_model("zipped.zip").facts == load_model("fitted").facts
    assert "my_tagger-2.1-py3-none-any.whl" in alner(
        "package", "zipped.zip", "-o", "dist", "--name", "my-tagger", "--version", "2.1"
    )
    assert "no model" in alner(*fit[:-1], "dist", status=1)
    alner("package", "fitted", "-o", "dist")
    Path("dist/README.md").write_text("My own notes.")
    assert "has been changed since" in alner("package", "fitted", "-o", "dist", status=1)
    assert "card would be lost" in alner("package", "fitted", "-o", "fitted", status=1)
    assert "fine_tuned" in alner("package", "fitted", "-o", "hub", "--to", "huggingface", status=1)
    Path("raw.txt").write_text("Some text.")
    assert "--pool" in alner("fit", "raw.txt", "-o", "other", status=1)
    assert "--kind is 'quick'" in alner(*fit, "--kind", "quick", status=1)
    assert "no zip of a model" in alner("predict", "raw.txt", files / "test.tsv", "-o", "out.jsonl", status=1)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_entities_have_the_users_columns_and_offsets_into_the_cell(alner, model, texts, fitted, separator):
    cells = [f"  {texts[0]} ", "", f'😀 "Well".\r\n\r\n{texts[1]}\n\n{texts[2]}', *texts[3:20]]
    with Path("in.csv").open("w", newline="", encoding="utf-8") as file:
        table = [("Kind", "Note", "Ref", "label"), *(("=1+1", cell, f"00{n}", "own") for n, cell in enumerate(cells))]
        csv.writer(file, delimiter=separator).writerows(table)
    alner("predict", model, "in.csv", "-o", "out.csv", "--to", "entities", "--id-column", "ref")
    rows = rows_of("out.csv")
    assert list(rows[0]) == ["Ref", "Kind", "label_", "start", "end", "label", "text", "probability"]
    assert {(row["Kind"], row["label_"]) for row in rows} == {("'=1+1", "own")}
    expected = [(f"00{n}", *e[:4]) for n, each in enumerate(fitted.predict(cells, True)) for e in each]
    assert [(r["Ref"], int(r["start"]), int(r["end"]), r["label"], r["text"]) for r in rows] == expected

    least = sorted(float(row["probability"]) for row in rows)[len(rows) // 2]
    alner("predict", model, "in.csv", "-o", "few.csv", "--to", "entities", "--min-probability", least)
    alner("predict", model, "in.csv", "-o", "few.jsonl", "--min-probability", least, "--id-column", "Ref")
    kept = [row for row in rows if float(row["probability"]) >= least]
    assert [(row["id"], row["text"]) for row in rows_of("few.csv")] == [
        (str(int(r["Ref"]) + 1), r["text"]) for r in kept
    ]
    assert [d.id for d in read("few.jsonl").documents for _ in d.spans] == [row["Ref"] for row in kept]


@pytest.mark.parametrize(
    "table",
    [
        'ward,text\n\nA,"{0}\n\nMore."\n,\nB,\nC,"{0}"\n,\n',
        'text\r\n""\r\n"{0}"\r\n\r\n \r\n"{0}"\r\n',
    ],
)
def test_empty_rows_are_counted_so_that_a_join_is_right(alner, model, texts, table):
    Path("in.csv").write_text(table.format(texts[0]), newline="")
    alner("predict", model, "in.csv", "-o", "out.csv", "--to", "entities")
    alner("predict", model, "in.csv", "-o", "out.jsonl")
    assert {row["id"] for row in rows_of("out.csv")} == {"2", "5"}
    assert [document.id for document in read("out.jsonl").documents if document.spans] == ["2", "5"]


def test_a_sheets_cells_and_rows_are_those_that_it_shows(alner, model, texts):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["ref", "seen", "text"], [], [42, datetime(2024, 3, 10), texts[0]]):
        sheet.append(row)
    sheet["A3"].number_format, sheet["B3"].number_format = "000000", "yyyy-mm-dd"
    book.save("in.xlsx")
    alner("predict", model, "in.xlsx", "-o", "out.csv", "--to", "entities")
    assert {(row["id"], row["ref"], row["seen"]) for row in rows_of("out.csv")} == {("2", "000042", "2024-03-10")}
    alner("predict", model, "in.xlsx", "-o", "out.jsonl", "--id-column", "ref")
    assert read("out.jsonl").documents[0].id == "000042"
    assert [(each.id, each.meta["ref"]) for each in read("in.xlsx").documents] == [("2", "000042")]
    (as_a_stored_run_reads_it,) = read("in.xlsx", rules=2).documents
    assert as_a_stored_run_reads_it.id == "1"
    assert as_a_stored_run_reads_it.meta == {"ref": "42", "seen": "2024-03-10 00:00:00"}


def test_a_column_without_a_name_is_kept_only_if_it_holds_something(alner, model, texts):
    Path("in.csv").write_text(f'ref,,text,\n1,x,"{texts[0]}",\n2,,"{texts[0]}",\n')
    alner("predict", model, "in.csv", "-o", "out.csv", "--to", "entities", "--id-column", "ref")
    assert list(rows_of("out.csv")[0]) == ["ref", "2", "start", "end", "label", "text", "probability"]


def test_a_cell_that_a_sheet_would_cut_off_is_refused(alner, model, texts):
    Path("in.jsonl").write_text(json.dumps({"text": texts[0], "more": "a" * 40_000}))
    said = alner("predict", model, "in.jsonl", "-o", "out.xlsx", "--to", "entities", status=1)
    assert "in.jsonl, line 1: the column 'more'" in said and not Path("out.xlsx").exists()


def test_parquet_and_sheets_keep_types_and_text_stays_text(alner, model, texts, monkeypatch):
    monkeypatch.setattr(job, "_BATCH", 1)
    columns = {
        "id": [7, 8, 2**60],
        "text": [texts[0], None, texts[0]],
        "size": [None, 1.5, 2],
        "by": ["=A1", "", "\x01"],
    }
    parquet.write_table(pa.table(columns), "in.parquet")
    for name in ("out.parquet", "out.xlsx"):
        alner("predict", model, "in.parquet", "-o", name, "--to", "entities")
    table = parquet.read_table("out.parquet")
    assert [str(kind) for kind in table.schema.types[:4]] == ["int64", "double", "string", "int64"]
    assert {*table["id"].to_pylist()} == {7, 2**60}
    _, first, *_, last = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    assert (first[2].value, first[2].data_type, last[0].value, last[2].value) == ("=A1", "s", str(2**60), "_x0001_")


def test_no_number_is_rounded_and_a_missing_cell_stays_empty(alner, model, texts):
    rows = [{"size": 2**60 + 1, "by": "a"}, {"size": 1.5, "by": float("nan")}, {"size": 1, "by": None}]
    Path("in.jsonl").write_text("".join(json.dumps({"text": texts[0], **row}) + "\n" for row in rows))
    alner("predict", model, "in.jsonl", "-o", "out.parquet", "--to", "entities")
    found = {(row["size"], row["by"]) for row in parquet.read_table("out.parquet").to_pylist()}
    assert found == {(str(2**60 + 1), "a"), ("1.5", None), ("1", None)}
    Path("in.jsonl").write_text("".join(json.dumps({"text": texts[0], "by": by}) + "\n" for by in ("a", None, "")))
    alner("predict", model, "in.jsonl", "-o", "out.jsonl", "--id-column", "by")
    assert [document.id for document in read("out.jsonl").documents] == ["a", "2", "3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o out.jsonl --to entities", ".csv, .tsv, .xlsx, .parquet"),
        ("-o out.csv --to entities --id-column key", "Set --id-column to one of: ref"),
        ("-o out.jsonl --min-probability 80", "at most 1"),
        ("-o out.jsonl --jobs 0", "at least 1"),
        ("-o out.jsonl", "in.csv, line 3: a sentence has over"),
    ],
)
def test_faults_are_named_and_leave_nothing(alner, model, options, message):
    Path("in.csv").write_text(f"ref,text\n1,Fine.\n2,{'a ' * 20_000}")
    assert message in alner("predict", model, "in.csv", *options.split(), status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "model"]


@pytest.mark.slow
def test_a_killed_job_of_two_processes_goes_on_and_gives_the_output_of_one(alner, model, texts, monkeypatch):
    Path("in.jsonl").write_text("".join(json.dumps({"text": " ".join(texts), "n": n}) + "\n" for n in range(60)))
    command = ["predict", model, "in.jsonl", "-o", "out.csv", "--to", "entities"]
    program = "import alner.bulk.job, alner.cli; alner.bulk.job._BATCH = 1; alner.cli.main()"
    with subprocess.Popen([sys.executable, "-c", program, *command, "--jobs", "2"]) as process:
        while process.poll() is None and len(list(Path(".out.csv.parts").glob("*.summary"))) < 3:
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another job" in alner(*command, status=1)
        finally:
            process.kill()
    assert not Path("out.csv").exists()

    tagged, tag = [], parts.tag
    monkeypatch.setattr(job, "_BATCH", 1)
    monkeypatch.setattr(parts, "tag", lambda *arguments: tagged.append(tag(*arguments)))
    alner(*command)
    assert 0 < len(tagged) <= 57 and not Path(".out.csv.parts").exists()
    monkeypatch.setattr(job, "_BATCH", 10**9)
    alner(*command[:4], "whole.csv", *command[5:])
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_parts_of_another_input_are_not_used(alner, model, texts, monkeypatch):
    Path("in.txt").write_text(texts[0])
    with monkeypatch.context() as patch:
        patch.setattr(job, "_write_documents", lambda *_: Path("no/such").touch())
        alner("predict", model, "in.txt", "-o", "out.jsonl", status=1)
    assert list(Path(".out.jsonl.parts").glob("*.summary"))
    Path("in.txt").write_text(texts[1])
    alner("predict", model, "in.txt", "-o", "out.jsonl")
    assert read("out.jsonl").documents[0].text == texts[1]


def test_a_faulty_row_or_option_does_not_cost_the_finished_parts(alner, model, texts, monkeypatch):
    monkeypatch.setattr(job, "_BATCH", 1)
    command = ["predict", model, "in.csv", "-o", "out.csv", "--to", "entities"]
    Path("in.csv").write_text(f"ref,text\n1,Fine.\n2,Good.\n3,{'a ' * 20_000}")
    assert "line 4" in alner(*command, status=1)
    alner(*command, "--id-column", "typo", status=1)
    Path("in.csv").write_text("ref,text\n1,Fine.\n2,Good.\n3,Mended.")
    tagged, tag = [], parts.tag
    monkeypatch.setattr(parts, "tag", lambda *arguments: tagged.append(tag(*arguments)))
    alner(*command)
    assert len(tagged) == 1 and not Path(".out.csv.parts").exists()
