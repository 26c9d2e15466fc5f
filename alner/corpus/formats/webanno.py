"""WebAnno TSV 3, as INCEpTION exports it: a token a line, with its offsets and a column for each feature."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from alner.corpus import limits
from alner.corpus.alignment import complement
from alner.corpus.document import Document, Span
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.segmentation import breaks_at

_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d+)-(\d+)\t")
_VALUE = re.compile(r"((?:[^|\[\\]|\\.)+)(?:\[(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_ENTITIES = "namedentity.value"


class _Row(NamedTuple):
    line: int
    start: int
    """In UTF-16 units."""
    end: int
    is_part: bool
    """Whether it is a part of the token before."""
    word: str
    cells: list[str]


class WebAnno(Format):
    name = "webanno"
    hides_unopened = True

    def recognises(self, source: Source) -> bool:
        return source.start.startswith("#FORMAT=WebAnno")

    def read(self, source: Source) -> Iterator[Document]:
        if not source.start.startswith("#FORMAT=WebAnnoTSV3"):
            raise source.error("this is not WebAnno TSV 3. Export that, or UIMA CAS XMI.", 1)
        columns, sentences, rows = _parsed(source)
        with source.at(None):
            text = offsets.checked_text(_text(sentences))
        places = offsets.utf16_places(text).tolist()
        if stray := next((row for row in rows if not row.start < row.end < len(places)), None):
            raise source.error("this token lies outside the text of its sentence. Export it again.", stray.line)
        rows = [row._replace(start=places[row.start], end=places[row.end]) for row in rows]
        if stray := next((row for row in rows if not _fits(row, text)), None):
            raise source.error("this token is not what its sentence has at its offsets. Export it again.", stray.line)
        found = _spans(rows, _column(source, columns, rows))
        untyped = [span[:2] for span in found if span.label == "*"]
        source.miss("{} spans have no type, and their text is left unlabelled.", len(untyped))
        with source.at(None):
            tokens = offsets.ranges([[row.start, row.end] for row in rows if not row.is_part], len(text), "tokens")
            spans: offsets.Spans = {offsets.span_at(text, *span): {} for span in found if span.label != "*"}
            gaps = complement(complement(untyped, len(text)), len(text))
            breaks = breaks_at(tokens, [places[start] for start, _ in sentences])
            name = source.name.removesuffix(".tsv")
            document = offsets.document(source, 1, name, text, spans, unlabelled=gaps, tokens=tokens, breaks=breaks)
        yield document


def _parsed(source: Source) -> tuple[list[str], list[tuple[int, str]], list[_Row]]:
    """The name of each column of a span layer; each sentence's start and text; and the rows."""
    columns: list[str] = []
    sentences: list[tuple[int, str]] = []
    rows: list[_Row] = []
    lines: list[str] = []
    for number, line in source.lines():
        if line.startswith("#T_SP="):
            layer, *features = line.strip().removeprefix("#T_SP=").split("|")
            columns += [f"{layer.rpartition('.')[2]}.{feature}".lower() for feature in features or [""]]
        elif line.startswith("#T_CH="):
            chain = line.partition("|")[0].rpartition(".")[2]
            source.miss(f"the chains of the layer {chain} are not read in {{}} documents. Use a span layer for types.")
        elif line.startswith("#Text="):
            lines.append(_unescaped(line.removeprefix("#Text=")))
        elif match := _ROW.match(line):
            word, *cells = line.split("\t")[2:]
            rows.append(_Row(number, int(match[2]), int(match[3]), bool(match[1]), word, cells))
            if len(rows[-1].cells) < len(columns) or rows[-1].end > 2 * limits.DOCUMENT:
                raise source.error("this row is cut off, or its offsets are wrong. Export it again.", number)
            sentences += [(rows[-1].start, "\n".join(lines))] if lines else []
            lines = []
        elif line.strip() and not line.startswith("#"):
            raise source.error("this is no row of a token. Export it again.", number)
    return columns, sentences, rows


def _text(sentences: list[tuple[int, str]]) -> str:
    """The file does not say what stands between sentences, but only how long it is."""
    pieces, end = [], 0
    for start, sentence in sentences:
        pieces += [" " if start - end == 1 else "\n" * (start - end), sentence]
        end = max(start, end) + len(sentence.encode("utf-16-le", "surrogatepass")) // 2
    return "".join(pieces)


def _fits(row: _Row, text: str) -> bool:
    """Only letters and digits count, since exports differ in what they escape."""
    marked = list(filter(str.isalnum, text[row.start : row.end]))
    return any(marked == list(filter(str.isalnum, word)) for word in (row.word, _unescaped(row.word)))


def _column(source: Source, columns: list[str], rows: list[_Row]) -> int | None:
    """The chosen one; else the named entities; else the only one with labels."""
    used = [name for place, name in enumerate(columns) if any(row.cells[place][:1] not in "_*" for row in rows)]
    marked = [name for place, name in enumerate(columns) if any(row.cells[place][:1] == "*" for row in rows)]
    layers = list(filter(_may_hold_types, used)) or list(filter(_may_hold_types, marked))[:1]
    chosen = str(source.options.tag_column or "").lower()
    if not chosen and (_ENTITIES in layers or len(layers) <= 1):
        chosen = _ENTITIES if _ENTITIES in layers else next(iter(layers), _ENTITIES)
        for name in (name for name in layers if name.partition(".")[0] != chosen.partition(".")[0]):
            source.miss(f"the layer {name} is not read in {{}} documents. To read it, give --tag-column {name}.")
        return columns.index(chosen) if chosen in columns else None
    if chosen not in columns:
        raise source.error(f"which layer holds the labels? Set --tag-column to one of: {', '.join(used or columns)}.")
    return columns.index(chosen)


def _may_hold_types(column: str) -> bool:
    return not column.startswith(("pos.", "lemma.", "morphologicalfeatures.", "namedentity.identifier"))


def _spans(rows: list[_Row], column: int | None) -> list[Span]:
    """A span of several tokens has a number, as in `PER[3]`. One without a label is `*`."""
    spans: dict[object, Span] = {}
    for row in rows if column is not None else ():
        cell = row.cells[column or 0]
        for place, (label, number) in enumerate(_VALUE.findall(cell) if cell != "_" else ()):
            key = number or (row.line, place)
            start = spans[key].start if key in spans else row.start
            spans[key] = Span(start, row.end, _unescaped(label))
    return list(spans.values())


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text)
