"""doccano's JSON Lines: `label` with [start, end, type], or in a project with relations, `entities`.

Its editor counts UTF-16 units, and scripts that write this format mostly count code points.
"""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from alner.corpus.document import Document, Relation, Span
from alner.corpus.files import attachments, offsets
from alner.corpus.files.format import Format, Output, fields_for_others, json_lines
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, text_column
from alner.corpus.segmentation import segment

_KEYS = ("label", "labels", "entities", "annotations")
_MAX_MEMBERS = 200
_MAX_ZIP = 1 << 30  # bytes, unpacked


class Doccano(Format):
    name = "doccano"
    holds = Holds.NESTING | Holds.WHITE_SPACE | Holds.IDS | Holds.FIELDS | Holds.RELATIONS
    hides_unopened = True

    def recognises(self, source: Source) -> bool:
        if source.path.is_dir() or source.suffix == ".zip":
            return source.options.rules > 1 and self._is_export(source)
        records = source.first_objects
        lists = [
            r[key] for r in records for key in _KEYS if isinstance(r.get(key), list) and (r[key] or key != _KEYS[3])
        ]
        has_text = source.options.text_column or any(not {*NAMES}.isdisjoint(record) for record in records)
        is_usual = all(_is_own_span(item) for own in lists for item in own)
        return bool(lists and has_text) and is_usual and not any("spans" in record for record in records)

    def read(self, source: Source) -> Iterator[Document]:
        if source.path.is_dir():
            yield from self._merged(source, _files_in(source.path))
        elif source.suffix == ".zip":
            with tempfile.TemporaryDirectory() as folder:
                yield from self._merged(source, _unpacked(source, Path(folder)))
        else:
            yield from self._of_file(source)

    def _is_export(self, source: Source) -> bool:
        """Whether this has a file for each member of a project, all with the same documents."""
        if source.suffix == ".zip" and source.path.is_file():
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(source.path) as archive:
                return all(name.endswith(".jsonl") for name in archive.namelist() or [""])
            return False
        paths = _files_in(source.path)
        if not 1 < len(paths) <= _MAX_MEMBERS or any(path.suffix != ".jsonl" for path in paths):
            return False
        members = [Source(path, source.options) for path in paths]
        texts = [sorted(str((r.get("id"), r.get("text"))) for r in member.first_objects) for member in members]
        return all(map(self.recognises, members)) and all(own == texts[0] for own in texts)

    def _merged(self, source: Source, paths: list[Path]) -> Iterator[Document]:
        """Each document once, with the spans of the member who marked any. Versions that differ are all kept."""
        versions: dict[tuple[str, str], dict[tuple[Span, ...], Document]] = {}
        for path in paths:
            for document in self._of_file(Source(path, source.options, source.notes)):
                versions.setdefault((document.id, document.text), {}).setdefault(document.spans, document)
        source.say(f"the files of {len(paths)} members are merged")
        for of_document in versions.values():
            marked = [document for spans, document in of_document.items() if spans] or [*of_document.values()]
            source.warn("members marked {} documents differently, and each version is kept.", len(marked) > 1)
            yield from marked

    def _of_file(self, source: Source) -> Iterator[Document]:
        column = text_column(source, source.first_objects)
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                record = offsets.with_known_names(given, (*_KEYS, "id", "relations", column))
                text = offsets.checked_text(record.get(column))
                items = [item for key in _KEYS for item in offsets.listed(record, key)]
                found = _spans(source, text, items)
                spans = dict(found)
                source.warn("{} spans repeat another one exactly, and count once.", len(items) - len(spans), line)
                relations = _relations(source, offsets.listed(record, "relations"), items, [span for span, _ in found])
                meta = offsets.further_fields(record, *_KEYS, "id", "relations", column)
                meta = {key: value for key, value in meta.items() if (key, value) != ("Comments", [])}
                labels = spans if any(record.get(key) is not None for key in _KEYS) else None
                document = offsets.document(
                    source, line, offsets.id_of(record, source, number), text, labels, meta=meta, relations=relations
                )
            yield document

    def lines(self, output: Output) -> Iterator[str]:
        """In ASCII with escapes, since doccano guesses a file's encoding, and can take UTF-8 for another."""
        records = _with_the_same_keys(map(_record, output.documents), output)
        return json_lines(records, output.path, as_ascii=True)


