"""Which columns of a table hold a list's terms, types and ids."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import NamedTuple

from alner.corpus.files.source import Source
from alner.corpus.files.table_layout import SUFFIXES, TITLE_LINES
from alner.corpus.files.table_rows import SEPARATORS, rows_of
from alner.errors import FileError
from alner.policy.type_maps import same_name

TERM_HEADINGS = ("term", "terms", "name", "names", "pattern", "phrase", "mention", "text", "word", "entity", "literal")
TYPE_HEADINGS = ("type", "label", "entitytype", "category", "class", "tag", "semantictype")
ID_HEADINGS = ("concept", "conceptid", "id", "cui", "identifier", "kbid", "code")
SYNONYM_HEADING = re.compile(
    r"\w*(?:synonyms?|alias(?:es)?|variants|abbreviations?|acronyms?|(?:alt\w*|other|brand|trade)(?:name|label)s?)\d*"
)
SOURCES_HEADING = "sentence_hashes"
ENDS_A_NAME = re.compile(r"(?i)(?:inc|llc|llp|ltd|plc|co|corp|gmbh|ag|s\.?a|l\.?p|n\.?[av]|jr|sr|i+|m\.?d|ph\.?d)\.?")
"""What may follow a comma in a name."""

_ID = re.compile(r"\d+(?:\.\d+)*|[A-Za-z]{1,12}[:_-]?\d{2,}[\w.]*|[A-Za-z]+:\S+|Q\d+")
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
    samples = {each: _first_rows(source, each) for each in ("," if source.suffix == ".xlsx" else SEPARATORS)}
    tables = {each: rows for each, rows in samples.items() if any(len(cells) > 1 for _, cells in rows)}
    is_chosen = bool(choice.terms or choice.per_type)
    by_width = sorted(tables, key=lambda each: not _is_table(source, each, tables[each]))
    for separator in by_width or (list(samples)[:1] if is_chosen else []):
        for place, row in enumerate(samples[separator][:TITLE_LINES]):
            others = [cells for _, cells in (*samples[separator][place + 1 :], *samples[separator][:place])]
            if columns := _by_headings(source, separator, row, others, choice, types):
                return columns
    for separator, rows in tables.items():
        if _is_table(source, separator, rows) and (columns := _by_content(source, separator, rows, choice, types)):
            return columns
    if choice.terms and choice.terms.strip() != "1":
        raise _unclear(source, f"there is no column {choice.terms!r}", next(iter(tables.values()), [(1, [""])])[0][1])
    return None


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
    """A tab is no part of a name, and another separator is none if nearly every row has as many."""
    if separator == "\t" or source.suffix == ".xlsx":
        return True
    widths = [len(cells) for _, cells in rows]
    cuts_a_pattern = any(cells[0].startswith("/") and not cells[0].endswith("/") for _, cells in rows)
    return (
        widths[-1] > 1
        and widths.count(widths[-1]) >= min(0.9 * len(rows), len(rows) - (len(rows) > _FEW))
        and not cuts_a_pattern
    )


def _by_headings(
    source: Source, separator: str, row: Row, others: list[list[str]], choice: Choice, types: Sequence[str]
) -> Columns | None:
    """The layout, if this row is the header. The `others` start with the row below it."""
    line, cells = row
    headings = [heading_of(cell) for cell in cells]
    filled = [column for column, cell in enumerate(cells) if cell]
    if len(filled) < 2 and any(sum(map(bool, each)) > 1 for each in others[:1]):
        return None  # it is a title
    if choice.per_type or (not choice.terms and len(filled) > 1 and all(same_name(cells[c], types) for c in filled)):
        return Columns(separator, line, cells, _chosen(choice.terms, headings) or filled, per_type=True)

    def first(names: Sequence[str]) -> int | None:
        """A heading that comes again in its column is a value."""
        found = (headings.index(name) for name in names if name in headings)
        return next((c for c in found if all(each[c : c + 1] != [cells[c]] for each in others)), None)

    its_type, its_id = first(TYPE_HEADINGS), first(ID_HEADINGS)
    synonyms = [column for column, heading in enumerate(headings) if SYNONYM_HEADING.fullmatch(heading)]
    like_names = [c for c, each in enumerate(headings) if each.endswith(("name", "term")) and c not in synonyms]
    term = first(TERM_HEADINGS if len(filled) > 1 else TERM_HEADINGS[:4])
    is_named = bool(choice.terms) and not re.fullmatch(r"[\d, ]+", choice.terms)
    is_header = bool(_chosen(choice.terms, headings)) if is_named else (term, its_type, its_id) != (None,) * 3
    if not is_header and (is_named or not (len(filled) > 1 and (synonyms or like_names) and line <= _FEW)):
        return None
    if term is None and len(filled) < 2 and not is_named:
        return None
    its_type = next(iter(_chosen(choice.type, headings, source)), its_type)
    its_id = next(iter(_chosen(choice.id, headings, source)), its_id)
    rest = [column for column in filled if column not in (its_type, its_id, *synonyms)]
    terms = _chosen(choice.terms, headings, source) or ([term] if term is not None else like_names or rest)
    if not terms and its_type is not None and headings[its_type] == "label":  # as ontologies call a name
        terms, its_type = [its_type], None
    if not choice.terms and len(terms) != 1:
        raise _unclear(source, "it is not clear which column has the terms", cells)
    synonyms = [column for column in (terms if choice.terms else synonyms) if column in synonyms]
    terms = [column for column in terms if column not in synonyms]
    return Columns(separator, line, cells, terms, synonyms, its_type, its_id, first([heading_of(SOURCES_HEADING)]))


def _by_content(
    source: Source, separator: str, rows: list[Row], choice: Choice, types: Sequence[str]
) -> Columns | None:
    """The layout of a table without a known header, or None if its commas are parts of names."""
    cells = [[cell for cell in column if cell] for column in zip_longest(*(each for _, each in rows), fillvalue="")]
    numbers = [""] * len(cells)
    layout = Columns(separator, 0, numbers, _chosen(choice.terms, numbers, source))
    its_type, its_id = (next(iter(_chosen(given, numbers, source)), None) for given in (choice.type, choice.id))
    free = [column for column, own in enumerate(cells) if own and column not in (its_type, its_id, *layout.terms)]
    known = [c for c in free if 2 * sum(bool(same_name(cell, types)) for cell in cells[c]) >= len(cells[c])]
    its_type = next(iter(known), None) if its_type is None and len(free) + len(layout.terms) > 1 else its_type
    if choice.terms:
        return replace(layout, type=its_type, id=its_id)
    ids = [column for column in free if all(map(_ID.fullmatch, cells[column][len(cells[column]) > 1 :]))]
    has_header = any(not _ID.fullmatch(cells[column][0]) for column in ids)
    words = [column for column in free if column not in (its_type, *ids)]
    is_plain = source.suffix not in SUFFIXES and separator != "\t"
    if separator == "," and its_type is None and sum(map(bool, map(ENDS_A_NAME.fullmatch, cells[-1]))) > len(rows) / 2:
        return None
    if its_type is None and words and len(free) > 1:
        fewest = min(reversed(words), key=lambda column: len(set(cells[column])))
        repeats = len(set(cells[fewest])) < len(cells[fewest]) and (
            len(words) > 1 or 2 * len(set(cells[fewest])) <= len(rows)
        )
        is_short = len(words) == 2 and len(rows) <= _FEW and not is_plain and not has_header
        its_type = fewest if repeats or (is_short and fewest == words[1]) else words[1] if is_short else None
    if its_type is None and is_plain and separator == "," and not (ids and len(words) == 1):
        return None
    terms = [column for column in words if column != its_type] or ids[:1]
    if len(terms) != 1:
        raise _unclear(source, "it is not clear which column has the terms", rows[0][1])
    is_a_count = [all(map(str.isdecimal, cells[column][1:])) and column > terms[0] for column in ids]
    ids = [column for column, counts in zip(ids, is_a_count, strict=True) if not counts and column not in terms]
    layout = replace(layout, terms=terms, type=its_type, id=next(iter(ids), None) if its_id is None else its_id)
    return replace(layout, header=rows[0][0], headings=[*rows[0][1], *numbers][: len(cells)]) if has_header else layout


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
        "If each column is headed by the type of its terms, give --column-per-type."
    )
