"""How a column file is laid out: its separator, its header, and the columns of tokens and tags."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from alner.corpus.files.source import Source
from alner.corpus.files.table_layout import TITLE_LINES
from alner.corpus.files.tagged import NO_TAG
from alner.corpus.files.text_column import is_prose
from alner.corpus.provenance import LABEL_SOURCES
from alner.corpus.schemes import has_prefix, is_outside

DOCUMENT_START = "-DOCSTART-"
LEVELS = re.compile(r"# ?levels ?= ?(\d{1,3})")
"""The comment with which alner says how many columns of tags follow the tokens."""

_SEPARATORS = {"\t": "tabs", " ": "spaces", ";": "semicolons", ",": "commas", "|": "bars"}
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text"}
_TAG_NAMES = ("ner", "ner_tags", "ner_tag", "ne", "entity", "label", "labels", "tag", "tags", "bio", "iob")
_PLAIN_NAMES = ("pos", "upos")
_NUMBER = r"[ _-]*(?:id|idx|index|no|nr|num|number|#)?\.?"
_SENTENCE_NAME, _DOCUMENT_NAME = (
    re.compile(rf"sent(?:ence)?{_NUMBER}"),
    re.compile(rf"(?:doc(?:ument)?|file(?:[ _]?name)?){_NUMBER}"),
)
_SPAN_TAG = re.compile(r"[OBIo_]|[BIMELSUbimelsu][-_]\S+")
_FEW = 3  # rows
_PHRASE = re.compile(r"\S+ .*")
_ABOUT_TAGS = re.compile(r"(?:ner?|entity|label|tag|bio|iob|u?pos)s?(?:[ _-].*)?|.*[ _-](?:tag|label)s?")
_PLAIN_TAG = re.compile(r"[A-Z][A-Z$_-]{0,11}")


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
    document: int | None
    blank_is_outside: bool = False
    """Whether only the entities were tagged."""
    other_tags: tuple[int, ...] = ()
    """Further columns that hold span tags."""
    levels: tuple[int, ...] = ()
    """Further columns that hold the same layer's nested spans, or only O."""
    source: int | None = None
    """A column that says where each token's label came from."""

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


def has_token_rows(source: Source) -> bool:
    """Whether most lines hold a token and its tags, rather than running text."""
    separator = _separator(source)
    first_line, header = _header(source.head, separator)
    rows, _ = _filled(_sample(source.head[first_line : first_line + 1000], separator), header)
    columns = _columns(rows)
    lines = sum(bool(line.strip()) for line in source.head[:1000])
    if lines < _FEW and not header and source.options.rules > 1:  # any words could be taken for such rows
        is_pair = len(columns) == 2 and lines > 1
        return (separator == "\t" or is_pair) and len(columns) > 1 and all(map(_is_span_tag, columns[-1]))
    if separator == "\t" and len(rows) >= _FEW and all(len(row) > 1 and _is_span_tag(row[-1]) for row in rows):
        return not is_prose([row[0] for row in rows]) and not _mostly(_PHRASE, [row[0] for row in rows])
    if len(columns) < 2 or len(columns[0]) < 0.6 * len(rows):
        return False
    tokens = columns[next((i for i, name in enumerate(header[: len(columns)]) if name in _TOKEN_NAMES), 0)]
    if is_prose(tokens) or _mostly(_PHRASE, tokens):
        return False
    if any(_mostly(_SPAN_TAG, column) for column in columns):
        return True
    # Plain tags look like any short label, so the tokens must look like running text too.
    names_tokens = not _TOKEN_NAMES.isdisjoint({*header} - {"text"}) or any(map(_SENTENCE_NAME.fullmatch, header))
    has_marks = any(not any(map(str.isalnum, token)) for column in columns[:2] for token in column)
    return names_tokens or (has_marks and any(_mostly(_PLAIN_TAG, column) for column in columns[1:]))


def _mostly(pattern: re.Pattern[str], column: Sequence[str]) -> bool:
    return sum(map(bool, map(pattern.fullmatch, column))) > 0.6 * len(column)


