"""Records of any tool, as JSON, parquet or a table: a text with spans somewhere, or tokens with spans or tags.

What the options do not say is recognised from the first records.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from alner.corpus.document import Document, Span, to_characters
from alner.corpus.files import offsets, shapes, tagged
from alner.corpus.files.format import Format
from alner.corpus.files.guard import guard_fields
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, is_prose, text_column
from alner.corpus.segmentation import segment
from alner.errors import require_choice

Record = dict[str, Any]

_TOKEN_NAMES = ("tokens", "words", "tokenized_text", "token", "sentence")
_WORD_KEYS = ("orth", "text", "token", "word", "form")
_BLANKS = ("", "-", "na", "n/a", "nan", "none", "null")
_SAMPLE = 200  # records


@dataclass(frozen=True)
class _Shape:
    """Paths in a record. There is either a `text`, or `tokens` by which the spans count."""

    spans: str
    text: str | None
    tokens: str | None
    is_inclusive: bool = False


class Records(Format):
    name, suffixes, vagueness = "records", (".manifest",), 1

    def recognises(self, source: Source) -> bool:
        """Records with labels, but not those of alner's own format."""
        records = _sample(source)
        if source.options.rules == 1 or any(map(_is_native, records)):
            return False
        return bool(_paths(records, "spans")) or bool(_paths(records, "tags"))

    def read(self, source: Source) -> Iterator[Document]:
        records = _sample(source)
        spans = source.options.spans_field or next(iter(_paths(records, "spans")), None)
        if source.options.tag_column or (not spans and _paths(records, "tags")):
            tags = str(source.options.tag_column or _paths(records, "tags")[0])
            yield from tagged.documents(source, _tagged_sentences(source, tags), source.options.scheme)
            return
        shape = _shape(source, records, spans)
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                document = _document(source, line, number, _as_object(given), shape)
            yield document


def _is_native(record: Record) -> bool:
    spans = record.get("spans")
    is_usual = isinstance(spans, list) and all(isinstance(s, list) or {"start", "label"} <= _lower(s) for s in spans)
    return "format_version" in record or (is_usual and "tokenized_text" not in record)


def _lower(item: object) -> set[str]:
    return {key.strip().lower() for key in item} if isinstance(item, dict) else set()


def _sample(source: Source) -> list[Record]:
    return [_as_object(record) for record in source.first_records if isinstance(record, dict) or _is_pair(record)]


def _is_pair(record: object) -> bool:
    return isinstance(record, list) and list(map(type, record)) == [str, dict]


def _as_object(record: Any) -> Record:
    return offsets.with_known_names({"text": record[0], **record[1]} if _is_pair(record) else record, ["id", "spans"])


def _paths(records: list[Record], kind: shapes.Kind) -> list[str]:
    """Where the records have such labels: the commonest place first, and a machine's labels last."""
    counts = Counter(
        path for record in records for path, found in dict(shapes.labels_in(record)).items() if found == kind
    )
    return sorted(counts, key=lambda path: ("pred" in path.lower() or "token" in path.lower(), -counts[path]))


def _leaves(record: Mapping[str, Any], path: str = "") -> Record:
    """A record's values by their paths, without going into lists."""
    leaves: Record = {}
    for key, value in record.items():
        leaves |= _leaves(value, f"{path}{key}.") if isinstance(value, dict) else {path + key: value}
    return leaves


def _token_path(source: Source, records: list[Record]) -> str | None:
    if source.options.token_column:
        return str(source.options.token_column)
    lists = {path for record in records[:_SAMPLE] for path, value in _leaves(record).items() if isinstance(value, list)}
    return next((path for name in _TOKEN_NAMES for path in sorted(lists) if path.lower().split(".")[-1] == name), None)


def _text_path(source: Source, records: list[Record]) -> str:
    leaves = [_leaves(record) for record in records[:_SAMPLE]]
    paths = dict.fromkeys(path for each in leaves for path, value in each.items() if isinstance(value, str))
    usual = [path for name in (*NAMES, "source", "raw") for path in paths if path.lower().split(".")[-1] == name]
    prose = (path for path in usual if is_prose([each.get(path) for each in leaves]))
    if source.options.text_column is None and "text" not in paths and (found := next(prose, None)):
        return found
    return text_column(source, leaves)


