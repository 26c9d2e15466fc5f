"""Getting results out. Each export is logged."""

import csv
import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from alner.corpus.files.format import Output
from alner.corpus.writing import format_for, write_output
from alner.errors import counted
from alner.server.errors import Conflict, NotFound
from alner.server.projects import agreement, items, labels, languages, managing
from alner.server.store import disk, models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Model, Project
from alner.spreadsheets import as_text
from alner.storage import replacing

log = logging.getLogger(__name__)

EXPORTED = "exported the annotations"
"""How an export's line in a project's log begins."""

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
    "copy of",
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
) -> list[str]:
    """Write the finished annotations, or some as `labels.of_annotators` chooses them, and return the warnings."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
    annotator = annotator and annotator.lower()
    target, is_whole = format_for(path, format), not annotator and not each_version
    documents = (
        labels.finished(site, project) if is_whole else labels.of_annotators(site, project, annotator, each_version)
    )
    if (first := next(documents, None)) is None:
        whose = f"No labels of {annotator} count" if annotator else "Nothing is finished yet"
        raise Conflict(f"{whose}, so there is nothing to export.")
    warnings = write_output(Output(path, chain([first], documents), "spans", languages.in_use(project), scheme), target)
    logged(site, project_id, by, f"{EXPORTED} as {target.name}")
    for warning in _caveats(site, project) if is_whole else ():
        log.warning("%s.", warning)
        warnings.append(warning)
    return warnings


def export_history(site: Site, project_id: int, by: str, path: Path) -> None:
    """Every answer that was ever given, for a spreadsheet."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [as_text(str(cell)) for cell in row] for row in chain([_COLUMNS], _history(site, project_id))
        )
    logged(site, project_id, by, "exported the history")


def model_to_export(site: Site, project_id: int, by: str) -> Model:
    with site.reading() as db:
        model = trained_model(db, project_id)
    logged(site, project_id, by, "downloaded the model")
    return model


def trained_model(db: Session, project_id: int) -> Model:
    if (model := models.latest(db, project_id, "trained")) is None:
        raise NotFound("There is no model yet. The worker makes one after the first answers, or from a hint.")
    return model


def logged(site: Site, project_id: int, by: str, what: str) -> None:
    """Note in the project's log what was taken out. A full disk must not keep anybody from rescuing their work."""
    try:
        with site.changing(project_id, ("live", "deleted")) as (db, project):
            managing.note(db, project, by, what)
    except OperationalError as error:
        if not disk.is_out_of_space(error, site.data):
            raise
        log.warning("The database's disk is full, so the project's log does not say that %s %s.", by, what)


def _caveats(site: Site, project: Project) -> Iterator[str]:
    """Which of people's labels an export lacks, in any format."""
    if unfinished := labels.unfinished_documents(site, project):
        yield f"The export leaves out {counted(unfinished, 'document')} of which only some pages are finished"
    if unsettled := agreement.agreement(site, project)["unsettled"]:
        disagreements = counted(unsettled, "unsettled disagreement")
        yield f"In {disagreements}, the answer that joins the most text stands, and among equals the later one"


def _history(site: Site, project_id: int) -> Iterator[tuple[object, ...]]:
    with site.reading() as db:
        project, placed = db.get_one(Project, project_id), None
        its_item = (Item.project_id == Answer.project_id) & (Item.number == Answer.item)
        query = select(Answer, Item).join(Item, its_item).where(Answer.project_id == project_id).order_by(Answer.number)
        for answer, item in db.execute(query.execution_options(yield_per=1000)):
            if placed is None or placed.row != item.document_row:
                placed = texts.document_at(db, project_id, item.document_row)
            holds = item.answer == answer.number and item.epoch == project.epoch and item.state != "merged"
            yield (
                *(
                    answer.number,
                    datetime.fromtimestamp(answer.at, UTC).isoformat(timespec="seconds"),
                    max(item.epoch, 0),
                ),
                *(answer.user, answer.status, int(holds), placed.document.id, answer.start),
                placed.document.text[answer.start : answer.end],
                json.dumps(items.named(project, answer.spans, -answer.start), ensure_ascii=False),
                *("" if answer.seconds is None else answer.seconds, answer.comment),
                *(answer.amends or "", answer.voided_by or ""),
            )
