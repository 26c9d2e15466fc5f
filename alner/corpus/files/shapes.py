"""What labels look like in a record, whatever tool wrote it.

A path names a place in a record by its keys with dots between them. Lists on the way are passed through.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from alner.corpus.files.text_column import NAMES, is_prose

Kind = Literal["spans", "tags"]

_OFFSET = "{0}|(?:char|token|tok|span)?{0}(?:offset|char|pos|position|index|idx|token)?"
_START = re.compile(f"{_OFFSET.format('(?:start|begin)')}|from|offset")
_END = re.compile(f"{_OFFSET.format('(?:end|stop)')}|to")
_LABEL = re.compile(r"(?:entity|ner?|hypertext)?(?:labels?|type|tag|category|class)(?:name|id)?|entity(?:group)?")
_QUOTE = re.compile(r"text|value|word|mention|surface")
_SECOND_CHOICE = re.compile(r"tok|id$|^entity$")
_PARTS = ("points", "value", "location", "locations", "span", "position", "offsets", "infons")
_TAG = re.compile(r"[BIESLU]-\S+")
_TAGS = re.compile(r"(?:O[ ,;|]+)*[BIESLU]-\w\S*(?:[ ,;|]+(?:O|[BIESLU]-\w\S*))+|(?:O[ ,;|]+)+[BIESLU]-\w\S*")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_TEXT_KEYS = {*NAMES, "raw", "passages"}
_TOKEN_KEYS = {"tokens", "words", "tokenized_text"}
_SAMPLE = 20  # items by which a list is judged
_DEPTH = 12


class Keys(NamedTuple):
    """What an object calls the parts of a span. One that it lacks is empty."""

    start: str = ""
    end: str = ""
    label: str = ""
    quote: str = ""


@lru_cache(maxsize=256)
def keys_among(names: tuple[str, ...]) -> Keys:
    """Recognise the usual names, in any letter case and with any underscores. Characters go before tokens."""
    ranked = sorted(names, key=lambda name: bool(_SECOND_CHOICE.search(name.lower())))
    plain = {name: re.sub(r"[-_ ]", "", name.lower()) for name in ranked}
    patterns = (_START, _END, _LABEL, _QUOTE)
    return Keys(*(next((name for name in plain if pattern.fullmatch(plain[name])), "") for pattern in patterns))


def flattened(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    """An object for each stretch of a span, where the offsets or the label stand one level down."""
    if rows := _transposed(item):
        return rows
    flat = [dict(item)]
    for key in filter(item.__contains__, _PARTS):
        parts = item[key] if isinstance(item[key], list) else [item[key]]
        if key in ("span", "offsets"):
            pairs = [parts] if _is_range(parts) else parts
            parts = [{"start": each[0], "end": each[1]} if _is_range(each) else each for each in pairs]
        if parts and all(isinstance(part, dict) for part in parts):
            rest = [
                {name: value for name, value in each.items() if name != key and name not in parts[0]} for each in flat
            ]
            flat = [part | each for each in rest for part in parts]
    return flat


def _transposed(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The spans of an object with a list of starts, one of ends and so on, as Hugging Face stores them."""
    if not all(isinstance(each, list) for each in item.values()) or len(set(map(len, item.values()))) != 1:
        return []
    keys = keys_among(tuple(item))
    rows = zip(*item.values(), strict=True) if keys.start and keys.end else ()
    return [dict(zip(item, row, strict=True)) for row in rows]


def _is_range(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_offset, value))


def _is_offset(value: object) -> bool:
    """Tables export 8 as 8.0."""
    return type(value) is int or (type(value) is float and value.is_integer())


def is_span(item: object) -> bool:
    """Whether it has two offsets and a label. An object with an unusual key for the label counts too."""
    if isinstance(item, list):
        parts = item[:3] if len(item) == 4 and type(item[3]) is float else item  # without a score
        words = sum(isinstance(part, str) for part in parts)
        return 3 <= len(parts) <= 4 and sum(map(_is_offset, parts)) == 2 == len(parts) - words
    if not isinstance(item, dict):
        return False
    flat = flattened(item)[0]
    keys = keys_among(tuple(flat))
    offsets = flat.get(keys.start), flat.get(keys.end or "length")
    others = (value for key, value in flat.items() if key not in (*keys, "id", "orth"))
    has_label = bool(keys.label) or any(isinstance(value, str) and value.strip() for value in others)
    return has_label and all(_is_offset(each) or (isinstance(each, str) and each.isdecimal()) for each in offsets)


