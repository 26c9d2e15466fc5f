"""Finding and repairing labels from the command line."""

import json
from pathlib import Path

from alner import read


def records(file, texts, name="a.jsonl"):
    return file("\n".join(json.dumps({"text": text, "spans": spans}) for text, spans in texts), name)


def test_label_errors_need_no_model(alner, file, tiny_encoder):
    path = records(file, [(f"On day {n} we saw Oslo.", [] if n == 17 else [[17, 21, "X"]]) for n in range(10, 40)])
    (error,) = json.loads(alner("check", path, "--label-errors", "--json", "--encoder", tiny_encoder))["label_errors"]
    assert (error["text"], error["place"]) == ("On day 17 we saw Oslo.", f"{path}, line 8")
    assert "proposed: On day 17 we saw [Oslo]X." in alner("check", path, "--label-errors", "--quick")


def test_the_page_of_errors_keeps_text_as_text(alner, file):
    gold = records(file, [("<script>a</script> saw Oslo", [[23, 27, "<b>"]])])
    predicted = records(file, [("<script>a</script> saw Oslo", [[19, 27, "<b>"]])], "b.jsonl")
    alner("evaluate", gold, predicted, "--errors", "errors.html", "--train", gold)
    page = Path("errors.html").read_text("utf-8")
    assert all(
        part in page for part in ("Boundary: 1", "&lt;script&gt;", "<mark>saw Oslo<b>&lt;b&gt;</b>", "Seen</th>")
    )
    assert "<script" not in page
    assert "does not end in .html" in alner("evaluate", gold, predicted, "--errors", gold, status=1)


def test_a_run_with_a_careless_annotator(alner, small):
    alner("train", *small, "mistakes.miss=[0,1]", "output_dir=run")
    marked = {(d.provenance.annotator, bool(d.spans)) for d in read("run/labelled.jsonl").documents}
    assert marked - {("1", False)} == {("1", True), ("2", False)}
    assert "lists of one length" in alner("train", *small, "mistakes.miss=[0,1]", "mistakes.swap=[0,0,0]", status=1)


def test_a_projects_labels_are_found_changed_and_restored(alner, file):
    def project(*arguments, status=0):
        return alner("project", *arguments, "--data", "site", status=status)

    def found(*arguments):
        return [(hit["text"], hit["type"]) for hit in json.loads(project("find", "p", *arguments, "--json"))]

    project("create", "p", "--types", "X,Y")
    project("add", "p", records(file, [("In Oslo", [[3, 7, "X"]]), ("New Oslo", [[0, 8, "X"]]), ("To Oslo", [])]))
    project("add", "p", file("Oslo is far."))
    before = found()
    assert project("find", "p", "oslo", "--exact").endswith("In [Oslo]X\n")
    assert project("find", "p", "oslo", "--in", "unlabelled").endswith("[Oslo] is far.\n")
    assert project("relabel", "p", "oslo", "--from", "X", "--to", "Y", "--dry-run") == "1 span would be changed.\n"
    project("relabel", "p", "oslo", "--from", "X", "--to", "Y")
    assert "would overlap" in project("relabel", "p", "oslo", "--unmarked", "--to", "Y")
    assert found("--type", "Y") == [("Oslo", "Y")] * 2
    assert "Nothing fits" in project("relabel", "p", "rome", "--remove", status=1)
    assert "has no answers" in project("withdraw", "p", "--annotator", "a", "--since", "2026-01-01", status=1)
    project("remove-type", "p", "Y")
    assert "Took out 3 sentences" in project("take-out", "p", "1")
    assert found() == []
    for _ in range(4):
        project("undo", "p")
    assert found() == before


def test_relabelling_names_other_spellings_and_no_filter_is_ignored(alner, file):
    alner("project", "create", "p", "--types", "X")
    alner("project", "add", "p", records(file, [("In C++", [[3, 6, "X"]]), ("In C#", [[3, 5, "X"]])]))
    said = alner("project", "relabel", "p", "c++", "--remove", "--dry-run")
    assert said == "Other spellings stay as they are, unless you name them: C#\n1 span would be changed.\n"
    assert "words alone" in alner("project", "find", "p", "c", "--in", "unlabelled", "--type", "X", status=1)
