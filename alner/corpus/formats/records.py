"""Records of any tool, as JSON, parquet or a table: a text with spans somewhere, or tokens with spans or tags.

What the options do not say is recognised from the first records.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus.document import Document, Span, to_characters
from alner.corpus.files import offsets, record_layout, shapes, tagged
from alner.corpus.files.format import Format
from alner.corpus.files.guard import guard_fields
from alner.corpus.files.record_layout import Layout, Record
from alner.corpus.files.records import exact_rows
from alner.corpus.files.source import Source
from alner.corpus.segmentation import segment

_BLANKS = ("", "-", "na", "n/a", "nan", "none", "null")


class Records(Format):
    name, suffixes, vagueness = "records", (".manifest",), 1

    def recognises(self, source: Source) -> bool:
        """Records with labels, but not those of alner's own format."""
        records = record_layout.sample_of(source)
        if source.options.rules == 1 or any(map(_is_native, records)):
            return False
        return bool(record_layout.paths_of(records, "spans")) or bool(record_layout.paths_of(records, "tags"))

    def read(self, source: Source) -> Iterator[Document]:
        records = record_layout.sample_of(source)
        spans = source.options.spans_field or next(iter(record_layout.paths_of(records, "spans")), None)
        if source.options.tag_column or (not spans and record_layout.paths_of(records, "tags")):
            tags = str(source.options.tag_column or record_layout.paths_of(records, "tags")[0])
            yield from tagged.documents(source, _tagged_sentences(source, tags), source.options.scheme)
            return
        layout = record_layout.layout_of(source, records, spans)
        rows = zip(source.records(), exact_rows(source), strict=False)
        for (line, given), (number, cells) in rows:
            with source.at(line):
                record = _with_annotated_text(source, record_layout.as_object(given), cells, layout)
                document = _document(source, line, number, record, layout)
            yield document


def _is_native(record: Record) -> bool:
    spans = record.get("spans")
    is_usual = isinstance(spans, list) and all(
        isinstance(s, list) or {"start", "label"} <= record_layout.keys_of(s) for s in spans
    )
    return "format_version" in record or (is_usual and "tokenized_text" not in record)


def _with_annotated_text(source: Source, record: Record, cells: Record, layout: Layout) -> Record:
    """A cell's leading spaces and carriage returns stay if more spans fit the words when those are counted."""
    cleaned, exact = record.get(layout.text or ""), cells.get(layout.text or "")
    if not isinstance(cleaned, str) or exact is None or exact.rstrip() == cleaned:
        return record
    ranges = [
        (start, end + layout.is_inclusive)
        for start, end, *_ in record_layout.stretches_of(source, record, layout)
        if type(end) is int
    ]

    def fitting(text: str) -> int:
        starts, ends = map(set, segment(text, source.options.language)[0].T.tolist())
        return sum(start in starts and end in ends for start, end in ranges)

    return record | {layout.text or "": max(cleaned, exact, key=fitting)}


def _document(source: Source, line: int, number: int, record: Record, layout: Layout) -> Document:
    text, words = record_layout.text_and_words(record, layout)
    text = offsets.checked_text(text)
    tokens = Document.from_words("", [words]).tokens if words else None
    spans = _spans(source, line, record, layout, text, tokens)
    is_null = shapes.values_at(record, layout.spans) == [None]
    source.warn("{} records have null for their spans, and are unlabelled. Write [] for no entities.", is_null, line)
    breaks = None
    if tokens is not None:
        is_word = np.array([bool(word.strip()) for word in words])
        lengths = list(map(len, record_layout.sentences_of(record, layout)))
        tokens, breaks = tokens[is_word], np.unique(offsets_of(is_word)[offsets_of(lengths)])
    rest = _without(record, layout.spans, layout.text or layout.tokens or "")
    source.row = rest
    return offsets.document(
        source,
        line,
        offsets.id_of(record, source, number),
        text,
        spans if record_layout.has(record, layout.spans) and not is_null else None,
        tokens=tokens,
        breaks=breaks,
        meta=offsets.further_fields(rest, "id"),
    )


