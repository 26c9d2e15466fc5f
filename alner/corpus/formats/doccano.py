"""doccano's JSON Lines: `label` with [start, end, type], or in a project with relations, `entities`.

Its editor counts UTF-16 units, and scripts that write this format mostly count code points.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from alner.corpus.document import Document, Span
from alner.corpus.files import offsets
from alner.corpus.files.format import Format, Output, fields_for_others, json_lines
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import text_column
from alner.corpus.segmentation import segment

_KEYS = ("label", "labels", "entities")


class Doccano(Format):
    name = "doccano"
    holds = Holds.NESTING | Holds.WHITE_SPACE | Holds.IDS | Holds.FIELDS

    def recognises(self, source: Source) -> bool:
        lists = [r[key] for r in source.first_objects for key in _KEYS if isinstance(r.get(key), list)]
        spans = all(isinstance(s, list) or (isinstance(s, dict) and "label" in s) for own in lists for s in own)
        return bool(lists) and spans and not any("spans" in record for record in source.first_objects)

    def read(self, source: Source) -> Iterator[Document]:
        column = text_column(source, source.first_objects)
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                record = offsets.with_known_names(given, (*_KEYS, "id", "relations", column))
                text = offsets.checked_text(record.get(column))
                items = [item for key in _KEYS for item in offsets.listed(record, key)]
                spans = _spans(source, text, items)
                source.warn("{} spans repeat another one exactly, and count once.", len(items) - len(spans), line)
                source.leave_unread("{} relations", len(offsets.listed(record, "relations")))
                meta = offsets.further_fields(record, *_KEYS, "id", "relations", column)
                meta = {key: value for key, value in meta.items() if (key, value) != ("Comments", [])}
                labels = spans if any(record.get(key) is not None for key in _KEYS) else None
                document = offsets.document(
                    source, line, offsets.id_of(record, source, number), text, labels, meta=meta
                )
            yield document

    def lines(self, output: Output) -> Iterator[str]:
        return json_lines(map(_record, output.documents), output.path)


def _spans(source: Source, text: str, items: list[Any]) -> offsets.Spans:
    """The two countings differ after a character such as an emoji. Code points hold if they alone fit the words."""
    if not items or max(text, default="") <= "\uffff":
        return dict(_span(text, item) for item in items)
    places = offsets.utf16_places(text)
    given = dict(_span("".join(text[place] for place in places[:-1]), item) for item in items)
    as_units = {Span(int(places[s.start]), int(places[s.end - 1]) + 1, s.label): fields for s, fields in given.items()}
    starts, ends = map(set, segment(text, source.options.language)[0].T.tolist())
    fit_as_units = all(
        s.start in starts and s.end in ends and places[g.end] == s.end for g, s in zip(given, as_units, strict=False)
    )
    with suppress(ValueError):
        as_points = dict(_span(text, item) for item in items)
        if not fit_as_units and all(span.start in starts and span.end in ends for span in as_points):
            source.say("some offsets count code points")
            return as_points
    source.say("offsets count UTF-16 units")
    return as_units


def _span(text: str, item: object) -> tuple[Any, dict[str, Any]]:
    if isinstance(item, dict) and "start_offset" in item:
        return offsets.span_from(text, item, "start_offset", "end_offset")[0], {}
    return offsets.span_from(text, item)


def _record(document: Document) -> dict[str, Any]:
    spans: Any = document.spans
    if spans and max(document.text) > "\uffff":
        spans = [[*offsets.utf16_places(document.text).searchsorted(span[:2]), span.label] for span in spans]
    labels = {"label": spans} if is_labelled(document) else {}
    return {"id": document.id, "text": document.text, **labels, **fields_for_others(document, *_KEYS, "relations")}
