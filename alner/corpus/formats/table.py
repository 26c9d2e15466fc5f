"""CSV, TSV or a spreadsheet, with a text in each row. The other columns are kept as the document's fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from alner.corpus import limits
from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.column_layout import TITLE_LINES, has_token_rows
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, is_prose, text_column
from alner.errors import FileError

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_END = "\x1e"  # a last row: if a cell takes it in, its quotation mark was never closed
_SAMPLE = 200  # rows
_LABELS = re.compile(r'\[\s*(?:\[\s*\d+\s*,\s*\d+\s*,|\{.*"start)')


@dataclass(frozen=True)
class _Layout:
    separator: str
    quoted: bool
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
        lines = (pair for pair in source.lines() if pair[0] >= layout.first_line)
        for number, (line, row) in enumerate(_rows(source, lines, layout.separator, layout.quoted), 1):
            with source.at(line):
                if any(row[len(layout.names) :]) or (
                    source.suffix != ".xlsx" and len(row) <= layout.names.index(column)
                ):
                    found = f"this row has {len(row)} cells, and the table {len(layout.names)} columns"
                    raise ValueError(f"{found}. Complete it, or put quotation marks around a text with separators.")
                record = dict(zip(layout.names, chain(row, [""] * len(layout.names)), strict=False))
                text, record = record.pop(column), offsets.with_known_names(record, ["id"])
                if any(map(_LABELS.match, record.values())):
                    raise ValueError("a cell holds spans, which are not read from tables. Export JSON or JSON Lines.")
                name, meta = offsets.id_of(record, source, number), offsets.further_fields(record, "id")
                document = offsets.document(source, line, name, text, None, meta=meta)
            yield document


def _rows(
    source: Source, lines: Iterable[tuple[int, str]], separator: str, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with its first line."""
    numbers: list[int] = []

    def noted() -> Iterator[str]:
        for number, line in chain(lines, [(0, _END)]):
            numbers.append(number)
            yield f"{line}\n"

    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    try:
        for row in csv.reader(noted(), delimiter=separator, quoting=quoting, skipinitialspace=True):  # type: ignore[arg-type]
            if not numbers[-1] and len(numbers) > 1:
                raise source.error("a quotation mark here is never closed. Is the file cut off?", numbers[0])
            if numbers[-1] and any(cells := [cell.strip() for cell in row]):
                yield numbers[0], cells
            numbers.clear()
    except csv.Error:
        raise source.error(f"a cell has over {limits.DOCUMENT:,} characters. Split it.", numbers[0]) from None


def _layout(source: Source) -> _Layout:
    """Under the separator that gives a header with a usual name, or else the most even rows."""
    separators = "," if source.suffix == ".xlsx" else _SEPARATORS + _ONE_COLUMN
    wanted = {str(source.options.text_column).strip().lower()} if source.options.text_column else {*NAMES}

    def merit(layout: _Layout) -> tuple[bool, float]:
        fitting = sum(len(row) == len(layout.names) for row in layout.rows) / max(len(layout.rows), 1)
        is_split = len(layout.names) > 1 or layout.separator == _ONE_COLUMN
        return is_split and any(name.lower() in wanted for name in layout.names), is_split * min(fitting, 0.9)

    return max((_layout_by(source, separator, wanted) for separator in separators), key=merit)


def _layout_by(source: Source, separator: str, wanted: set[str]) -> _Layout:
    quoted = _uses_quotes(source.head, separator)
    rows: list[tuple[int, list[str]]] = []
    with suppress(FileError):  # the head may end inside a cell
        rows.extend(islice(_rows(source, enumerate(source.head, 1), separator, quoted), _SAMPLE))
    width = max(Counter(len(row) for _, row in rows).items(), key=lambda pair: pair[::-1], default=(1, 0))[0]
    named = (i for i, (_, row) in enumerate(rows[:TITLE_LINES]) if wanted & {cell.lower() for cell in row})
    full = (i for i, (_, row) in enumerate(rows) if len(row) == width and sum(map(bool, row)) >= min(width, 2))
    header = next(named, None)
    first = next(full, 0) if header is None else header
    if header is None and (not rows or any(is_prose([cell]) for cell in rows[first][1])):
        names, start = [str(number) for number in range(1, width + 1)], rows[first][0] if rows else 1
    else:
        names, start, first = _distinct(rows[first][1]), rows[first][0] + 1, first + 1
    return _Layout(separator, quoted, start, names, [row for _, row in rows[first:]])


def _distinct(header: list[str]) -> list[str]:
    """A column without a name, or with another's, has its number."""
    return [name if name and name not in header[:i] else f"{name} {i + 1}".strip() for i, name in enumerate(header)]


def _uses_quotes(head: list[str], separator: str) -> bool:
    """Not if a cell starts with a quotation that ends before it does, as in raw tab-separated text."""
    sep = re.escape(separator)
    pattern = rf'(?:^|{sep}) *(?:"(?:[^"]|"")*+"(?P<rest> *[^ \n{sep}])?)'
    return not any(match["rest"] for match in re.finditer(pattern, "\n".join(head[:2000]), re.MULTILINE))
