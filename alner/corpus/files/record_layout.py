"""Where the records of a file have their text and their spans, as recognised from the first of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from alner.corpus.files import offsets, shapes
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, is_prose, text_column
from alner.corpus.segmentation import segment
from alner.errors import require_choice

Record = dict[str, Any]

_TOKEN_NAMES = ("tokens", "words", "tokenized_text", "token", "sentence")
_WORD_KEYS = ("orth", "text", "token", "word", "form")
_SAMPLE = 200  # records


@dataclass(frozen=True)
class Layout:
    """Paths in a record. There is either a `text`, or `tokens` by which the spans count."""

    spans: str
    text: str | None
    tokens: str | None
    is_inclusive: bool = False


def keys_of(item: object) -> set[str]:
    return {key.strip().lower() for key in item} if isinstance(item, dict) else set()


def sample_of(source: Source) -> list[Record]:
    return [as_object(record) for record in source.first_records if isinstance(record, dict) or _is_pair(record)]


def _is_pair(record: object) -> bool:
    return isinstance(record, list) and list(map(type, record)) == [str, dict]


def as_object(record: Any) -> Record:
    return offsets.with_known_names({"text": record[0], **record[1]} if _is_pair(record) else record, ["id", "spans"])


def paths_of(records: list[Record], kind: shapes.Kind) -> list[str]:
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


def token_path(source: Source, records: list[Record]) -> str | None:
    if source.options.token_column:
        return str(source.options.token_column)
    if any(isinstance(item, list) for record in records[:_SAMPLE] for item in shapes.values_at(record, "sentences")):
        return "sentences"
    lists = {path for record in records[:_SAMPLE] for path, value in _leaves(record).items() if isinstance(value, list)}
    return next((path for name in _TOKEN_NAMES for path in sorted(lists) if path.lower().split(".")[-1] == name), None)


def text_path(source: Source, records: list[Record]) -> str:
    leaves = [_leaves(record) for record in records[:_SAMPLE]]
    paths = dict.fromkeys(path for each in leaves for path, value in each.items() if isinstance(value, str))
    usual = [
        path for name in (*NAMES, "source", "raw", "full_text") for path in paths if path.lower().split(".")[-1] == name
    ]
    prose = (path for path in usual if is_prose([each.get(path) for each in leaves]))
    if source.options.text_column is None and "text" not in paths and (found := next(prose, None)):
        return found
    return text_column(source, leaves)


def layout_of(source: Source, records: list[Record], spans: str | None) -> Layout:
    if not spans or not any(has(record, spans) for record in records):
        choices = ", ".join(paths_of(records, "spans")) or "the path of their list, such as annotation.entities"
        raise source.error(f"there are no spans{f' at `{spans}`' if spans else ''}. Set --spans-field to: {choices}.")
    tokens = token_path(source, records)
    has_text = any(is_prose([value]) for record in records[:_SAMPLE] for value in _leaves(record).values())
    if tokens and (source.options.token_column or not (has_text or source.options.text_column)):
        layout = Layout(spans, None, tokens)
    else:
        layout = Layout(spans, text_path(source, records), None)
    layout = replace(layout, is_inclusive=_are_inclusive(source, records[:_SAMPLE], layout))
    unit = f"characters of `{layout.text}`" if layout.text else f"tokens of `{tokens}`"
    source.say(f"the spans are `{spans}`, in {unit}, with {'in' if layout.is_inclusive else 'ex'}clusive ends")
    return layout


def has(record: Record, path: str) -> bool:
    """Whether anything stands there, if only an empty list."""
    outer, _, name = path.strip().lower().rpartition(".")
    return bool(shapes.values_at(record, path)) or any(
        name in keys_of(each) for each in (shapes.values_at(record, outer) if outer else [record])
    )


def _are_inclusive(source: Source, records: list[Record], layout: Layout) -> bool:
    """By the option; or else by which reading fits more spans: their quotes, or the ends of words."""
    if source.options.ends:
        require_choice("--ends", source.options.ends, ("exclusive", "inclusive"))
        return source.options.ends == "inclusive"
    fits = Counter[int]()
    for record in records:
        text, words = text_and_words(record, layout)
        if not isinstance(text, str):
            continue
        word_ends = set(segment(text, source.options.language)[0][:, 1].tolist())
        for start, end, _, quote in stretches_of(source, record, layout):
            for more in (0, 1) if type(start) is int and type(end) is int else ():
                marked = " ".join(words[start : end + more]) if layout.tokens else text[start : end + more]
                is_possible = start < end + more <= len(words) if layout.tokens else end + more in word_ends
                fits[more] += "".join(marked.split()) == "".join(quote.split()) if quote else is_possible
    if layout.tokens and fits[0] == fits[1] > 0:
        if layout.tokens != "tokenized_text":
            raise source.error(
                "it is not clear whether a span's end is its last token. Set --ends to inclusive or exclusive."
            )
        return True  # GLiNER's
    return fits[1] > fits[0]


def text_and_words(record: Record, layout: Layout) -> tuple[Any, list[str]]:
    if layout.tokens:
        words = [word_of(token) for sentence in sentences_of(record, layout) for token in sentence]
        return " ".join(words), words
    return next(iter(shapes.values_at(record, layout.text or "")), None), []


def sentences_of(record: Record, layout: Layout) -> list[list[Any]]:
    """The tokens of each. A plain list of tokens is one sentence."""
    items = shapes.values_at(record, layout.tokens or "")
    return items if all(isinstance(item, list) for item in items) else [items]


def word_of(token: object) -> str:
    if not isinstance(token, dict):
        return str(token)
    fields = offsets.with_known_names(token, _WORD_KEYS)
    return str(next((fields[key] for key in _WORD_KEYS if key in fields), ""))


def stretches_of(source: Source, record: Record, layout: Layout) -> Iterator[tuple[Any, Any, Any, str]]:
    """The start, end, label and any quote of each span, as the record gives them."""
    named = [key.strip() for key in (source.options.span_keys or "").split(",") if key.strip()]
    if len(named) not in (0, 3):
        raise source.error("--span-keys takes the keys of the start, the end and the label, as in from,to,kind.")
    for item in items_at(record, layout.spans):
        if isinstance(item, list):
            numbers, words = ([part for part in item if isinstance(part, str) == wanted] for wanted in (False, True))
            start, end = map(offsets.whole_number, [*numbers, None, None][:2])
            if len(words) == 2 and type(start) is type(end) is int and _is_quote(words[1], start, end, record, layout):
                words.pop()
            yield start, end, words[-1] if words else None, ""
        for flat in shapes.flattened(item) if isinstance(item, dict) else ():
            keys = shapes.keys_among(tuple(flat))
            start, end, labels = (flat.get(key) for key in named or keys[:3])
            start, end = offsets.whole_number(start), offsets.whole_number(end)
            if end is None and type(start) is type(flat.get("length")) is int:
                end = start + flat["length"]
            quote = flat.get(keys.quote) if keys.quote not in named else None
            if keys.quote == "word" and "score" in flat:
                quote = None  # transformers gives it as its tokenizer has spelt it
            for label in labels if labels and isinstance(labels, list) else [labels]:
                label = label.get("value") if isinstance(label, dict) else label  # Flair's
                yield start, end, str(label) if type(label) is int else label, quote if isinstance(quote, str) else ""


def items_at(record: Record, path: str) -> list[Any]:
    """Each span as a list or an object, also where a string holds them."""
    items = shapes.values_at(record, path)
    if len(items) == 1 and isinstance(items[0], str) and isinstance(inner := shapes.parsed(items[0]), list | dict):
        items = inner if isinstance(inner, list) else [inner]
    if items and all(item == [] or shapes.kind_of(item) == "spans" for item in items):  # a list for each sentence
        return [span for item in items for span in item]
    return [items] if shapes.is_span(items) else items


def _is_quote(word: str, start: int, end: int, record: Record, layout: Layout) -> bool:
    text, words = text_and_words(record, layout)
    return any(word == (" ".join(words[start:stop]) if words else str(text)[start:stop]) for stop in (end, end + 1))
