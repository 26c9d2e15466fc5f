"""Filling in what earlier releases did not record of a project, in a database or in a backup."""

import io
import json
import zipfile
from itertools import groupby, pairwise

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.server.projects import adjudicating, final_models, items, passages, versions
from alner.server.projects.passages import Passage
from alner.server.store import models
from alner.server.store.tables import Answer, Item, Model, Project
from alner.storage import MODEL_FILE

_OF_ITEM = (Item.project_id == Answer.project_id) & (Item.number == Answer.item)
_RESTORED = "Restored by the upgrade: this settlement had left out the labels of the joined text."


def from_first_release(db: Session, project: Project) -> None:
    """Fill in what the first release did not record, and bring back the labels that its joins hid.

    No answer's labels change. The project must be locked.
    """
    _mark_kept_suggestions(db, project)
    joined = _joined_items(db, project)
    for item in joined:
        item.join_group = item.number
    for item in joined:
        _recall_original_extent(passages.load(db, project, item))
    for item in joined:
        passage = passages.load(db, project, item)
        if settlement := _completed_settlement(project, passage):
            db.add(settlement)
            passage = passage.with_answer(settlement)
        project.tick()
        passages.conclude(project, passage)
    db.flush()


def number_final_models(db: Session, project: Project) -> None:
    """Make versions of the final models that have no number, with the encoders that their files name."""
    finals = select(Model).filter_by(project_id=project.id, origin="final", is_whole=True, version=None)
    for model in db.scalars(finals.order_by(Model.id)).all():
        with zipfile.ZipFile(io.BytesIO(b"".join(models.parts(db, model)))) as archive:
            settings = json.loads(archive.read(MODEL_FILE))["settings"]
        final_models.add_version(db, project, model, encoder=models.encoder_in(settings))
    db.flush()


def _mark_kept_suggestions(db: Session, project: Project) -> None:
    """A correction keeps the suggestions that its author saw the first time."""
    suggested = Answer.project_id == project.id, Item.suggested.is_not(None), Answer.status != "skip"
    query = select(Answer, Item.suggested).join(Item, _OF_ITEM).where(*suggested)
    found = db.execute(query.order_by(Answer.item, Answer.user, Answer.number))
    for _, to_one_item in groupby(found, key=lambda row: (row[0].item, row[0].user)):
        kept: list[list[int]] = []
        for answer, suggestions in to_one_item:
            seen = (suggestions or []) if answer.saw_suggestions or answer.asked is not None else kept
            kept = [span for span in answer.spans if span in seen]
            answer.kept_suggestions = kept or None


def _joined_items(db: Session, project: Project) -> list[Item]:
    """The items that were merged, and those that have an answer about other text than their own."""
    differs = (Answer.start != Item.start) | (Answer.end != Item.end)
    found = set(db.scalars(items.current(project).join(Answer, _OF_ITEM).where(differs)))
    for merged in db.scalars(items.current(project).where(Item.state == "merged")).all():
        found.add(merged)
        if holder := items.covering(db, project, merged.row):
            found.add(holder)
    return sorted(found, key=lambda item: item.number)


def _recall_original_extent(passage: Passage) -> None:
    """Before any join, an item was the sentences that all of its answers share, and that are no other item's."""
    item, placed = passage.item, passage.placed
    rows = set(range(item.row, item.end_row))
    for answer in passage.answers_to(item):
        rows &= set(range(*items.rows_touching(placed, *answer.extent)))
    for other in passage.items:
        is_inside = item.start <= other.start and other.end <= item.end and other.extent != item.extent
        if is_inside and other.state == "merged":
            rows -= set(range(other.row, other.end_row))
    if not rows or len(rows) == item.end_row - item.row:
        return
    in_order = sorted(rows)
    last = next((row for row, following in pairwise(in_order) if following > row + 1), in_order[-1])
    item.before_join = items.place(placed, in_order[0], last + 1)


def _completed_settlement(project: Project, passage: Passage) -> Answer | None:
    """A further settlement, if a lead chose the version of somebody who had not read all of a joined item.

    Such a version had no labels in the rest. It is known by having that person's spans exactly, and no time, which the
    editor always records.
    """
    item = passage.item
    settlement = next(iter(adjudicating.ranked(passage.answers_to(item))), None)
    if settlement is None or settlement.status != "settled":
        return None
    if settlement.seconds is not None or settlement.extent != item.extent:
        return None
    before = [answer for answer in passage.answers if answer.number < settlement.number]
    opinions = adjudicating.opinions(answer for answer in before if answer.item == item.number)
    chosen = [answer for answer in opinions if sorted(answer.all_spans) == settlement.spans]
    if not chosen or any(answer.extent == item.extent for answer in chosen):
        return None
    theirs = adjudicating.opinions(answer for answer in before if answer.user == chosen[0].user)
    version = versions.overlay(passage, [*theirs, *opinions])
    if version.spans == settlement.spans:
        return None
    number = project.tick()
    changes = {"number": number, "key": f"upgrade-{number}", "is_first": False, "comment": _RESTORED}
    return settlement.copy(spans=version.spans, breaks=version.breaks, **changes)
