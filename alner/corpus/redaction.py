"""Writing documents with their spans replaced, as text files or as a table."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from alner import tables
from alner.corpus.alignment import covered
from alner.corpus.document import Document, Span
from alner.errors import AlnerError, FileError
from alner.storage import new_folder, replacing

REDACTED = "redacted"
"""What `--to` calls it."""

_SHORTEST_NAME = 3  # characters, from which a name is sought elsewhere
_LETTER = r"[^\W\d_]"
_CHUNK = 1000  # rows


@dataclass(frozen=True)
class Redaction:
    """How to redact.

    Attributes:
        numbered: Whether a stand-in has a number, which is the same for the same name, as in `[Name-3]`.
        key: Where to write the file that undoes the redaction. None writes none.
        columns: The names of the input's columns, if it is a table. One of them, in any letter case, may be `id`.
        text_column: The one among those that has the text.
    """

    numbered: bool = False
    key: Path | None = None
    columns: Sequence[str] = ()
    text_column: str = "text"

    def of_input(self, columns: Sequence[str], text_column: str | None) -> "Redaction":
        """The same for an input with these columns, if it has any."""
        return replace(self, columns=tuple(columns), text_column=text_column) if text_column else self

    def require_possible(self, path: Path) -> None:
        """Raise a `FileError` unless the output and the key can be written, and apart."""
        if path.suffix.lower() not in ("", ".txt", ".jsonl", *tables.SUFFIXES):
            endings = ", ".join((".txt", ".jsonl", *tables.SUFFIXES))
            raise FileError(path, f"redacted text needs a folder without an ending, or one of the endings {endings}.")
        if self.key and self.key.resolve().is_relative_to(path.resolve()):
            raise FileError(self.key, "the key would be passed on with the redacted text. Put it elsewhere.")


class _Redacted(NamedTuple):
    document: Document
    text: str
    replaced: list[dict[str, Any]]
    """For each stand-in, its `start` and `end` in the new text, and the `text` that was there."""
    name: str
    """Its number. The parts of one long file share it."""
    is_continuation: bool


def write_redacted(documents: Iterable[Document], path: Path, how: Redaction) -> list[str]:
    """Write the documents with a stand-in for each span, whole or not at all.

    A name that is marked in a document is also replaced wherever else it stands there.
    A folder gets a text file for each, named by its number. A table gets a row for each, with the user's other fields.
    Wherever one of those has a word of the row's own spans, that is replaced too.

    Returns:
        What the user must be told: which of their columns were passed through.

    Raises:
        AlnerError: If some text is unlabelled, or was not read for every type, so that its names would show.
    """
    how.require_possible(path)
    passed: list[str] = []
    with ExitStack() as stack:
        redacted = _redacted(_fully_labelled(documents), how.numbered)
        if how.key:
            draft = stack.enter_context(replacing(how.key))
            file = stack.enter_context(open(draft, "w", encoding="ascii", opener=_for_its_owner))
            redacted = _noted_in(file, redacted)
        if not path.suffix:
            _write_folder(redacted, path)
        elif path.suffix.lower() == ".txt":
            _write_file(redacted, path)
        else:
            passed = _write_rows(redacted, path, how)
    if not passed:
        return []
    return [f"These columns were passed through, and may still tell who is meant: {', '.join(passed)}. Check them."]


def _fully_labelled(documents: Iterable[Document]) -> Iterator[Document]:
    types: set[str] = set()
    first_with: dict[tuple[str, ...], str] = {}  # by the types that were looked for, a document's id
    for document in documents:
        if covered(document.tokens, document.unlabelled).any():
            raise AlnerError(
                f"Some of {document.id} is unlabelled, so its names would show. Have a model label it first."
            )
        types.update((span.label for span in document.spans), document.known_types or ())
        if document.known_types is not None:
            first_with.setdefault(document.known_types, document.id)
        yield document
    for known, name in first_with.items():
        if lacking := types.difference(known):
            raise AlnerError(f"Nobody has looked for {min(lacking)} in {name}, so those would show. Label it first.")


def _redacted(documents: Iterable[Document], numbered: bool) -> Iterator[_Redacted]:
    numbers: dict[tuple[str, str], int] = {}
    counts: Counter[str] = Counter()
    number, file = 0, None
    for document in documents:
        pieces, replaced, at, length = [], [], 0, 0
        for start, end, label in _merged([*document.spans, *_further_mentions(document)]):
            original = document.text[start:end]
            if numbered and (name := (label, " ".join(original.casefold().split()))) not in numbers:
                counts[label] += 1
                numbers[name] = counts[label]
            stand_in = f"[{label}-{numbers[name]}]" if numbered else f"[{label}]"
            pieces += [document.text[at:start], stand_in]
            length += start - at + len(stand_in)
            replaced.append({"start": length - len(stand_in), "end": length, "text": original})
            at = end
        place = _place_of(document)
        is_continuation = file is not None and file == place.get("file") and bool(place["start"])
        file = place.get("file")
        number += not is_continuation
        yield _Redacted(document, "".join([*pieces, document.text[at:]]), replaced, str(number), is_continuation)


def _place_of(document: Document) -> dict[str, Any]:
    """The fields by which alner says where a part of a file, or a sentence of a document, is from."""
    meta = document.meta
    for name, separator in {"file": "@", "document": ":"}.items():
        if name in meta and document.id.startswith(f"{meta[name]}{separator}{meta.get('start')}"):
            return {name: meta[name], "start": meta["start"]}
    return {}


def _further_mentions(document: Document) -> Iterator[Span]:
    """The other places at which whole tokens spell a marked name."""
    names = {document.text[start:end]: label for start, end, label in document.spans if end - start >= _SHORTEST_NAME}
    starts, ends = map(set, document.tokens.T.tolist()) if names else (set(), set())
    marked = {span[:2] for span in document.spans}
    for name, label in names.items():
        for start, end in (match.span() for match in re.finditer(re.escape(name), document.text)):
            if start in starts and end in ends and (start, end) not in marked:
                yield Span(start, end, label)


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Spans that overlap become one, with the type of the first and longest."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _noted_in(key: IO[str], redacted: Iterator[_Redacted]) -> Iterator[_Redacted]:
    for each in redacted:
        print(json.dumps({"number": int(each.name), "id": each.document.id, "replaced": each.replaced}), file=key)
        yield each


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _write_folder(redacted: Iterator[_Redacted], path: Path) -> None:
    with new_folder(path) as folder:
        for each in redacted:
            with (folder / f"{each.name:0>6}.txt").open("a", encoding="utf-8", errors="replace", newline="") as file:
                file.write(each.text)


def _write_file(redacted: Iterator[_Redacted], path: Path) -> None:
    """Each further document starts on a new line."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        last = "\n"
        for each in redacted:
            file.write("\n" * (not each.is_continuation and not last.endswith("\n")) + each.text)
            last = each.text or "\n"


