"""Taking things back: a person's answers, a settlement, a type or an upload. Each is a change that can be undone.

With `preview`, a function says what it would do and changes nothing.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.errors import Conflict, NotFound
from alner.server.projects import adjudicating, changes, hints, items, passages, seeding
from alner.server.projects.changes import Changing
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Item, Project, StoredSpans

_OF_ITEM = (Item.project_id == Answer.project_id) & (Item.number == Answer.item)


def withdraw(
    site: Site, project_id: int, by: str, annotator: str, since: float = 0, preview: bool = False
) -> dict[str, Any]:
    """Withdraw a person's answers from the Unix time `since` on. Other answers hold again, and the rest is asked again.

    Returns:
        The number of `items` that they answered; how many of those are in the `audit`; how many are left without any
        labels and so `asked_again`; and the number of the `change`.

    Raises:
        Conflict: If they have no such answers.
    """
    annotator = annotator.lower()
    with site.changing(project_id) as (db, project):
        theirs = db.scalars(_answers(project).where(Answer.user == annotator, Answer.at >= since)).all()
        finished = [answer for answer in theirs if answer.status != "draft"]
        if not annotator or not finished:
            raise Conflict(f"{annotator} has no answers that count{' from that time on' if since else ''}.")
        found = _effect(db, project, finished)
        if preview:
            return found | {"change": None}
        changing = Changing(db, project, by)
        for answer in theirs:
            changing.void(answer)
        change = changing.finish(f"withdrew the answers of {annotator} to {counted(found['items'], 'item')}", True)
    return found | {"change": change.number}


def reopen(site: Site, project_id: int, by: str, numbers: list[int]) -> dict[str, Any]:
    """Withdraw the settlements of these items. Returns what `withdraw` does."""
    with site.changing(project_id) as (db, project):
        current = [item.number for batch in passages.batches_of(db, project, numbers) for item in batch]
        settlements = [answer for answer in passages.answers_to(db, project, current) if answer.status == "settled"]
        if not settlements:
            raise Conflict("None of these items is settled any more. Search again.")
        found = _effect(db, project, settlements)
        changing = Changing(db, project, by)
        for answer in settlements:
            changing.void(answer)
        change = changing.finish(f"reopened {counted(found['items'], 'settled item')}", restarts_worker=True)
    return found | {"change": change.number}


def remove_type(
    site: Site, project_id: int, by: str, name: str, into: str | None = None, preview: bool = False
) -> dict[str, Any]:
    """Remove a type with its spans, or merge it `into` another.

    Returns:
        The number of its `spans` among the labels that hold, and that of the `change`.
    """
    with site.changing(project_id) as (db, project):
        type_id, target = _type_id(project, name), None if into is None else _type_id(project, into)
        if type_id == target:
            raise Conflict("A type cannot be merged into itself. Choose another.")
        if models.latest(db, project_id, "start"):
            raise Conflict("The model to start from would keep this type. Drop it under Text first.")
        every = db.execute(_answers(project).add_columns(Item.answer).execution_options(yield_per=1000))
        affected = [(answer, holds) for answer, holds in every if _needs_amending(answer, type_id, target)]
        spans = sum(
            span[2] == type_id for answer, holds in affected if answer.number == holds for span in answer.all_spans
        )
        if preview:
            return {"spans": spans, "change": None}
        changing = Changing(db, project, by)
        for answer, _ in affected:
            changing.amend(answer, **_retyped(answer, type_id, target))
        changing.change.before = _retire(db, project, type_id, target)
        what = f"removed the type {name}" if into is None else f"merged the type {name} into {into}"
        return {"spans": spans, "change": changing.finish(what, restarts_worker=True).number}


def take_out(site: Site, project_id: int, by: str, number: int, preview: bool = False) -> dict[str, Any]:
    """Take out the upload with this number, counted from 1, with all answers to its text. Nothing is erased.

    Returns:
        Its `sentences`, how many of those are `labelled`, and the number of the `change`.
    """
    with site.changing(project_id) as (db, project):
        held = dict(enumerate(texts.holdings(db, project_id), 1))
        if number not in held or held[number][0].taken_out:
            raise NotFound(f"The project has no upload {number}. Somebody may have taken it out already.")
        holding, upload = held[number]
        rows = [holding.first_row, holding.first_row + upload.sentences]
        labelled = items.starting_in(project, *rows).where(Item.answer.is_not(None))
        count = db.scalar(labelled.with_only_columns(func.sum(Item.end_row - Item.row))) or 0
        found = {"sentences": upload.sentences, "labelled": count}
        if preview:
            return found | {"change": None}
        changing = Changing(db, project, by)
        holding.taken_out = changing.change.number
        changing.change.before = {"upload": rows}
        changes.move_items(db, project, rows, project.epoch, -changing.change.number)
        change = changing.finish(f"took out upload {number}, of {counted(upload.sentences, 'sentence')}", True)
    seeding.draw(site, project_id)
    return found | {"change": change.number}


def _answers(project: Project) -> Any:
    return (
        select(Answer).join(Item, _OF_ITEM).where(Answer.project_id == project.id, Item.epoch == project.epoch, COUNTS)
    )


def _effect(db: Session, project: Project, withdrawn: Sequence[Answer]) -> dict[str, Any]:
    gone = {answer.number for answer in withdrawn}
    counts = Counter(items=0, audit=0, asked_again=0)
    for batch in passages.batches_of(db, project, (answer.item for answer in withdrawn)):
        answers = passages.answers_to(db, project, [item.number for item in batch])
        left = passages.by_item(answer for answer in answers if answer.number not in gone)
        for item in batch:
            answered = {answer.user for answer in left[item.number] if answer.finishes}
            is_asked = not adjudicating.ranked(left[item.number]) and len(answered) < max(item.wanted, 1)
            counts.update(items=1, audit=int(item.role == "audit"), asked_again=int(is_asked))
    return dict(counts)


def _type_id(project: Project, name: str) -> int:
    if name not in project.types:
        raise NotFound(f"There is no type {name!r}. The types are: {', '.join(project.types)}.")
    return project.type_names.index(name)


def _needs_amending(answer: Answer, type_id: int, target: int | None) -> bool:
    """Whoever looked for a type has looked for the one that it is merged into."""
    gains_a_type = target is not None and type_id in answer.types and target not in answer.types
    return gains_a_type or any(span[2] == type_id for span in answer.all_spans)


def _retyped(answer: Answer, type_id: int, target: int | None) -> dict[str, Any]:
    def changed(spans: StoredSpans | None) -> StoredSpans | None:
        moved = {(start, end, target if own == type_id else own) for start, end, own in spans or ()}
        return spans and sorted([start, end, own] for start, end, own in moved if own is not None)

    fields: dict[str, Any] = {
        name: changed(getattr(answer, name)) for name in ("spans", "self_tags", "kept_suggestions")
    }
    return fields | {"types": sorted({*answer.types, *([] if target is None else [target])})}


def _retire(db: Session, project: Project, type_id: int, target: int | None) -> dict[str, Any]:
    """Take a type out of the project's list, its former names and its hints. Returns what an undo needs."""
    name = project.type_names[type_id]
    former = {own: place for own, place in project.former_types.items() if place == type_id}
    others = {own: place for own, place in project.former_types.items() if place != type_id and own != name}
    project.former_types = others if target is None else others | dict.fromkeys([*former, name], target)
    project.type_names = ["" if place == type_id else own for place, own in enumerate(project.type_names)]
    using = [hint for hint in hints.of_project(db, project.id) if type_id in hint.types.values()]
    before = {"type": [type_id, name], "former_types": former, "hints": [[hint.number, hint.types] for hint in using]}
    for hint in using:
        hint.types = {own: target if place == type_id else place for own, place in hint.types.items()}
    return before
