"""Label Studio's JSON export, whole or as JSON-MIN. Cancelled annotations are no labels, nor are predictions."""

import re
from collections.abc import Iterator
from typing import Any

from alner.corpus.alignment import complement
from alner.corpus.document import Document, Range, Relation, Span
from alner.corpus.files import attachments, offsets
from alner.corpus.files.format import Format, Output, fields_for_others, json_lines
from alner.corpus.files.guard import guard_fields
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import text_column

Record = dict[str, Any]

_ADDRESS = re.compile(r"(?:/data/|\w+://)\S+\.txt(?:\?\S*)?")


class LabelStudio(Format):
    name = "label_studio"
    holds = (
        Holds.NESTING
        | Holds.WHITE_SPACE
        | Holds.IDS
        | Holds.FIELDS
        | Holds.PREDICTIONS
        | Holds.ATTRIBUTES
        | Holds.RELATIONS
    )

    def recognises(self, source: Source) -> bool:
        tasks = [task for task in source.first_objects if "format_version" not in task]
        return any((isinstance(task.get("data"), dict) and "text" not in task) or _regions(task) for task in tasks)

    def read(self, source: Source) -> Iterator[Document]:
        column = text_column(source, [_data(task) for task in source.first_objects]).strip().lower()
        for number, (line, given) in enumerate(source.records(), 1):
            with source.at(line):
                task = offsets.with_known_names(given, ("id", "data", "annotations", "completions", "predictions"))
                data = offsets.with_known_names(_data(task), ("id", column))
                text = offsets.checked_text(data.get(column))
                results, about = _annotation(source, line, task, {*map(str.lower, data)} - {column})
                values = None if results is None else [each["value"] for each in results if _is_region(each)]
                if values and _ADDRESS.fullmatch(text):
                    raise ValueError("the task has its text's address, and not the text. Import the texts themselves.")
                spans = None if values is None else dict(pair for value in values for pair in _spans(text, value))
                relations = _attach(source, text, spans, results) if spans and results else []
                gaps = _untyped(text, values or [])
                source.miss("{} regions have no `labels`, and their text is left unlabelled.", len(gaps), line)
                meta = offsets.further_fields(data, "id", column, "lead_time", *_regions(data)) | about
                name = offsets.id_of(data if "id" in data else task, source, number)
                document = offsets.document(
                    source, line, name, text, spans, unlabelled=gaps, meta=meta, relations=relations
                )
            yield document

    def lines(self, output: Output) -> Iterator[str]:
        return json_lines((_task(document, output) for document in output.documents), output.path, as_array=True)


def _data(task: Record) -> Record:
    return task["data"] if isinstance(task.get("data"), dict) else task


def _regions(task: Record) -> list[str]:
    """JSON-MIN has each control's regions under its name."""
    lists = {key: value for key, value in task.items() if isinstance(value, list) and value}
    return [key for key, own in lists.items() if all(isinstance(v, dict) and {"start", "labels"} <= {*v} for v in own)]


def _annotation(source: Source, line: int, task: Record, other_texts: set[str]) -> tuple[list[Any] | None, Record]:
    """The results of the ground truth, or else of the last annotation; and who took how long."""
    if _data(task) is task:
        values = [{"value": value} for key in _regions(task) for value in task[key]]
        return values if values or task.get("annotation_id") else None, _about(task)
    given = _objects(task, "annotations") + _objects(task, "completions")
    done = [annotation for annotation in given if not annotation.get("was_cancelled")]
    if source.options.predictions and (predictions := _objects(task, "predictions")):
        done = [predictions[-1]]
    else:
        guard_fields(source, {key: task[key] for key in task.keys() - {"data", "annotations", "completions"}}, line)
    if not done:
        source.warn("{} tasks were skipped or never annotated. Their text is kept, unlabelled.", "annotations" in task)
        return None, {}
    source.miss("{} further annotations of a task are left out for its ground truth or last one.", len(done) - 1, line)
    chosen = next((annotation for annotation in done if annotation.get("ground_truth")), done[-1])
    results = list(filter(_is_region, _objects(chosen, "result")))
    if any(isinstance(result["value"]["start"], str) and "/" in result["value"]["start"] for result in results):
        raise ValueError(
            "the regions are places in HTML, and no offsets into text. Label it with <Text>, not <HyperText>."
        )
    regions = [result for result in results if str(result.get("to_name")).lower() not in other_texts]
    source.miss("{} regions are in another text of their task, and left out.", len(results) - len(regions), line)
    relations = [result for result in _objects(chosen, "result") if "from_id" in result and not _is_region(result)]
    source.leave_unread(
        "{} choices about a whole text", len(chosen.get("result") or ()) - len(results) - len(relations)
    )
    return regions + relations, _about(chosen)


def _is_region(result: Record) -> bool:
    return isinstance(result.get("value"), dict) and "start" in result["value"]


