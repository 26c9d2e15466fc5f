"""Documents from files that give a text and offsets into it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus import limits
from alner.corpus.alignment import checked_span
from alner.corpus.document import Document, Range, Relation, Span, tokens_touching
from alner.corpus.files.source import Source
from alner.corpus.flat_fields import OVERFLOW, with_typed_fields
from alner.corpus.schemes import OUTSIDE, has_prefix
from alner.corpus.segmentation import segment, words_of
from alner.corpus.splitting import Splitting

OWN_FIELDS = ("format_version", "id", "kind", "text", "spans", "tokens", "sentences", "sentence_ids", "unlabelled")
"""Of the native format. A document's further fields cannot have these names."""
LABEL_FIELDS = ("known_types", "self_tagged")
"""Further fields that change what the labels mean."""

Spans = Mapping[Span, dict[str, Any]]
"""Each with its further fields."""

_NO_TOKENS = np.empty((0, 2), dtype=np.int64)
_NO_BREAKS = np.zeros(1, dtype=np.int64)


def document(
    source: Source,
    line: int,
    name: object,
    text: object,
    spans: Spans | None,
    *,
    unlabelled: Iterable[Range] = (),
    tokens: Ints | None = None,
    breaks: Ints | None = None,
    meta: dict[str, Any] | None = None,
    relations: Sequence[Relation] = (),
) -> Document:
    """Without `spans`, nobody was asked. Raises ValueError, with the remedy."""
    text, meta, ordered = checked_text(text), meta or {}, tuple(sorted(spans or ()))
    if source.options.defers_splitting and spans is None and tokens is None:
        tokens, breaks = _NO_TOKENS, _NO_BREAKS
    elif tokens is None or breaks is None:
        tokens, breaks = segment(text, source.options.language, tokens, source.splitting)
    else:
        limits.require_sentence(np.diff(breaks).max(initial=0))
    gaps = ((0, len(text)),) * bool(text) if spans is None else tuple(unlabelled)
    details = {span: fields for span, fields in (spans or {}).items() if fields}
    built = Document(
        str(name).encode(errors="replace").decode(), text, tokens, breaks, ordered, gaps, meta, (), details, (line,)
    )
    built = with_typed_fields(replace(built, relations=tuple(relations)) if relations else built)
    seconds = built.provenance.seconds if OVERFLOW in meta else meta.get("seconds")
    if seconds is not None and not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
        raise ValueError("`seconds` is no annotation time. Give a number from 0, or leave it out.")
    if ordered:
        _check_alignment(source, line, built)
    return built


def split_if_deferred(raw: Document, language: str, splitting: Splitting) -> Document:
    """Give a document that was read under `defers_splitting` its tokens and sentences."""
    if len(raw.tokens):
        return raw
    tokens, breaks = segment(raw.text, language, splitting=splitting)
    return replace(raw, tokens=tokens, breaks=breaks)


def one_sentence(tokens: int) -> Ints:
    """The `breaks` of a document that is one sentence of so many tokens."""
    return np.array(sorted({0, tokens}))


def checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise ValueError("this record has no `text`. Give it one, or name its field with --text-column.")
    limits.require_document(len(text))
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"the text has half a surrogate pair at character {error.start}. Remove it.") from None
    return text


def further_fields(record: Mapping[str, Any], *taken: str) -> dict[str, Any]:
    """Another tool's fields. One whose name means something to alner gets `_` after it."""
    reserved = (*OWN_FIELDS, *LABEL_FIELDS, OVERFLOW, "audit", "seconds")
    return {f"{key}_" if key.lower() in reserved else key: value for key, value in record.items() if key not in taken}


def with_known_names(record: object, names: Iterable[str]) -> dict[str, Any]:
    """Keys that are these names but for letter case and spaces become these names."""
    if not isinstance(record, dict):
        raise ValueError("this record has no `text`. Each must be a JSON object.")
    return {(known if (known := key.strip().lower()) in names else key): value for key, value in record.items()}