def find_layout(source: Source) -> Layout:
    separator, options = _separator(source), source.options
    first_line, header = _header(source.head, separator)
    rows, blank_is_outside = _filled(_sample(source.head[first_line:], separator), header)
    if not (columns := _columns(rows)):
        raise source.error("the file has no tokens. Give one with a token and its tag on each line.")
    width, header = len(columns), header[: len(columns)]
    numbered = _counts_up(columns[0]) and (width > 2 or (width == 2 and not all(map(_is_span_tag, columns[1]))))
    tags_first = width == 2 and _holds_tags(columns[0]) and not all(map(_is_span_tag, columns[1]))
    token = _chosen(source, options.token_column, header, width)
    if token is None:
        token = next((i for i, name in enumerate(header) if name in _TOKEN_NAMES), int(numbered or tags_first))
    tag = _chosen(source, options.tag_column, header, width)
    if tag is None:
        tag = next((header.index(name) for name in _TAG_NAMES if name in header), None)
    if tag is None:
        tag = 0 if tags_first and token else _tag_column(source, columns, token, header)
    if tag == token:
        raise source.error(f"column {tag + 1} is taken for both tokens and tags. Choose both; they count from 1.")
    sentence, document = (
        next((i for i, name in enumerate(header) if pattern.fullmatch(name)), None)
        for pattern in (_SENTENCE_NAME, _DOCUMENT_NAME)
    )
    if (
        sentence is None
        and "id" in header
        and len({*columns[header.index("id")]}) < len(columns[0]) / 2
        and not numbered
    ):
        sentence = header.index("id")
    source.say(f"tokens are column {token + 1}, " + ("without tags" if tag is None else f"and tags column {tag + 1}"))
    if not header and tag is not None:
        first_line = _below_title(source, separator, columns, tag)
    numbered = numbered and sentence is None and document is None
    further = [i for i in range(width) if i not in (token, tag)]
    has_levels = tag is not None and options.tag_column is None and options.rules > 2
    levels = tuple(i for i in further if has_levels and _is_a_level(columns[i], columns[tag or 0]))
    if has_levels and (stated := LEVELS.match(source.start)):
        tag, levels = 1, tuple(range(2, min(int(stated[1]) + 1, width)))
        further = list(range(2, width))
    others = tuple(i for i in further if i not in levels and _has_spans(columns[i]))
    of_sources = next((i for i in further if options.rules > 2 and {*columns[i]} <= {*LABEL_SOURCES}), None)
    if nested := [str(i + 1) for i in levels if any(map(has_prefix, columns[i]))]:
        source.say(f"nested spans are in column {', '.join(nested)}")
    place = separator, width, first_line, numbered, token, tag, sentence, document
    return Layout(*place, blank_is_outside, others, levels, of_sources)


def _is_a_level(column: Sequence[str], tags: Sequence[str]) -> bool:
    """Whether a column's spans nest with those of the tags, unlike chunks, or another view of the same spans."""
    if not all(is_outside(cell) or has_prefix(cell) or cell == NO_TAG for cell in column) or {*column} == {NO_TAG}:
        return False
    own, theirs = _rows_of_spans(column), _rows_of_spans(tags)
    if 2 * len(own & theirs) > len(own):
        return False
    own_types, types = ({cell[2:] for cell in each if has_prefix(cell)} for each in (column, tags))
    inside = sum(all(map(has_prefix, tags[start:end])) for start, end in own)
    around = sum(any(map(has_prefix, tags[start:end])) for start, end in own)
    return inside == len(own) or (around > 0.9 * len(own) and 2 * len(own_types & types) > len(own_types))


def _rows_of_spans(column: Sequence[str]) -> set[tuple[int, int]]:
    """The first row and the end of each span, as far as the usual schemes agree on those."""
    spans: list[tuple[int, int]] = []
    for row, cell in ((row, cell) for row, cell in enumerate(column) if has_prefix(cell)):
        goes_on = row > 0 and cell[0] not in "BSU" and cell[2:] == column[row - 1][2:]
        spans.append((spans.pop()[0] if goes_on and spans else row, row + 1))
    return set(spans)


def _has_spans(column: Sequence[str]) -> bool:
    return any(cell.startswith("B-") for cell in column) and _mostly(_SPAN_TAG, column)


