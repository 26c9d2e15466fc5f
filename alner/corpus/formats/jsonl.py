"""The native format: a JSON record for each document, with `text` and `spans`. Records of raw text are read so too."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus.document import Document, Kind, Relation, Span
from alner.corpus.files import attachments, offsets, records
from alner.corpus.files.format import Format, Output, json_lines
from alner.corpus.files.losses import Holds
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import text_column
from alner.corpus.flat_fields import OVERFLOW, stored_fields
from alner.storage import check_version

VERSION = 1


class JsonLines(Format):
    name, suffixes, vagueness = "jsonl", (".jsonl", ".ndjson", ".json"), 2
    holds = ~Holds(0)

    def recognises(self, source: Source) -> bool:
        return source.path.is_file() and (
            source.suffix in records.SUFFIXES or source.start.startswith(('{"', '[{"', "[{'"))
        )

    def read(self, source: Source) -> Iterator[Document]:
        column = text_column(source, source.first_objects)
        names = {*offsets.OWN_FIELDS, column}
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                record = offsets.with_known_names(given, names)
                source.row = {key: value for key, value in given.items() if key.strip().lower() != column.lower()}
                if number == 1 and "format_version" not in record:
                    source.columns = [key for key in given if key.strip().lower() not in ("spans", "tokens")]
                    source.text_column = next((key for key in given if key.strip().lower() == column.lower()), None)
                check_version(record.pop("format_version", VERSION), VERSION, source.path, line)
                document = _document(source, line, number, record, _text(record, column), "format_version" in given)
            yield document

    def lines(self, output: Output) -> Iterator[str]:
        return json_lines((_record(document, output.kind) for document in output.documents), output.path)


def _record(document: Document, kind: Kind) -> dict[str, Any]:
    def written(span: Span) -> dict[str, Any]:
        source = {"source": document.source_at(span.start)} if document.provenance.self_tagged is not None else {}
        return span._asdict() | source | document.details.get(span, {})

    optional = {
        "sentences": document.breaks[:-1].tolist() if len(document.breaks) > 2 else None,
        "sentence_ids": None if "sent_id" in document.meta else document.names,
        "unlabelled": document.unlabelled,
        "kind": "tags" if kind == "tags" else None,
    }
    return {
        "id": document.id,
        "text": document.text,
        "spans": list(map(written, document.spans)),
        "tokens": document.tokens.tolist(),
        **{name: value for name, value in optional.items() if value},
        **_with_relations(stored_fields(document), document),
        "format_version": VERSION,
    }


def _with_relations(fields: dict[str, Any], document: Document) -> dict[str, Any]:
    """A relation's ends are places in the list of spans. A user's own field of that name makes way."""
    if not document.relations:
        return fields
    places = {span: place for place, span in enumerate(document.spans)}
    relations = [{"head": places[a], "tail": places[b], "label": label} for a, b, label in document.relations]
    return {"relations": relations} | {
        "relations_" if name == "relations" else name: own for name, own in fields.items()
    }


def _document(
    source: Source, line: int, number: int, record: dict[str, Any], text: object, is_native: bool
) -> Document:
    text = offsets.checked_text(text)
    own = {name: value for name, value in record.items() if _is_own(name, value)}
    is_no_time = isinstance(record.get("seconds"), str) and OVERFLOW not in record
    reserved = (*offsets.OWN_FIELDS, "seconds") if is_no_time else offsets.OWN_FIELDS
    meta = {f"{name}_" if name in reserved else name: value for name, value in record.items() if name not in own}
    _check_fields(record, len(text))
    source.kind = own.get("kind") or "spans"
    given = [offsets.span_from(text, item) for item in offsets.listed(own, "spans")]
    spans = None if own.get("spans") is None else dict(given)
    ends = ((each["head"], each["tail"], each["label"]) for each in own.get("relations", ()))
    has_ids = not is_native and all(type(fields.get("id")) is int for _, fields in given)
    by_name = {
        fields["id"] if has_ids else place: span
        for place, (span, fields) in enumerate(given if "relations" in own else ())
    }
    relations = attachments.relations_between(source, by_name, ends)
    source.leave_unread("{} further fields of relations", sum(len(each) - 3 for each in own.get("relations", ())))
    for fields in (spans or {}).values() if "self_tagged" in meta else ():
        fields.pop("source", None)
    tokens = _tokens(text, own["tokens"]) if own.get("tokens") else None
    breaks = None if tokens is None else _breaks(own.get("sentences") or [0], len(tokens))
    gaps = map(
        tuple, offsets.ranges(own["unlabelled"], len(text), "unlabelled").tolist() if own.get("unlabelled") else ()
    )
    name = offsets.id_of(own, source, number)
    built = offsets.document(
        source, line, name, text, spans, unlabelled=gaps, tokens=tokens, breaks=breaks, meta=meta, relations=relations
    )
    names = own.get("sentence_ids") if meta.get("sent_id") is None else [meta["sent_id"]]
    return replace(built, names=tuple(map(str, names))) if names and len(names) == len(built.breaks) - 1 else built


def _text(record: dict[str, Any], column: str) -> object:
    """A null is an empty text, as an empty cell is, and so is pandas' NaN."""
    text = record.pop(column, ...)
    return "" if text is None or (isinstance(text, float) and math.isnan(text)) else text


def _is_own(name: str, value: Any) -> bool:
    """A user's own `kind`, or count of `tokens`, is a further field."""
    if name == "kind":
        return value in ("spans", "tags", None)
    if name == "relations":
        return isinstance(value, list) and bool(value) and all(map(_is_relation, value))
    if name in ("tokens", "sentences", "sentence_ids"):
        return value is None or isinstance(value, list)
    return name in offsets.OWN_FIELDS and name != "text"


def _is_relation(item: object) -> bool:
    return isinstance(item, dict) and item.keys() >= {*Relation._fields} and type(item["head"]) is int


def _check_fields(record: dict[str, Any], length: int) -> None:
    if record.get("answer") in ("reject", "ignore") and "spans" in record:
        raise ValueError("this looks like a task that was not accepted in Prodigy. Give --format prodigy.")
    if "self_tagged" in record:
        offsets.ranges(record["self_tagged"], length, "self_tagged")
    known = record.get("known_types", [])
    if not isinstance(known, list) or not all(isinstance(label, str) for label in known):
        raise ValueError("`known_types` must list the types that were looked for. Mend it, or leave it out.")


def _tokens(text: str, items: list[Any]) -> Ints:
    """Offsets, from pairs of offsets, from objects with `start` and `end`, or from the words themselves."""
    if all(isinstance(item, str) for item in items):
        words, items, end = items, [], 0
        for word in words:
            if (start := text.find(word, end)) < 0:
                raise ValueError(f"token {len(items) + 1} is not in the text. Mend `tokens`, or leave it out.")
            items.append([start, end := start + len(word)])
    elif all(isinstance(item, dict) for item in items):
        items = [[item.get("start"), item.get("end")] for item in items]
    return offsets.ranges(items, len(text), "tokens")


def _breaks(firsts: list[Any], tokens: int) -> Ints:
    if not all(isinstance(first, int) and 0 <= first < tokens for first in firsts):
        raise ValueError("`sentences` must list the number of each sentence's first token, counted from 0.")
    return np.array(sorted({0, *firsts, tokens}))