def listed(record: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(items := record.get(key) or [], list):
        raise ValueError(f"`{key}` is not a list. Give a list, which may be empty.")
    return items


def id_of(record: Mapping[str, Any], source: Source, number: int) -> str:
    return source.numbered(number) if record.get("id") in (None, "") else str(record["id"])


def span_at(text: str, start: object, end: object, label: object, quoted: object = None) -> Span:
    """If the span's text is `quoted`, the offsets may count UTF-16 units, or CRLF as one, as some tools' do."""
    start, end = whole_number(start), whole_number(end)
    if isinstance(quoted, str) and isinstance(start, int) and isinstance(end, int) and 0 <= start < end:
        for places in _countings(text):
            if end < len(places) and _alike(text[places[start] : places[end]], quoted):
                return checked_span(text, places[start], places[end], label)
        checked_span(text, start, end, label)
        raise ValueError(
            f"the text at {start}-{end} is not the one that the span quotes. Use the very text that was annotated."
        )
    return checked_span(text, start, end, label)


def span_from(text: str, item: object, start: str = "start", end: str = "end") -> tuple[Span, dict[str, Any]]:
    """From `[start, end, label]`, or from an object, with its further fields."""
    if not isinstance(item, dict):
        return span_at(text, *(item if isinstance(item, list) and len(item) == 3 else [None] * 3)), {}
    fields = with_known_names(item, (start, end, "label", "text"))
    return span_at(text, *(fields.pop(key, None) for key in (start, end, "label", "text"))), fields


def with_tokens_joined(text: str, spans: Spans) -> Spans:
    """If the spans are subwords with tags such as B-PER, as transformers gives them ungrouped: their entities."""
    if not all(has_prefix(span.label) or span.label == OUTSIDE for span in spans):
        return spans
    entities: list[Span] = []
    for start, end, tag in sorted(spans):
        role, _, label = tag.partition("-")
        last = entities[-1] if entities else Span(0, 0, "")
        is_within_a_word = last.end == start > 0 and len(words_of(text[start - 1 : start + 1])) == 1
        goes_on = last.label == label and role not in "BSU" and not text[last.end : start].strip()
        if label and entities and (is_within_a_word or goes_on):
            entities[-1] = last._replace(end=end)
        elif label:
            entities.append(Span(start, end, label))
    return {entity: {} for entity in entities}


def ranges(items: Any, length: int, name: str) -> Ints:
    try:
        pairs = np.array(items if items != [] else np.empty((0, 2), dtype=np.int64))
    except ValueError:
        pairs = np.empty(0)
    if pairs.dtype.kind == "i" and pairs.shape[1:] == (2,):
        steps = np.diff(pairs.ravel(), prepend=0, append=length)
        if steps.min() >= 0 and steps[1::2].all():
            return pairs
    raise ValueError(f"`{name}` must be [start, end] pairs inside the text, in order and without overlap.")


def _check_alignment(source: Source, line: int, built: Document) -> None:
    edges = set(built.tokens.ravel().tolist())
    cutting = [span for span in built.spans if span.start not in edges or span.end not in edges]
    if stray := [span for span in cutting if not range(*tokens_touching(built.tokens, span.start, span.end))]:
        raise ValueError(f"the span {stray[0].start}-{stray[0].end} lies outside the tokens. Mend `tokens`.")
    source.warn("{} spans start or end inside a token. If that is not meant, check the offsets.", len(cutting), line)
    pieces = sum(len(sentence.spans) for sentence in built.sentences) - len(built.spans)
    source.warn("spans run over {} sentence ends, and are learnt in pieces.", pieces, line)


def whole_number(number: Any) -> Any:
    """Tables export 8 as 8.0 or "8"."""
    if type(number) is int or not re.fullmatch(r"[0-9]{1,15}(\.0*)?", str(number).strip()):
        return number
    return int(float(str(number)))


def _countings(text: str) -> Iterable[range | Ints]:
    """For each way to count, the code point at each offset."""
    yield range(len(text) + 1)
    yield from _other_countings(text)


def utf16_places(text: str) -> Ints:
    """The code point at each offset that counts UTF-16 units."""
    return _other_countings(text)[1]


@lru_cache(maxsize=1)
def _other_countings(text: str) -> list[Ints]:
    codes = np.frombuffer(f" {text} ".encode("utf-32-le"), dtype="<u4")
    units, counted = 1 + (codes[1:] > 0xFFFF), (codes[1:] != ord("\n")) | (codes[:-1] != ord("\r"))
    return [np.repeat(np.arange(len(units)), widths) for widths in (counted, units, units * counted)]


def _alike(marked: str, quoted: str) -> bool:
    """Tools quote a line break as a space or as `\\n`, and PubTator a quotation mark as a space."""
    first, second = (re.sub(r'(?:\s|"|\\n)+', " ", text).strip() for text in (marked, quoted))
    return first == second
