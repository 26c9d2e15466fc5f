"""Cells that a spreadsheet shows, and does not run."""

import re

_FORMULA = re.compile(r"'*(?![+-]?[\d.,]*$|-+$|[=@]$)[=+\-@\t\r]")  # a sign alone, or before a number, is harmless


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
