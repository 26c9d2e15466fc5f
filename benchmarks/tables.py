"""The benchmarks' tables. They are printed as they grow, and then written into the benchmarks page.

Each part of a benchmark owns a block of that page, which lies between `<!-- table NAME -->` and `<!-- end -->`.
"""

import os
import platform
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

PAGE = Path(__file__).resolve().parents[1] / "docs" / "background" / "benchmarks.md"

_tables: list[tuple[str, list[str]]] = []  # of the running part: each table's suffix and its lines


def table(*headings: str, suffix: str = "") -> None:
    """Start a table. With a `suffix`, it goes into the block that has this after the part's name."""
    print()
    _tables.append((suffix, []))
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    """Add a row to the table that was started last."""
    line = "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"
    _tables[-1][1].append(line)
    print(line, flush=True)


@contextmanager
def recording(name: str, command: str, page: Path | None) -> Iterator[None]:
    """Write the tables that are made within this into the block `name` of the page, unless the work fails.

    Without a page, they are only printed.
    """
    if page:
        _block(page, name)  # a missing one must not cost an hour's figures
    _tables.clear()
    yield
    caption = f"Measured by `{command}` on {machine()}."
    print(f"\n{caption}")
    blocks = defaultdict(list)
    for suffix, lines in _tables:
        blocks[name + suffix].append("\n".join(lines))
    for block_name, tables in blocks.items() if page else ():
        block = _block(page, block_name)
        content = "\n\n".join(["", *tables, caption, ""])
        page.write_text(block.string[: block.start(1)] + content + block.string[block.end(1) :], "utf-8")


def machine() -> str:
    """Describe the processor, the threads and the versions that times depend on."""
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists() and (
        model := re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    ):
        processor = model[1]
    threads = "1 thread" if torch.get_num_threads() == 1 else f"{torch.get_num_threads()} threads"
    versions = f"Python {platform.python_version()} and torch {torch.__version__}"
    return f"{processor} ({os.cpu_count()} cores, {threads}), with {versions}"


def _block(page: Path, name: str) -> re.Match[str]:
    pattern = rf"<!-- table {re.escape(name)} -->((?:(?!<!-- table ).)*?)<!-- end -->"
    if not (block := re.search(pattern, page.read_text("utf-8"), re.DOTALL)):
        raise SystemExit(f"{page} has no place for these tables. Add <!-- table {name} --> and <!-- end --> to it.")
    return block
