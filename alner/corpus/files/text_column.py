"""Which column of a table, or field of a record, holds the text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from alner.corpus.files.text_file import TextFile

NAMES = ("text", "content", "body", "abstract", "sentence", "document", "note", "message", "review", "tweet", "data")

_PROSE = re.compile(r"\w+\W+[^\W\d]+\W* +\W*[^\W\d]|\w \w+[.!?]|\w{2}[。，！？]|[^\x00-\u0dff]{8}")


def is_prose(cells: Sequence[object]) -> bool:
    """Whether most are running text, and no names, tokens or numbers."""
    filled = [cell for cell in cells if cell not in (None, "")]
    return 2 * sum(isinstance(cell, str) and bool(_PROSE.search(cell[:200])) for cell in filled) > len(filled)


def text_column(source: TextFile, rows: Sequence[Mapping[str, Any]]) -> str:
    """The chosen one; else that with a usual name; else the only one with running text."""
    names = {name.strip().lower(): name for row in rows for name in row}
    remedy = f"Set --text-column or data.text_column to one of: {', '.join(list(names.values())[:20])}."
    if (chosen := source.options.text_column) is not None:
        numbered = {str(number): name for number, name in enumerate(names.values(), 1)} | names
        if (name := numbered.get(str(chosen).strip().lower())) is None:
            raise source.error(f"there is no column {chosen!r}. {remedy}")
        return name
    if "text" in names or not rows:
        return names.get("text", "text")
    prose = [name for name in names.values() if is_prose([row.get(name) for row in rows])]
    usual = [names[name] for name in NAMES if name in names and any(isinstance(r.get(names[name]), str) for r in rows)]
    found = [name for name in usual if name in prose] or prose or usual
    if len(found) != 1:
        raise source.error(f"{'several columns hold' if found else 'no column holds'} running text. {remedy}")
    return found[0]
