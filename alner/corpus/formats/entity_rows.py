"""A table with a row for each entity, which repeats its document's text beside its start, its end and its label."""

from collections.abc import Iterator
from typing import Any

from alner.corpus.document import Document, Span
from alner.corpus.files import offsets, shapes, table_layout
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, text_column

Row = dict[str, Any]

_IDS = ("doc_id", "document_id", "note_id", "text_id", "doc", "document")


class EntityRows(Format):
    name, vagueness = "entities", 1

    def recognises(self, source: Source) -> bool:
        """The entities must lie inside the text, which they do not if a row has only its entity's own."""
        if source.options.rules < 3 or not (rows := _first_rows(source)) or "format_version" in rows[0]:
            return False
        keys = shapes.keys_among(tuple(rows[0]))
        if not all(keys[:3]) or not (column := _text_column(source, rows)):
            return False
        marked = [row for row in rows if _has_entity(row, keys)]
        ends = [(offsets.whole_number(row.get(keys.end)), str(row.get(column))) for row in marked]
        return bool(ends) and 2 * sum(type(end) is int and end <= len(text) for end, text in ends) > len(ends)

    def read(self, source: Source) -> Iterator[Document]:
        """A document's rows may stand anywhere, so the whole table is held in memory."""
        rows = _first_rows(source)
        keys = shapes.keys_among(tuple(rows[0]) if rows else ())
        column = _text_column(source, rows) or text_column(source, rows)
        named = next((name for name in (rows or [{}])[0] if name.lower().replace(" ", "_") in _IDS), "")
        source.say(f"each row is an entity in `{column}`, from `{keys.start}` to `{keys.end}`, of type `{keys.label}`")
        more = source.options.ends == "inclusive"
        found: dict[tuple[str, str], tuple[int, dict[Span, Row]]] = {}
        for line, row in _rows(source):
            with source.at(line):
                text = offsets.checked_text(row.get(column))
                _, spans = found.setdefault((str(row.get(named, "")), text), (line, {}))
                if _has_entity(row, keys):
                    start, end, label = (
                        row.get(keys.start),
                        offsets.whole_number(row.get(keys.end)),
                        row.get(keys.label),
                    )
                    spans[offsets.span_at(text, start, end + more if type(end) is int else end, label)] = {}
        for number, ((name, text), (line, spans)) in enumerate(found.items(), 1):
            with source.at(line):
                document = offsets.document(
                    source, line, name or source.numbered(number), text, offsets.with_tokens_joined(text, spans)
                )
            yield document


def _first_rows(source: Source) -> list[Row]:
    if source.suffix not in table_layout.SUFFIXES or not source.head:
        return [record for record in source.first_records if isinstance(record, dict)]
    layout = table_layout.layout_of(source)
    return [dict(zip(layout.names, row, strict=False)) for row in layout.rows]


def _rows(source: Source) -> Iterator[tuple[int, Row]]:
    if source.suffix not in table_layout.SUFFIXES:
        return ((line, offsets.with_known_names(record, ())) for line, record in source.records())
    rows = table_layout.numbered_rows(source, table_layout.layout_of(source), exact=True)
    return ((line, row) for _, line, row in rows)


def _text_column(source: Source, rows: list[Row]) -> str | None:
    """The chosen one, or else the longest of those with a usual name, since `text` may be the entity's own."""
    if source.options.text_column is not None:
        return text_column(source, rows)
    usual = [name for row in rows[:1] for name in row if name.lower().rpartition("_")[2] in NAMES]
    return max(usual, key=lambda name: sum(len(str(row.get(name, ""))) for row in rows), default=None)


def _has_entity(row: Row, keys: shapes.Keys) -> bool:
    return any(str(row.get(key) or "").strip() for key in keys[:3])
