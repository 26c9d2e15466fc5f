"""The benchmarks write their tables into their page, and compare with a release."""

import ast
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

from benchmarks import common, comparing, releases, tables
from benchmarks.tables import row, table

BLOCKS = ("first", "second")
BEFORE = "# Title\n\n" + "".join(
    f"Ö {name}\n\n<!-- table test_tables.{name} -->\nold\n<!-- end -->\n" for name in BLOCKS
)


def first(seeds, against):
    table("name", "seeds")
    row(r"a|b \1", seeds)
    if against:
        table("commit")
        row(against)


def second():
    for number in (1, 2):
        table("number")
        row(number)


def failing():
    table("half")
    raise KeyboardInterrupt


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PAGE", tmp_path / "page.md")
    monkeypatch.setattr(tables, "machine", lambda: "a machine")
    monkeypatch.setattr(releases, "has_commit", lambda name: name == "v1")
    tables.PAGE.write_text(BEFORE, "utf-8")
    return tables.PAGE


def run(*given, parts=(first, second)):
    common.run(common.arguments(None, compares=True), *parts, given=given)


def test_a_part_replaces_its_own_tables_and_nothing_else(page):
    caption = "Measured by `python -m benchmarks.test_tables --parts first` on a machine."
    written = f"\n| name | seeds |\n| --- | --- |\n| a\\|b \\1 | 3 |\n\n{caption}\n"
    for _ in range(2):
        run("--parts", "first", "--corpora", "elsewhere")
        assert page.read_text("utf-8") == BEFORE.replace("old", written, 1)


def test_a_part_may_have_several_tables(page):
    run()
    assert "| 1 |\n\n| number |\n| --- |\n| 2 |" in page.read_text("utf-8")
    assert "old" not in page.read_text("utf-8")


def test_a_comparison_is_only_printed(page, capsys):
    run("--against", "v1")
    assert page.read_text("utf-8") == BEFORE
    assert (
        "| v1 |\n\nMeasured by `python -m benchmarks.test_tables --parts first --against v1`" in capsys.readouterr().out
    )


@pytest.mark.parametrize("option", ["--no-write", "--seeds=1", "--overrides=model=hmm"])
def test_other_options_only_print(page, capsys, option):
    run(option)
    assert page.read_text("utf-8") == BEFORE
    assert "| name | seeds |" in capsys.readouterr().out


def test_a_part_that_fails_leaves_the_old_table(page):
    page.write_text(before := "<!-- table test_tables.failing -->old<!-- end -->")
    with pytest.raises(KeyboardInterrupt):
        run(parts=[failing])
    assert page.read_text() == before


@pytest.mark.parametrize("text", [BEFORE, "<!-- table test_tables.failing -->\n" + BEFORE], ids=["none", "no end"])
def test_a_part_without_a_place_is_refused_before_its_work(page, text):
    page.write_text(text, "utf-8")
    with pytest.raises(SystemExit, match=r"Add <!-- table test_tables\.failing -->"):
        run(parts=[failing])


def test_the_page_has_a_block_for_each_part_and_no_other():
    parts = set()
    for path in Path(tables.__file__).parent.glob("*.py"):
        code, _, main = path.read_text().partition('if __name__ == "__main__":')
        functions = {node.name for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)}
        if "run(" in main:
            parts |= {f"{path.stem}.{name}" for name in functions & {*re.findall(r"\w+", main)}}
    blocks = re.findall(r"<!-- table (\S+) -->", tables.PAGE.read_text("utf-8"))
    assert sorted(blocks) == sorted(parts)


def test_no_block_of_the_page_is_empty():
    assert re.findall(r"<!-- table (\S+) -->\s*<!-- end -->", tables.PAGE.read_text("utf-8")) == []


def test_differences_and_ratios_are_paired():
    # The differences are 0.01, 0.02 and 0.03. Their standard error is 0.01 / sqrt(3), and t is 4.303.
    assert comparing.difference([0.51, 0.72, 0.93], [0.5, 0.7, 0.9]) == "+0.020 (-0.005 to +0.045)"
    assert comparing.ratio([2, 20, 200], [1, 10, 100]) == "2.00 (2.00 to 2.00)"


def test_a_call_takes_alner_from_the_given_code(tmp_path):
    (tmp_path / "alner").mkdir()
    (tmp_path / "alner" / "__init__.py").write_text("def twice(value): return [value, value]")
    assert comparing.call_with(tmp_path, "alner:twice", 0.5) == [0.5, 0.5]


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules([releases.ROOT / "benchmarks"])])
def test_every_benchmark_imports_and_says_what_it_measures(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__
