import json
from pathlib import Path

import pytest

from alner import read


def test_a_chain_of_conversions_keeps_the_labels(alner, files):
    source = files / "test.tsv"
    for output, *options in (["a.jsonl", "--to", "Label-Studio"], ["b", "--to", "brat"], ["c.conllu"], ["d.alner"]):
        assert "Read 100 documents" in alner("convert", source, output, "--strict", *options)
        source = output
    alner("convert", source, "e.tsv", "--to-scheme", "bilou")
    assert "\tU-Place" in Path("e.tsv").read_text()
    assert squeezed("e.tsv") == squeezed(files / "test.tsv")


def squeezed(path):
    def own(s):
        return s.text.replace(" ", ""), [(s.text[a:b].replace(" ", ""), label) for a, b, label in s.spans]

    return sorted(map(own, read(path).documents))


def test_what_is_not_read_is_counted(alner, file, caplog):
    alner("convert", file("1|t|On gout.\n1\t3\t7\tgout\tX\n1\tCID\ta\tb\n"), "out.jsonl")
    assert "alner does not read 1 relations" in caplog.text


@pytest.mark.parametrize("output", [["out.jsonl"], ["out.alner"], ["out", "--to", "brat"], ["out", "--to", "hf"]])
def test_a_late_fault_leaves_no_output(alner, file, tmp_path, output):
    source = file('{"text": "Fine."}\n' * 200 + '{"text": "a", "spans": [[0, 9, "X"]]}\n', "in.jsonl")
    assert "in.jsonl, line 201" in alner("convert", source, *output, status=1)
    assert list(tmp_path.iterdir()) == [source]


def test_unread_labels_fail_strict_and_are_a_finding(alner, file):
    path = file("text,entities\nIt is in Oslo.,Place: Oslo\n", "a.csv")
    assert "`entities` is not read" in alner("convert", path, "out.jsonl", "--strict", status=1)
    assert not (path.parent / "out.jsonl").exists() and "Nothing looks wrong" not in alner("check", path)


def test_the_reading_options(alner, file):
    alner("convert", file("Café O\n".encode("cp1252")), "out.jsonl", "--encoding", "cp1252", "--format", "text")
    assert read("out.jsonl")[0].text == "Café O"
    assert "Choose one of: alner, argilla, bioc" in alner(
        "convert", "data.txt", "out.jsonl", "--format", "word", status=1
    )
    assert "in the input's folder" in alner("convert", ".", "out.jsonl", status=1)


TRAIN = "Oslo\tB-LOC\nis\tO\n\n" * 10 + "Oslo\tB-ORG\nis\tO\n\nin\tO\nRome\tI-loc\n\nno\t_\nidea\t_\n\n"


def test_check(alner, file):
    paths = file(TRAIN, "train.tsv"), file("new\tO\n\nOslo\tB-LOC\nis\tO\n\nno\tO\nidea\tO\n", "test.tsv")
    report = json.loads(alner("check", *(path.name for path in paths), "--json"))
    train = report["files"][0]
    assert [train[name] for name in ("sentences", "tokens", "spans", "unlabelled")] == [13, 26, 12, 1]
    assert train["types"]["LOC"] == {"spans": 10, "mean_tokens": 1}
    assert {finding["kind"]: (finding["number"], finding["examples"][0]) for finding in report["findings"]} == {
        "illegal_tags": (1, "train.tsv, from line 35"),
        "duplicates": (10, "train.tsv, line 4 repeats train.tsv, line 1"),
        "rare_types": (2, "loc (1)"),
        "types_differ_in_case": (1, "LOC (11), loc (1)"),
        "missing_types": (2, "ORG in test.tsv"),
        "conflicts": (1, "train.tsv, line 31 against train.tsv, line 1"),
        "mixed_mentions": (1, "'Oslo': LOC 11, ORG 1"),
        "overlap": (2, "test.tsv, line 3"),
    }
    assert "2 sentences of test.tsv (66.7%) are also in train.tsv" in alner("check", "train.tsv", "test.tsv")


def test_a_clean_file_has_no_findings_and_odd_text_steers_no_terminal(alner, file):
    output = alner("check", file("".join(f"a{n}\tB-\x1b[2J\n\n" for n in range(10))))
    assert "Nothing looks wrong" in output
    assert "\\x1b[2J" in output


def test_a_model_finds_a_label_that_was_spoilt(alner, fitted, files, file):
    fitted.save("model")
    lines = (files / "train.tsv").read_text().split("\n")
    spoilt = next(n for n, line in enumerate(lines) if line.endswith("B-Place") and lines[n + 1].endswith("\tO"))
    word = lines[spoilt].split("\t")[0]
    lines[spoilt] = f"{word}\tB-Gear"
    path = file("\n".join(lines[:400]).rpartition("\n\n")[0] + "\n\nnew\tB-Other\n")
    report = json.loads(alner("check", path, "--model", "model", "--most", 3, "--json"))
    assert f"[{word}]Gear" in report["suspects"][0]["given"]
    assert f"[{word}]Place" in report["suspects"][0]["predicted"]
    assert report["unjudged"] == 1
    assert f"[{word}]Gear" in alner("check", path, "--model", "model")