def _filled(rows: list[list[str]], header: list[str]) -> tuple[list[list[str]], bool]:
    """If only the entities were tagged: the rows with O in the last column's blanks, and True."""
    if header:
        width = len(header) if header[-1] in _TAG_NAMES else 0
    else:
        width = max((len(row) for row in rows if has_prefix(row[-1])), default=0)
    if not header and any(1 < len(row) == width - 1 and row[-1] == "O" for row in rows):
        return rows, False  # the others are tagged too, and the widest row has a token with a space
    tags = [row[-1] for row in rows if len(row) == width]
    blanks = sum(len(row) == width - 1 for row in rows)
    are_tags = bool(header) or all(map(has_prefix, tags))
    if width < 2 or not tags or not are_tags or any(map(is_outside, tags)) or blanks < max(len(tags) / 2, 2):
        return rows, False
    if not header and (blanks + len(tags) < 0.9 * len(rows) or not any(tag.startswith("B-") for tag in tags)):
        return rows, False
    return [[*row, "O"] if len(row) == width - 1 else row for row in rows], True


def _separator(source: Source) -> str:
    if source.suffix == ".xlsx":
        return ","
    sample = [line for line in source.head[:2000] if line.strip() and not line.startswith(("#", DOCUMENT_START))]
    shares = {s: sum(s in line.strip(" ") for line in sample) / max(len(sample), 1) for s in _SEPARATORS}
    first = next((s for s, share in shares.items() if share > 0.5), "\t")
    return next((s for s in ";," if shares[s] > 0.9), " ") if first == " " else first  # spaces may stray around those


def _sample(lines: Sequence[str], separator: str) -> list[list[str]]:
    rows = [row for line in lines if (row := cells(line, separator)) and not row[0].startswith(DOCUMENT_START)]
    return [row for row in rows if not row[0].startswith("#")] or rows


def _columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """Of the rows that have the commonest width."""
    widths = Counter(map(len, reversed(rows))).most_common(1)
    return list(zip(*(row for row in rows if len(row) == widths[0][0]), strict=True))


def _below_title(source: Source, separator: str, columns: list[tuple[str, ...]], tag: int) -> int:
    """A title has several words, and cannot be a token's row."""
    has_spans, below = sum(map(_is_span_tag, columns[tag])) > 0.8 * len(columns[tag]), 0
    for index, line in enumerate(source.head[:TITLE_LINES]):
        if not (row := cells(line, separator)):
            continue
        fits = len(row) == len(columns) and (not has_spans or _is_span_tag(row[tag]) or row[tag] == NO_TAG)
        if (
            fits
            or line.startswith(("#", DOCUMENT_START))
            or " " not in line.strip()
            or any(map(_SPAN_TAG.fullmatch, row))
        ):
            break
        source.warn("{} lines above the first token are taken for a title.", 1, index + 1)
        below = index + 1
    return below


def _header(lines: Sequence[str], separator: str) -> tuple[int, list[str]]:
    for index, line in enumerate(lines[:TITLE_LINES]):
        names = [cell.lower() for cell in cells(line, separator)]
        if (
            _TOKEN_NAMES.intersection(names)
            and any(map(_ABOUT_TAGS.fullmatch, names))
            and not line.startswith("#")
            and not any(map(has_prefix, names))
        ):
            return index + 1, names
    return 0, []


def _counts_up(column: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in column if cell.isdecimal() and len(cell) < 10]
    steps = sum(number in (0, 1, previous + 1) for previous, number in zip([0, *numbers], numbers, strict=False))
    return steps > 0.9 * len(column)


def _chosen(source: Source, choice: int | str | None, header: list[str], width: int) -> int | None:
    if choice is None:
        return None
    names = {str(number + 1): number for number in range(width)} | {name: i for i, name in enumerate(header)}
    if str(choice).lower() not in names:
        raise source.error(f"there is no column {choice!r}. Choose one of: {', '.join(names)}.")
    return names[str(choice).lower()]


def _tag_column(source: Source, columns: list[tuple[str, ...]], token: int, header: list[str]) -> int | None:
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
        raise source.error(
            f"none of its {len(columns)} columns holds tags such as O and B-PER. If this is a column file, choose the "
            "tags' column with data.tag_column or --tag-column (from 1). For running text, set --format text.",
        )
    sparse = [i for i in tagged if marked[i] and 2 * outside[i] > size]
    return max(sparse, key=marked.__getitem__) if sparse else tagged[-1]
