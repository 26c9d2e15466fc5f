"""Term lists as files: tables, plain lists, JSON, OBO, and spaCy's and Prodigy's patterns."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from alner.corpus import Sentence
from alner.corpus.files import records, shapes, sheets
from alner.corpus.files.options import ReadOptions
from alner.corpus.files.source import Source
from alner.corpus.files.table_rows import rows_of
from alner.corpus.language import AUTO
from alner.corpus.words import text_keys
from alner.errors import AlnerError, FileError
from alner.hints import term_columns
from alner.hints.patterns import is_expression
from alner.hints.term_columns import ID_HEADINGS, SYNONYM_HEADING, TERM_HEADINGS, TYPE_HEADINGS, Choice, Columns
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

_SOURCE = re.compile(r"#([0-9a-f]{16})\b")  # with a mark in front, so that no spreadsheet takes it for a number
_MAX_SOURCES = 8  # of one name. A name with more is hardly ever in the scored sentences alone.
_FENCE = "```"  # around a list that was copied from Markdown
_BETWEEN_SYNONYMS = re.compile(r"[|;\n]")
_AFTER_A_SYNONYM = re.compile(
    rf"(?:(?<!\d),|,(?!\d))(?! ?(?:{term_columns.ENDS_A_NAME.pattern[4:]})(?:,|$))", re.IGNORECASE
)
_NO_SYNONYM = ("", "-", "n/a", "none", "null")
_IN_OBO = re.compile(r'(?:name: (?P<name>.*)|synonym: "(?P<synonym>.*)" EXACT\b.*)')


def read_terms(
    path: str | Path,
    type: str | None = None,
    *,
    name: str | None = None,
    types: Sequence[str] = (),
    term_column: int | str | None = None,
    type_column: int | str | None = None,
    id_column: int | str | None = None,
    column_per_type: bool = False,
    sheet: int | str | None = None,
    encoding: str = AUTO,
    language: str = AUTO,
) -> Terms:
    """Read a list of names and patterns. What is None is recognised from the file.

    Args:
        path: A table (CSV, TSV or xlsx); a file with one term a line; JSON; an OBO ontology; or spaCy's or Prodigy's
            patterns, as JSON Lines. A regular expression stands between slashes.
        type: That of the terms for which the file gives none. A learner with only one type needs none.
        name: The hint's name. The default is the file's.
        types: Those that the list is for, if they are known. They tell which column or sheet names a type.
        term_column: A table's column of terms, by its heading or its number from 1. Commas separate several.
            With `line`, each line is one term, whatever it holds.
        type_column: Its column of types, likewise.
        id_column: Its column of concept ids, likewise.
        column_per_type: Whether each column holds terms, and is headed by their type.
        sheet: The one sheet of a workbook to read, by name or by number from 1. The default is all.
        encoding: That of a text file.
        language: That of the text, which tells the encoding of a file that is not in Unicode.

    Raises:
        FileError: If it cannot be read. The message names the file, the line and a remedy.

    Examples:
        >>> learner = ActiveLearner(pool, ["Disease"], hints=[read_terms("diseases.txt")])
    """
    source = Source(user_path(path), ReadOptions(encoding=encoding, language=language, sheet=sheet))
    if not source.path.is_file():
        raise source.error(f"there is no such file. Check the path; a relative one starts from {Path.cwd()}.")
    choice = Choice(str(term_column or ""), str(type_column or ""), str(id_column or ""), column_per_type)
    line: int | None = None
    sources: dict[str, list[int]] = {}

    def entries() -> Iterator[tuple[Term, str, str]]:
        nonlocal line
        for line, term, label, hashes, concept in _of_any(source, choice, [*types, *filter(None, [type])]):  # noqa: B007
            if hashes and (keys := [int.from_bytes(bytes.fromhex(h), signed=True) for h in _SOURCE.findall(hashes)]):
                sources.setdefault(name_of(str(term)), []).extend(keys)
            yield term, label or type or UNTYPED, concept

    try:
        terms = Terms(entries(), name or source.path.name)
    except FileError:
        raise
    except AlnerError as error:
        raise source.error(f"{str(error)[0].lower()}{str(error)[1:]}", line) from None
    terms.note_sources(sources)
    terms.read_as = list(source.notes.choices)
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
        writer.writerow(["term", "type", "count", term_columns.SOURCES_HEADING])
        for term, label, count in rows:
            hashes = " ".join(f"#{key.to_bytes(8, signed=True).hex()}" for key in islice(sources[term], _MAX_SOURCES))
            writer.writerow([as_text(_as_a_name(term)), as_text(label), count, hashes])
    return len(rows)


def _as_a_name(mention: str) -> str:
    """A mention between slashes would be read as a regular expression, so it becomes one that matches only itself."""
    return f"/{re.escape(mention)}/" if is_expression(mention) else mention


def _of_any(source: Source, choice: Choice, types: list[str]) -> Found:
    if source.suffix == ".xlsx":
        return _of_workbook(source, choice, types)
    if source.suffix in (".json", ".jsonl") or source.start.startswith(('{"', '[{"', '["')):
        return _of_json(source, choice)
    if "[Term]" in source.head:
        return _of_obo(source)
    return _of_table(source, term_columns.columns_of(source, choice, types))


def _of_json(source: Source, choice: Choice) -> Found:
    """Names, pairs or records; or one object, from each name to its type or from each type to a list of those."""
    values = records.of_json(source)
    first = list(islice(values, 2))
    line, only = first[0] if len(first) == 1 and source.start.startswith("{") else (1, None)
    if isinstance(only, dict) and {"pattern", *TYPE_HEADINGS}.isdisjoint(map(term_columns.heading_of, only)):
        for key, inner in only.items():
            if isinstance(inner, str):
                yield Entry(line, key, inner)
            else:
                yield from _of_items(source, line, inner, choice, key if isinstance(inner, list) else UNTYPED)
        return
    is_one_list = source.start.startswith('["') and len(first) == 1
    for line, value in chain(first, values):
        yield from _of_items(source, line, value if is_one_list else [value], choice, UNTYPED)


def _of_items(source: Source, line: int, items: Any, choice: Choice, label: str) -> Found:
    for item in items if isinstance(items, list) else [items]:
        if isinstance(item, str):
            yield Entry(line, item, label)
        elif isinstance(item, list) and list(map(type, item)) == [str, str]:
            yield Entry(line, *item)
        elif isinstance(item, dict) and (entries := _of_record(line, item, choice, label)):
            yield from entries
        else:
            example = '{"label": "City", "pattern": "Oslo"}'
            remedy = f"Write one as {example}, or name its fields with --term-column and --type-column."
            raise source.error(f"this is no pattern. {remedy}", line)


def _of_record(line: int, record: dict[str, Any], choice: Choice, label: str) -> list[Entry]:
    """A term with its synonyms. There are none if the object is no such record."""
    fields = {term_columns.heading_of(key): value for key, value in record.items()}

    def key_of(given: str, usual: tuple[str, ...]) -> str:
        return next((key for key in ([term_columns.heading_of(given)] if given else usual) if fields.get(key)), "")

    key = key_of(choice.terms, (*TERM_HEADINGS, "canonicalname", "preferredname"))
    term, its_type = fields.get(key), fields.get(key_of(choice.type, TYPE_HEADINGS), label)
    if not isinstance(its_type, str) or not (isinstance(term, str) or (key == "pattern" and isinstance(term, list))):
        return []
    if key == "pattern" and isinstance(term, str) and not is_expression(term):
        term = {"phrase": term}
    listed = (each for name, each in fields.items() if SYNONYM_HEADING.fullmatch(name) and each)
    synonyms = (name for each in listed for name in (each if isinstance(each, list) else _split(str(each))))
    concept = str(fields.get(key_of(choice.id, ID_HEADINGS), ""))
    return [Entry(line, each, its_type.strip(), concept=concept) for each in (term, *map(str, filter(None, synonyms)))]


def _of_obo(source: Source) -> Found:
    """The names and the exact synonyms of the terms that are not obsolete."""
    kind = ""
    for is_heading, pairs in groupby(source.lines(), lambda pair: pair[1].startswith("[")):
        if is_heading:
            kind = list(pairs)[-1][1].strip()
            continue
        lines = list(pairs)
        tags = dict(text.strip().partition(": ")[::2] for _, text in lines)
        for line, text in lines if kind == "[Term]" and tags.get("is_obsolete") != "true" else ():
            if found := _IN_OBO.fullmatch(text.strip()):
                yield Entry(line, found["name"] or found["synonym"], UNTYPED, concept=tags.get("id", ""))


def _of_workbook(source: Source, choice: Choice, types: list[str]) -> Found:
    """A sheet may be named after its terms' type. If some have that or a header, the others are notes."""
    _ = source.head
    names, chosen = sheets.names_of(source), str(source.options.sheet or "").lower()
    names = [name for number, name in enumerate(names, 1) if chosen in ("", name.lower(), str(number))]
    layouts: dict[str, tuple[Source, Columns | None]] = {}
    for name in names:
        own = Source(source.path, replace(source.options, sheet=name), source.notes)
        try:
            layouts[name] = own, term_columns.columns_of(own, choice, types)
        except FileError as error:
            raise source.error(f"in the sheet `{name}`, {error.message} Or choose a sheet with --sheet.") from None
    headed = [
        name
        for name, (_, columns) in layouts.items()
        if (columns and columns.header) or term_columns.type_named(name, types)
    ]
    for name, (own, columns) in layouts.items():
        its_type = term_columns.type_named(name, types) or UNTYPED
        if name in headed or not headed:
            entries = (
                entry
                for entry in _of_table(own, columns)
                if entry.line > 1 or not term_columns.type_named(str(entry.term), [its_type])
            )
            yield from (entry._replace(type=entry.type or its_type) for entry in entries)
        else:
            source.say(f"the sheet `{name}` has no header, and is not read")


