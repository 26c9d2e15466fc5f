"""Adding text, with or without labels. All of it is read and checked before the project changes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from alner.corpus import Document, Provenance
from alner.corpus.alignment import complement
from alner.corpus.flat_fields import Meta
from alner.corpus.reading import Reading
from alner.errors import AlnerError
from alner.server.projects import items, managing, seeding
from alner.server.projects.settings import checked
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project, ProjectUpload, Upload

Page = tuple[dict[str, int], dict[str, Any] | None]
"""Where an item is, in rows from the upload's first; and its imported labels, if it has any."""


def add_text(
    site: Site, project_id: int, by: str, name: str, reading: Reading, with_labels: bool = True
) -> dict[str, Any]:
    with site.reading() as db:
        is_plain = db.get_one(Project, project_id).kind == "plain"
    if with_labels and reading.kind == "tags":
        raise AlnerError("This has a tag on every token, and a project is for spans. Add it without its labels.")
    pages: list[Page] = []

    def documents() -> Iterator[tuple[int, Document]]:
        row = 0
        for document in _checked(reading, with_labels):
            placed = texts.Placed(row, len(document.breaks) - 1, document)
            pages.extend(_pages(placed, is_plain))
            yield (
                placed.rows,
                replace(document, meta=Meta(_kept(document.user_meta)), provenance=Provenance(), known_types=None),
            )
            row += placed.rows

    upload = texts.store(site, name, documents())
    try:
        with site.changing(project_id) as (db, project):
            held = (
                select(Upload.name, Upload.sentences).join(ProjectUpload).where(ProjectUpload.project_id == project_id)
            )
            if (name, upload.sentences) in db.execute(held).all():
                reading.source.warn("the project had a file of this name and size already, and now has {} more.")
            db.add(ProjectUpload(project_id=project_id, first_row=project.rows, upload_id=upload.id))
            labelled = _add_pages(db, project, pages)
            project.rows += upload.sentences
            managing.note(db, project, by, f"added {upload.sentences:,} sentences")
    except BaseException:
        texts.discard(site, upload)
        raise
    seeding.draw(site, project_id)
    counts = {"documents": upload.documents, "sentences": upload.sentences, "labelled": labelled}
    return counts | {"warnings": reading.notes.messages()}


def _kept(meta: dict[str, Any]) -> dict[str, Any]:
    """As strict JSON in UTF-8, which has no NaN and no half of a surrogate pair."""
    return meta and json.loads(
        json.dumps(meta, ensure_ascii=False).encode(errors="replace"), parse_constant=lambda _: None
    )


def _checked(reading: Reading, with_labels: bool) -> Iterator[Document]:
    labels: set[str] = set()
    for document in reading:
        source, line = reading.source, document.lines[0] if document.lines else None
        if "\0" in document.text + document.id:
            raise source.error("the text holds the character NUL, which a database cannot. Remove it.", line)
        document = document if with_labels else replace(document.without_labels(), meta=document.user_meta)
        with source.at(line):
            for label in {span.label for span in document.spans} - labels:
                labels.add(checked(managing.TypeName, {"name": label}).name)
        source.warn("{} spans lose their further fields, which a project does not keep.", len(document.details), line)
        if len(document.tokens):
            yield document


def _pages(placed: texts.Placed, is_plain: bool) -> Iterator[Page]:
    document = placed.document
    is_raw = document.is_raw
    labelled = [False] * placed.rows if is_raw else [sentence.has_labels for sentence in document.sentences]
    for row, end_row in () if is_raw else items.pages(placed, labelled):
        place = items.place(placed, row, end_row)
        tokens = document.breaks[end_row - placed.row] - document.breaks[row - placed.row]
        yield place, _labels(document, place["start"], place["end"]) | {"tokens": int(tokens)}
    for rows in items.pages(placed, [not each for each in labelled]) if is_plain else ():
        yield items.place(placed, *rows), None


def _labels(document: Document, start: int, end: int) -> dict[str, Any]:
    """Self-tags stay apart from what a person said."""
    guessed = document.provenance.self_tagged or ()
    gaps = [gap for gap in (*document.unlabelled, *guessed) if gap[0] < end and start < gap[1]]
    spans = [span for span in document.spans if start <= span.start < end]
    self_tags = [span for span in spans if any(first <= span.start < last for first, last in guessed)]
    return {
        "spans": [span for span in spans if span not in self_tags],
        "self_tags": self_tags if guessed else None,
        "asked": [(max(a, start), min(b, end)) for a, b in complement(gaps, end) if start < b and a < end]
        if gaps
        else None,
        "types": document.known_types,
        "is_audit": document.provenance.audit,
    }


def _add_pages(db: Session, project: Project, pages: list[Page]) -> int:
    """Labels count as looked for only for the upload's own types. Gives the number of labelled sentences."""
    given = [labels for _, labels in pages if labels]
    used = {span.label for labels in given for span in (*labels["spans"], *(labels["self_tags"] or ()))}
    for name in sorted(used.union(*(labels["types"] or () for labels in given)).difference(project.types)):
        managing.add_type(project, name)
    places = {name: place for place, name in enumerate(project.types)}
    answers = []

    def stored(spans: Iterable[Any] | None) -> list[list[int]] | None:
        return None if spans is None else [[start, end, places[label]] for start, end, label in spans]

    def item(place: dict[str, int], labels: dict[str, Any] | None) -> dict[str, Any]:
        place = place | {key: place[key] + project.rows for key in ("document_row", "row", "end_row")}
        if labels is None:
            return items.fields(project, "page", "open", **place, answer=None)
        own = items.fields(
            project, "audit" if labels["is_audit"] else "imported", "closed", **place, wanted=1, answered=1
        )
        types = {*(labels["types"] or used or places), *(span.label for span in labels["spans"])}
        answers.append(
            {"project_id": project.id, "number": own["number"], "item": own["number"], "key": str(own["number"])}
            | {"user": "", "status": "done", "start": place["start"], "end": place["end"], "tokens": labels["tokens"]}
            | {"spans": stored(labels["spans"]), "self_tags": stored(labels["self_tags"]), "asked": labels["asked"]}
            | {"types": sorted(places[name] for name in types)}
        )
        return own | {"answer": own["number"]}

    insert_all(db, Item, (item(*page) for page in pages))
    insert_all(db, Answer, answers)
    return sum(place["end_row"] - place["row"] for place, labels in pages if labels)


def insert_all(db: Session, table: Any, records: Iterable[dict[str, Any]]) -> None:
    rest = iter(records)
    while batch := list(islice(rest, 5000)):
        db.connection().execute(insert(table), batch)
