"""JSON, parquet and spreadsheets, a record at a time."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from alner.corpus import limits

if TYPE_CHECKING:
    from alner.corpus.files.source import Source

SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet")

_BLOCK = 1 << 20  # characters
_SPACE = re.compile(r"\s*")
_TEXT_FIRST = re.compile(r'\[\s*"')  # a record that is itself an array, and no array of records


def of_json(source: "Source") -> Iterator[tuple[int, Any]]:
    """Values one after another, or the items of one array, however they are laid out on lines."""
    text = _JsonText(source)
    if text.peek() != "[" or _TEXT_FIRST.match(text.buffer, text.position):
        while text.peek():
            yield text.value()
        return
    text.position += 1
    while text.peek() != "]":
        yield text.value()
        if text.peek() not in (",", "]"):
            raise source.error("the JSON array is cut off, or lacks a comma here. Export it again.", text.line)
        text.position += text.peek() == ","
    text.position += 1
    if text.peek():
        raise source.error("there is more after the JSON array. Keep one array in a file.", text.line)


class _JsonText:
    """A window on the file, which grows until it holds the next value."""

    def __init__(self, source: "Source") -> None:
        self._source, self._pieces, self._decode = source, source.pieces(_BLOCK), json.JSONDecoder().raw_decode
        self.buffer, self.position, self._counted, self._line = "", 0, 0, 1

    @property
    def line(self) -> int:
        self._line += self.buffer.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def peek(self) -> str:
        """The next character that is no white space, or nothing at the end."""
        while True:
            self.position = _SPACE.match(self.buffer, self.position).end()  # type: ignore[union-attr]
            if self.position < len(self.buffer) or not self._extend():
                return self.buffer[self.position : self.position + 1]

    def value(self) -> tuple[int, Any]:
        line = self.line
        while True:
            try:
                value, self.position = self._decode(self.buffer, self.position)
                return line, value
            except json.JSONDecodeError as error:
                if self.buffer.find("\n", error.pos) >= 0 or not self._extend():  # more text cannot mend it
                    problem = f"this is not JSON, or it is cut off ({error.msg.removesuffix(' at')}, at "
                    place = f"line {line + self.buffer.count(chr(10), self.position, error.pos)}"
                    raise self._source.error(f"{problem}{place}). Mend the record, or export it again.", line) from None
            except (RecursionError, ValueError):
                raise self._source.error("this record is nested too deeply, or has a huge number.", line) from None

    def _extend(self) -> bool:
        line, kept = self.line, self.buffer[self.position :]
        if len(kept) > limits.RECORD:
            raise self._source.error(f"the record has over {limits.RECORD:,} characters. Split it.", line)
        more, wanted = [], min(max(_BLOCK, len(kept)), limits.RECORD + 1 - len(kept))
        for piece in self._pieces:
            more.append(piece)
            if (wanted := wanted - len(piece)) <= 0:
                break
        self.buffer, self.position, self._counted = "".join([kept, *more]), 0, 0
        return bool(more)


def of_parquet(source: "Source") -> Iterator[tuple[int, Any]]:
    """Rows count as lines. Dates and the like become text."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(source.path) as file:
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(1024))
            yield from ((number, json.loads(json.dumps(row, default=str))) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError):
        raise source.error("this is not parquet, or it is cut off. Export it again.") from None


def of_sheet(source: "Source") -> Iterator[str]:
    """The rows of a workbook's first sheet, as CSV. Formulas give their last values."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        with source.path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet, *others = book.worksheets
            source.unread_sheets = sum(next(other.values, None) is not None for other in others)
            sheet.reset_dimensions()  # some programs state wrong ones
            for row in sheet.values:
                csv.writer(line := io.StringIO()).writerow(
                    ["" if cell is None else unescape(str(cell)) for cell in row]
                )
                yield line.getvalue()
    except Exception:  # the library raises many unrelated types
        raise source.error("this is not a workbook, or it is cut off. Save it again as .xlsx.") from None
