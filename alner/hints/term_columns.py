"""Which columns of a table hold a list's terms, types and ids."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode
from typing import NamedTuple

from alner.corpus.files.source import Source
from alner.corpus.files.table_layout import SUFFIXES, TITLE_LINES
from alner.corpus.files.table_rows import SEPARATORS, rows_of
from alner.errors import FileError
from alner.policy.type_maps import same_name

TERM_HEADINGS = (
    "term",
    "terms",
    "name",
    "names",
    "pattern",
    "phrase",
    "mention",
    "text",
    "word",
    "literal",
    "value",
    "entity",
)
TYPE_HEADINGS = ("type", "label", "entitytype", "category", "class", "tag", "semantictype")
ID_HEADINGS = ("concept", "conceptid", "id", "cui", "identifier", "kbid", "code")
SYNONYM_HEADING = re.compile(
    r"\w*(?:synonyms?|alias(?:es|symbols?|names?)?|variants|abbreviations?|acronyms?|(?:alt\w*|other|brand|trade)(?:name|label)s?)\d*"
)
WHOLE_LINE = "line"
"""In place of a column of terms: the file is no table."""
SOURCES_HEADING = "sentence_hashes"
ENDS_A_NAME = re.compile(r"(?i)(?:inc|llc|llp|ltd|plc|co|corp|gmbh|ag|s\.?a|l\.?p|n\.?[av]|jr|sr|i+|m\.?d|ph\.?d)\.?")
"""What may follow a comma in a name."""

_ID = re.compile(r"\d+(?:\.\d+)*|[A-Za-z]{1,12}[:_-]?\d{2,}[\w.]*|[A-Za-z]+:\S+|Q\d+")
_LIKE_NAME = re.compile(r"(?i:(?<!type)[\s_-](?:name|term))s?$|[a-z](?:Name|Term)s?$")
_SAMPLE = 200  # rows
_FEW = 3  # rows, in which a type need not repeat

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


class Choice(NamedTuple):
    """What a user has said of the columns, by their headings or their numbers from 1. `read_terms` explains it."""

    terms: str = ""
    type: str = ""
    id: str = ""
    per_type: bool = False


@dataclass(frozen=True)
class Columns:
    """The layout of a list. Columns count from 0."""

    separator: str
    header: int
    """Its line, or 0 if there is none."""
    headings: list[str]
    terms: list[int]
    synonyms: list[int] = field(default_factory=list)
    """Those whose cells may have several terms."""
    type: int | None = None
    id: int | None = None
    sources: int | None = None
    per_type: bool = False
    """Whether the heading of each column of terms is their type."""

    def __str__(self) -> str:
        roles: dict[str, Sequence[int | None]]
        roles = {"terms": self.terms, "synonyms": self.synonyms, "types": [self.type], "ids": [self.id]}
        named = {role: [self._name(each) for each in own if each is not None] for role, own in roles.items()}
        said = "; ".join(f"{role} in {', '.join(names)}" for role, names in named.items() if names)
        return f"{said}, each of the type that heads it" if self.per_type else said

    def _name(self, column: int) -> str:
        return f"the column `{self.headings[column]}`" if self.header else f"column {column + 1}"


def columns_of(source: Source, choice: Choice, types: Sequence[str]) -> Columns | None:
    """Give a table's layout, or None if each line is one term. The known `types` help to tell their column.

    Raises:
        FileError: If it is a table, and it is not clear which column has the terms.
    """
    if choice.terms.lower() == WHOLE_LINE:
        return None
    samples = {each: _first_rows(source, each) for each in ("," if source.suffix == ".xlsx" else SEPARATORS)}
    tables = {each: rows for each, rows in samples.items() if any(len(cells) > 1 for _, cells in rows)}
    is_chosen = bool(choice.terms or choice.per_type)
    by_merit = sorted(tables, key=lambda each: not _is_table(source, each, tables[each]))
    for separator in by_merit or (list(samples)[:1] if is_chosen else []):
        rows = samples[separator]
        for place in range(min(len(rows), TITLE_LINES)):
            if _may_be_header(rows, place) and (found := _by_headings(source, separator, rows[place:], choice, types)):
                return found
    for separator, rows in tables.items():
        if _is_table(source, separator, rows) and (found := _by_content(source, separator, rows, choice, types)):
            return found
    if choice.terms.strip() not in ("", "1"):
        raise _unclear(source, f"there is no column {choice.terms!r}", next(iter(tables.values()), [(1, [""])])[0][1])
    return None


def type_named(heading: str, types: Sequence[str]) -> str | None:
    """Give the type that the heading of a column or a sheet names, perhaps in the plural."""
    return same_name(heading, types) or same_name(heading.removesuffix("s"), types)


def heading_of(cell: str) -> str:
    """Give a heading without its letter case, spaces and other marks."""
    return re.sub(r"[\W_]", "", cell.lower())


def _first_rows(source: Source, separator: str) -> list[Row]:
    rows: list[Row] = []
    lines = enumerate(source.head, 1)
    with suppress(FileError):  # under another separator, or as plain lines, the quotation marks may be right
        rows.extend(islice(rows_of(source, lines, separator), _SAMPLE))
    return rows


def _is_table(source: Source, separator: str, rows: list[Row]) -> bool:
    """A tab is no part of a name, and another separator is none if most rows have it outside any pattern."""
    if separator == "\t" or source.suffix == ".xlsx":
        return True
    split = (cells for _, cells in rows if len(cells) > 1)
    return sum(cells[0].endswith("/") or not cells[0].startswith("/") for cells in split) > len(rows) / 2


def _may_be_header(rows: list[Row], place: int) -> bool:
    """Only narrower titles stand above a header, most rows below it are split too, and none repeats a heading."""
    cells, below = rows[place][1], [each for _, each in rows[place + 1 :]]
    filled = sum(map(bool, cells))
    if any(sum(map(bool, above)) >= max(filled, 2) for _, above in rows[:place]):
        return False
    if filled < 2:
        return not any(sum(map(bool, each)) > 1 for each in below[:1])
    if place and 2 * sum(len(each) > 1 for each in below) < len(below):
        return False
    repeats = (each for each in below if each != cells)
    return not any(own and own == other for each in repeats for own, other in zip(cells, each, strict=False))


def _by_headings(
    source: Source, separator: str, rows: list[Row], choice: Choice, types: Sequence[str]
) -> Columns | None:
    """The layout, if the first of these rows is a header that says something."""
    (line, cells), values = rows[0], _values(rows[1:], len(rows[0][1]))
    headings = [heading_of(cell) for cell in cells]
    filled = [column for column, cell in enumerate(cells) if cell]
    named_types = [type_named(cells[column], types) for column in filled]
    if choice.per_type or (not choice.terms and len(filled) > 1 and all(named_types)):
        own = [type_named(cell, types) or cell for cell in cells]
        return Columns(separator, line, own, _chosen(choice.terms, headings, source) or filled, per_type=True)

    known = _column_of_types(values, filled, types) if len(filled) > 1 else None
    if known is not None and same_name(cells[known], types):
        return None
    free = [column for column in filled if column != known]

    def first(names: Sequence[str]) -> int | None:
        return next((column for name in names for column in free if headings[column] == name), None)

    its_type, its_id = first(TYPE_HEADINGS), first(ID_HEADINGS)
    term = first(TERM_HEADINGS if len(filled) > 1 else TERM_HEADINGS[:4])
    synonyms = [column for column in free if SYNONYM_HEADING.fullmatch(headings[column])]
    like_names = [column for column in free if _LIKE_NAME.search(cells[column]) and column not in synonyms]
    by_name = [given for given in choice[:3] if given and not re.fullmatch(r"[\d, ]+", str(given))]
    heads_types = known is not None and _are_all_types(values[known], types)
    has_known_heading = term is not None or (len(filled) > 1 and (heads_types or {its_type, its_id} != {None}))
    if not (
        _chosen(str(by_name[0]), headings)
        if by_name
        else has_known_heading or (len(filled) > 1 and (synonyms or like_names))
    ):
        return None
    is_an_ontology = term is None and not like_names and (its_id is not None or bool(synonyms))
    label = first(["label"])
    if is_an_ontology and label is not None and len(set(values[label])) == len(values[label]):
        term, its_type = label, first([name for name in TYPE_HEADINGS if name != "label"])
    its_type = next(iter(_chosen(choice.type, headings, source)), its_type if known is None else known)
    its_id = next(iter(_chosen(choice.id, headings, source)), its_id)
    rest = [column for column in filled if column not in (its_type, its_id, *synonyms)]
    terms = _chosen(choice.terms, headings, source) or ([term] if term in rest else like_names or rest)
    if len(terms) != 1 and not choice.terms:
        raise _unclear(source, "it is not clear which column has the terms", cells)
    synonyms = [column for column in (terms if choice.terms else synonyms) if column in synonyms]
    terms = [column for column in terms if column not in synonyms]
    return Columns(separator, line, cells, terms, synonyms, its_type, its_id, first([heading_of(SOURCES_HEADING)]))


def _by_content(
    source: Source, separator: str, rows: list[Row], choice: Choice, types: Sequence[str]
) -> Columns | None:
    """The layout of a table without a known header, or None if its commas are parts of names."""
    widths = [len(cells) for _, cells in rows if len(cells) > 1]
    values = _values(rows, max(widths) if separator == "\t" else mode(widths))
    unnamed = [""] * len(values)
    terms = _chosen(choice.terms, unnamed, source)
    its_type, its_id = (next(iter(_chosen(given, unnamed, source)), None) for given in (choice.type, choice.id))
    free = [column for column, own in enumerate(values) if own and column not in (its_type, its_id, *terms)]
    if its_type is None and len(free) + len(terms) > 1:
        its_type = _column_of_types(values, free, types)
    if terms:
        return Columns(separator, 0, unnamed, terms, type=its_type, id=its_id)
    if its_type is None and separator == "," and _has_commas_in_names(source, values, types):
        return None

    ids = [column for column in free if all(map(_ID.fullmatch, values[column][len(values[column]) > 1 :]))]
    words = [column for column in free if column not in (its_type, *ids)]
    has_header = any(not _ID.fullmatch(values[column][0]) for column in ids)
    if its_type is None and words and len(free) > 1:
        its_type = _repeating(values, words)
    is_plain = source.suffix not in SUFFIXES and separator != "\t"
    if its_type is None and len(words) == 2 and len(rows) <= _FEW and not is_plain and not has_header:
        its_type = words[1]
    if its_type is None and is_plain and separator == "," and not (ids and len(words) == 1):
        return None
    terms = [column for column in words if column != its_type] or ids[:1]
    if len(terms) != 1:
        raise _unclear(source, "it is not clear which column has the terms", rows[0][1])
    counts = [column for column in ids if column > terms[0] and all(map(str.isdecimal, values[column][1:]))]
    if its_id is None:
        its_id = next((column for column in ids if column not in (*counts, *terms)), None)
    if any(not _ID.fullmatch(values[column][0]) for column in ids if column not in terms):
        return Columns(separator, rows[0][0], [*rows[0][1], *unnamed][: len(values)], terms, type=its_type, id=its_id)
    return Columns(separator, 0, unnamed, terms, type=its_type, id=its_id)


def _values(rows: list[Row], width: int) -> list[list[str]]:
    """Each column's cells that are not empty."""
    return [[cells[column] for _, cells in rows if any(cells[column : column + 1])] for column in range(width)]


