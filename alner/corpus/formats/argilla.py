"""Argilla's records, flat or nested. A submitted response is a label, and a suggestion is a prediction."""

from collections.abc import Iterator
from typing import Any

from alner.corpus.document import Document
from alner.corpus.files import offsets, shapes
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import text_column

Record = dict[str, Any]

_ENDINGS = (".responses", ".suggestion")


class Argilla(Format):
    name = "argilla"

    def recognises(self, source: Source) -> bool:
        return source.options.rules > 2 and bool(_questions(source))

    def read(self, source: Source) -> Iterator[Document]:
        question, *others = _questions(source) or [""]
        source.miss(f"{{}} further questions have spans, and are not read: {', '.join(others)}.", len(others))
        column = text_column(source, [_fields(_flat(record)) for record in source.first_objects])
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                record = _flat(offsets.with_known_names(given, ("id", column)))
                text = offsets.checked_text(record.get(column))
                items = _spans(source, line, record, question)
                spans = None if items is None else dict(offsets.span_from(text, item) for item in items)
                meta = offsets.further_fields(_fields(record), "id", column)
                document = offsets.document(source, line, offsets.id_of(record, source, number), text, spans, meta=meta)
            yield document


def _questions(source: Source) -> list[str]:
    """Those whose responses or suggestions are spans."""
    pairs = (pair for record in source.first_records if isinstance(record, dict) for pair in _flat(record).items())
    keys = (key for key, value in pairs if key.endswith(_ENDINGS) and any(shapes.labels_in([value], key)))
    return list(dict.fromkeys(key.rpartition(".")[0] for key in keys))


def _flat(record: Record) -> Record:
    """As Argilla's own flat export has it."""
    parts = {name: record.get(name) for name in ("fields", "responses", "suggestions")}
    if not isinstance(parts["fields"], dict):
        return record
    answers, suggestions = (
        part if isinstance(part, dict) else {} for part in (parts["responses"], parts["suggestions"])
    )
    flat = {key: value for key, value in record.items() if key not in parts} | record["fields"]
    for question, responses in answers.items():
        given = [each for each in responses or () if isinstance(each, dict)]
        flat[f"{question}.responses"] = [each.get("value") for each in given]
        flat[f"{question}.responses.status"] = [each.get("status") or "submitted" for each in given]
    return flat | {f"{q}.suggestion": s.get("value") for q, s in suggestions.items() if isinstance(s, dict)}


def _fields(record: Record) -> Record:
    return {key: value for key, value in record.items() if not any(ending in key for ending in _ENDINGS)}


def _spans(source: Source, line: int, record: Record, question: str) -> list[Any] | None:
    """Those of the last submitted response, or of the suggestion if predictions are wanted. None if there is none."""
    if source.options.predictions:
        return (
            None if record.get(f"{question}.suggestion") is None else offsets.listed(record, f"{question}.suggestion")
        )
    responses = offsets.listed(record, f"{question}.responses")
    states = offsets.listed(record, f"{question}.responses.status") or ["submitted"] * len(responses)
    submitted = [spans for spans, state in zip(responses, states, strict=False) if state == "submitted"]
    source.warn("{} records have no submitted response. Their text is kept, unlabelled.", not submitted, line)
    source.miss("{} further responses to a record are left out for its last one.", max(len(submitted) - 1, 0), line)
    return offsets.listed({"responses": submitted[-1]}, "responses") if submitted else None