def _shape(source: Source, records: list[Record], spans: str | None) -> _Shape:
    if not spans or not any(_has(record, spans) for record in records):
        choices = ", ".join(_paths(records, "spans")) or "the path of their list, such as annotation.entities"
        raise source.error(f"there are no spans{f' at `{spans}`' if spans else ''}. Set --spans-field to: {choices}.")
    tokens = _token_path(source, records)
    has_text = any(is_prose([value]) for record in records[:_SAMPLE] for value in _leaves(record).values())
    if tokens and (source.options.token_column or not (has_text or source.options.text_column)):
        shape = _Shape(spans, None, tokens)
    else:
        shape = _Shape(spans, _text_path(source, records), None)
    shape = replace(shape, is_inclusive=_are_inclusive(source, records[:_SAMPLE], shape))
    unit = f"characters of `{shape.text}`" if shape.text else f"tokens of `{tokens}`"
    source.say(f"the spans are `{spans}`, in {unit}, with {'in' if shape.is_inclusive else 'ex'}clusive ends")
    return shape


def _has(record: Record, path: str) -> bool:
    """Whether anything stands there, if only an empty list."""
    outer, _, name = path.strip().lower().rpartition(".")
    return bool(shapes.values_at(record, path)) or any(
        name in _lower(each) for each in (shapes.values_at(record, outer) if outer else [record])
    )


def _are_inclusive(source: Source, records: list[Record], shape: _Shape) -> bool:
    """By the option; or else by which reading fits more spans: their quotes, or the ends of words."""
    if source.options.ends:
        require_choice("--ends", source.options.ends, ("exclusive", "inclusive"))
        return source.options.ends == "inclusive"
    fits = Counter[int]()
    for record in records:
        text, words = _text_and_words(record, shape)
        if not isinstance(text, str):
            continue
        word_ends = set(segment(text, source.options.language)[0][:, 1].tolist())
        for start, end, _, quote in _stretches(source, record, shape):
            for more in (0, 1) if type(start) is int and type(end) is int else ():
                marked = " ".join(words[start : end + more]) if shape.tokens else text[start : end + more]
                is_possible = start < end + more <= len(words) if shape.tokens else end + more in word_ends
                fits[more] += "".join(marked.split()) == "".join(quote.split()) if quote else is_possible
    if shape.tokens and fits[0] == fits[1] > 0:
        if shape.tokens != "tokenized_text":
            raise source.error(
                "it is not clear whether a span's end is its last token. Set --ends to inclusive or exclusive."
            )
        return True  # GLiNER's
    return fits[1] > fits[0]


def _text_and_words(record: Record, shape: _Shape) -> tuple[Any, list[str]]:
    if shape.tokens:
        words = list(map(_word, shapes.values_at(record, shape.tokens)))
        return " ".join(words), words
    return next(iter(shapes.values_at(record, shape.text or "")), None), []


def _word(token: object) -> str:
    if not isinstance(token, dict):
        return str(token)
    fields = offsets.with_known_names(token, _WORD_KEYS)
    return str(next((fields[key] for key in _WORD_KEYS if key in fields), ""))


def _stretches(source: Source, record: Record, shape: _Shape) -> Iterator[tuple[Any, Any, Any, str]]:
    """The start, end, label and any quote of each span, as the record gives them."""
    named = [key.strip() for key in (source.options.span_keys or "").split(",") if key.strip()]
    if len(named) not in (0, 3):
        raise source.error("--span-keys takes the keys of the start, the end and the label, as in from,to,kind.")
    for item in _items(record, shape.spans):
        if isinstance(item, list):
            numbers, words = ([part for part in item if isinstance(part, str) == wanted] for wanted in (False, True))
            start, end = map(offsets.whole_number, [*numbers, None, None][:2])
            if len(words) == 2 and type(start) is type(end) is int and _is_quote(words[1], start, end, record, shape):
                words.pop()
            yield start, end, words[-1] if words else None, ""
        for flat in shapes.flattened(item) if isinstance(item, dict) else ():
            keys = shapes.keys_among(tuple(flat))
            start, end, labels = (flat.get(key) for key in named or keys[:3])
            start, end = offsets.whole_number(start), offsets.whole_number(end)
            if end is None and type(start) is type(flat.get("length")) is int:
                end = start + flat["length"]
            quote = flat.get(keys.quote) if keys.quote not in named else None
            for label in labels if isinstance(labels, list) else [labels]:
                yield start, end, str(label) if type(label) is int else label, quote if isinstance(quote, str) else ""


