"""The rows of CSV and its relatives, as people really save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from alner.corpus import limits
from alner.corpus.files.text_file import TextFile

SEPARATORS = "\t;,|"

_END = "\x1e"  # a last row: if a cell takes it in, its quotation mark was never closed


def reads_as_shown(source: TextFile) -> bool:
    """Whether a table's cells, columns and row numbers are those that a spreadsheet shows, as since rules 3.

    A run under earlier rules must find the ids and the text that it began with. `alner predict`, which defers
    splitting, gives its model's rules only so that sentences are split alike.
    """
    return source.options.rules >= 3 or source.options.defers_splitting


def rows_of(
    source: TextFile, lines: Iterable[tuple[int, str]], separator: str, exact: bool = False, with_empty: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row, with the number of its first line. An empty row comes only `with_empty`.

    Where a cell starts with a quotation that ends before the cell does, as in raw tab-separated text, it is text.
    Cells lose the spaces at their edges, unless they are to be `exact`, for which the lines must have their ends.
    """
    sep, taken = re.escape(separator), list[tuple[int, str]]()
    quoted_cells = re.compile(rf'(?:^|{sep}) *"(?:[^"]|"")*+"( *[^ {sep}])?').findall

    whole_lines: list[str] = []

    def noted() -> Iterator[str]:
        for number, line in chain(lines, [(0, _END)]):
            if exact:
                whole_lines.append(line)
                line = line.rstrip("\r\n")
            if not taken and '"' in line and any(quoted_cells(line)):
                line = separator.join('"' + cell.replace('"', '""') + '"' for cell in line.split(separator))
            taken.append((number, line))
            yield f"{line}\n"

    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT))
    try:
        for row in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            (first, _), (last, _) = taken[0], taken[-1]
            if len(taken) > 1 and (not last or any(quoted_cells("\n".join(line for _, line in taken)))):
                raise source.error(
                    "a quotation mark here is never closed. Is the file cut off? If not, double it.", first
                )
            if last and any(cells := [cell.strip() for cell in row]):
                yield first, _exact(cells, whole_lines, separator) if exact else cells
            elif last and with_empty:
                yield first, []
            taken.clear()
            whole_lines.clear()
    except csv.Error:
        raise source.error(f"a cell has over {limits.DOCUMENT:,} characters. Split it.", taken[0][0]) from None


def _exact(cells: list[str], lines: list[str], separator: str) -> list[str]:
    """A row's cells as any CSV reader gives them, where that differs from `cells` in white space alone."""
    plain = next(csv.reader(lines, delimiter=separator))
    if len(plain) != len(cells):
        return cells
    return [own if own == cell or own.split() == cell.split() else cell for own, cell in zip(plain, cells, strict=True)]
