"""Term lists as files: tables, plain lists, and spaCy's and Prodigy's patterns."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from alner.corpus import Sentence
from alner.corpus.files.options import ReadOptions
from alner.corpus.files.source import Source
from alner.corpus.files.table_rows import SEPARATORS, rows_of
from alner.corpus.words import text_keys
from alner.errors import AlnerError, FileError
from alner.hints.terms import UNTYPED, Term, Terms, name_of
from alner.spreadsheets import as_text, unescaped
from alner.storage import replacing, user_path


class Entry(NamedTuple):
    """One term of a file."""

    line: int
    term: Term
    type: str
    sources: str = ""
    """In an exported list, the hashes of the sentences that it is from."""
    concept: str = ""


Found = Iterator[Entry]

_TERM_COLUMNS = ("term", "terms", "name", "names", "pattern", "phrase", "mention", "text", "word", "entity")
_TYPE_COLUMNS = ("type", "label", "entitytype", "category", "class", "tag")
_ID_COLUMNS = ("concept", "conceptid", "id", "cui", "identifier", "kbid", "code")
_SOURCES_COLUMN = "sentence_hashes"
_SOURCE = re.compile(r"#([0-9a-f]{16})\b")  # with a mark in front, so that no spreadsheet takes it for a number
_MAX_SOURCES = 8  # of one name. A name with more is hardly ever in the scored sentences alone.
_FENCE = "```"  # around a list that was copied from Markdown
_TOP = 10  # rows, among which the header may stand
_SAMPLE = 200  # rows


def read_terms(path: str | Path, type: str | None = None, *, name: str | None = None, encoding: str = "utf-8") -> Terms:
    """Read a list of names and patterns.

    Args:
        path: A table (CSV, TSV or xlsx) with the columns `term`, `type` and perhaps `id`; a file with one term a line;
            or spaCy's or Prodigy's patterns, as JSON Lines. A regular expression stands between slashes.
        type: That of the terms for which the file gives none. A learner with only one type needs none.
        name: The hint's name. The default is the file's.
        encoding: That of a text file.

    Raises:
        FileError: If it cannot be read. The message names the file, the line and a remedy.

    Examples:
        >>> learner = ActiveLearner(pool, ["Disease"], hints=[read_terms("diseases.txt")])
    """
    source = Source(user_path(path), ReadOptions(encoding=encoding))
    if not source.path.is_file():
        raise source.error(f"there is no such file. Check the path; a relative one starts from {Path.cwd()}.")
    line: int | None = None
    sources: dict[str, list[int]] = {}

    def entries() -> Iterator[tuple[Term, str, str]]:
        nonlocal line
        is_json = source.suffix in (".json", ".jsonl") or source.start.startswith(('{"', '[{"'))
        for line, term, label, hashes, concept in _of_patterns(source) if is_json else _of_table(source):  # noqa: B007
            if keys := [int.from_bytes(bytes.fromhex(each), signed=True) for each in _SOURCE.findall(hashes)]:
                sources.setdefault(name_of(str(term)), []).extend(keys)
            yield term, label or type or UNTYPED, concept

    try:
        terms = Terms(entries(), name or source.path.name)
    except FileError:
        raise
    except AlnerError as error:
        raise source.error(f"{str(error)[0].lower()}{str(error)[1:]}", line) from None
    terms.note_sources(sources)
    return terms


def write_terms(sentences: Iterable[Sentence], path: str | Path) -> int:
    """Write the mentions of labelled `sentences` to the CSV file `path`, as a list that `read_terms` reads.

    Each mention has its commonest type and its count, and the commonest comes first. It also has the hashes of the
    sentences that it is from, so that no score on those counts it. The audit's sentences are left out.

    Returns:
        The number of terms.
    """
    types_of: defaultdict[str, Counter[str]] = defaultdict(Counter)
    sources: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for sentence in sentences:
        if sentence.document.provenance.audit:
            continue
        for start, end, label in sentence.spans:
            if sentence.document.source_at(sentence.start + start) in ("person", "imported"):
                term = " ".join(sentence.text[start:end].split())
                types_of[term][label] += 1
                sources[term][text_keys([sentence.text]).item()] = None
    rows = sorted(((term, *types.most_common(1)[0]) for term, types in types_of.items()), key=lambda r: (-r[2], r[0]))
    with replacing(user_path(path)) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["term", "type", "count", _SOURCES_COLUMN])
        for term, label, count in rows:
            hashes = " ".join(f"#{key.to_bytes(8, signed=True).hex()}" for key in islice(sources[term], _MAX_SOURCES))
            writer.writerow([as_text(_as_a_name(term)), as_text(label), count, hashes])
    return len(rows)


def _as_a_name(mention: str) -> str:
    """A mention between slashes would be read as a regular expression, so it becomes one that matches only itself."""
    return f"/{re.escape(mention)}/" if len(mention) > 2 and mention[0] == mention[-1] == "/" else mention


def _of_patterns(source: Source) -> Found:
    for line, record in source.records():
        fields = {key.strip().lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
        term = next((fields[key] for key in _TERM_COLUMNS if key in fields), None)
        label = next((fields[key] for key in _TYPE_COLUMNS if key in fields), UNTYPED)
        concept = next((fields[key] for key in _ID_COLUMNS if key in fields), None)
        if not isinstance(term, str | list) or not isinstance(label, str):
            raise source.error('this is no pattern. Write one as {"label": "City", "pattern": "Oslo"}.', line)
        yield Entry(
            line, term if isinstance(term, str) else _as_name(term) or term, label.strip(), concept=str(concept or "")
        )


def _as_name(steps: list[Any]) -> str | None:
    """The name that a token pattern spells out, if it does no more. There may be a million of those."""
    words = []
    for step in steps:
        if not isinstance(step, dict) or len(step) != 1:
            return None
        [(attribute, word)] = step.items()
        if attribute.upper() not in ("LOWER", "TEXT", "ORTH") or not isinstance(word, str):
            return None
        words.append(word)
    return _as_a_name(" ".join(words))


def _of_table(source: Source) -> Found:
    separators = "," if source.suffix == ".xlsx" else SEPARATORS
    samples = {separator: _first_rows(source, separator) for separator in separators}
    for separator, rows in samples.items():
        for line, cells in rows[:_TOP]:
            term, label = _column(cells, _TERM_COLUMNS), _column(cells, _TYPE_COLUMNS)
            if term is not None and label is not None:
                return _of_columns(source, separator, line, term, label)
    for separator, rows in samples.items():
        if rows and len(rows[0][1]) > 1 and (term := _column(rows[0][1], _TERM_COLUMNS[:4])) is not None:
            return _of_columns(source, separator, rows[0][0], term, None)
        table = [cells for _, cells in rows]
        widths = {sum(map(bool, cells)) for cells in table}
        is_no_part_of_a_name = separator == "\t" or source.suffix == ".xlsx"
        is_plain = not is_no_part_of_a_name and source.suffix in ("", ".txt")
        if _are_pairs(table, is_plain) or (is_no_part_of_a_name and widths == {1, 2}):
            return _of_columns(source, separator, rows[0][0] if _heads_the_types(table) else 0, 0, 1)
        is_regular = not is_plain and len(table) > 2 and len(widths) == 1
        if max(widths, default=0) > 2 and (is_no_part_of_a_name or is_regular):
            raise source.error("it is not clear which column has the terms. Head it `term`, and the types' `type`.")
    return _of_lines(source)


def _heads_the_types(rows: list[list[str]]) -> bool:
    """Whether the first of some pairs is a header such as `Drug,Type`, and not a term of a type with such a name."""
    heading = rows[0][1:2]
    return _column(heading, _TYPE_COLUMNS) is not None and len(rows) > 1 and all(r[1:2] != heading for r in rows[1:])


def _first_rows(source: Source, separator: str) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    lines = enumerate(source.head, 1)
    with suppress(FileError):  # under another separator, or as plain lines, the quotation marks may be right
        rows.extend(islice(rows_of(source, lines, separator), _SAMPLE))
    return rows


def _column(cells: list[str], names: tuple[str, ...]) -> int | None:
    headings = [re.sub(r"[\s_-]", "", cell.lower()) for cell in cells]
    return next((headings.index(name) for name in names if name in headings), None)


def _are_pairs(rows: list[list[str]], is_plain: bool) -> bool:
    """Whether rows without a header are a term and a type each. In plain text, a comma may be part of a name."""
    pairs = sum(sum(map(bool, cells)) == 2 for cells in rows)
    cuts_a_pattern = any(cells[0].startswith("/") and not cells[0].endswith("/") for cells in rows)
    if not rows or pairs < 0.9 * len(rows) or cuts_a_pattern:
        return False
    return not is_plain or len({cells[-1] for cells in rows}) < len(rows)


def _of_columns(source: Source, separator: str, header: int, term: int, label: int | None) -> Found:
    lines = (pair for pair in source.lines() if pair[0] > header)
    headings = next(cells for line, cells in _first_rows(source, separator) if line >= header)
    width = len(headings)
    sources = _column(headings, (_SOURCES_COLUMN.replace("_", ""),))
    concept = _column(headings, _ID_COLUMNS) if header else None
    for line, cells in rows_of(source, lines, separator):
        if any(cells[max(width, 2) :]):
            raise source.error(
                f"this row has too many cells. Put quotation marks around a term with {separator!r}.", line
            )
        cells += [""] * (max(width, 2) - len(cells))
        if cells[term]:
            its_type = UNTYPED if label is None else unescaped(cells[label])
            further = ("" if column is None else cells[column] for column in (sources, concept))
            yield Entry(line, unescaped(cells[term]), its_type, *further)


def _of_lines(source: Source) -> Found:
    """One term a line. A spreadsheet may have put quotation marks around it, and empty cells after it."""
    is_table = source.suffix in (".csv", ".tsv", ".xlsx")
    terms = ((line, _cell(text) if is_table else text.strip()) for line, text in source.lines())
    filled = ((line, term) for line, term in terms if term and not term.startswith(_FENCE))
    top = list(islice(filled, _TOP))
    header = next((place for place, (_, term) in enumerate(top[:3]) if term.lower() in _TERM_COLUMNS[:4]), -1)
    is_header = header == 0 or (header > 0 and top[header][1].lower() in _TERM_COLUMNS[:2])
    return (Entry(line, term, UNTYPED) for line, term in chain(top[header + 1 :] if is_header else top, filled))


def _cell(text: str) -> str:
    text = text.strip().rstrip(",;")
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return unescaped(text[1:-1].replace('""', '"').strip() if is_quoted else text)
