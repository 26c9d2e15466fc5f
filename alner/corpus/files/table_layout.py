"""How a table is laid out, and its rows by the names of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat

from alner.corpus import limits
from alner.corpus.files import shapes
from alner.corpus.files.table_rows import SEPARATORS, reads_as_shown, rows_of
from alner.corpus.files.text_column import NAMES, is_prose
from alner.corpus.files.text_file import TextFile
from alner.errors import FileError

SUFFIXES = (".csv", ".tsv", ".xlsx")
TITLE_LINES = 10  # that may stand above the rows

_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SAMPLE = 200  # rows
_LIST = re.compile(r"""\[ *(?:[\[({] *["'\d]|["'])""")


@dataclass(frozen=True)
class TableLayout:
    separator: str
    first_line: int
    """Of the rows below the title and the header."""
    names: list[str]
    rows: list[list[str]]
    """The first of those."""
    unnamed: frozenset[str] = frozenset()
    """The columns whose header is empty, as it is after a separator at the end of the line."""

    @property
    def blank(self) -> list[str]:
        """The columns that have neither a name nor anything in the first rows."""
        filled = {name for row in self.rows for name, cell in zip(self.names, row, strict=False) if cell}
        return sorted(self.unnamed - filled)


def has_lists(source: TextFile) -> bool:
    """Whether some of the first cells hold lists of spans or of tags."""
    if source.options.rules == 1 or not any(map(_LIST.search, source.head[:_SAMPLE])):
        return False
    cells = (cell for row in layout_of(source).rows for cell in row if cell[:1] in "[{")
    return any(next(shapes.labels_in(cell, "cell"), None) for cell in cells)


def named_rows(source: TextFile, layout: TableLayout) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row that is not empty, with its line."""
    return ((line, row) for _, line, row in numbered_rows(source, layout))


def numbered_rows(
    source: TextFile, layout: TableLayout, text: str | None = None, exact: bool = False
) -> Iterator[tuple[int, int, dict[str, str]]]:
    """Yield each row that is not empty, with its number below the header and its line. Empty rows are counted too.

    A row that ends before the column `text` is a fault, as is a cut-off last row.
    """
    is_exact, is_sheet, names = exact or source.options.exact_cells, source.suffix == ".xlsx", layout.names
    every_line = enumerate(source.pieces(limits.RECORD), 1) if is_exact else source.lines()
    lines = (pair for pair in every_line if pair[0] >= layout.first_line)
    as_shown = reads_as_shown(source)
    blank = [name for name in layout.blank if name != text] if as_shown else []
    short_rows: list[int] = []
    last_line = 0
    for number, (line, row) in enumerate(rows_of(source, lines, layout.separator, is_exact, with_empty=as_shown), 1):
        if not row:
            continue
        last_line = line
        if len(row) < len(names) and not is_sheet:
            short_rows = [*short_rows[:1], line]
        if any(map(str.strip, row[len(names) :])) or (text and not is_sheet and len(row) <= names.index(text)):
            found = f"this row has {len(row)} cells, and the table {len(names)} columns"
            raise source.error(f"{found}. Complete it, or put quotation marks around a text with separators.", line)
        cells = dict(zip(names, chain(row, repeat("")), strict=False))
        for name in blank:
            if not cells[name].strip():
                del cells[name]
        yield number, line, cells
    if short_rows == [last_line] and len(layout.rows) > 1:
        raise source.error("only the last row lacks cells. Is the file cut off? If not, complete it.", last_line)


def layout_of(source: TextFile) -> TableLayout:
    """Under the separator that gives a header with a usual name, or else the most even rows."""
    separators = "," if source.suffix == ".xlsx" else SEPARATORS + _ONE_COLUMN
    chosen = str(source.options.text_column or "").strip().lower()
    wanted = {chosen} if chosen and not chosen.isdecimal() else {*NAMES, "tokens"}

    def merit(layout: TableLayout) -> tuple[bool, float]:
        if len(layout.names) == 1 and layout.separator != _ONE_COLUMN:
            return False, 0
        fitting = sum(len(row) == len(layout.names) for row in layout.rows) / max(len(layout.rows), 1)
        return any(name.lower() in wanted for name in layout.names), min(fitting, 0.9)

    return max((_layout_by(source, separator, wanted) for separator in separators), key=merit)


def _layout_by(source: TextFile, separator: str, wanted: set[str]) -> TableLayout:
    """The header is a row of names: one near the top with a usual name, or else the first that fills the table."""
    rows: list[tuple[int, list[str]]] = []
    with suppress(FileError):  # the head may end inside a cell
        rows.extend(islice(rows_of(source, enumerate(source.head, 1), separator), _SAMPLE))
    if not rows:
        return TableLayout(separator, 1, ["1"], [])
    width = max(Counter(len(row) for _, row in rows).items(), key=lambda pair: pair[::-1])[0]
    full = next((i for i, (_, row) in enumerate(rows) if len(row) == width and sum(map(bool, row)) >= min(width, 2)), 0)
    top = enumerate(rows[: min(full + 3, TITLE_LINES)])
    named = (
        i for i, (_, row) in top if _are_names(row) and (wanted if i <= full else {"text"}) & {*map(str.lower, row)}
    )
    first = next(named, full)
    line, header = rows[first]
    if wanted & {*map(str.lower, header)} or (_are_names(header) and (width > 1 or " " not in header[0])):
        names = _distinct(header)
        unnamed = frozenset(name for name, given in zip(names, header, strict=True) if not given)
        return TableLayout(separator, line + 1, names, [row for _, row in rows[first + 1 :]], unnamed)
    return TableLayout(
        separator, line, [str(number) for number in range(1, width + 1)], [row for _, row in rows[first:]]
    )


def _are_names(row: list[str]) -> bool:
    return not any(
        cell.isdecimal() or (is_prose([cell]) and len(cell) > 30) or cell.endswith((".", "。")) for cell in row
    )


def _distinct(header: list[str]) -> list[str]:
    """A column without a name, or with another's, has its number."""
    return [name if name and name not in header[:i] else f"{name} {i + 1}".strip() for i, name in enumerate(header)]