def _is_own_span(item: object) -> bool:
    if isinstance(item, dict):
        return "label" in item and ({"start_offset", "end_offset"} <= item.keys() or {"start", "end"} <= item.keys())
    return isinstance(item, list) and not (item and isinstance(item[0], str) and not item[0].isdecimal())


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _unpacked(source: Source, folder: Path) -> list[Path]:
    with source.archive({"": _MAX_ZIP}, "the zip file holds over 1 GB. Unpack it, and give the folder.") as archive:
        return [Path(archive.extract(name, folder)) for name in sorted(archive.namelist())]


def _with_the_same_keys(records: Iterator[dict[str, Any]], output: Output) -> Iterator[dict[str, Any]]:
    """doccano refuses a file whose records have different fields, or a null, so those are filled in."""
    keys: dict[str, Any] = {}
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        for record in records:
            keys |= dict.fromkeys(record, "")
            print(json.dumps(record, default=int), file=spool)
        spool.seek(0)
        for record in map(json.loads, spool):
            if "label" in keys and "label" not in record:
                output.losses.of_labels["{} unlabelled documents will look free of entities"] += 1
                record["label"] = []
            record = keys | {key: value for key, value in record.items() if value is not None}
            yield _with_entities(record) if "relations" in keys else record


def _with_entities(record: dict[str, Any]) -> dict[str, Any]:
    """As a project with relations imports it."""
    spans = enumerate(record.pop("label"))
    entities = [{"id": number, "label": label, "start_offset": a, "end_offset": b} for number, (a, b, label) in spans]
    return record | {"entities": entities, "relations": record["relations"] or []}


def _spans(source: Source, text: str, items: list[Any]) -> list[tuple[Span, dict[str, Any]]]:
    """The two countings differ after a character such as an emoji. Code points hold if they alone fit the words."""
    if not items or max(text, default="") <= "\uffff":
        return [_span(text, item) for item in items]
    places = offsets.utf16_places(text)
    given = [_span("".join(text[place] for place in places[:-1]), item) for item in items]
    as_units = [(Span(int(places[s.start]), int(places[s.end - 1]) + 1, s.label), fields) for s, fields in given]
    starts, ends = map(set, segment(text, source.options.language)[0].T.tolist())
    fit_as_units = all(
        s.start in starts and s.end in ends and places[g.end] == s.end
        for (g, _), (s, _) in zip(given, as_units, strict=True)
    )
    with suppress(ValueError):
        as_points = [_span(text, item) for item in items]
        if not fit_as_units and all(span.start in starts and span.end in ends for span, _ in as_points):
            source.say("some offsets count code points")
            return as_points
    source.say("offsets count UTF-16 units")
    return as_units


def _relations(source: Source, given: list[Any], items: list[Any], spans: list[Span]) -> list[Relation]:
    by_id = {str(item.get("id")): span for item, span in zip(items, spans, strict=True) if isinstance(item, dict)}
    records = (each if isinstance(each, dict) else {} for each in given)
    ends = ((str(each.get("from_id")), str(each.get("to_id")), each.get("type")) for each in records)
    return attachments.relations_between(source, by_id, ends)


def _span(text: str, item: object) -> tuple[Any, dict[str, Any]]:
    if isinstance(item, dict) and "start_offset" in item:
        item = item | {"label": str(item["label"])} if type(item.get("label")) is int else item
        return offsets.span_from(text, item, "start_offset", "end_offset")[0], {}
    return offsets.span_from(text, item)


def _record(document: Document) -> dict[str, Any]:
    spans: Any = document.spans
    if spans and max(document.text) > "\uffff":
        spans = [[*offsets.utf16_places(document.text).searchsorted(span[:2]), span.label] for span in spans]
    labels = {"label": spans} if is_labelled(document) else {}
    ids = {span: number for number, span in enumerate(document.spans)}
    if document.relations:
        labels["relations"] = [
            {"id": number, "from_id": ids[head], "to_id": ids[tail], "type": label}
            for number, (head, tail, label) in enumerate(document.relations)
        ]
    return {"id": document.id, "text": document.text, **labels, **fields_for_others(document, *_KEYS, "relations")}
