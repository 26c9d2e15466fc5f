"""Adding text, with or without labels. All of it is read and checked before the project changes."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import func
from sqlalchemy.orm import Session

from alner.corpus import Document, Provenance
from alner.corpus.files.options import ReadOptions
from alner.corpus.language import language_of
from alner.corpus.reading import Reading
from alner.errors import AlnerError, counted
from alner.server.errors import RepeatedText
from alner.server.projects import imported, items, languages, managing, repeats, seeding, updating
from alner.server.projects.imported import Labels, Page
from alner.server.projects.repeats import Arrival, Match
from alner.server.projects.settings import checked
from alner.server.store import recent, texts, word_index
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project, ProjectUpload, Upload
from alner.server.store.texts import Placed

OnRepeats = Literal["merge", "update", "add", "ask"]

_LANDED_AT_ONCE = 100  # documents, so that no answer waits long


@dataclass(slots=True)
class _Read:
    """What is remembered of a document once its text is stored."""

    row: int
    rows: int
    arrival: Arrival
    labels: Labels | None
    is_labelled: list[bool]
    """For each of its sentences."""
    is_peoples: bool
    """Whether the file says that people of a project gave its labels."""
    known: Collection[int] = ()
    """Those of its sentences, counted from 0, that the project has labelled as documents of their own."""


def read_options(project: Project, given: dict[str, Any], with_labels: bool = True) -> ReadOptions:
    """The options with which a project reads files: the `given` ones, and its language and abbreviations."""
    own = {"language": project.language, "abbreviations": project.settings.get("abbreviations", ())}
    options = ReadOptions(**own | given)
    return options if with_labels else replace(options, empty="unlabelled")


def add_text(
    site: Site,
    project_id: int,
    by: str,
    name: str,
    reading: Reading,
    with_labels: bool = True,
    on_repeats: OnRepeats = "merge",
) -> dict[str, Any]:
    """Add documents to a project.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name, for the project's log.
        name: What the list of uploads calls this one.
        reading: The documents.
        with_labels: Whether to import their labels.
        on_repeats: What becomes of a document whose text the project has already. `merge` leaves it out, and puts its
            labels on the sentences that are there. `add` adds it again. `ask` refuses the upload. A raw document is
            a repeat too if an earlier file of the upload has it. If the project has only some of its sentences, as
            labelled documents, `merge` adds it, and those sentences are not asked. A sentence that has labels keeps
            them, unless the document says that it is the project's own export, or this is `update`.

    Returns:
        The numbers of `documents` and `sentences` that were added, of the documents that were `repeated` and so left
        out, of the sentences that were `labelled`, and of the items that were `updated`; the project's `language`,
        which is found from this text if it had none; and the `warnings`.

    Raises:
        RepeatedText: With `ask`, if any text is repeated.
        AlnerError: If the input is at fault. Nothing is added then.
    """
    if with_labels and reading.kind == "tags":
        raise AlnerError("This has a tag on every token, and a project is for spans. Add it without its labels.")
    upload, read = _store(site, name, reading, with_labels)
    try:
        matches = {} if on_repeats == "add" else _find_repeats(site, project_id, upload, read)
        known = sum(len(each.known) for each in read)
        if (matches or known) and on_repeats == "ask":
            raise RepeatedText(_question(read, matches, known))
        with site.changing(project_id) as (db, project):
            languages.settle(db, project, by, reading.found_language)
        found = language_of(placed.document.text for placed in texts.of_upload(site, upload))
        added, first_rows, labelled = _add_new(site, project_id, by, upload, read, matches)
        edited = _edited(site, project_id, upload, read, matches, on_repeats == "update")
        updates = updating.update(site, project_id, by, edited.values()) if edited else Counter[str]()
        landed, kept = _land(site, project_id, upload, read, matches, first_rows, edited)
    finally:
        texts.discard(site, upload)
    if landed:
        with site.changing(project_id) as (db, project):
            managing.note(db, project, by, f"imported labels for {counted(landed, 'sentence')} of the project")
    seeding.draw(site, project_id)
    word_index.complete(site, project_id)
    warnings = reading.notes.messages()
    if found and found != (language := languages.in_use(project)):
        warnings.append(
            f"This text is in the language {found}, and the project's is {language}. Settings can change it."
        )
    if matches:
        warnings.append(f"The text of {counted(len(matches), 'document')} was there already, and is not added again.")
    if known:
        warnings.append(f"Nobody is asked about {counted(known, 'sentence')} that the project has labelled already.")
    if kept:
        warnings.append(
            f"The file's labels are not used for {counted(kept, 'sentence')} that the project has already labelled "
            "or handed out. To replace the project's labels, upload it again and choose to update."
        )
    if overtaken := updates["overtaken"]:
        warnings.append(
            f"The file's labels are not used for {counted(overtaken, 'item')} that a newer answer has changed."
        )
    totals: dict[str, Any] = {"documents": added.documents, "sentences": added.sentences, "labelled": labelled + landed}
    totals |= {"language": languages.in_use(project)}
    return totals | {"repeated": len(matches), "updated": updates["updated"], "warnings": warnings}


def _store(site: Site, name: str, reading: Reading, with_labels: bool) -> tuple[Upload, list[_Read]]:
    """Store the text. Labels that do not say which types were looked for count for the types in their own file."""
    read: list[_Read] = []
    by_file: dict[Path, list[_Read]] = defaultdict(list)

    def documents() -> Iterator[tuple[int, Document]]:
        row = 0
        for document in _checked(reading, with_labels):
            rows = len(document.breaks) - 1
            labels = None if document.is_raw else Labels.of(document)
            is_labelled = [sentence.has_labels for sentence in document.sentences] if labels else [False] * rows
            of_file = by_file[reading.source.path]
            read.append(
                _Read(
                    row,
                    rows,
                    Arrival.of(document, len(by_file)),
                    labels,
                    is_labelled,
                    document.provenance.source == "person",
                )
            )
            of_file.append(read[-1])
            meta = _as_json(document.meta)
            yield rows, replace(document, meta=meta, provenance=Provenance(), known_types=None)
            row += rows

    upload = texts.store(site, name, documents())
    of_upload = _types_in(read)
    for of_file in by_file.values():
        types = _types_in(of_file) or of_upload
        for each in of_file:
            each.labels = each.labels and replace(each.labels, types=each.labels.types or types)
    return upload, read


def _types_in(read: list[_Read]) -> list[str]:
    return sorted({span.label for each in read if each.labels for span in each.labels.spans})


def _checked(reading: Reading, with_labels: bool) -> Iterator[Document]:
    types: set[str] = set()
    for document in reading:
        source, line = reading.source, document.lines[0] if document.lines else None
        if "\0" in document.text + document.id:
            raise source.error("the text holds the character NUL, which a database cannot. Remove it.", line)
        is_predicted = with_labels and document.provenance.is_machine
        source.warn("the labels of {} documents are a model's, so only their text is added.", is_predicted, line)
        if is_predicted or not with_labels:
            document = replace(document.without_labels(), meta=document.meta)
        with source.at(line):
            for label in {span.label for span in document.spans} - types:
                types.add(checked(managing.TypeName, {"name": label}).name)
        source.warn("{} spans lose their further fields, which a project does not keep.", len(document.details), line)
        if len(document.tokens):
            yield document


def _as_json(meta: dict[str, Any]) -> dict[str, Any]:
    """As strict JSON in UTF-8, which has no NaN and no half of a surrogate pair."""
    return meta and json.loads(
        json.dumps(meta, ensure_ascii=False).encode(errors="replace"), parse_constant=lambda _: None
    )


def _find_repeats(site: Site, project_id: int, upload: Upload, read: list[_Read]) -> dict[int, Match]:
    """Give a match for each document that is repeated, by its position, and note the others' `known` sentences."""
    may_hold_excerpts = any(each.rows > 1 and not each.labels for each in read)
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        labelled = _labelled_sentences(db, project) if may_hold_excerpts else {}
    excerpts = repeats.Excerpts()

    def held() -> Iterator[Placed]:
        for placed in texts.documents(site, project_id, range(project.rows)):
            if labelled.get(placed.row) == placed.rows:
                excerpts.add(placed.document)
            yield placed

    def raw(left_out: Collection[int]) -> Iterator[Placed]:
        stored = enumerate(texts.of_upload(site, upload))
        yield from (placed for position, placed in stored if position not in left_out and not read[position].labels)

    arrivals = [each.arrival for each in read]
    copies = repeats.copies(arrivals)
    is_mixed = len({bool(each.labels) for each in read}) == 2
    matches = repeats.find(arrivals, held(), raw(copies) if is_mixed else ())
    for position, first in copies.items():
        matches.setdefault(position, Match(read[first].row, 0, read[first].rows, is_in_upload=True))
    if excerpts:
        known = excerpts.find_in(raw(matches))
        for each in read:
            each.known = known.get(each.row, ())
    return matches