def _of_table(source: Source, columns: Columns | None) -> Found:
    if columns is None:
        source.say("each line is one term")
        yield from _of_lines(source)
        return
    source.say(str(columns))
    width = len(columns.headings)
    lines = (pair for pair in source.lines() if pair[0] > columns.header)
    for line, cells in rows_of(source, lines, columns.separator):
        if any(cells[width:]):
            remedy = f"Put quotation marks around a term with {columns.separator!r}."
            raise source.error(f"this row has too many cells. {remedy}", line)
        cells += [""] * (width - len(cells))
        its_type = UNTYPED if columns.type is None else unescaped(cells[columns.type])
        hashes = "" if columns.sources is None else cells[columns.sources]
        concept = "" if columns.id is None else cells[columns.id]
        for column in columns.terms:
            if cells[column]:
                label = columns.headings[column] if columns.per_type else its_type
                yield Entry(line, unescaped(cells[column]), label, hashes, concept)
        for column in columns.synonyms:
            yield from (Entry(line, unescaped(each), its_type, concept=concept) for each in _split(cells[column]))


def _split(synonyms: str) -> list[str]:
    """A list as Python prints it; or else at bars, semicolons and line ends; or if there are none, at commas."""
    pattern = _BETWEEN_SYNONYMS if _BETWEEN_SYNONYMS.search(synonyms) else _AFTER_A_SYNONYM
    listed = shapes.parsed(synonyms) if synonyms.startswith("[") else None
    names = (str(each).strip() for each in (listed if isinstance(listed, list) else pattern.split(synonyms)))
    return [name for name in names if name.lower() not in _NO_SYNONYM]


def _of_lines(source: Source) -> Found:
    """One term a line. A spreadsheet may have put quotation marks around it, and empty cells after it."""
    is_table = source.suffix in (".csv", ".tsv", ".xlsx")
    terms = ((line, _cell(text) if is_table else text.strip()) for line, text in source.lines())
    filled = ((line, term) for line, term in terms if term and not term.startswith(_FENCE))
    top = list(islice(filled, 3))
    header = next((place for place, (_, term) in enumerate(top) if term.lower() in TERM_HEADINGS[:4]), -1)
    is_header = header == 0 or (header > 0 and top[header][1].lower() in TERM_HEADINGS[:2])
    return (Entry(line, term, UNTYPED) for line, term in chain(top[header + 1 :] if is_header else top, filled))


def _cell(text: str) -> str:
    text = text.strip().rstrip(",;")
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return unescaped(text[1:-1].replace('""', '"').strip() if is_quoted else text)
