"""How a project is doing."""

import time
from collections import Counter
from typing import Any

from sqlalchemy import and_, case, func, select
from sqlalchemy.orm import Session

from alner.server.projects import items, labels, managing
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Event, Item, Lease, Project, ProjectUpload, Training, Upload, Worker

WORKER_SILENCE = 30
"""Seconds after which a worker counts as gone."""
DOCUMENTS_A_PAGE = 50

_OF_ITEM = (Item.project_id == Answer.project_id) & (Item.number == Answer.item)


def description(db: Session, project: Project) -> dict[str, Any]:
    own = {name: getattr(project, name) for name in ("id", "name", "kind", "language", "state", "types", "settings")}
    return own | {"sentences": project.rows, "members": managing.members(db, project)}


def answered_by(db: Session, project: Project, user: str) -> int:
    mine = Answer.project_id == project.id, Answer.user == user, Answer.is_first, Item.epoch == project.epoch
    return db.scalar(select(func.count()).select_from(Answer).join(Item, _OF_ITEM).where(*mine)) or 0


def status(db: Session, project: Project) -> dict[str, Any]:
    training, model = db.get_one(Training, project.id), models.latest(db, project.id, "trained")
    worker = db.get(Worker, training.worker) if training.worker else None
    uploads = (
        select(Upload)
        .join(ProjectUpload)
        .where(ProjectUpload.project_id == project.id)
        .order_by(ProjectUpload.first_row)
    )
    events = select(Event).where(Event.project_id == project.id).order_by(Event.id.desc()).limit(100)
    queued = items.current(project).where(Item.state == "open").with_only_columns(func.count())
    return {
        **_labelled(db, project),
        "queued": db.scalar(queued),
        "people": _people(db, project),
        "comments": _comments(db, project),
        "worker": {
            "is_running": bool(worker and worker.seen > time.time() - WORKER_SILENCE),
            "activity": training.activity,
            "error": training.error,
        },
        "model_time": model and model.at,
        "monitor": training.summary,
        "uploads": [{"name": u.name, "documents": u.documents, "sentences": u.sentences} for u in db.scalars(uploads)],
        "events": [{"time": event.at, "user": event.user, "what": event.what} for event in db.scalars(events)],
    }


def documents(site: Site, project: Project, first_row: int) -> dict[str, Any]:
    """Of a plain project: a page of them, each `raw`, `in progress` or `done`."""
    listed: list[dict[str, Any]] = []
    with site.reading() as db:
        for placed in texts.documents(site, project.id, range(first_row, project.rows)):
            if len(listed) == DOCUMENTS_A_PAGE:
                return {"documents": listed, "more_from": placed.row}
            if not placed.is_purged:
                listed.append(_document(db, project, placed))
    return {"documents": listed, "more_from": None}


def _document(db: Session, project: Project, placed: texts.Placed) -> dict[str, Any]:
    within = items.current(project).where(Item.row >= placed.row, Item.row < placed.row + placed.rows)
    states = db.scalars(within.with_only_columns(Item.state)).all()
    people = set(db.scalars(within.join(Answer, _OF_ITEM).with_only_columns(Answer.user)))
    is_held = (Lease.project_id == Item.project_id) & (Lease.item == Item.number) & (Lease.expires > time.time())
    people |= set(db.scalars(within.join(Lease, is_held).with_only_columns(Lease.user)))
    state = "done" if all(state == "closed" for state in states) else "in progress" if people else "raw"
    return {
        "row": placed.row,
        "name": placed.document.id,
        "sentences": placed.rows,
        "state": state,
        "people": sorted(people - {""}),
    }


def _labelled(db: Session, project: Project) -> dict[str, Any]:
    counts, types = Counter[str](), Counter[int]()
    query = labels.with_answers(project).where(Item.answer.is_not(None))
    columns = Item.end_row - Item.row, Item.role, Answer.tokens, Answer.spans
    for sentences, role, tokens, spans in db.execute(
        query.with_only_columns(*columns).execution_options(yield_per=1000)
    ):
        counts["sentences"] += sentences
        counts["tokens"] += tokens
        if role == "audit":
            counts.update(audited=sentences, audited_tokens=tokens)
        types.update(place for _, _, place in spans)
    labelled = {name: counts[name] for name in ("sentences", "tokens", "audited", "audited_tokens")}
    return {"labelled": labelled, "spans": {name: types[place] for place, name in enumerate(project.types)}}


def _people(db: Session, project: Project) -> list[dict[str, Any]]:
    """The pace is of first readings that were timed. The time includes corrections."""

    def total(value: Any, *conditions: Any) -> Any:
        return func.coalesce(func.sum(case((and_(*conditions), value), else_=0)), 0)

    done = Answer.is_first, Answer.status != "skip"
    timed = (*done, Answer.seconds > 0)
    columns = {
        "user": Answer.user,
        "items": total(1, *done),
        "skipped": total(1, Answer.is_first, Answer.status == "skip"),
        "tokens": total(Answer.tokens, *done),
        "seconds": total(Answer.seconds, Answer.seconds > 0),
        "seconds_an_item": total(Answer.seconds, *timed) / func.nullif(total(1, *timed), 0),
        "last_time": func.max(Answer.at),
    }
    own = Answer.project_id == project.id, Item.epoch == project.epoch, Answer.user != ""
    query = select(*columns.values()).join(Item, _OF_ITEM).where(*own).group_by(Answer.user).order_by(Answer.user)
    return [dict(zip(columns, row, strict=True)) for row in db.execute(query)]


def _comments(db: Session, project: Project) -> list[dict[str, Any]]:
    own = Answer.project_id == project.id, Item.epoch == project.epoch, Answer.comment != ""
    latest = db.scalars(select(Answer).join(Item, _OF_ITEM).where(*own).order_by(Answer.number.desc()).limit(100))
    distinct = {(answer.item, answer.user, answer.comment): answer for answer in latest}
    return [{"item": a.item, "user": a.user, "comment": a.comment, "time": a.at} for a in distinct.values()]
