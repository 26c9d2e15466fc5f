"""Keeps the tables that a search reads up to date. It runs when somebody searches, so that no answer waits for it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.server.projects import passages
from alner.server.store import phrases, recent
from alner.server.store.inserting import insert_all
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Listed, Mention, Project

_AT_ONCE = 200  # items, so that no answer waits long


def catch_up(site: Site, project_id: int) -> None:
    """List every item that has changed since the last time."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        if project.listed == project.clock:
            return
        changed = Item.project_id == project_id, Item.changed > (project.listed or 0), Item.wanted > 0
        numbers = sorted(db.scalars(select(Item.number).where(*changed)))
    for first in range(0, len(numbers), _AT_ONCE):
        with site.changing(project_id, ("live", "deleted")) as (db, now):
            _list(db, now, numbers[first : first + _AT_ONCE])
    with site.changing(project_id, ("live", "deleted")) as (db, now):
        if (now.epoch, now.purges) == (project.epoch, project.purges):
            now.listed = max(now.listed or 0, project.clock)


def forget(db: Session, project: Project) -> None:
    """Empty a locked project's tables. The next search fills them again."""
    for table in (Listed, Mention):
        db.execute(delete(table).where(table.project_id == project.id))
    project.listed = None


def _list(db: Session, project: Project, numbers: list[int]) -> None:
    for table in (Listed, Mention):
        db.execute(delete(table).where(table.project_id == project.id, table.item.in_(numbers)))
    answers = passages.by_item(passages.answers_to(db, project, numbers))
    listed, mentions = [], []
    for item in (item for batch in passages.batches_of(db, project, numbers) for item in batch):
        finished = [answer for answer in answers[item.number] if answer.status != "draft"]
        if finished and item.state != "merged":
            record, its_mentions = _records(db, project, item, finished)
            listed.append(record)
            mentions += its_mentions
    insert_all(db, Listed, listed)
    insert_all(db, Mention, mentions)


def _records(
    db: Session, project: Project, item: Item, finished: Sequence[Answer]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    placed = recent.document(db, project, item.document_row)
    document = placed.document
    holds = next((passages.clipped(placed, item, each) for each in finished if each.number == item.answer), None)
    last, text = holds or finished[-1], document.text[item.start : item.end]
    comments = "\n".join(dict.fromkeys(answer.comment for answer in finished if answer.comment))
    identity = {"project_id": project.id, "item": item.number, "row": item.row}
    spans = sorted({tuple(span) for span in holds.all_spans}) if holds else []
    record = identity | {
        "document": document.id,
        "start": item.start,
        "text": text,
        "folded": phrases.folded(text),
        "answer": item.answer,
        "spans": spans,
        "asked": last.asked if last.self_tags is None else None,
        "user": last.user,
        "at": last.at,
        "comments": comments,
        "folded_comments": phrases.folded(comments),
        "is_settled": last.status == "settled",
        "is_audit": item.role == "audit",
    }
    mentions = [
        identity
        | {"start": start, "end": end, "type_id": type_id, "source": _source(last, [start, end, type_id])}
        | {"text": document.text[start:end], "folded": phrases.folded(document.text[start:end])}
        for start, end, type_id in spans
    ]
    return record, mentions


def _source(answer: Answer, span: list[int]) -> str:
    if span in (answer.self_tags or ()):
        return "self_tagged"
    if span in (answer.kept_suggestions or ()):
        return "suggestion"
    return "person" if answer.user else "imported"
