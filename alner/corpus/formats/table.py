"""CSV, TSV or a spreadsheet, with a text in each row. The other columns are kept as the document's fields."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat

from alner.corpus import limits
from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.column_layout import TITLE_LINES, has_token_rows
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.files.table_rows import SEPARATORS, rows_of
from alner.corpus.files.text_column import NAMES, is_prose, text_column
from alner.errors import FileError

_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SAMPLE = 200  # rows
_LABELS = re.compile(
    r"""\[\s*(?:[\[(]\s*\d+\s*,\s*\d+\s*,|\{.*["']start(?:_offset)?["'])|.*\b[BI]-\w+\W+(?:O|[BI]-\w+)\b"""
)


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_line: int
    """Of the rows below the title and the header."""
    names: list[str]
    rows: list[list[str]]
    """The first of those."""


class Table(Format):
    name, suffixes, vagueness = "table", (".csv", ".tsv", ".xlsx"), 2

    def recognises(self, source: Source) -> bool:
        if not source.head or source.options.text_column is not None:
            return bool(source.head)
        if source.suffix not in self.suffixes or has_token_rows(source):
            return False
        layout = _layout(source)
        columns = ([row[i] for row in layout.rows if i < len(row)] for i in range(len(layout.names)))
        return any(name.lower() in NAMES for name in layout.names) or any(map(is_prose, columns))

    def read(self, source: Source) -> Iterator[Document]:
        layout = _layout(source)
        column = text_column(source, [dict(zip(layout.names, row, strict=False)) for row in layout.rows])
        source.say(f"the text is the column `{column}`, from line {layout.first_line} on")
        is_exact = source.options.exact_cells
        every_line = enumerate(source.pieces(limits.RECORD), 1) if is_exact else source.lines()
        lines = (pair for pair in every_line if pair[0] >= layout.first_line)
        short_rows: list[int] = []
        line = 0
        for number, (line, row) in enumerate(rows_of(source, lines, layout.separator, is_exact), 1):
            if len(row) < len(layout.names) and source.suffix != ".xlsx":
                short_rows = [*short_rows[:1], line]
            with source.at(line):
                document = _document(source, line, number, _record(source, layout.names, row, column), column)
            yield document
        if short_rows == [line] and len(layout.rows) > 1:
            raise source.error("only the last row lacks cells. Is the file cut off? If not, complete it.", line)


def _record(source: Source, names: list[str], row: list[str], column: str) -> dict[str, str]:
    if any(map(str.strip, row[len(names) :])) or (source.suffix != ".xlsx" and len(row) <= names.index(column)):
        found = f"this row has {len(row)} cells, and the table {len(names)} columns"
        raise ValueError(f"{found}. Complete it, or put quotation marks around a text with separators.")
    return dict(zip(names, chain(row, repeat("")), strict=False))


def _document(source: Source, line: int, number: int, record: dict[str, str], column: str) -> Document:
    text, fields = record.pop(column), offsets.with_known_names(record, ["id"])
    source.row = record
    if any(_LABELS.match(cell[:200]) for cell in fields.values()):
        source.warn("{} rows seem to hold labels, which are not read from a table of texts. Export JSON.", 1, line)
    name = offsets.id_of(fields, source, number)
    return offsets.document(source, line, name, text, None, meta=offsets.further_fields(fields, "id"))


def _layout(source: Source) -> _Layout:
    """Under the separator that gives a header with a usual name, or else the most even rows."""
    separators = "," if source.suffix == ".xlsx" else SEPARATORS + _ONE_COLUMN
    chosen = str(source.options.text_column or "").strip().lower()
    wanted = {chosen} if chosen and not chosen.isdecimal() else {*NAMES}

    def merit(layout: _Layout) -> tuple[bool, float]:
        if len(layout.names) == 1 and layout.separator != _ONE_COLUMN:
            return False, 0
        fitting = sum(len(row) == len(layout.names) for row in layout.rows) / max(len(layout.rows), 1)
        return any(name.lower() in wanted for name in layout.names), min(fitting, 0.9)

    return max((_layout_by(source, separator, wanted) for separator in separators), key=merit)


def _layout_by(source: Source, separator: str, wanted: set[str]) -> _Layout:
    """The header is a row of names: one near the top with a usual name, or else the first that fills the table."""
    rows: list[tuple[int, list[str]]] = []
    with suppress(FileError):  # the head may end inside a cell
        rows.extend(islice(rows_of(source, enumerate(source.head, 1), separator), _SAMPLE))
    if not rows:
        return _Layout(separator, 1, ["1"], [])
    width = max(Counter(len(row) for _, row in rows).items(), key=lambda pair: pair[::-1])[0]
    full = next((i for i, (_, row) in enumerate(rows) if len(row) == width and sum(map(bool, row)) >= min(width, 2)), 0)
    top = enumerate(rows[: min(full + 3, TITLE_LINES)])
    named = (
        i for i, (_, row) in top if _are_names(row) and (wanted if i <= full else {"text"}) & {*map(str.lower, row)}
    )
    first = next(named, full)
    line, header = rows[first]
    if wanted & {*map(str.lower, header)} or (_are_names(header) and (width > 1 or " " not in header[0])):
        return _Layout(separator, line + 1, _distinct(header), [row for _, row in rows[first + 1 :]])
    return _Layout(separator, line, [str(number) for number in range(1, width + 1)], [row for _, row in rows[first:]])


def _are_names(row: list[str]) -> bool:
    return not any(
        cell.isdecimal() or (is_prose([cell]) and len(cell) > 30) or cell.endswith((".", "。")) for cell in row
    )


def _distinct(header: list[str]) -> list[str]:
    """A column without a name, or with another's, has its number."""
    return [name if name and name not in header[:i] else f"{name} {i + 1}".strip() for i, name in enumerate(header)]
