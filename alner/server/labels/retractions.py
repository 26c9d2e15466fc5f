"""Taking things back: a person's answers, a settlement, a type, an upload, or all that people have done.

Each is a change that can be undone, and each function also returns its number as `change`. With `preview`, a function
says what it would do and changes nothing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.errors import Conflict, NotFound
from alner.server.labels import changes
from alner.server.labels.changes import Proposal
from alner.server.store import models, projection, record, texts
from alner.server.store.inserting import batched
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, LabelledPassage, Project

_Withdrawn = Sequence[Any]
"""Answers, each with its `number`, `item`, `status` and `document_row`."""

_ANSWERS = select(Answer.number, Answer.item, Answer.status, Answer.document_row).where(COUNTS)


def withdraw(
    site: Site, project_id: int, by: str, annotator: str, since: float = 0, preview: bool = False
) -> dict[str, Any]:
    """Withdraw a person's answers from the Unix time `since` on. Other answers hold again, and the rest is asked again.

    Returns:
        The number of `items` that they answered; how many of those are in the `audit`; and how many are left without
        any labels and so `asked_again`.

    Raises:
        Conflict: If they have no such answers.
    """
    annotator = annotator.lower()

    def plan(db: Session, project: Project) -> Proposal:
        theirs = db.execute(_ANSWERS.filter_by(project_id=project_id, user=annotator).where(Answer.at >= since)).all()
        if not annotator or all(answer.status == "draft" for answer in theirs):
            raise Conflict(f"{annotator} has no answers that count{' from that time on' if since else ''}.")
        return _withdrawal(db, project, theirs, f"withdrew the answers of {annotator} to", "item")

    return changes.make(site, project_id, by, plan, preview)


def reopen(site: Site, project_id: int, by: str, numbers: list[int]) -> dict[str, Any]:
    """Withdraw the settlements of these items. Returns what `withdraw` does."""

    def plan(db: Session, project: Project) -> Proposal:
        passages = select(LabelledPassage).filter_by(project_id=project_id, is_settled=True)
        settled = _ANSWERS.filter_by(project_id=project_id, status="settled")
        settlements = {
            answer
            for each in db.scalars(passages.where(LabelledPassage.item.in_(numbers))).all()
            for answer in db.execute(
                settled.filter_by(document_row=each.document_row).where(
                    Answer.end_row > each.row, Answer.row < each.end_row
                )
            )
        }
        if not settlements:
            raise Conflict("None of these items is settled any more. Search again.")
        return _withdrawal(db, project, list(settlements), "reopened", "settled item")

    return changes.make(site, project_id, by, plan)


def remove_type(
    site: Site, project_id: int, by: str, name: str, into: str | None = None, preview: bool = False
) -> dict[str, Any]:
    """Remove a type with its spans, or merge it `into` another. Returns the number of its `spans` that hold."""

    def plan(db: Session, project: Project) -> Proposal:
        type_id, target = _type_id(project, name), None if into is None else _type_id(project, into)
        if type_id == target:
            raise Conflict("A type cannot be merged into itself. Choose another.")
        if models.latest(db, project_id, "start"):
            raise Conflict("The model to start from would keep this type. Drop it under Text first.")
        passages: Any = db.execute(select(LabelledPassage.__table__).filter_by(project_id=project_id))
        spans = sum(span[2] == type_id for each in passages for span in projection.labels_of(each).all_spans)
        what = f"removed the type {name}" if into is None else f"merged the type {name} into {into}"
        return Proposal("removal", what, {"spans": spans}, {"retires": [[type_id, name, target]]})

    return changes.make(site, project_id, by, plan, preview)


def take_out(site: Site, project_id: int, by: str, number: int, preview: bool = False) -> dict[str, Any]:
    """Take out the upload with this number, counted from 1: its text, and its labels for any text. Nothing is erased.

    Returns:
        Its `sentences`, and how many of those are `labelled`.
    """

    def plan(db: Session, project: Project) -> Proposal:
        held = dict(enumerate(texts.holdings(db, project_id), 1))
        if number not in held or held[number][0].taken_out:
            raise NotFound(f"The project has no upload {number}. Somebody may have taken it out already.")
        holding, upload = held[number]
        rows = [holding.first_row, holding.first_row + upload.sentences]
        sentences = select(func.sum(LabelledPassage.end_row - LabelledPassage.row)).filter_by(project_id=project_id)
        labelled = db.scalar(sentences.where(LabelledPassage.row >= rows[0], LabelledPassage.row < rows[1])) or 0
        its_change = [change for change, added in record.changes_of(db, project).having("adds") if added == rows]
        what = f"took out upload {number}, of {counted(upload.sentences, 'sentence')}"
        outcome = {"sentences": upload.sentences, "labelled": labelled}
        return Proposal("take-out", what, outcome, {"takes_out": rows, "retracts": its_change})

    return changes.make(site, project_id, by, plan, preview)


def reset(site: Site, project_id: int, by: str) -> dict[str, Any]:
    """Start a project afresh. People's answers become history.

    The text, the settings, imported labels and the final models stay. None of those models is current any more.
    """

    def plan(db: Session, project: Project) -> Proposal:
        theirs = select(func.count(Answer.item.distinct())).where(Answer.user != "", Answer.status != "draft", COUNTS)
        answered = counted(db.scalar(theirs.where(Answer.project_id == project_id)) or 0, "item")
        return Proposal("reset", f"reset the project, which set aside the answers to {answered}")

    return changes.make(site, project_id, by, plan)


def _withdrawal(db: Session, project: Project, withdrawn: _Withdrawn, verb: str, unit: str) -> Proposal:
    gone = {answer.number for answer in withdrawn}
    answered = {answer.item for answer in withdrawn if answer.status != "draft"}
    counts = Counter(items=len(answered), audit=0, asked_again=0)
    for documents in batched({answer.document_row for answer in withdrawn}):
        for stretch in record.stretches_in(db, project, documents):
            left = replace(stretch, answers=[answer for answer in stretch.answers if answer.number not in gone])
            for item in (item for item in stretch.items if item.number in answered):
                skips = {
                    each.author for each in left.statements if (each.question, each.status) == (item.number, "skip")
                }
                is_asked = left.holding(item.extent) is None and len(skips) < max(item.wanted, 1)
                counts.update(audit=int(item.role == "audit"), asked_again=int(is_asked))
    return Proposal("withdrawal", f"{verb} {counted(len(answered), unit)}", dict(counts), {"retracts": sorted(gone)})


def _type_id(project: Project, name: str) -> int:
    if name not in project.types:
        raise NotFound(f"There is no type {name!r}. The types are: {', '.join(project.types)}.")
    return project.type_names.index(name)