def _spans(source: Source, line: int, record: Record, layout: Layout, text: str, tokens: Ints | None) -> offsets.Spans:
    spans: dict[Span, Record] = {}
    for item in record_layout.items_at(record, layout.spans):
        if not isinstance(item, list | dict) and str(item).strip().lower() not in _BLANKS:
            raise ValueError(f"`{layout.spans}` is cut off here, or is no list of spans. Mend it, or leave it empty.")
    for start, end, label, quote in record_layout.stretches_of(source, record, layout):
        if label == []:
            source.miss("{} spans have an empty list of labels, and are not read. Give each a type.", 1, line)
            continue
        if None in (start, end, label):
            raise ValueError(
                "a span lacks its start, end or label. Name their keys with --span-keys, as in from,to,kind."
            )
        if isinstance(end, int):
            end += layout.is_inclusive
        if tokens is not None:
            if type(start) is not int or type(end) is not int or not 0 <= start < end <= len(tokens):
                raise ValueError(f"the span {start}-{end} is not within the {len(tokens)} tokens. Check --ends.")
            [(start, end, _)], quote = to_characters([Span(start, end, label)], tokens), ""
        spans[offsets.span_at(text, start, end, label, quote or None)] = {}
    return offsets.with_tokens_joined(text, spans) if source.options.rules > 2 else spans


def _without(value: Any, *paths: str) -> Any:
    """A copy of a record without what stands at these paths."""
    if isinstance(value, list):
        return [_without(item, *paths) for item in value]
    if not isinstance(value, dict) or not paths:
        return value
    kept = {}
    for key, inner in value.items():
        name = key.strip().lower()
        if name not in (path.lower() for path in paths):
            kept[key] = _without(
                inner, *(path[len(name) + 1 :] for path in paths if path.lower().startswith(f"{name}."))
            )
    return kept


def _tagged_sentences(source: Source, path: str) -> Iterator[tagged.TaggedSentence | str]:
    """The tags stand in a list beside the tokens or the text's words, or with each token in a pair or an object."""
    records = record_layout.sample_of(source)
    in_pairs = any(isinstance(item, list | dict) for record in records for item in shapes.values_at(record, path)[:1])
    tokens = path if in_pairs else record_layout.token_path(source, records) or record_layout.text_path(source, records)
    pairs = (item for record in records for item in shapes.values_at(record, path) if isinstance(item, list) and item)
    is_tag_first = shapes.kind_of([pair[0] for pair in pairs]) == "tags"
    source.say(f"tokens are `{tokens}`, and tags `{path}`")
    for number, (line, given) in enumerate(source.records(), 1):
        with source.at(line):
            record = record_layout.as_object(given)
        words, tags = (_listed(shapes.values_at(record, each)) for each in (tokens, path))
        if in_pairs:
            words = tags = [item[::-1] if is_tag_first and isinstance(item, list) else item for item in words]
            words, tags = (
                [record_layout.word_of(item[0] if isinstance(item, list) else item) for item in words],
                list(map(_tag, tags)),
            )
        if len(words) != len(tags):
            found = f"this record has {len(words)} tokens in `{tokens}`, and {len(tags)} tags in `{path}`"
            raise source.error(f"{found}. Give each token one tag, or check --token-column and --tag-column.", line)
        guard_fields(source, _without(record, tokens, path), line)
        yield offsets.id_of(record, source, number)
        yield tagged.TaggedSentence(list(map(record_layout.word_of, words)), list(map(str, tags)), [line] * len(words))


def _listed(values: list[Any]) -> list[Any]:
    """One string stands for its words."""
    return values[0].split() if len(values) == 1 and isinstance(values[0], str) else values


def _tag(token: Any) -> str:
    """The last of a token's values that is a tag."""
    values = token.values() if isinstance(token, dict) else token[1:]
    tags = [value for value in values if value == "O" or shapes.kind_of([value])]
    return tags[-1] if tags else tagged.NO_TAG
