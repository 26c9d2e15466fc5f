"""How a project is doing."""

import time
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.server.labels import flags
from alner.server.links import audit
from alner.server.models import freshness, initial_model
from alner.server.projects import goals, lifecycle
from alner.server.store import texts
from alner.server.store.tables import Item, LabelledPassage, LogEntry, Project, Training, Worker
from alner.server.text import holdouts
from alner.server.work import counts, items

WORKER_SILENCE = 30
"""Seconds after which a worker counts as gone."""


def description(db: Session, project: Project) -> dict[str, Any]:
    """What every member may know of a project."""
    stored = {name: getattr(project, name) for name in ("id", "name", "kind", "language", "state", "types", "settings")}
    return stored | {
        "sentences": texts.sentence_count(db, project),
        "has_labels": db.scalar(select(LabelledPassage.item).filter_by(project_id=project.id).limit(1)) is not None,
        "members": lifecycle.members(db, project),
        "roles": lifecycle.roles(db, project),
    }


def worker_of(db: Session, project: Project) -> dict[str, Any]:
    """Whether a worker `is_running` for the project, its `activity` there, and the `error` that stops it, if any."""
    training = db.get_one(Training, project.id)
    worker = db.get(Worker, training.worker) if training.worker else None
    is_running = bool(worker and worker.seen > time.time() - WORKER_SILENCE)
    return {"is_running": is_running, "activity": training.activity if is_running else "", "error": training.error}


def status(db: Session, project: Project) -> dict[str, Any]:
    """What a lead sees under Progress: the counts, the worker, the monitor, the uploads and the latest events."""
    training = db.get_one(Training, project.id)
    model = freshness.of_model(db, project)
    uploads = [
        {"number": number, "name": upload.name, "documents": upload.documents, "sentences": upload.sentences}
        for number, (holding, upload) in enumerate(texts.holdings(db, project.id), 1)
        if not holding.taken_out
    ]
    events = select(LogEntry).where(LogEntry.project_id == project.id).order_by(LogEntry.id.desc()).limit(100)
    queued = items.current(project).where(Item.state == "open").with_only_columns(func.count())
    return {
        "sentences": texts.sentence_count(db, project),
        "types": project.types,
        **counts.labelled(db, project),
        "queued": db.scalar(queued),
        "people": counts.people(db, project),
        "comments": counts.comments(db, project),
        "worker": worker_of(db, project),
        "trains_on_audit": freshness.trains_on_audit(project),
        "model": model,
        "model_time": model and model["time"],
        "start_model": initial_model.described(db, project),
        "finishing": goals.described(db, project),
        "monitor": training.summary,
        "uncovered": holdouts.uncovered(db, project),
        "audit_corrected": flags.taken_in_audit(db, project),
        "audit_ended": audit.is_ended(db, project),
        "uploads": uploads,
        "events": [{"time": event.at, "user": event.user, "what": event.what} for event in db.scalars(events)],
    }
