"""One process of the worker: it takes projects that no other has, and gives each a turn."""

import hashlib
import logging
import re
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from alner.errors import AlnerError, EncoderUnavailable
from alner.server.labels import changes
from alner.server.projects.progress import WORKER_SILENCE
from alner.server.store.site import Site
from alner.server.store.tables import Project, Training, Worker
from alner.server.worker.assignment import Outdated

if TYPE_CHECKING:
    from alner.server.worker.trainer import Trainer

log = logging.getLogger(__name__)

_RETRY = 30  # seconds after a failure
_FORGET = 3600  # seconds without a change, after which a project gives its memory back

State = tuple[int, int, int]
"""A project's last restart, clock and rows. While they stay the same, nothing has happened in it."""


def name_of(site: Site, number: int = 0) -> str:
    """Name a worker's process. It is the same after a restart, so that the worker has its projects back at once."""
    return f"{socket.gethostname()}-{hashlib.sha256(bytes(site.data.resolve())).hexdigest()[:8]}" + "+" * number


class Scheduler:
    """Gives each of a process's projects a step in turn.

    Args:
        site: The server's storage.
        number: The process's place among the worker's. Only the first takes projects that nobody has.
    """

    def __init__(self, site: Site, number: int = 0) -> None:
        self.name = name_of(site, number)
        self.is_asleep = False
        """Whether nothing had happened in any of its projects for long, at the last turn."""
        self._site = site
        self._is_first = number == 0
        self._trainers: dict[int, Trainer] = {}
        self._failed: dict[int, tuple[int, float]] = {}  # the project's `restarted`, and when
        self._seen: dict[int, tuple[State, float]] = {}  # and since when
        self._finished: dict[int, State] = {}  # for which nothing is left to do
        self._lock = threading.Lock()  # guards the next two
        self._at_work: tuple[int, float] | None = None  # the project, and since when
        self._passed_on: set[int] = set()  # during this turn
        self.beat()

    def beat(self) -> None:
        """Show that this process lives."""
        with self._site.writing() as db:
            db.merge(Worker(name=self.name, seen=time.time()))

    def turn(self) -> bool:
        """Give each project a step, and say whether there was anything to do."""
        self._passed_on.clear()
        with self._site.reading() as db:
            projects = db.execute(sa.select(Project, Training.worker).join(Training).order_by(Project.id)).all()
        self._clear_caches({f"{project.uid}-{project.purges}" for project, _ in projects})
        mine = [p for p, worker in projects if p.state == "live" and p.rows and (worker == self.name or self._take(p))]
        awake = [project for project in mine if self._is_awake(project)]
        self.is_asleep = not awake
        self._trainers = {p.id: self._trainers[p.id] for p in awake if p.id in self._trainers}
        return any([self._timed_step(project) for project in awake])  # noqa: C419  (each gets its turn)

    @contextmanager
    def kept_waiting(self, seconds: float) -> Iterator[list[int]]:
        """For another thread: give the projects that have work to do, once a step has lasted longer than `seconds`.

        They get no step in the rest of this turn, so the block may hand them to another process.
        """
        with self._lock:
            if self._at_work is None or time.monotonic() - self._at_work[1] < seconds:
                yield []
                return
            is_mine = (Training.worker == self.name) | (self._is_free() if self._is_first else sa.false())
            others = Project.state == "live", Project.rows > 0, Project.id != self._at_work[0]
            with self._site.reading() as db:
                projects = db.scalars(sa.select(Project).join(Training).where(is_mine, *others)).all()
            waiting = [p.id for p in projects if p.id not in self._passed_on and self._has_work(p)]
            yield waiting
            self._passed_on.update(waiting)

    def _has_work(self, project: Project) -> bool:
        has_failed = self._failed.get(project.id, (None,))[0] == project.restarted
        return not has_failed and self._finished.get(project.id) != _state_of(project)

    def _is_free(self) -> Any:
        running = sa.select(Worker.name).where(Worker.seen > time.time() - WORKER_SILENCE)
        return Training.worker.is_(None) | Training.worker.not_in(running)

    def _take(self, project: Project) -> bool:
        is_free = Training.project_id == project.id, self._is_free()
        with self._site.reading() as db:
            if not self._is_first or db.scalar(sa.select(Training).where(*is_free)) is None:
                return False
        with self._site.writing() as db:
            return bool(db.connection().execute(sa.update(Training).where(*is_free).values(worker=self.name)).rowcount)

    def _is_awake(self, project: Project) -> bool:
        state = _state_of(project)
        if self._seen.get(project.id, (None,))[0] != state:
            self._seen[project.id] = state, time.monotonic()
        is_recent = time.monotonic() - self._seen[project.id][1] < _FORGET
        awaits_server = project.id in self._trainers and self._trainers[project.id].awaits_server
        return is_recent or awaits_server or self._finished.get(project.id) != state

    def _timed_step(self, project: Project) -> bool:
        from alner.server.worker.trainer import Trainer  # torch takes seconds to load, which are no project's fault

        with self._lock:
            if project.id in self._passed_on:
                return True
            self._at_work = project.id, time.monotonic()
        try:
            return self._step(project, Trainer)
        finally:
            with self._lock:
                self._at_work = None

    def _step(self, project: Project, new_trainer: "type[Trainer]") -> bool:
        restarted, when = self._failed.get(project.id, (-1, 0.0))
        if restarted == project.restarted and time.monotonic() - when < _RETRY:
            return False
        trainer = self._trainers.pop(project.id, None)
        self._finished.pop(project.id, None)
        try:
            if project.projected != project.last_change:  # whoever made the change may have been killed
                project = changes.up_to_date(self._site, project.id)
            if trainer is None or trainer.assignment.restarted != project.restarted:
                trainer = new_trainer(self._site, project)
            is_busy = trainer.step(project)
        except Outdated:
            return True
        except Exception as error:  # one project's fault must not stop the others
            return self._fail(project, error)
        self._trainers[project.id] = trainer
        self._failed.pop(project.id, None)
        if not is_busy and not trainer.is_behind:
            self._finished[project.id] = _state_of(project)
        return is_busy

    def _fail(self, project: Project, error: Exception) -> bool:
        with self._site.writing() as db:
            if db.get_one(Project, project.id).restarted != project.restarted:
                return True  # such as a purge, which took the cache away
            is_explained = isinstance(error, AlnerError)
            log.warning(
                "Project %d: %s", project.id, error if is_explained else "training failed", exc_info=not is_explained
            )
            its_row = sa.update(Training).where(Training.project_id == project.id)
            db.execute(its_row.values(error=for_the_page(error), activity=""))
        self._failed[project.id] = project.restarted, time.monotonic()
        return False

    def _clear_caches(self, wanted: set[str]) -> None:
        for folder in self._site.caches.glob("*"):
            if re.fullmatch(r"[0-9a-f]{32}-\d+", folder.name) and folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)


def _state_of(project: Project) -> State:
    return project.restarted, project.clock, project.rows


def for_the_page(error: Exception) -> str:
    """Put an error in words for a lead, who has no flags and no config. The server's log has the whole of it."""
    if isinstance(error, EncoderUnavailable):
        return (
            "The pretrained encoder could not be downloaded or opened. Ask whoever runs the server to look at its log. "
            "Or choose the tagger “Word features” under Settings, which needs no download."
        )
    if isinstance(error, AlnerError):
        return str(error)
    return f"An unexpected {type(error).__name__} occurred. The server's log has the details."
