"""Hints in a run, and from `alner project`."""

import csv
from pathlib import Path

import pytest

from alner import load_model, write
from alner.server.store.site import Site
from alner.server.worker.scheduler import Scheduler
from tests.commands.results import curve, results
from tests.hints.chat_server import entities

pytestmark = pytest.mark.slow


@pytest.fixture
def terms(demo, file):
    pairs = {s.text[start:end]: label for s in demo[0].take(range(150)) for start, end, label in s.spans}
    return file("\n".join(f"{name}\t{label}" for name, label in pairs.items()), "my, names.tsv")


@pytest.mark.parametrize("loop", ["active", "project"])
def test_a_run_starts_from_its_hints_at_no_cost_and_resumes_only_with_the_same(alner, small, terms, loop):
    run = [*small, f"loop={loop}", f"hints.terms={terms}", "loop.seed_size=0", "loop.audit_size=5"]
    assert "Hint my, names.tsv: " in alner("train", *run, "output_dir=whole")
    first, second, *_ = curve(Path("whole"))
    assert (float(first["seconds"]), float(first["f1"]) > 0.6, float(second["seconds"]) > 0) == (0, True, True)
    assert [hint.name for hint in load_model("whole").hints] == [terms.name]
    alner("train", *run, "loop.budget=10", "output_dir=part")
    alner("train", "resume=part", "loop.budget=30")
    assert results(Path("part")) == results(Path("whole"))
    terms.write_text("Oslo\tPlace")
    assert "the hints differ" in alner("train", "resume=part", "loop.budget=50", status=1)


def test_every_kind_of_hint_in_one_run(alner, small, terms, demo, fitted, chat, tiny_classifier):
    write(fitted.label(demo[0]), "theirs.jsonl")
    chat.reply = lambda _: entities(("the", "Gear"))
    hints = [f"terms={terms}", f"model={tiny_classifier}", "types={LOC:Place}", "predictions=theirs.jsonl"]
    hints += [f"llm.url={chat.url}", "llm.model=m", "llm.budget=40"]
    shown = alner("train", *small, *(f"hints.{each}" for each in hints), "output_dir=run")
    assert (shown.count("\nHint "), len(chat.requests)) == (4, 40)
    assert [hint.kind for hint in load_model("run").hints] == ["terms", "hugging_face"]


def test_a_lists_encoding_is_recognised_unless_it_is_given(alner, small):
    Path("a.csv").write_text("term,type\nSão Paulo,Place", encoding="cp1252")
    run = [*small, "hints.terms=a.csv", "loop.budget=10"]
    assert "data.encoding" in alner("train", *run, "data.encoding=utf-8", "output_dir=refused", status=1)
    alner("train", *run, "output_dir=run")
    assert load_model("run").hints[0].terms == [("São Paulo", "Place")]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("loop.seed_size=0", "loop.seed_size is 0"),
        ("hints.terms=gone.csv", "gone.csv: there is no such file"),
        ("hints.llm.model=m", "needs both hints.llm.url"),
        ("hints.types=PER", "is no map"),
        ("hints.types={A:Place}", "there is none"),
    ],
)
def test_wrong_settings_are_explained(alner, small, override, message):
    assert message in alner("train", *small, override, status=1)


def test_a_projects_hints_from_the_command_line(alner, files, terms, tiny_classifier, chat, monkeypatch):
    def project(*arguments, status=0):
        return alner("project", *arguments, "--data", "site", status=status)

    project("create", "p", "tagger=feature_crf", "--types", "Place")
    project("add", "p", files / "train.tsv", "--no-labels")
    assert project("hint", "p") == "The project has no hints.\n"
    assert "Mend its spelling, or add that type" in project("hint", "p", "--terms", terms, status=1)
    assert "has not tried it" in project("hint", "p", "--terms", terms, "--add-types")
    assert "has this already" in project("hint", "p", "--terms", terms)
    Path("other").mkdir()
    (other := Path("other", terms.name)).write_text("Oslo\tPlace")
    assert "Added as my, names (2).tsv" in project("hint", "p", "--terms", other)
    project("hint", "p", "--remove", "my, names (2).tsv")
    for given in (other, terms):
        shown = project("hint", "p", "--terms", given, "--replace")
        assert ("\nReplaced my, names.tsv." in shown, shown.count("(terms)")) == (True, 1)
    assert "LOC: Place\n  PER: ignored" in project("hint", "p", "--model", tiny_classifier)
    assert "LOC: ignored\n  PER: Gear" in project("hint", "p", "--model", tiny_classifier, "--map", "PER=Gear")
    assert "give the hint again" in project("hint", "p", "--map", "LOC=Place", status=1)
    assert "go with --terms" in project("hint", "p", "--model", tiny_classifier, "--type", "Place", status=1)
    project("hint", "p", "--remove", Path(tiny_classifier).name)
    assert "--llm-url" in project("hint", "p", "--llm", status=1)
    assert chat.host in project("hint", "p", "--llm", "--llm-url", chat.url, "--llm-model", "m")

    project("add", "p", files / "test.tsv")
    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    Scheduler(site := Site(Path("site"))).turn()
    site.close()
    shown = project("hint", "p")
    assert "on 100 labelled sentences" in shown
    assert "The worker has no language model" in shown
    project("terms", "p", "-o", "terms.csv")
    with Path("terms.csv").open(encoding="utf-8-sig") as written:
        assert {row["type"] for row in csv.DictReader(written)} == {"Date", "Gear", "Place", "Species"}