def kind_of(value: object) -> Kind | None:
    """Whether a value is a list of spans, or of tags such as B-PER."""
    if not isinstance(value, list) or not value:
        return None
    if isinstance(value[0], str):
        marked = sum(bool(_TAG.fullmatch(str(item))) for item in value)
        return "tags" if marked and marked + value.count("O") == len(value) else None
    return "spans" if any(map(is_span, value[:_SAMPLE])) else None


def labels_in(value: object, path: str = "", depth: int = 0) -> Iterator[tuple[str, Kind]]:
    """Yield the path and the kind of whatever looks like spans or tags, at any depth and inside any cell."""
    if isinstance(value, str):
        value = parsed(value)
    if kind := kind_of(value):
        yield path, kind
    elif isinstance(value, dict) and depth < _DEPTH:
        if path and is_span(value):
            yield path, "spans"
            return
        for key, inner in value.items():
            if isinstance(inner, str | list | dict):
                yield from labels_in(inner, f"{path}.{key}" if path else str(key), depth + 1)
    elif isinstance(value, list) and value and depth < _DEPTH:
        if _has_a_column_of_tags(value):
            yield path, "tags"
            return
        for item in value:
            if isinstance(item, list | dict):
                yield from labels_in(item, path, depth + 1)


def parsed(cell: str) -> Any:
    """A cell's list or object, as JSON, Python or NumPy writes one, or its tags; and any other cell as it is."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return re.split(r"[ ,;|]+", text) if text[1:2] in "- ,;|" and _TAGS.fullmatch(text) else cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about escapes
        if not _QUOTED.sub("", text[1:-1]).strip():  # without commas, which Python would read as one string
            return list(map(ast.literal_eval, _QUOTED.findall(text)))
        return json.loads(json.dumps(ast.literal_eval(text)))
    return cell


def values_at(value: Any, path: str) -> list[Any]:
    """All that stands at a path, with the items of any list there. Letter case is ignored."""
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    for key, inner in value.items() if isinstance(value, dict) else ():
        name, wanted = key.strip().lower(), path.strip().lower()
        if name == wanted:
            return inner if isinstance(inner, list) else [inner]
        if wanted.startswith(f"{name}."):
            return values_at(parsed(inner) if isinstance(inner, str) else inner, path[len(name) + 1 :])
    return []


def lists_of_records(value: object, depth: int = 0) -> list[str]:
    """Their paths, if this is an object without a text of its own."""
    if not isinstance(value, dict) or _is_record(value) or depth > 2:
        return []
    paths = []
    for key, inner in value.items():
        if isinstance(inner, list) and any(map(_is_record, inner[:_SAMPLE])) and not kind_of(inner):
            paths.append(key)
        else:
            paths += [f"{key}.{deeper}" for deeper in lists_of_records(inner, depth + 1)]
    return paths


def _is_record(value: object) -> bool:
    if isinstance(value, list):
        return list(map(type, value)) == [str, dict]
    if not isinstance(value, dict):
        return False
    fields = {key.strip().lower(): inner for key, inner in value.items()}
    has_text = any(isinstance(fields.get(key), str) for key in _TEXT_KEYS) or "passages" in fields
    is_task = isinstance(fields.get("data"), dict) and any(is_prose([each]) for each in fields["data"].values())
    return has_text or is_task or any(isinstance(fields.get(key), list) for key in _TOKEN_KEYS)


def _has_a_column_of_tags(items: list[Any]) -> bool:
    """Whether these are tokens, each a pair or an object with its tag."""
    rows = [list(item.values()) if isinstance(item, dict) else item for item in items if isinstance(item, list | dict)]
    return len(rows) == len(items) and any(kind_of(list(column)) == "tags" for column in zip(*rows, strict=False))