def _attach(source: Source, text: str, spans: dict[Span, Record], results: list[Record]) -> list[Relation]:
    """Give the spans what further controls say of their regions, and return the relations."""
    regions = list(filter(_is_region, results))
    by_id = {str(each.get("id")): span for each in regions for span, _ in _spans(text, each["value"])}
    for region in (each for each in regions if each.get("id") and str(each["id"]) in by_id):
        fields, name = spans[by_id[str(region["id"])]], str(region.get("from_name"))
        if isinstance(meta := region.get("meta"), dict) and (notes := meta.get("text")):
            fields["note"] = "\n".join(map(str, notes)) if isinstance(notes, list) else str(notes)
        kind = str(region.get("type"))
        given = [] if kind == "labels" else region["value"].get("text" if kind == "textarea" else kind, [])
        for value in given if isinstance(given, list) else [given]:
            if name == "concept":
                attachments.add_concept(fields, value)
            else:
                attachments.add_attribute(fields, name, value == name or value)
    ends = []
    for each in (result for result in results if not _is_region(result)):
        pair = str(each["from_id"]), str(each.get("to_id"))
        pairs = {"left": [pair[::-1]], "bi": [pair, pair[::-1]]}.get(str(each.get("direction")), [pair])
        ends += [(*own, label) for own in pairs for label in offsets.listed(each, "labels") or [None]]
    return attachments.relations_between(source, by_id, ends)


def _objects(record: Record, key: str) -> list[Record]:
    if not all(isinstance(item, dict) for item in offsets.listed(record, key)):
        raise ValueError(f"`{key}` does not hold objects. Export the project as JSON.")
    return offsets.listed(record, key)


def _about(annotation: Record) -> Record:
    who = annotation.get("completed_by")
    seconds = annotation.get("lead_time")
    if isinstance(seconds, str):  # in a CSV
        seconds = float(seconds) if seconds else None
    fields = {"seconds": seconds, "annotator": who.get("email") if isinstance(who, dict) else who}
    return {key: value for key, value in fields.items() if value is not None}


def _spans(text: str, value: Record) -> Iterator[tuple[Span, Record]]:
    for label in offsets.listed(value, "labels"):
        yield offsets.span_at(text, value.get("start"), value.get("end"), label, value.get("text")), {}


def _untyped(text: str, values: list[Record]) -> tuple[Range, ...]:
    """Such as those of a taxonomy. A region's further results, such as choices, repeat its offsets."""
    typed = [(value.get("start"), value.get("end")) for value in values if value.get("labels")]
    others = [value for value in values if (value.get("start"), value.get("end")) not in typed]
    ranges = [offsets.span_at(text, v.get("start"), v.get("end"), "?", v.get("text"))[:2] for v in others]
    return complement(complement(ranges, len(text)), len(text))


def _results(document: Document) -> Iterator[Record]:
    """Each attribute is the control of its name, and a concept the text area `concept`."""
    ids = {span: f"span{number}" for number, span in enumerate(document.spans, 1)}
    for span in document.spans:
        fields = document.details.get(span, {})
        place = {"start": span.start, "end": span.end, "text": document.text[span.start : span.end]}
        controls: dict[tuple[str, str], Record] = {("label", "labels"): {"labels": [span.label]}}
        for name, value in attachments.attributes_of(document, span):
            if type(value) in (int, float):
                controls[name, "number"] = {"number": value}
            else:
                controls.setdefault((name, "choices"), {"choices": []})["choices"].append(
                    name if value is True else value
                )
        if fields.get("concept"):
            controls["concept", "textarea"] = {"text": [fields["concept"]]}
        note = {"meta": {"text": [fields["note"]]}} if fields.get("note") else {}
        for (name, kind), value in controls.items():
            yield {"id": ids[span], "from_name": name, "to_name": "text", "type": kind, "value": place | value} | note
    for head, tail, label in document.relations:
        yield {"from_id": ids[head], "to_id": ids[tail], "type": "relation", "direction": "right", "labels": [label]}


def _task(document: Document, output: Output) -> Record:
    """For a labelling config with <Text name="text" value="$text"/> and <Labels name="label" toName="text">."""
    results = list(_results(document))
    fields = fields_for_others(document, "lead_time")
    annotation = {"result": results} | ({"lead_time": fields.pop("seconds")} if "seconds" in fields else {})
    key = "predictions" if output.is_suggestion(document) else "annotations"
    if key == "annotations":
        annotation["ground_truth"] = False  # or else it would outrank a reviewer's later one
    elif type(fields.get("score")) is float and 0 <= fields["score"] <= 1:
        annotation["score"] = fields["score"]
    labels = {key: [annotation]} if is_labelled(document) else {}
    return {"data": {"id": document.id, "text": document.text, **fields}, **labels}
