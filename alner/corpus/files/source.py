"""The file that a format reads: as lines, of which a workbook has one for each row, or as records."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from alner.corpus.files import records, sheets
from alner.corpus.files.text_file import TextFile
from alner.errors import FileError

_HEAD_RECORDS = 1000


class Source(TextFile):
    """A file that can also be read as records. A workbook's text is its sheet as CSV."""

    def pieces(self, size: int) -> Iterator[str]:
        return sheets.rows_as_csv(self) if self.suffix == ".xlsx" else super().pieces(size)

    def blocks(self) -> Iterator[tuple[int, list[str]]]:
        if self.suffix != ".xlsx":
            return super().blocks()
        return ((number, [row.rstrip("\r\n")]) for number, row in enumerate(sheets.rows_as_csv(self), 1))

    def records(self) -> Iterator[tuple[int, Any]]:
        """The records of JSON, a Python literal, parquet or a table, with their lines, and out of any wrapping."""
        return records.of_any(self)

    @cached_property
    def first_records(self) -> list[Any]:
        """By which a format is recognised. There are none unless it looks like records, or has lists in cells."""
        found: list[Any] = []
        if self.path.is_file() and records.has_some(self):
            with suppress(FileError):  # its reader will meet the fault again
                found.extend(record for _, record in islice(self.records(), _HEAD_RECORDS))
        return found

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """With their keys in lower case."""
        return [{k.strip().lower(): v for k, v in r.items()} for r in self.first_records if isinstance(r, dict)]