def _write_rows(redacted: Iterator[_Redacted], path: Path, how: Redaction) -> list[str]:
    """Return the names of the columns that were passed through. All rows wait in a file until those are known."""
    id_column = next((name for name in how.columns if name.strip().lower() == "id"), None)
    own = [how.text_column] if how.columns else ["id", how.text_column]
    names = dict.fromkeys([*how.columns, *own])
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        for count, each in enumerate(redacted, 1):
            place = _place_of(each.document)
            fields = {name: value for name, value in each.document.meta.items() if name not in place}
            fields |= {id_column: each.document.id} if id_column else {}
            row = (
                _without_names(fields, each) | ({} if how.columns else {"id": each.name}) | {how.text_column: each.text}
            )
            names |= dict.fromkeys(row)
            if path.suffix.lower() == ".xlsx" and (
                count > tables.MAX_SHEET_ROWS or len(each.text) > tables.MAX_SHEET_CELL
            ):
                raise FileError(path, "a sheet cannot hold so many rows, or so long a text. Write CSV or parquet.")
            print(json.dumps(row, default=str), file=spool)
        spool.seek(0)
        rows = map(json.loads, spool)
        if path.suffix.lower() == ".jsonl":
            with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(
                    json.dumps({name: row[name] for name in names if name in row}, ensure_ascii=False) + "\n"
                    for row in rows
                )
        else:
            tables.write_table(dict.fromkeys(names, "string"), _columns(rows, list(names)), path, REDACTED)
    return [name for name in names if name not in own]


def _columns(rows: Iterator[dict[str, Any]], names: list[str]) -> Iterator[tables.Columns]:
    def as_text(value: object) -> str | None:
        return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    while chunk := list(islice(rows, _CHUNK)):
        yield [[as_text(row.get(name)) for row in chunk] for name in names]


def _without_names(fields: dict[str, Any], redacted: _Redacted) -> dict[str, Any]:
    """Replace the text's names, and their words, in a row's other fields. An underscore separates words too."""
    stand_ins: dict[str, str] = {}
    for each in redacted.replaced if fields else ():
        for name in (each["text"], *re.findall(r"[^\W_]+", each["text"])):
            if len(name) >= _SHORTEST_NAME or (len(name) > 1 and name.isalpha() and not name.islower()):
                stand_ins.setdefault(name.lower(), redacted.text[each["start"] : each["end"]])
    if not stand_ins:
        return fields
    longest_first = sorted(stand_ins, key=len, reverse=True)
    pattern = re.compile("|".join(map(_pattern_of, longest_first)), re.IGNORECASE)

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {cleaned(name): cleaned(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        if value is None or not pattern.search(str(value)):
            return value
        return pattern.sub(lambda match: stand_ins[longest_first[(match.lastindex or 1) - 1]], str(value))

    return {name: cleaned(value) for name, value in fields.items()}


def _pattern_of(name: str) -> str:
    """A short name in a script with letter case must stand apart, as it is part of many words. Others need not."""
    group = f"({re.escape(name)})"
    is_short = len(name) <= _SHORTEST_NAME and name.upper() != name
    return f"(?<!{_LETTER}){group}(?!{_LETTER})" if is_short else group
