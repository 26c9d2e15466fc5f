"""brat's standoff (brat.nlplab.org/standoff.html): NAME.txt, and NAME.ann with a line for each annotation."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import unquote

from alner.corpus import limits
from alner.corpus.document import Document, Relation, Span
from alner.corpus.files import attachments, offsets
from alner.corpus.files.attachments import Fields
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.storage import new_folder

_SPAN = re.compile(r"\s*(T\S*)\s+(\S+) +(\d+ +\d+(?: *; *\d+ +\d+)*) *(?:\t(.*))?", re.DOTALL)
_OTHER = re.compile(r"\s*(?:[REAMN#]\S*|\*)\t")
_UNSAFE = re.compile(r"[^A-Za-z0-9_\s-]")
_WITHIN_A_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NO_DATABASE = "alner:"  # brat wants a link to name one
_SPELT = re.compile(r"-x([0-9A-F]{2,5})-")


class Brat(Format):
    name, suffixes = "brat", (".ann",)
    holds = Holds.NESTING | Holds.WHITE_SPACE | Holds.IDS | Holds.ATTRIBUTES | Holds.FRAGMENTS | Holds.RELATIONS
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
        spans, relations = _annotations(labels, text, mark) if labels.path.is_file() else (None, [])
        with labels.at(None):
            document = offsets.document(source, 1, unquote(source.name), text, spans, relations=relations)
        yield document

    def write(self, output: Output) -> None:
        types: set[str] = set()
        relations: set[str] = set()
        values: dict[str, set[str]] = defaultdict(set)  # by attribute
        with new_folder(output.path) as folder:
            for number, document in enumerate(output.documents, 1):
                name = output.file_name(document, number, folder, ".txt")
                (folder / f"{name}.txt").write_bytes(document.text.encode())
                if is_labelled(document):
                    (folder / f"{name}.ann").write_bytes("".join(_lines(document, output)).encode())
                types.update((span.label for span in document.spans), document.known_types or ())
                relations.update(_value(each.label) for each in document.relations)
                for name, value in (
                    pair for span in document.details for pair in attachments.attributes_of(document, span)
                ):
                    values[_value(name)].update([] if value is True else [_value(value)])
            (folder / "annotation.conf").write_bytes(_configuration(types, relations, values).encode())
            if shown := [
                f"{_type(t)} | {' '.join(t.replace('|', ' ').split())}" for t in sorted(types) if _UNSAFE.search(t)
            ]:
                (folder / "visual.conf").write_bytes("\n".join(["[labels]", *shown, "[drawing]", ""]).encode())


def _annotations(source: Source, text: str, mark: str) -> tuple[offsets.Spans, list[Relation]]:
    spans: dict[Span, Fields] = {}
    by_id: dict[str, Span] = {}
    marked, others = [], []
    for number, line in source.lines():
        if _OTHER.match(line):
            others.append(line.strip().split("\t", 2))
        elif match := _SPAN.fullmatch(line):
            edges = [int(edge) for edge in re.findall(r"\d+", match[3])]
            with source.at(number):
                try:
                    fragments = _fragments(text, edges, _original(match[2]), match[4])
                except ValueError:
                    fragments = _fragments(text, [edge - len(mark) for edge in edges], _original(match[2]), match[4])
            marked.append((match[1], (fragments, number)))
        elif line.strip():
            raise source.error("this is cut off, or no annotation. Write one as T1<tab>TYPE 0 4<tab>text.", number)
    for (name, _), found in zip(marked, attachments.joined(source, [each for _, each in marked]), strict=True):
        spans |= found
        by_id[name] = min(found)
    ends = []
    for name, *cells in others:
        label, *arguments = (cells[0].split() if cells else ()) or [""]
        arguments = sorted(arguments) if all(each.startswith("Arg") for each in arguments) else arguments
        targets = [argument.rpartition(":")[2] for argument in arguments]
        if name[0] in "R*" and len(targets) > 1:
            ends += [(head, tail, _original(label)) for head, tail in pairwise(targets)]
        elif name[0] in "AMN#" and arguments and arguments[0] in by_id:
            _attach(spans[by_id[arguments[0]]], name[0], _original(label), " ".join(arguments[1:]), "".join(cells[1:]))
        else:
            source.leave_unread("{} events, and attributes and notes that are not a span's")
    return spans, attachments.relations_between(source, by_id, ends)


def _attach(fields: Fields, kind: str, label: str, value: str, note: str) -> None:
    """Give a span a link (N), a note (#) or an attribute."""
    if kind == "N":
        attachments.add_concept(fields, value.removeprefix(_NO_DATABASE))
    elif kind == "#":
        fields["note"] = f"{fields['note']}\n{note}" if "note" in fields else note
    else:
        attachments.add_attribute(fields, label, _original(value) or True)


def _fragments(text: str, edges: list[int], label: str, quoted: str | None) -> list[Span]:
    """Fragments with only white space between them are one, as brat stores a span that crosses a line's end."""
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
    names = {span: f"T{number}" for number, span in enumerate(document.spans, 1)}
    for span, name in names.items():
        fragments = attachments.fragments_of(document, span)
        parts = [part for edges in fragments for part in _WITHIN_A_LINE.finditer(document.text, *edges)]
        places = ";".join(f"{part.start()} {part.end()}" for part in parts)
        label = _type(span.label)
        output.losses.of_labels["{} spans get _ for the spaces in their type"] += _original(label) != span.label
        yield f"{name}\t{label} {places}\t{' '.join(part[0] for part in parts)}\n"
    numbers = count(1)
    for head, tail, label in document.relations:
        yield f"R{next(numbers)}\t{_value(label)} Arg1:{names[head]} Arg2:{names[tail]}\n"
    for span in (span for span in document.spans if span in document.details):
        fields, name = document.details[span], names[span]
        for attribute, value in attachments.attributes_of(document, span):
            yield f"A{next(numbers)}\t{_value(attribute)} {name}{'' if value is True else f' {_value(value)}'}\n"
        mention = " ".join(document.text[span.start : span.end].split())
        for concept in filter(None, "".join(str(fields.get("concept") or "").split()).split("|")):
            link = concept if ":" in concept else f"{_NO_DATABASE}{concept}"
            yield f"N{next(numbers)}\tReference {name} {link}\t{mention}\n"
        for note in str(fields.get("note") or "").splitlines():
            yield f"#{next(numbers)}\tAnnotatorNotes {name}\t{note}\n"


def _configuration(types: set[str], relations: set[str], values: dict[str, set[str]]) -> str:
    lines = ["[entities]", *sorted({*map(_type, types)}), "[relations]"]
    lines += [f"{name}\tArg1:<ENTITY>, Arg2:<ENTITY>" for name in sorted(relations)]
    lines += ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>", "[events]", "[attributes]"]
    for name, own in sorted(values.items()):
        lines.append(f"{name}\tArg:<ENTITY>" + (f", Value:{'|'.join(sorted(own))}" if own else ""))
    return "\n".join([*lines, ""])


def _value(value: object) -> str:
    """As `_type`, but a space is spelt too."""
    return _type(re.sub(r"\s", lambda found: f"-x{ord(found[0]):02X}-", str(value)))


def _type(label: str) -> str:
    """brat's configuration takes only ASCII letters, digits, - and _. Any other character is spelt by its code."""
    return _UNSAFE.sub(lambda found: f"-x{ord(found[0]):02X}-", re.sub(r"\s", "_", label))


def _original(name: str) -> str:
    return _SPELT.sub(lambda found: chr(int(found[1], 16)), name)
