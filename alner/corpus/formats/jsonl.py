"""The native format: JSON Lines, a document a line, with `text` and `spans`."""

import json
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus.alignment import checked_span, covered
from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Kind, Span
from alner.corpus.formats.options import ReadOptions
from alner.errors import FileError
from alner.storage import check_version

log = logging.getLogger(__name__)

VERSION = 1

_FIELDS = {"format_version", "id", "kind", "text", "spans", "tokens", "sentences", "unlabelled"}
_FOREIGN_LABELS = {"entities", "label", "labels", "annotations", "ner_tags", "tags"}
_EXAMPLE = '{"text": "Oslo is cold.", "spans": [{"start": 0, "end": 4, "label": "LOC"}]}'


def read_jsonl(path: Path, lines: list[str], options: ReadOptions) -> Corpus:
    documents: list[Document] = []
    kind: Kind = "spans"
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        record = _record(path, line, number)
        check_version(record.get("format_version", VERSION), VERSION, path, number)
        try:
            documents.append(_document(record, str(len(documents) + 1), options.language))
        except ValueError as error:
            raise FileError(path, str(error), number) from None
        kind = "tags" if record.get("kind") == "tags" else kind
    if cutting := sum(map(_spans_inside_tokens, documents)):
        log.warning("%s: %d spans start or end inside a token. If that is not meant, check the offsets.", path, cutting)
    if pieces := sum(sum(len(s.spans) for s in document.sentences) - len(document.spans) for document in documents):
        log.warning(
            "%s: spans run over %d sentence ends, and are learnt in pieces. Giving `tokens` avoids it.", path, pieces
        )
    return Corpus(documents, kind, options.language)


def _spans_inside_tokens(document: Document) -> int:
    edges = set(document.tokens.ravel().tolist())
    return sum(start not in edges or end not in edges for start, end, _ in document.spans)


def write_jsonl(corpus: Corpus) -> Iterator[str]:
    for document in corpus.whole_documents():
        optional = {
            "sentences": document.breaks[:-1].tolist() if len(document.breaks) > 2 else None,
            "unlabelled": document.unlabelled,
            "kind": "tags" if corpus.kind == "tags" else None,
        }
        record = {
            "id": document.id,
            "text": document.text,
            "spans": [_written(span, document) for span in document.spans],
            "tokens": document.tokens.tolist(),
            **{name: value for name, value in optional.items() if value},
            **document.meta,
            "format_version": VERSION,
        }
        line = json.dumps(record, ensure_ascii=False)
        yield line.translate({0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}) + "\n"  # line ends to some tools


def _written(span: Span, document: Document) -> dict[str, Any]:
    return span._asdict() | ({"source": document.source_at(span.start)} if "self_tagged" in document.meta else {})


def _record(path: Path, line: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        problem = f"this is not JSON ({error.msg}, at character {error.colno})"
        raise FileError(path, f"{problem}. Each line must be one whole object, such as {_EXAMPLE}", number) from None
    record = _with_known_names(record, _FIELDS) if isinstance(record, dict) else {}
    if not isinstance(record.get("text"), str):
        raise FileError(path, f"this record has no `text`. Each line must be an object such as {_EXAMPLE}", number)
    return record


def _with_known_names(record: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {(known if (known := key.strip().lower()) in names else key): value for key, value in record.items()}


def _document(record: dict[str, Any], default_id: str, language: str) -> Document:
    text = record["text"]
    name = default_id if record.get("id") is None else str(record["id"])
    meta = {key: value for key, value in record.items() if key not in _FIELDS}
    _check_content(record)
    spans = tuple(sorted({_span(text, item) for item in record.get("spans") or ()}))
    if record.get("tokens"):
        tokens = _tokens(text, record["tokens"])
        if stray := [span for span in spans if not covered(tokens, [span[:2]]).any()]:
            raise ValueError(f"the span {stray[0].start}-{stray[0].end} lies outside the tokens. Mend `tokens`.")
        breaks = _breaks(record.get("sentences") or [0], len(tokens))
        document = Document(name, text, tokens, breaks, spans)
    else:
        document = Document.from_text(name, text, spans, language)
    gaps = [[0, len(text)]] * bool(text) if record.get("spans") is None else record.get("unlabelled") or []
    unlabelled = tuple(map(tuple, _ranges(gaps, len(text), "unlabelled").tolist()))
    names = (str(record["sent_id"]),) if record.get("sent_id") is not None and len(document.breaks) == 2 else ()
    return replace(document, unlabelled=unlabelled, meta=meta, names=names)


def _check_content(record: dict[str, Any]) -> None:
    if not isinstance(record.get("spans") or [], list):
        raise ValueError(f"`spans` is not a list. Write it as in {_EXAMPLE}")
    foreign = [key for key in record if key.lower() in _FOREIGN_LABELS and isinstance(record[key], list)]
    if foreign and "spans" not in record:
        raise ValueError(f"the labels are under `{foreign[0]}`, where alner would miss them. Write them as {_EXAMPLE}")
    seconds = record.get("seconds")
    if seconds is not None and not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
        raise ValueError(f"`seconds` is {seconds!r}. Give the annotation time as a number from 0, or leave it out.")
    _ranges(record.get("self_tagged", []), len(record["text"]), "self_tagged")
    known = record.get("known_types", [])
    if not isinstance(known, list) or not all(isinstance(label, str) for label in known):
        raise ValueError("`known_types` must list the types that were looked for. Mend it, or leave it out.")
    try:
        record["text"].encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"the text has half a surrogate pair at character {error.start}. Remove it.") from None


def _span(text: str, item: object) -> Span:
    fields = _with_known_names(item, set(Span._fields)) if isinstance(item, dict) else {}
    start, end, label = item if isinstance(item, list) and len(item) == 3 else map(fields.get, Span._fields)
    return checked_span(text, _whole(start), _whole(end), label)


def _whole(number: object) -> object:
    """Tables export 8 as 8.0 or "8"."""
    return int(float(str(number))) if re.fullmatch(r"[0-9]{1,15}(\.0*)?", str(number)) else number


def _tokens(text: str, items: Any) -> Ints:
    """Offsets, from pairs of offsets, from objects with `start` and `end`, or from the words themselves."""
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        words, items, end = items, [], 0
        for word in words:
            if (start := text.find(word, end)) < 0:
                raise ValueError(f"token {len(items) + 1} is not in the text. Mend `tokens`, or leave it out.")
            items.append([start, end := start + len(word)])
    elif isinstance(items, list) and all(isinstance(item, dict) for item in items):
        items = [[item.get("start"), item.get("end")] for item in items]
    return _ranges(items, len(text), "tokens")


def _ranges(items: Any, length: int, name: str) -> Ints:
    if isinstance(items, list) and all(
        isinstance(item, list) and list(map(type, item)) == [int, int] for item in items
    ):
        edges = [0, *(edge for item in items for edge in item), length]
        if edges == sorted(edges) and all(start < end for start, end in items):
            return np.array(items, dtype=np.int64).reshape(-1, 2)
    raise ValueError(f"`{name}` must be [start, end] pairs inside the text, in order and without overlap.")


def _breaks(firsts: Any, tokens: int) -> Ints:
    if not isinstance(firsts, list) or not all(isinstance(first, int) and 0 <= first < tokens for first in firsts):
        raise ValueError("`sentences` must list the number of each sentence's first token, counted from 0.")
    return np.unique([0, *firsts, tokens])