def _labelled_sentences(db: Session, project: Project) -> dict[int, int]:
    """By a document's row, how many of its sentences have labels."""
    labelled = items.current(project).where(Item.answer.is_not(None)).group_by(Item.document_row)
    return dict(db.execute(labelled.with_only_columns(Item.document_row, func.sum(Item.end_row - Item.row))).all())


def _question(read: list[_Read], matches: dict[int, Match], known: int) -> str:
    findings = []
    if matches:
        labelled = sum(bool(read[position].labels) for position in matches)
        repeated = f"The text of {len(matches):,} of the upload's {counted(len(read), 'document')} is there already"
        findings.append(f"{repeated}, and {labelled:,} of those came with labels." if labelled else f"{repeated}.")
    if known:
        findings.append(f"The project has labels already for {counted(known, 'sentence')} of the new text.")
    return " ".join([*findings, "Nothing was added yet."])


def _pages(placed: Placed, each: _Read, is_plain: bool) -> Iterator[Page]:
    """The items that a new document starts with. An active project makes the others as it asks."""
    if each.labels:
        yield from imported.pages(placed, each.is_labelled, each.labels)
    if each.known:
        is_known = [index in each.known for index in range(each.rows)]
        yield from (page._replace(is_repeat=True) for page in imported.pages(placed, is_known, None))
    if is_plain:
        is_open = [not flag and index not in each.known for index, flag in enumerate(each.is_labelled)]
        yield from imported.pages(placed, is_open, None)


