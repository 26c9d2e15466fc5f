"""Prodigy's JSON Lines, as `db-out` writes them. Only what was accepted is a label."""

from collections.abc import Iterator
from typing import Any

from alner.corpus.alignment import complement, outermost, split_at
from alner.corpus.document import Document, Span, tokens_touching
from alner.corpus.files import attachments, offsets
from alner.corpus.files.format import Format, Output, fields_for_others, json_lines
from alner.corpus.files.losses import Holds, is_as_split, is_labelled
from alner.corpus.files.source import Source

_ANSWERS = ("accept", "reject", "ignore")
_KEYS = ("id", "text", "spans", "tokens", "answer", "relations", "_view_id")
_NOT_ABOUT_SPANS = ("classification", "choice", "text", "html", "text_input")
_DERIVED = ("token_start", "token_end", "answer", "input_hash", "_input_hash")


class Prodigy(Format):
    name = "prodigy"
    holds = ~(Holds.GAPS | Holds.KNOWN_TYPES | Holds.SELF_TAGS | Holds.KIND)

    def recognises(self, source: Source) -> bool:
        records = [record for record in source.first_objects if "format_version" not in record]
        return any(r.get("answer") in _ANSWERS or "_task_hash" in r or "_view_id" in r for r in records)

    def read(self, source: Source) -> Iterator[Document]:
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                document = _document(source, line, number, offsets.with_known_names(given, _KEYS))
            yield document

    def lines(self, output: Output) -> Iterator[str]:
        return json_lines((_record(document, output) for document in output.documents), output.path)


def _document(source: Source, line: int, number: int, record: dict[str, Any]) -> Document:
    text, answer = offsets.checked_text(record.get("text")), record.get("answer")
    if answer not in (*_ANSWERS, None):
        raise ValueError(f"`answer` must be one of {', '.join(_ANSWERS)}. Mend it, or leave it out.")
    if answer is None and "spans" in record and source.options.predictions:
        answer = "accept"
    if answer and record.get("_view_id") in _NOT_ABOUT_SPANS:
        answer = "ignore"
    given = [offsets.span_from(text, item) for item in offsets.listed(record, "spans")] if answer == "accept" else []
    spans = {span: fields for span, fields in given if fields.get("answer", "accept") == "accept"}
    spans = {span: {k: v for k, v in fields.items() if k not in _DERIVED} for span, fields in spans.items()}
    if answer != "accept" and (answer or record.get("spans")):
        source.warn(
            "{} tasks were rejected, ignored, never answered or not about spans. Their text is kept, unlabelled.",
            1,
            line,
        )
    ends = map(_ends, offsets.listed(record, "relations") if answer == "accept" else ())
    relations = attachments.relations_between(source, {repr([*span]): span for span in spans}, ends)
    # A yes or no to one suggestion says nothing about the rest of the text.
    is_binary = record.get("_view_id") == "ner" or any("answer" in fields for _, fields in given)
    gaps = complement([span[:2] for span in spans], len(text)) if is_binary else ()
    words = [token for token in offsets.listed(record, "tokens") if isinstance(token, dict)]
    pairs = [[token.get("start"), token.get("end")] for token in words if str(token.get("text")).strip()]
    return offsets.document(
        source,
        line,
        offsets.id_of(record, source, number),
        text,
        spans if answer == "accept" else None,
        unlabelled=gaps,
        tokens=offsets.ranges(pairs, len(text), "tokens") if pairs else None,
        meta=offsets.further_fields(record, *_KEYS),
        relations=relations,
    )


def _ends(relation: object) -> tuple[Any, Any, Any]:
    """Its two spans and its label."""
    fields = relation if isinstance(relation, dict) else {}
    ends = (fields.get(name) for name in ("head_span", "child_span"))
    head, child = (isinstance(end, dict) and repr([end.get(key) for key in Span._fields]) for end in ends)
    return head, child, fields.get("label")


def _record(document: Document, output: Output) -> dict[str, Any]:
    text, tokens = document.text, split_at(document.tokens, document.spans)
    placed = {
        span: span._asdict() | {"token_start": first, "token_end": last - 1}
        for span in document.spans
        for first, last in [tokens_touching(tokens, span.start, span.end)]
    }
    spans = [span._asdict() | document.details.get(span, {}) | place for span, place in placed.items()]
    words = [
        {"text": text[start:end], "start": start, "end": end, "id": number, "ws": text[end : end + 1].isspace()}
        for number, (start, end) in enumerate(tokens.tolist())
    ]
    answer = {"answer": "accept"} if is_labelled(document) and not output.is_suggestion(document) else {}
    view = "ner_manual" if len(outermost(document.spans)) == len(spans) else "spans_manual"
    output.losses.others["{} documents lose their own sentences"] += not is_as_split(document, output.language, True)
    own: dict[str, Any] = {"id": document.id, "text": text, "tokens": words, "spans": spans, **answer, "_view_id": view}
    if document.relations:
        own["_view_id"] = "relations"
        own["relations"] = [_relation(placed[head], placed[tail], label) for head, tail, label in document.relations]
    return own | fields_for_others(document, *_KEYS)


def _relation(head: dict[str, Any], child: dict[str, Any], label: str) -> dict[str, Any]:
    return {
        "head": head["token_end"],
        "child": child["token_end"],
        "head_span": head,
        "child_span": child,
        "label": label,
    }
