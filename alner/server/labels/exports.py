"""Getting results out. Each export is logged."""

import csv
import heapq
import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from alner.corpus.files.format import Output
from alner.corpus.redaction import REDACTED, Redaction, write_redacted
from alner.corpus.writing import format_for, write_output
from alner.errors import AlnerError, counted
from alner.server.errors import Conflict, NotFound
from alner.server.labels import agreement, changes, documents, whole
from alner.server.models import freshness
from alner.server.projects import languages, lifecycle
from alner.server.store import disk, models, record, texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Change, Edit, LabelledPassage, Model, Project
from alner.spreadsheets import as_text
from alner.storage import replacing

log = logging.getLogger(__name__)

_COLUMNS = (
    "answer",
    "time",
    "resets before",
    "annotator",
    "status",
    "holds",
    "document",
    "start",
    "text",
    "spans",
    "seconds",
    "comment",
    "removed",
    "voided by change",
)


def export(
    site: Site,
    project_id: int,
    by: str,
    path: Path,
    format: str | None,
    scheme: str = "IOB2",
    annotator: str | None = None,
    each_version: bool = False,
    is_whole: bool = False,
    redaction: Redaction | None = None,
) -> list[str]:
    """Write the finished annotations, or one annotator's, or each one's version, and return the warnings.

    With `is_whole` or a `redaction`, it is every document, with a machine's labels wherever nobody has read.
    """
    project = changes.up_to_date(site, project_id)
    annotator = annotator and annotator.lower()
    target = None if redaction else format_for(path, format)
    is_whole = is_whole or redaction is not None
    if is_whole and (annotator or each_version):
        raise AlnerError("The whole text has everybody's labels. Leave out the annotator and their own versions.")
    if each_version:
        found = documents.each_version(site, project, annotator)
    elif annotator:
        found = documents.of_annotator(site, project, annotator)
    else:
        found = whole.whole_documents(site, project) if is_whole else documents.finished(site, project)
    if (first := next(found, None)) is None:
        whose = f"No labels of {annotator} count" if annotator else "Nothing is finished yet"
        raise Conflict(f"{whose}, so there is nothing to export.")
    warnings, caveats = [], []
    if redaction:
        caveats = [each.removesuffix(".") for each in write_redacted(chain([first], found), path, redaction)]
    elif target:
        warnings = write_output(Output(path, chain([first], found), "spans", languages.in_use(project), scheme), target)
    logged(site, project_id, by, f"exported the annotations as {target.name if target else REDACTED}", is_export=True)
    if not annotator and not each_version:
        caveats += _caveats(site, project, is_whole)
    for caveat in caveats:
        log.warning("%s.", caveat)
    return [*warnings, *caveats]


def export_history(site: Site, project_id: int, by: str, path: Path) -> None:
    """Every answer as it was given, and every edit, for a spreadsheet."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [as_text(str(cell)) for cell in row] for row in chain([_COLUMNS], _history(site, project_id))
        )
    logged(site, project_id, by, "exported the history", is_export=True)


def model_to_export(site: Site, project_id: int, by: str) -> Model:
    """Raises `Conflict` while the latest model still holds the hints that the project says it is to do without."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        model = models.latest(db, project_id, *models.AT_WORK) or trained_model(db, project_id)
        if not project.settings.get("keep_hints", True) and freshness.is_revised_since(project, model):
            raise Conflict("The model that holds no hint is still being made. Download it when it is up to date.")
    logged(site, project_id, by, "downloaded the model")
    return model


def trained_model(db: Session, project_id: int) -> Model:
    """The latest that may be opened as it is. One from a backup may not, since it could name any encoder."""
    if (model := models.latest(db, project_id, "trained")) is None:
        if models.latest(db, project_id, "restored"):
            raise NotFound("The worker has yet to take up the restored model. Try again in a moment.")
        raise NotFound("There is no model yet. The worker makes one after the first answers, or from a hint.")
    return model


def logged(site: Site, project_id: int, by: str, what: str, is_export: bool = False) -> None:
    """Note in the project's log what was taken out. A full disk must not keep anybody from rescuing their work."""
    try:
        with site.changing(project_id, ("live", "deleted")) as (db, project):
            lifecycle.note(db, project, by, what, is_export)
    except OperationalError as error:
        if not disk.is_out_of_space(error, site.data):
            raise
        log.warning("The database's disk is full, so the project's log does not say that %s %s.", by, what)


def _caveats(site: Site, project: Project, is_whole: bool) -> Iterator[str]:
    """What an export lacks, in any format."""
    if is_whole:
        yield from whole.warnings(site, project)
    elif unfinished := documents.unfinished_documents(site, project):
        yield f"The export leaves out {counted(unfinished, 'document')} of which only some pages are finished"
    if unsettled := agreement.agreement(site, project)["unsettled"]:
        disagreements = counted(unsettled, "unsettled disagreement")
        yield f"In {disagreements}, the answer that joins the most text stands, and among equals the later one"


def _history(site: Site, project_id: int) -> Iterator[tuple[object, ...]]:
    project, placed = changes.up_to_date(site, project_id), None
    with site.reading() as db:
        known = record.changes_of(db, project)
        names, resets = known.type_names(project.type_names), [before for _, before in known.having("resets")]
        holding = set(db.scalars(select(LabelledPassage.answer).filter_by(project_id=project_id)))

        def in_order(table: Any) -> Any:
            query = select(table).filter_by(project_id=project_id).order_by(table.number)
            return db.scalars(query.execution_options(yield_per=1000))

        def written(spans: list[list[int]], start: int) -> str:
            return json.dumps([(a - start, b - start, names[type_id]) for a, b, type_id in spans], ensure_ascii=False)

        for event in heapq.merge(in_order(Answer), in_order(Edit), key=lambda event: event.number):
            if placed is None or placed.row != event.document_row:
                placed = texts.document_at(db, project_id, event.document_row)
            start, end = (0, 0) if placed.is_purged else placed.extent(event.row, event.end_row)
            author: Answer | Change
            if isinstance(event, Answer):
                author, status, spans, removed = event, str(event.status), event.spans, ""
                asked_at, remarks = (
                    event.item or event.number,
                    ("" if event.seconds is None else event.seconds, event.comment),
                )
            else:
                author, status, spans, removed = (
                    known.all[event.change],
                    "edit",
                    event.added,
                    written(event.removed, start),
                )
                asked_at, remarks = event.number, ("", "")
            yield (
                event.number,
                datetime.fromtimestamp(author.at, UTC).isoformat(timespec="seconds"),
                sum(before <= asked_at for before in resets),
                *(author.user, status, int(event.number in holding), placed.document.id, start),
                *(placed.document.text[start:end], written(spans, start), *remarks, removed),
                known.retracted.get(event.number) or known.retracted.get(event.change) or "",
            )
