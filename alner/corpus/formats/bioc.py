"""BioC, as XML or JSON: documents of passages, with annotations at offsets from the document's start."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from alner.corpus import limits
from alner.corpus.document import Document, Span
from alner.corpus.files import attachments, offsets, shapes
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.schemes import UNTYPED

Record = dict[str, Any]

_START = re.compile(r"(?>\s*(?:<\?.*?\?>|<!--.*?-->))*+\s*<(?:!DOCTYPE\s+)?collection\b", re.DOTALL)
_LISTS = ("passage", "sentence", "annotation", "location", "relation", "node")
_OWN_FIELDS = {"text", "infons", *(f"{name}s" for name in _LISTS)}


class BioC(Format):
    name, suffixes = "bioc", (".xml",)

    def recognises(self, source: Source) -> bool:
        is_json = any(isinstance(record.get("passages"), list) for record in source.first_objects)
        is_xml = source.start.startswith("<") and _START.match("\n".join(source.head))
        return source.options.rules > 1 and (is_json or bool(is_xml))

    def read(self, source: Source) -> Iterator[Document]:
        """The text is that of the passages, with a blank line between them. A file without annotations is raw text."""
        records = _of_xml if source.start.startswith("<") else Source.records
        is_labelled = any(_annotations_in(record) for _, record in records(source))
        for number, (line, record) in enumerate(records(source), 1):
            try:
                with source.at(line):
                    document = _document(source, line, number, record, is_labelled)
            except (LookupError, TypeError, AttributeError):
                raise source.error(
                    "this is no BioC document: it lacks offsets or passages. Export it again.", line
                ) from None
            yield document


def _of_xml(source: Source) -> Iterator[tuple[int, Record]]:
    """Each document as BioC's JSON has it."""
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    first = size = 0
    try:
        for number, line in source.lines():
            if "<!ENTITY" in line:
                raise source.error("XML that declares entities is not read. Remove the declaration.", number)
            if (size := size + len(line)) > limits.RECORD:
                raise source.error(f"the document has over {limits.RECORD:,} characters. Split it.", first)
            parser.feed(f"{line}\n" if first or line.strip() else "")
            for event, element in parser.read_events():
                first = number if event == "start" and (element.tag == "document" or not first) else first
                if (event, element.tag) == ("end", "document"):
                    yield first, _as_json(element)
                    element.clear()
                    size = 0
        parser.close()
    except ElementTree.ParseError as error:
        raise source.error("this is not whole XML. Export it again.", error.position[0]) from None


def _as_json(element: ElementTree.Element) -> Record:
    record: Record = {
        **element.attrib,
        "infons": {infon.get("key", ""): infon.text for infon in element.findall("infon")},
    }
    record |= {name: child.text or "" for name in ("id", "offset", "text") if (child := element.find(name)) is not None}
    return record | {f"{name}s": list(map(_as_json, element.findall(name))) for name in _LISTS}


def _annotations_in(part: object) -> list[Record]:
    """Those of a document, a passage or a sentence, and of all within it."""
    if isinstance(part, list):
        return [each for inner in part for each in _annotations_in(inner)]
    if not isinstance(part, dict):
        return []
    own = part["annotations"] if isinstance(part.get("annotations"), list) else []
    return own + _annotations_in([part.get("passages"), part.get("sentences")])


def _document(source: Source, line: int, number: int, record: Record, is_labelled: bool) -> Document:
    text = ""
    spans: dict[Span, Record] = {}
    by_id: dict[Any, Span] = {}
    marked = []
    parts: list[tuple[int, int, str]] = []  # each one's offset in the file, its start here, and its text
    for passage in record["passages"]:
        for place, part in enumerate([passage] if passage.get("text") else passage.get("sentences") or ()):
            text += (" " if place else "\n\n") if text else ""
            parts.append((int(part["offset"]), len(text), part.get("text") or ""))
            text += parts[-1][2]
    for part in (record, *record["passages"]):
        for path in dict(shapes.labels_in({key: value for key, value in part.items() if key not in _OWN_FIELDS})):
            source.miss(f"`{path}` is not read in {{}} places. Give labels as BioC's `annotations`.", 1, line)
    for annotation in _annotations_in(record):
        locations, infons = annotation["locations"], annotation.get("infons") or {}
        source.miss("{} annotations have no location, and are not read.", not locations, line)
        quote = annotation.get("text") if len(locations) == 1 else None
        identifier = infons.get("identifier") or infons.get("MESH")
        fields: Record = {"concept": identifier} if identifier else {}
        label = infons.get("type") or infons.get(shapes.keys_among(tuple(infons)).label)
        source.warn(f"{{}} annotations have no infon `type`, and get the type {UNTYPED}.", not label, line)
        if attributes := {key: value for key, value in infons.items() if value not in (label, identifier, None)}:
            fields["attributes"] = attributes
        if locations:
            fragments = [_span(parts, each, label or UNTYPED, quote) for each in locations]
            marked.append((annotation.get("id"), fields, fragments))
    joined = attachments.joined(source, [(fragments, line) for *_, fragments in marked])
    for (key, fields, _), found in zip(marked, joined, strict=True):
        spans |= {span: fields | gaps for span, gaps in found.items()}
        by_id["node", key] = min(found)
    given = [each for part in (record, *record["passages"]) for each in part.get("relations") or ()]
    source.leave_unread("{} further infons of relations", sum("novel" in (each.get("infons") or ()) for each in given))
    relations = attachments.relations_between(source, attachments.by_concept(spans) | by_id, map(_ends, given))
    name = offsets.id_of(record, source, number)
    return offsets.document(source, line, name, text, spans if is_labelled else None, relations=relations)


def _ends(relation: Record) -> tuple[Any, Any, Any]:
    """Its two ends and its label. The ends are concepts in its infons, as in BioRED and BC5CDR, or else its nodes."""
    infons = dict(relation.get("infons") or {})
    label = infons.pop("type", None) or infons.pop("relation", None)
    nodes = [("node", node.get("refid")) for node in relation.get("nodes") or ()]
    concepts = [infons[key] for key in ("entity1", "entity2") if key in infons]
    ends = concepts or nodes or list(infons.values())
    return (ends[0], ends[1], label) if len(ends) == 2 else ("", "", label)


def _span(parts: list[tuple[int, int, str]], location: Record, label: str, quote: str | None) -> Span:
    """Some corpora count bytes, which shows in the quote."""
    offset, length = int(location["offset"]), int(location["length"])
    first, shift, text = max((part for part in parts if part[0] <= offset), default=parts[0])
    start, end = offset - first, offset - first + length
    data = text.encode()
    if quote and text[start:end] != quote and data[start:end] == quote.encode():
        start = len(data[:start].decode())
        end = start + len(quote)
    span = offsets.span_at(text, start, end, label, quote)
    return Span(span.start + shift, span.end + shift, span.label)
