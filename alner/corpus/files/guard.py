"""The guard against labels that are dropped in silence. Every reader hands it what it has not read as labels."""

import re
from collections.abc import Mapping
from typing import Any

from alner.corpus.files import shapes
from alner.corpus.files.source import Source

_ABOUT_ENTITIES = re.compile(
    r"(?:named[ _-]?)?entit(?:y|ies)|ents|(?:ner|bio|iob)(?:[ _-]?(?:tag|label)s?)?|annotations?|mentions"
)
_IN_TEXT = re.compile(
    r"""["'](?:start|begin)\w*["'] *: *\d|[\[(] *\d+ *, *\d+ *, *["']\w"""
    r"""|[\t ,;|/]B-[A-Za-z]{3}\S*\s+\S+[\t ,;|/](?:O|I-\w+)\s"""
    r"""|<(?:ENAMEX|annotation|entity|ne) [^>]*>|^T\d+\t\w+ \d+ \d+\t""",
    re.MULTILINE | re.IGNORECASE,
)
_ELEMENT = re.compile(  # of MUC, TEI and displaCy
    r"""<(?:ENAMEX|persName|placeName|orgName|entity|ne)[ >]|<mark [^<>]*(?:class=["']entity|data-entity)""",
    re.IGNORECASE,
)
_INLINE = re.compile(r"<([A-Z]{3,20})>[^<\n]{1,100}</\1>|\w\]\([A-Z]{3,20}\)")
_OFFSETS = re.compile(r"\[\[\d+, \d+\]|'(?:start|begin)\w*': \d")
_AS_A_LIST = "Give each text one record, with `spans` as a list of [start, end, label]."
_INSIDE = f"{{}} files seem to have labels inside their text, which are not read. {_AS_A_LIST}"
_EMPTY: tuple[object, ...] = (None, "", [], {}, "[]")
_MAX_PATHS = 20  # that are named for one input


def guard_fields(source: Source, fields: Mapping[str, Any], line: int | None, has_labels: bool = True) -> None:
    """Warn of whatever looks like spans or tags in these fields, and without other labels of a field named so."""
    found = dict(shapes.labels_in(fields))
    for path, kind in found.items():
        if len(source.notes.misses) < _MAX_PATHS or _message(path, kind) in source.notes.misses:
            source.miss(_message(path, kind), 1, line)
    if has_labels or found:
        return
    keys = shapes.keys_among(tuple(fields))
    if all(keys[:3]) and shapes.is_span({key: fields[key] for key in keys[:3]}):
        names = f"`{keys.start}`, `{keys.end}` and `{keys.label}`"
        source.miss(f"{names} look like a span in {{}} records, and are not read. {_AS_A_LIST}", 1, line)
    for name, value in fields.items():
        is_named_so = _ABOUT_ENTITIES.fullmatch(name.strip().lower().rstrip("_")) and value not in _EMPTY
        is_by_type = isinstance(value, dict) and (is_named_so or name.lower().startswith(("label", "span", "tag")))
        if is_by_type and _OFFSETS.search(str(value)):
            source.miss(f"`{name}` looks like spans by type in {{}} records, and is not read. {_AS_A_LIST}", 1, line)
        elif is_named_so or (isinstance(value, str) and value[:1] in "[{" and _IN_TEXT.search(value[:1000])):
            remedy = "If it has offsets, give --spans-field and --span-keys. Names alone can serve as a list of terms."
            source.miss(f"`{name}` is not read as labels in {{}} records. {remedy}", 1, line)


def guard_text(source: Source) -> None:
    """Warn if what is read as running text looks like labelled data."""
    head = "\n".join(source.head[:2000])[:200_000]
    if found := _IN_TEXT.search(head):
        message = "{} files are read as running text, but seem to hold labels. Try without --format, or with another."
        source.miss(message, 1, head.count("\n", 0, found.start()) + 1)
    elif found := _INLINE.search(head) or _ELEMENT.search(head):
        source.miss(_INSIDE, 1, head.count("\n", 0, found.start()) + 1)


def guard_markup(source: Source, text: str) -> None:
    """Warn if the text of a page, a Word file or a PDF looks like labelled data."""
    if _IN_TEXT.search(text[:200_000]):
        source.miss("{} files are read as running text, but seem to hold labels. Save those as plain text.")


def guard_elements(source: Source, page: str) -> None:
    """Warn if a page's own elements mark entities."""
    if found := _ELEMENT.search(page):
        source.miss(_INSIDE, 1, page.count("\n", 0, found.start()) + 1)


def _message(path: str, kind: shapes.Kind) -> str:
    name = path.removesuffix("_")
    option = f"--spans-field {name}" if kind == "spans" else f"--tag-column {name}"
    return f"`{name}` looks like {kind} in {{}} records, and is not read. To read it, give --format records {option}."
