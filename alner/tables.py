"""Writing a table as CSV, a workbook or parquet, in which users' text stays text."""

import csv
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from alner.spreadsheets import as_text
from alner.storage import replacing

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_CELL = 32_767  # characters

Columns = list[list[Any]]

_MAX_SHEET_NUMBER = 10**15  # from which on a spreadsheet rounds


def write_table(schema: dict[str, str], chunks: Iterator[Columns], path: Path, sheet: str) -> None:
    """Write a table, whole or not at all, in the format that one of the `SUFFIXES` names.

    Args:
        schema: Each column's name, and its type as Arrow calls it.
        chunks: Runs of rows, each as a list for every column.
        path: The file.
        sheet: The name of a workbook's sheet.
    """
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(schema, chunks, draft)
        elif suffix == ".xlsx":
            _write_sheet(schema, chunks, draft, sheet)
        else:
            _write_csv(schema, chunks, draft, "\t" if suffix == ".tsv" else ",")


def _write_csv(schema: dict[str, str], chunks: Iterator[Columns], path: Path, separator: str) -> None:
    escaped = lru_cache(maxsize=1 << 16)(lambda cell: cell and as_text(cell))
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(as_text, schema))
        for chunk in chunks:
            columns = zip(chunk, schema.values(), strict=True)
            writer.writerows(
                zip(*(map(escaped, cells) if kind == "string" else cells for cells, kind in columns), strict=True)
            )


def _write_parquet(schema: dict[str, str], chunks: Iterator[Columns], path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    fields = pa.schema(schema.items())
    with parquet.ParquetWriter(path, fields) as writer:
        for chunk in chunks:
            writer.write_batch(pa.record_batch(chunk, schema=fields))


def _write_sheet(schema: dict[str, str], chunks: Iterator[Columns], path: Path, name: str) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(name)

    def cell_of(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= _MAX_SHEET_NUMBER:
            value = str(value)
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        cell.data_type = "s"  # and never a formula
        return cell

    sheet.append(list(map(cell_of, schema)))
    for chunk in chunks:
        for row in zip(*chunk, strict=True):
            sheet.append(list(map(cell_of, row)))
    book.save(path)
