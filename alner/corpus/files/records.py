"""JSON, Python literals, parquet and tables with lists in their cells, a record at a time."""

import ast
import json
import re
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from alner.corpus import limits
from alner.corpus.files import shapes, table_layout
from alner.corpus.files.text_column import is_prose
from alner.corpus.files.text_file import TextFile

SUFFIXES = (".jsonl", ".ndjson", ".json", ".manifest", ".parquet")

_BLOCK = 1 << 20  # characters
_MAX_LITERAL = 20_000_000  # characters
_LITERAL = re.compile(r"""(?:\w+=)?\[(?:\(["']|\{')|\w+=\[[\[{]["']""")
_SPACE = re.compile(r"\s*")
_TEXT_FIRST = re.compile(r'\[\s*"')  # a record that is itself an array, and no array of records


def has_some(source: TextFile) -> bool:
    """Whether a file looks like records, and not like text, columns of tokens or a plain table."""
    if source.suffix in table_layout.SUFFIXES:
        return source.options.describe_spans or table_layout.has_lists(source)
    return source.suffix in SUFFIXES or source.start.startswith(('{"', '[{"', '[["')) or _is_literal(source)


def of_any(source: TextFile) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line."""
    if _is_table(source):
        rows = table_layout.named_rows(source, table_layout.layout_of(source))
        return ((line, {name: shapes.parsed(cell) for name, cell in row.items()}) for line, row in rows)
    if source.suffix == ".parquet":
        return of_parquet(source)
    values = _of_literal(source) if _is_literal(source) else of_json(source)
    return ((line, record) for line, value in values for record in _unwrapped(source, line, value))


def exact_rows(source: TextFile) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record's number, and in a table its cells with all their white space. Other records have no cells."""
    if not _is_table(source):
        return enumerate(repeat({}), 1)
    rows = table_layout.numbered_rows(source, table_layout.layout_of(source), exact=True)
    return ((number, row) for number, _, row in rows)


def _is_table(source: TextFile) -> bool:
    return source.suffix in table_layout.SUFFIXES and not source.start.startswith(('{"', '[{"'))


def _unwrapped(source: TextFile, line: int, value: Any) -> list[Any]:
    """The records in a value: itself, unless it only wraps a list of them."""
    paths = [source.options.records] if source.options.records else shapes.lists_of_records(value)
    if not paths:
        return [value]
    path, *others = paths
    if others and (source.options.text_column or any(is_prose([each]) for each in value.values())):
        return [value]
    if others:
        raise source.error(f"there are several lists of records. Set --records to one of: {', '.join(paths)}.", line)
    if not (found := shapes.values_at(value, path)):
        raise source.error(f"there is no list `{path}` here. Set --records to where the records are.", line)
    source.say(f"the records are under `{path}`")
    taken = f"{path.strip().lower()}."
    beside = {key: inner for key, inner in value.items() if f"{key}.".lower() != taken} if type(value) is dict else {}
    for other, kind in dict(shapes.labels_in(beside)).items():
        if not f"{other}.".lower().startswith(taken):
            source.miss(f"`{other}` looks like {kind}, and is not read, since it is not in the records of `{path}`.")
            break
    return found


def _is_literal(source: TextFile) -> bool:
    return bool(_LITERAL.match(source.start))


def _of_literal(source: TextFile) -> Iterator[tuple[int, Any]]:
    """A list as Python prints it. Nothing in it is run."""
    text = source.text(_MAX_LITERAL)
    try:
        (statement,) = ast.parse(text.strip()).body
        items = statement.value.elts  # type: ignore[attr-defined]
        return iter([(item.lineno, json.loads(json.dumps(ast.literal_eval(item)))) for item in items])
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError) as error:
        message = "this looks like a Python list, but is cut off or holds more than plain values. Save it as JSON."
        raise source.error(message, getattr(error, "lineno", None)) from None


def of_json(source: TextFile) -> Iterator[tuple[int, Any]]:
    """Values one after another, or the items of one array, however they are laid out on lines."""
    text = _JsonText(source)
    if text.peek() != "[" or _TEXT_FIRST.match(text.buffer, text.position):
        while text.peek():
            yield text.value()
        return
    text.position += 1
    while text.peek() != "]":
        yield text.value()
        if text.peek() not in (",", "]"):
            raise source.error("the JSON array is cut off, or lacks a comma here. Export it again.", text.line)
        text.position += text.peek() == ","
    text.position += 1
    if text.peek():
        raise source.error("there is more after the JSON array. Keep one array in a file.", text.line)


class _JsonText:
    """A window on the file, which grows until it holds the next value."""

    def __init__(self, source: TextFile) -> None:
        self._source, self._pieces, self._decode = source, source.pieces(_BLOCK), json.JSONDecoder().raw_decode
        self.buffer, self.position, self._counted, self._line = "", 0, 0, 1

    @property
    def line(self) -> int:
        self._line += self.buffer.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def peek(self) -> str:
        """The next character that is no white space, or nothing at the end."""
        while True:
            self.position = _SPACE.match(self.buffer, self.position).end()  # type: ignore[union-attr]
            if self.position < len(self.buffer) or not self._extend():
                return self.buffer[self.position : self.position + 1]

    def value(self) -> tuple[int, Any]:
        line = self.line
        while True:
            try:
                value, self.position = self._decode(self.buffer, self.position)
                return line, value
            except json.JSONDecodeError as error:
                if self.buffer.find("\n", error.pos) >= 0 or not self._extend():  # more text cannot mend it
                    problem = f"this is not JSON, or it is cut off ({error.msg.removesuffix(' at')}, at "
                    place = f"line {line + self.buffer.count(chr(10), self.position, error.pos)}"
                    raise self._source.error(f"{problem}{place}). Mend the record, or export it again.", line) from None
            except (RecursionError, ValueError):
                raise self._source.error("this record is nested too deeply, or has a huge number.", line) from None

    def _extend(self) -> bool:
        line, kept = self.line, self.buffer[self.position :]
        if len(kept) > limits.RECORD:
            raise self._source.error(f"the record has over {limits.RECORD:,} characters. Split it.", line)
        more, wanted = [], min(max(_BLOCK, len(kept)), limits.RECORD + 1 - len(kept))
        for piece in self._pieces:
            more.append(piece)
            if (wanted := wanted - len(piece)) <= 0:
                break
        self.buffer, self.position, self._counted = "".join([kept, *more]), 0, 0
        return bool(more)


def of_parquet(source: TextFile) -> Iterator[tuple[int, Any]]:
    """Rows count as lines. Dates and the like become text."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(source.path) as file:
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(1024))
            yield from ((number, json.loads(json.dumps(row, default=str))) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError):
        raise source.error("this is not parquet, or it is cut off. Export it again.") from None
