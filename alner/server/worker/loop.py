"""The worker: it takes projects that no other has, and gives each a turn."""

import hashlib
import logging
import os
import re
import shutil
import socket
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import filelock
import sqlalchemy as sa

from alner.errors import AlnerError
from alner.server.projects.progress import WORKER_SILENCE
from alner.server.store.site import Site
from alner.server.store.tables import Project, Training, Worker
from alner.server.worker.assignment import Outdated

if TYPE_CHECKING:
    from alner.server.worker.trainer import Trainer

log = logging.getLogger(__name__)

_REST, _HEARTBEAT, _RETRY, _FORGET = 0.3, 5, 30, 3600  # seconds


def name_of(site: Site) -> str:
    """The same after a restart, so that a worker has its projects back at once."""
    return f"{socket.gethostname()}-{hashlib.sha256(bytes(site.data.resolve())).hexdigest()[:8]}"


def report_failure(site: Site, message: str) -> None:
    """For a worker that can no longer say so itself."""
    with site.writing() as db:
        db.execute(sa.update(Training).where(Training.worker == name_of(site)).values(error=message, activity=""))


def work(site: Site, patience: float = 0) -> None:
    """Until the process ends. It gives way to the server."""
    site.keep_temporary_files()
    try:
        lock = filelock.FileLock(site.worker_lock).acquire(timeout=patience)
    except filelock.Timeout:
        raise AlnerError(f"A worker is running with {site.data} already. Give this one another --data.") from None
    with lock:
        if hasattr(os, "nice"):
            os.nice(5)
        worker = Scheduler(site)
        threading.Thread(target=worker.keep_beating, daemon=True).start()
        while True:
            try:
                is_busy = worker.turn()
            except sa.exc.OperationalError as error:
                log.warning("The database does not answer (%s). Trying again.", type(error.orig).__name__)
                is_busy = False
                time.sleep(_HEARTBEAT)
            time.sleep(0 if is_busy else _REST)


class Scheduler:
    def __init__(self, site: Site) -> None:
        self._site, self._name = site, name_of(site)
        self._trainers: dict[int, Trainer] = {}
        self._failed: dict[int, tuple[int, float]] = {}  # the version, and when
        self._seen: dict[int, tuple[tuple[int, ...], float]] = {}  # the version, clock and rows, and since when
        self.beat()

    def beat(self) -> None:
        with self._site.writing() as db:
            db.merge(Worker(name=self._name, seen=time.time()))

    def keep_beating(self) -> None:
        while True:
            time.sleep(_HEARTBEAT)
            with suppress(sa.exc.OperationalError):
                self.beat()

    def turn(self) -> bool:
        """Says whether there was anything to do."""
        with self._site.reading() as db:
            projects = db.execute(sa.select(Project, Training.worker).join(Training).order_by(Project.id)).all()
        self._clear_caches({f"{project.uid}-{project.purges}" for project, _ in projects})
        mine = [p for p, worker in projects if p.state == "live" and p.rows and (worker == self._name or self._take(p))]
        awake = [project for project in mine if self._is_awake(project)]
        self._trainers = {p.id: self._trainers[p.id] for p in awake if p.id in self._trainers}
        return any([self._step(project) for project in awake])  # noqa: C419  (each gets its turn)

    def _take(self, project: Project) -> bool:
        running = sa.select(Worker.name).where(Worker.seen > time.time() - WORKER_SILENCE)
        is_free = Training.project_id == project.id, Training.worker.is_(None) | Training.worker.not_in(running)
        with self._site.reading() as db:
            if db.scalar(sa.select(Training).where(*is_free)) is None:
                return False
        with self._site.writing() as db:
            return bool(db.connection().execute(sa.update(Training).where(*is_free).values(worker=self._name)).rowcount)

    def _is_awake(self, project: Project) -> bool:
        """A project in which nothing happens gives its memory back."""
        if self._seen.get(project.id, (None,))[0] != (state := (project.version, project.clock, project.rows)):
            self._seen[project.id] = state, time.monotonic()
        return project.id in self._failed or time.monotonic() - self._seen[project.id][1] < _FORGET

    def _step(self, project: Project) -> bool:
        from alner.server.worker.trainer import Trainer

        version, when = self._failed.get(project.id, (-1, 0.0))
        if version == project.version and time.monotonic() - when < _RETRY:
            return False
        trainer = self._trainers.pop(project.id, None)
        try:
            if trainer is None or trainer.assignment.version != project.version:
                trainer = Trainer(self._site, project)
            is_busy = trainer.step(project)
        except Outdated:
            return True
        except Exception as error:  # one project's fault must not stop the others
            return self._fail(project, error)
        self._trainers[project.id] = trainer
        self._failed.pop(project.id, None)
        return is_busy

    def _fail(self, project: Project, error: Exception) -> bool:
        with self._site.writing() as db:
            if db.get_one(Project, project.id).version != project.version:
                return True  # such as a purge, which took the cache away
            is_explained = isinstance(error, AlnerError)
            log.warning(
                "Project %d: %s", project.id, error if is_explained else "training failed", exc_info=not is_explained
            )
            message = str(error) if is_explained else f"{type(error).__name__}: {str(error)[:300]}"
            db.execute(sa.update(Training).where(Training.project_id == project.id).values(error=message, activity=""))
        self._failed[project.id] = project.version, time.monotonic()
        return False

    def _clear_caches(self, wanted: set[str]) -> None:
        for folder in self._site.caches.glob("*"):
            if re.fullmatch(r"[0-9a-f]{32}-\d+", folder.name) and folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)