def _items(record: Record, path: str) -> list[Any]:
    """Each span as a list or an object, also where a string holds them."""
    items = shapes.values_at(record, path)
    if len(items) == 1 and isinstance(items[0], str) and isinstance(inner := shapes.parsed(items[0]), list | dict):
        items = inner if isinstance(inner, list) else [inner]
    return [items] if shapes.is_span(items) else items


def _is_quote(word: str, start: int, end: int, record: Record, shape: _Shape) -> bool:
    text, words = _text_and_words(record, shape)
    return any(word == (" ".join(words[start:stop]) if words else str(text)[start:stop]) for stop in (end, end + 1))


def _document(source: Source, line: int, number: int, record: Record, shape: _Shape) -> Document:
    text, words = _text_and_words(record, shape)
    text = offsets.checked_text(text)
    tokens = Document.from_words("", [words]).tokens if words else None
    spans: dict[Span, Record] = {}
    for item in _items(record, shape.spans):
        if not isinstance(item, list | dict) and str(item).strip().lower() not in _BLANKS:
            raise ValueError(f"`{shape.spans}` is cut off here, or is no list of spans. Mend it, or leave it empty.")
    for start, end, label, quote in _stretches(source, record, shape):
        if None in (start, end, label):
            raise ValueError(
                "a span lacks its start, end or label. Name their keys with --span-keys, as in from,to,kind."
            )
        if isinstance(end, int):
            end += shape.is_inclusive
        if tokens is not None:
            if type(start) is not int or type(end) is not int or not 0 <= start < end <= len(tokens):
                raise ValueError(f"the span {start}-{end} is not within the {len(tokens)} tokens. Check --ends.")
            [(start, end, _)], quote = to_characters([Span(start, end, label)], tokens), ""
        spans[offsets.span_at(text, start, end, label, quote or None)] = {}
    rest = _without(record, shape.spans, shape.text or shape.tokens or "")
    source.row = rest
    return offsets.document(
        source,
        line,
        offsets.id_of(record, source, number),
        text,
        spans if _has(record, shape.spans) else None,
        tokens=None if tokens is None else tokens[[bool(word.strip()) for word in words]],
        breaks=None if tokens is None else offsets.one_sentence(sum(bool(word.strip()) for word in words)),
        meta=offsets.further_fields(rest, "id"),
    )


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
    records = _sample(source)
    in_pairs = any(isinstance(item, list | dict) for record in records for item in shapes.values_at(record, path)[:1])
    tokens = path if in_pairs else _token_path(source, records) or _text_path(source, records)
    pairs = (item for record in records for item in shapes.values_at(record, path) if isinstance(item, list) and item)
    is_tag_first = shapes.kind_of([pair[0] for pair in pairs]) == "tags"
    source.say(f"tokens are `{tokens}`, and tags `{path}`")
    for number, (line, given) in enumerate(source.records(), 1):
        with source.at(line):
            record = _as_object(given)
        words, tags = (_listed(shapes.values_at(record, each)) for each in (tokens, path))
        if in_pairs:
            words = tags = [item[::-1] if is_tag_first and isinstance(item, list) else item for item in words]
            words, tags = [_word(item[0] if isinstance(item, list) else item) for item in words], list(map(_tag, tags))
        if len(words) != len(tags):
            found = f"this record has {len(words)} tokens in `{tokens}`, and {len(tags)} tags in `{path}`"
            raise source.error(f"{found}. Give each token one tag, or check --token-column and --tag-column.", line)
        guard_fields(source, _without(record, tokens, path), line)
        yield offsets.id_of(record, source, number)
        yield tagged.TaggedSentence(list(map(_word, words)), list(map(str, tags)), [line] * len(words))


def _listed(values: list[Any]) -> list[Any]:
    """One string stands for its words."""
    return values[0].split() if len(values) == 1 and isinstance(values[0], str) else values


def _tag(token: Any) -> str:
    """The last of a token's values that is a tag."""
    values = token.values() if isinstance(token, dict) else token[1:]
    tags = [value for value in values if value == "O" or shapes.kind_of([value])]
    return tags[-1] if tags else tagged.NO_TAG
