"""brat's standoff (brat.nlplab.org/standoff.html): NAME.txt, and NAME.ann with a line for each annotation."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from alner.corpus import limits
from alner.corpus.document import Document, Span
from alner.corpus.files import offsets
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.storage import new_folder

_SPAN = re.compile(r"\s*(T\S*)\s+(\S+) +(\d+ +\d+(?: *; *\d+ +\d+)*) *(?:\t(.*))?", re.DOTALL)
_OTHER = re.compile(r"\s*(?:[REAMN#]\S*|\*)\t")
_UNSAFE = re.compile(r"[^A-Za-z0-9_\s-]")
_SPELT = re.compile(r"-x([0-9A-F]{2,5})-")


class Brat(Format):
    name, suffixes = "brat", (".ann",)
    holds = Holds.NESTING | Holds.WHITE_SPACE | Holds.IDS
    hides_unopened = True

    def recognises(self, source: Source) -> bool:
        return source.suffix == ".ann" or (source.suffix == ".txt" and source.path.with_suffix(".ann").is_file())

    def is_companion(self, path: Path) -> bool:
        is_config = path.name in ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
        return is_config or (path.suffix == ".ann" and path.with_suffix(".txt").is_file())

    def read(self, source: Source) -> Iterator[Document]:
        """A text without an .ann file is unlabelled, and one with an empty one has no entities."""
        texts, labels = (Source(source.path.with_suffix(s), source.options, source.notes) for s in (".txt", ".ann"))
        if not texts.path.is_file():
            raise source.error(f"its text is missing. Put {texts.path.name} beside it.")
        text = texts.text(limits.DOCUMENT)
        with texts.path.open("rb") as file:
            mark = "\ufeff" * (file.read(3) == codecs.BOM_UTF8)  # brat counts it as a character
        spans: offsets.Spans | None = {s: {} for s in _spans(labels, text, mark)} if labels.path.is_file() else None
        with labels.at(None):
            document = offsets.document(source, 1, unquote(source.name), text, spans)
        yield document

    def write(self, output: Output) -> None:
        types: set[str] = set()
        with new_folder(output.path) as folder:
            for number, document in enumerate(output.documents, 1):
                name = output.file_name(document, number, folder, ".txt")
                (folder / f"{name}.txt").write_bytes(document.text.encode())
                if is_labelled(document):
                    (folder / f"{name}.ann").write_bytes("".join(_lines(document, output)).encode())
                types.update((span.label for span in document.spans), document.known_types or ())
            sections = ["[entities]", *sorted({*map(_type, types)}), "[relations]", "[events]", "[attributes]", ""]
            (folder / "annotation.conf").write_bytes("\n".join(sections).encode())
            if shown := [
                f"{_type(t)} | {' '.join(t.replace('|', ' ').split())}" for t in sorted(types) if _UNSAFE.search(t)
            ]:
                (folder / "visual.conf").write_bytes("\n".join(["[labels]", *shown, "[drawing]", ""]).encode())


def _spans(source: Source, text: str, mark: str) -> Iterator[Span]:
    """Fragments with only white space between them are one span, as brat stores one that crosses a line's end."""
    for number, line in source.lines():
        if _OTHER.match(line):
            source.leave_unread("{} relations, events, attributes and notes")
        elif match := _SPAN.fullmatch(line):
            edges = [int(edge) for edge in re.findall(r"\d+", match[3])]
            with source.at(number):
                try:
                    fragments = _fragments(text, edges, _original(match[2]), match[4])
                except ValueError:
                    fragments = _fragments(text, [edge - len(mark) for edge in edges], _original(match[2]), match[4])
            source.warn("{} discontinuous spans are read as a span for each fragment.", len(fragments) > 1, number)
            yield from fragments
        elif line.strip():
            raise source.error("this is cut off, or no annotation. Write one as T1<tab>TYPE 0 4<tab>text.", number)


def _fragments(text: str, edges: list[int], label: str, quoted: str | None) -> list[Span]:
    if quoted is None:
        raise ValueError("this line is cut off before the text that it quotes. Copy the file again.")
    spans: list[Span] = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        own, quoted = (quoted, "") if end == edges[-1] else (quoted[: end - start], quoted[end - start + 1 :])
        spans.append(offsets.span_at(text, start, end, label, own))
        if len(spans) > 1 and text[spans[-2].end : spans[-1].start].isspace():
            spans[-2:] = [Span(spans[-2].start, spans[-1].end, label)]
    return spans


def _lines(document: Document, output: Output) -> Iterator[str]:
    for number, (start, end, label) in enumerate(document.spans, 1):
        parts = list(re.compile(r"\S(?:[^\r\n]*\S)?").finditer(document.text, start, end))
        places = ";".join(f"{part.start()} {part.end()}" for part in parts)
        output.losses.of_labels["{} spans get _ for the spaces in their type"] += _original(_type(label)) != label
        yield f"T{number}\t{_type(label)} {places}\t{' '.join(part[0] for part in parts)}\n"


def _type(label: str) -> str:
    """brat's configuration takes only ASCII letters, digits, - and _. Any other character is spelt by its code."""
    return _UNSAFE.sub(lambda found: f"-x{ord(found[0]):02X}-", re.sub(r"\s", "_", label))


def _original(name: str) -> str:
    return _SPELT.sub(lambda found: chr(int(found[1], 16)), name)