def _add_new(
    site: Site, project_id: int, by: str, upload: Upload, read: list[_Read], matches: dict[int, Match]
) -> tuple[Upload, dict[int, int], int]:
    """Give the project all but the repeats, in one transaction.

    Returns:
        The upload that it got; each added document's first row there, by its row as it was read; and the number of
        labelled sentences.
    """
    with site.reading() as db:
        is_plain = db.get_one(Project, project_id).kind == "plain"
    new = [each for position, each in enumerate(read) if position not in matches]
    if matches:
        stored = enumerate(texts.of_upload(site, upload))
        upload = texts.store(site, upload.name, ((p.rows, p.document) for at, p in stored if at not in matches))
    try:
        pages: list[Page] = []
        if is_plain or any(each.labels or each.known for each in new):
            for each, placed in zip(new, texts.of_upload(site, upload), strict=True):
                pages += _pages(placed, each, is_plain)
        with site.changing(project_id) as (db, project):
            first_rows = {}
            labelled = imported.add(db, project, [page.moved(project.rows) for page in pages])
            if new:
                db.add(ProjectUpload(project_id=project_id, first_row=project.rows, upload_id=upload.id))
                managing.note(db, project, by, f"added {counted(upload.sentences, 'sentence')}")
            for each in new:
                first_rows[each.row] = project.rows
                project.rows += each.rows
    finally:
        if matches:
            texts.discard(site, upload)
    return upload, first_rows, labelled


def _edited(
    site: Site, project_id: int, upload: Upload, read: list[_Read], matches: dict[int, Match], takes_all: bool
) -> dict[int, updating.Edited]:
    """By their positions, the labelled repeats that name the place which they repeat, as an export does."""
    edited = {}
    for position, given in enumerate(texts.of_upload(site, upload) if matches else ()):
        match, labels = matches.get(position), read[position].labels
        if not match or match.is_in_upload or not labels:
            continue
        with site.reading() as db:
            placed = recent.document(db, db.get_one(Project, project_id), match.document_row)
        rows = range(placed.row + match.first, placed.row + match.end)
        name, start = read[position].arrival.origin or (given.document.id, None)
        is_there = start == placed.extent(rows.start, rows.stop)[0] or (start is None and read[position].is_peoples)
        if takes_all or (is_there and placed.document.id in (name, name.rpartition("~upload")[0])):
            edited[position] = updating.Edited(rows, repeats.in_place(labels, given.document, placed, rows))
    return edited


def _land(
    site: Site,
    project_id: int,
    upload: Upload,
    read: list[_Read],
    matches: dict[int, Match],
    first_rows: dict[int, int],
    edited: Collection[int],
) -> tuple[int, int]:
    """Put the repeats' labels on their sentences. Return how many got them, and how many kept what they had."""
    waiting = []
    for position, placed in enumerate(texts.of_upload(site, upload) if matches else ()):
        if (match := matches.get(position)) and (labels := read[position].labels):
            waiting.append((position, match, placed.document, labels))
    landed = kept = 0
    for first in range(0, len(waiting), _LANDED_AT_ONCE):
        with site.changing(project_id) as (db, project):
            for position, match, document, labels in waiting[first : first + _LANDED_AT_ONCE]:
                row = first_rows[match.document_row] if match.is_in_upload else match.document_row
                if not (target := recent.document(db, project, row)).is_purged:
                    got, had = repeats.land(db, project, target, match, document, labels)
                    landed += got
                    kept += 0 if position in edited else had
    return landed, kept
