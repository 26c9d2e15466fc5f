"""A workbook's sheet, as the lines of a CSV file."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from alner.corpus import limits
from alner.corpus.files.cell_formats import shown
from alner.corpus.files.table_rows import reads_as_shown
from alner.corpus.files.text_file import TextFile
from alner.errors import FileError

_COVER = 15  # rows that a cover sheet has at most
_CHUNK = 1 << 20
_MAX_CELL = 4 * limits.DOCUMENT  # bytes of XML
_MAX_STRINGS = 500_000_000  # bytes of a workbook's texts, which the library loads whole
_CELLS_END = re.compile(rb"</(?:\w+:)?(?:c|si)>|<(?:\w+:)?row\b")


def rows_as_csv(source: TextFile) -> Iterator[str]:
    """Yield the rows of the chosen sheet, or else of the first that is no cover. Formulas give their last values."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        with source.path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles
            _require_within_limits(source, zipfile.ZipFile(file))
            text_of = _as_shown if reads_as_shown(source) else _as_stored
            for row in _chosen(source, openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets).rows:
                csv.writer(line := io.StringIO()).writerow([unescape(text_of(cell)) for cell in row])
                yield line.getvalue()
    except FileError:
        raise
    except Exception:  # the library raises many unrelated types
        raise source.error("this is not a workbook, or it is cut off. Save it again as .xlsx.") from None


def _as_shown(cell: Any) -> str:
    if cell.value is None or isinstance(cell.value, str):
        return cell.value or ""
    try:
        return shown(cell.value, cell.number_format)
    except IndexError:  # some programs name a style that they do not write
        return shown(cell.value, "General")


def _as_stored(cell: Any) -> str:
    return "" if cell.value is None else str(cell.value)


def _chosen(source: TextFile, sheets: list[Any]) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state wrong ones
    names = [sheet.title for sheet in sheets]
    if (wanted := source.options.sheet) is not None:
        places = {str(place + 1): place for place in range(len(names))} | {n.lower(): p for p, n in enumerate(names)}
        if str(wanted).lower() not in places:
            raise source.error(f"there is no sheet {wanted!r}. Set --sheet to one of: {', '.join(names)}.")
        return sheets[places[str(wanted).lower()]]
    sizes = [sum(1 for _ in islice(filter(any, sheet.values), _COVER + 1)) for sheet in sheets]
    place = sizes.index(max(sizes)) if source.options.rules > 1 else 0
    source.unread_sheets = [name for other, name in enumerate(names) if other != place and sizes[other]]
    if len(sheets) > 1:
        source.say(f"the sheet is `{names[place]}`")
    return sheets[place]


def _require_within_limits(source: TextFile, archive: zipfile.ZipFile) -> None:
    """A workbook is compressed, so a small file can hold a cell that would fill the memory."""
    for member in (member for member in archive.infolist() if member.file_size > _MAX_CELL):
        if "worksheets/" not in member.filename and member.file_size > _MAX_STRINGS:
            raise source.error(f"the workbook has over {_MAX_STRINGS:,} bytes of text. Save it as CSV.")
        if member.filename.endswith(".xml"):
            with archive.open(member) as file:
                since_a_cell = 0
                for chunk in iter(partial(file.read, _CHUNK), b""):
                    since_a_cell = 0 if _CELLS_END.search(chunk) else since_a_cell + len(chunk)
                    if since_a_cell >= _MAX_CELL - 2 * _CHUNK:
                        raise source.error(f"a cell has over {limits.DOCUMENT:,} characters. Split it.")


def names_of(source: TextFile) -> list[str]:
    """Give the names of a workbook's sheets. It has been read from before, so it is whole and within the limits."""
    import openpyxl

    with source.path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        return [sheet.title for sheet in openpyxl.load_workbook(file, read_only=True).worksheets]
