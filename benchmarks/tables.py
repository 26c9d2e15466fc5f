"""The benchmarks' tables. They are printed as they grow, and then written into the page of measurements.

Each part of a benchmark owns a block of that page, which lies between `<!-- table NAME -->` and `<!-- end -->`.
"""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

PAGE = Path(__file__).resolve().parents[1] / "docs" / "background" / "measurements.md"

_tables: list[list[str]] = []  # the lines of the running part's tables


def table(*headings: str) -> None:
    """Start a table."""
    print()
    _tables.append([])
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    """Add a row to the table that was started last."""
    line = "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"
    _tables[-1].append(line)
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
    if page:
        block = _block(page, name)
        content = "\n\n".join(["", *map("\n".join, _tables), caption, ""])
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
