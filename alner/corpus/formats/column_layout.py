"""How a column file is laid out: its separator, its header, and the columns of tokens and tags."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alner.corpus.formats.options import ReadOptions
from alner.corpus.formats.tagged import NO_TAG
from alner.corpus.schemes import has_prefix, is_outside
from alner.errors import FileError

DOCUMENT_START = "-DOCSTART-"

_SEPARATORS = {"\t": "tabs", " ": "spaces", ";": "semicolons", ",": "commas", "|": "bars"}
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text"}
_TAG_NAMES = ("ner", "ner_tags", "ner_tag", "ne", "entity", "label", "labels", "tag", "tags", "bio", "iob")
_PLAIN_NAMES = ("pos", "upos")
_SENTENCE_NAMES = {"sentence", "sentence_id", "sentence id", "sentence #", "sent_id"}
_SAMPLE = 20_000  # lines
_TITLE = 10  # lines that may stand above a header


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    first_line: int
    """The index of the first line below the title and header, if there are any."""
    numbered: bool
    """Whether rows start with the token's number, so that a line that starts with # can only be a comment."""
    token: int
    tag: int | None
    sentence: int | None
    """A column of ids, whose change starts a sentence."""

    @property
    def description(self) -> str:
        return f"{self.width} column{'s' * (self.width > 1)} separated by {_SEPARATORS[self.separator]}"


def cells(line: str, separator: str) -> list[str]:
    """A row's cells, without empty ones at its end. A no-break space is text, and so is a lone quotation mark."""
    if separator == " ":
        return re.findall(r"[^ \t]+", line)
    found = line.split(separator)
    if '"' in line and re.fullmatch(rf'(?:(?:"(?:[^"]|"")+"|[^"{separator}]*)(?:[{separator}]|$))+', line):
        found = next(csv.reader([line], delimiter=separator))
    elif separator != "\t" and line.startswith(separator * 2) and line.strip(separator + " "):
        found[:2] = [separator]  # the separator itself as a token, typed without quotes
    found = [cell.strip(" \t") for cell in found]
    while found and not found[-1]:
        found.pop()
    if separator == "\t" and len(found) == 1 and len(typed := found[0].split(" ")) == 2 and _is_span_tag(typed[1]):
        return typed  # a space, typed in place of the tab
    return found


def _is_span_tag(cell: str) -> bool:
    return is_outside(cell) or has_prefix(cell)


def _holds_tags(column: Sequence[str]) -> bool:
    return all(map(_is_span_tag, column)) and any(map(is_outside, column))


def find_layout(path: Path, lines: Sequence[str], options: ReadOptions) -> Layout:
    sample = [line for line in lines[:_SAMPLE] if line.strip() and not line.startswith(("#", DOCUMENT_START))]
    separator = next((s for s in _SEPARATORS if 2 * sum(s in line.strip(" ") for line in sample) > len(sample)), "\t")
    first_line, header = _header(lines, separator)
    rows = [cells(line, separator) for line in lines[first_line : first_line + _SAMPLE]]
    rows = [row for row in rows if row and not row[0].startswith(DOCUMENT_START)]
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    if not rows:
        raise FileError(path, "the file has no tokens. Give one with a token and its tag on each line.")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    numbered = _counts_up(columns[0]) and (width > 2 or (width == 2 and not all(map(_is_span_tag, columns[1]))))
    tags_first = width == 2 and _holds_tags(columns[0]) and not all(map(_is_span_tag, columns[1]))
    token = _chosen(path, options.token_column, header, width)
    if token is None:
        token = next((i for i, name in enumerate(header[:width]) if name in _TOKEN_NAMES), int(numbered or tags_first))
    tag = _chosen(path, options.tag_column, header, width)
    if tag is None:
        tag = next((header.index(name) for name in _TAG_NAMES if name in header[:width]), None)
    if tag is None:
        tag = 0 if tags_first and token else _tag_column(path, columns, token, header)
    if tag == token:
        raise FileError(path, f"column {tag + 1} is taken for both tokens and tags. Choose both; they count from 1.")
    sentence = next((i for i, name in enumerate(header[:width]) if name in _SENTENCE_NAMES), None)
    return Layout(separator, width, first_line, numbered and sentence is None, token, tag, sentence)


def _header(lines: Sequence[str], separator: str) -> tuple[int, list[str]]:
    for index, line in enumerate(lines[:_TITLE]):
        names = [cell.lower() for cell in cells(line, separator)]
        if _TOKEN_NAMES.intersection(names) and {*_TAG_NAMES, *_PLAIN_NAMES} & {*names} and not line.startswith("#"):
            return index + 1, names
    return 0, []


def _counts_up(column: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in column if cell.isdecimal() and len(cell) < 10]
    steps = sum(number in (0, 1, previous + 1) for previous, number in zip([0, *numbers], numbers, strict=False))
    return steps > 0.9 * len(column)


def _chosen(path: Path, choice: int | str | None, header: list[str], width: int) -> int | None:
    if choice is None:
        return None
    names = {str(number + 1): number for number in range(width)} | {name: i for i, name in enumerate(header[:width])}
    if str(choice).lower() not in names:
        raise FileError(path, f"there is no column {choice!r}. Choose one of: {', '.join(names)}.")
    return names[str(choice).lower()]


def _tag_column(path: Path, columns: list[tuple[str, ...]], token: int, header: list[str]) -> int | None:
    """Of several columns of span tags, the one with the most entities among those that are mostly O.

    That is the outer of two nested layers. Chunks, which cover most tokens, lose to the entities on their right.
    """
    after = range(token + 1, len(columns))
    if len(after) <= 1:
        return after[0] if after else None
    size = len(columns[0])
    outside = {i: sum(is_outside(cell) or cell == NO_TAG for cell in columns[i]) for i in after}
    marked = {i: sum(map(has_prefix, columns[i])) for i in after}
    tagged = [i for i in after if outside[i] + marked[i] > 0.9 * size and set(columns[i]) != {NO_TAG}]
    if not tagged and (plain := [i for i in after if header[i : i + 1] and header[i] in _PLAIN_NAMES]):
        return plain[0]
    if not tagged:
        raise FileError(
            path,
            f"none of its {len(columns)} columns holds tags such as O and B-PER. If this is a column file, choose the "
            "tags' column with data.tag_column or --tag-column (from 1). Put running text in JSON Lines, as `text`.",
        )
    sparse = [i for i in tagged if marked[i] and 2 * outside[i] > size]
    return max(sparse, key=marked.__getitem__) if sparse else tagged[-1]