def _column_of_types(values: list[list[str]], among: list[int], types: Sequence[str]) -> int | None:
    """The first in which at least half of the cells are known types."""
    shares = ((column, [same_name(cell, types) for cell in values[column]]) for column in among)
    return next((column for column, known in shares if known and 2 * known.count(None) <= len(known)), None)


def _are_all_types(cells: list[str], types: Sequence[str]) -> bool:
    """Only then is a cell above them a heading, and not one more type that is new."""
    return len(cells) > 1 and all(same_name(cell, types) for cell in cells)


def _repeating(values: list[list[str]], words: list[int]) -> int | None:
    """The column of words that repeats itself as types do. If it is the only one, it must do so a lot."""
    fewest = min(reversed(words), key=lambda column: len(set(values[column])))
    distinct, cells = len(set(values[fewest])), len(values[fewest])
    return fewest if distinct < cells and (len(words) > 1 or 2 * distinct <= cells) else None


def _has_commas_in_names(source: Source, values: list[list[str]], types: Sequence[str]) -> bool:
    """For rows without a known type. Firms' forms tell; and in plain text, so do chemicals' numbers and spaces."""
    if 2 * sum(map(bool, map(ENDS_A_NAME.fullmatch, values[-1]))) > len(values[-1]):
        return True
    sign = re.compile(r"\d,\d|, " if types else r"\d,\d")
    lines = [line for line in source.head[:_SAMPLE] if "," in line]
    return source.suffix not in SUFFIXES and 2 * sum(bool(sign.search(line)) for line in lines) > len(lines)


def _chosen(given: str, headings: list[str], source: Source | None = None) -> list[int]:
    """The columns that are given, with commas between them. One that is missing is an error of the `source`, if any."""
    places = {str(column + 1): column for column in range(len(headings))} | {h: c for c, h in enumerate(headings) if h}
    wanted = [heading_of(name) for name in given.split(",") if name.strip()]
    if all(name in places for name in wanted):
        return [places[name] for name in wanted]
    if source:
        raise source.error(f"there is no column {given!r}. Give a heading, or a number from 1 to {len(headings)}.")
    return []


def _unclear(source: Source, problem: str, cells: list[str]) -> FileError:
    listed = ", ".join(f"{number} ({cell:.30})" for number, cell in enumerate(cells[:20], 1) if cell)
    return source.error(
        f"{problem}. Set --term-column to one or more of {listed}, and perhaps --type-column and --id-column. "
        "If each column is headed by the type of its terms, give --column-per-type. "
        "If each line is one term, set --term-column to line."
    )
