"""Keeps the tables that a search reads up to date. It runs when somebody searches, so that no answer waits for it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from alner.labels import Labels, Marked
from alner.server.labels import documents
from alner.server.store import phrases, projection, recent
from alner.server.store.inserting import batched, insert_all
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Item, LabelledPassage, Listed, Mention, Project

_AT_ONCE = 200  # items, so that no answer waits long


def catch_up(site: Site, project_id: int) -> None:
    """List every item that has changed since the last time."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        if project.listed == project.clock:
            return
        changed = (
            Item.project_id == project_id,
            Item.changed > (project.listed or 0),
            (Item.wanted > 0) | (Item.role == "page"),
        )
        numbers = sorted(db.scalars(select(Item.number).where(*changed)))
    for batch in batched(numbers, _AT_ONCE):
        with site.changing(project_id, ("live", "deleted")) as (db, now):
            _list(db, now, batch)
    with site.changing(project_id, ("live", "deleted")) as (db, now):
        if (now.reset_at, now.purges) == (project.reset_at, project.purges):
            now.listed = max(now.listed or 0, project.clock)


def forget(db: Session, project: Project) -> None:
    """Empty a locked project's tables. The next search fills them again."""
    for table in (Listed, Mention):
        db.execute(delete(table).where(table.project_id == project.id))
    project.listed = None


def _list(db: Session, project: Project, numbers: list[int]) -> None:
    for table in (Listed, Mention):
        db.execute(delete(table).where(table.project_id == project.id, table.item.in_(numbers)))
    passages = {passage.item: passage for passage in documents.passages_of(db, project, numbers)}
    finished = defaultdict(list)
    of_items = Answer.project_id == project.id, Answer.item.in_(numbers), Answer.status != "draft", COUNTS
    for answer in sorted(db.execute(select(Answer.__table__).where(*of_items)), key=lambda answer: answer.number):
        finished[answer.item].append(answer)
    listed, mentions = [], []
    for item in db.scalars(select(Item).where(Item.project_id == project.id, Item.number.in_(numbers))).all():
        if not item.away and item.state != "merged" and (item.number in passages or finished[item.number]):
            record, its_mentions = _records(db, project, item, passages.get(item.number), finished[item.number])
            listed.append(record)
            mentions += its_mentions
    insert_all(db, Listed, listed)
    insert_all(db, Mention, mentions)


def _records(
    db: Session, project: Project, item: Item, passage: LabelledPassage | None, finished: Sequence[Any]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """An item without a passage was skipped."""
    document = recent.document(db, project, item.document_row).document
    labels = projection.labels_of(passage) if passage else Labels.of(item.extent, ())
    last, text = passage or finished[-1], document.text[slice(*labels.extent)]
    comments = "\n".join(dict.fromkeys(answer.comment for answer in finished if answer.comment))
    identity = {"project_id": project.id, "item": item.number, "row": item.row}
    record = identity | {
        "document": document.id,
        "start": labels.extent[0],
        "text": text,
        "folded": phrases.folded(text),
        "answer": passage and passage.answer,
        "spans": labels.all_spans,
        "asked": labels.asked if labels.self_tags is None else None,
        "user": last.user,
        "at": last.at,
        "comments": comments,
        "folded_comments": phrases.folded(comments),
        "is_settled": bool(passage and passage.is_settled),
        "is_audit": passage.is_audit if passage else item.role == "audit",
    }
    mentions = [
        identity
        | {"start": start, "end": end, "type_id": type_id, "source": _source(labels, (start, end, type_id), last.user)}
        | {"text": document.text[start:end], "folded": phrases.folded(document.text[start:end])}
        for start, end, type_id in labels.all_spans
    ]
    return record, mentions


def _source(labels: Labels, span: Marked, user: str) -> str:
    if span not in labels.spans:
        return "self_tagged"
    if span in labels.suggested:
        return "suggestion"
    return "person" if user else "imported"
