"""The worker's processes. When one project keeps a process busy for long, the others move to a further one."""

import logging
import os
import threading
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

import filelock
import sqlalchemy as sa

from alner.errors import AlnerError
from alner.lifetime import cause_of_death, child
from alner.server.store.site import Site
from alner.server.store.tables import Training, Worker
from alner.server.worker.final_fits import FinalFits
from alner.server.worker.scheduler import Scheduler, name_of

log = logging.getLogger(__name__)

MAX_PROCESSES = 4
PATIENCE = 4.0
"""Seconds that one project's step may keep other projects waiting."""
WAITING = "Waiting for the worker, which is busy with another project"

_REST = 0.3  # seconds
_HEARTBEAT = 5.0
_WATCH = 1.0


def work(site: Site, patience: float = 0) -> None:
    """Train the site's projects until the process ends. It gives way to the server.

    Args:
        site: The server's storage.
        patience: The seconds to wait for another worker in the same folder to end. Below 0, there is no limit.

    Raises:
        AlnerError: If that worker is still running.
    """
    try:
        lock = filelock.FileLock(site.worker_lock).acquire(timeout=patience)
    except filelock.Timeout:
        raise AlnerError(f"A worker is running with {site.data} already. Give this one another --data.") from None
    with lock:
        if hasattr(os, "nice"):
            os.nice(5)
        _take_back(site, name_of(site))
        _take_turns(site, number=0)


def report_failure(site: Site, message: str, name: str | None = None) -> None:
    """Put a message into the projects of a process that can no longer do so itself. The default is the first one."""
    with site.writing() as db:
        its_projects = Training.worker == (name or name_of(site))
        db.execute(sa.update(Training).where(its_projects).values(error=message, activity=""))


class Watch:
    """Shows that a process lives, and hands the projects that it keeps waiting to the next process.

    Args:
        site: The server's storage.
        scheduler: That of the process.
        number: The process's place among the worker's, from 0.
    """

    def __init__(self, site: Site, scheduler: Scheduler, number: int) -> None:
        self._site = site
        self._scheduler = scheduler
        self._number = number
        self._next_name = name_of(site, number + 1)
        self._beaten = time.monotonic()
        self._final_fits = None if number else FinalFits(site, scheduler.name)
        self.next_process: BaseProcess | None = None

    def keep(self) -> None:
        """Call `look` every second, for as long as the process lives."""
        while True:
            time.sleep(_WATCH)
            with suppress(sa.exc.OperationalError):
                self.look()

    def look(self) -> None:
        """Do what is due."""
        if time.monotonic() - self._beaten > _HEARTBEAT:
            self._scheduler.beat()
            self._beaten = time.monotonic()
        if self._final_fits:
            self._final_fits.look()
        if self.next_process and (exit_code := self.next_process.exitcode) is not None:
            if exit_code:
                message = f"The worker {cause_of_death(exit_code)}. It is being started again."
                report_failure(self._site, message, self._next_name)
            _take_back(self._site, self._scheduler.name)
            self.next_process = None
        with self._scheduler.kept_waiting(PATIENCE) as waiting:
            if waiting:
                self._hand_over(waiting)

    def _hand_over(self, project_ids: list[int]) -> None:
        """The last process has none to hand them to, and can only say why they wait."""
        has_next = self._number + 1 < MAX_PROCESSES
        name = self._next_name if has_next else self._scheduler.name
        with self._site.writing() as db:
            db.merge(Worker(name=name, seen=time.time()))
            waiting = sa.update(Training).where(Training.project_id.in_(project_ids))
            db.execute(waiting.values(worker=name, activity=WAITING))
        if has_next and self.next_process is None:
            self.next_process = child(_take_turns, self._site, self._number + 1)


def _take_turns(site: Site, number: int) -> None:
    """The first process goes on for good. A further one ends once nothing happens in its projects."""
    site.keep_temporary_files()
    scheduler = Scheduler(site, number)
    watch = Watch(site, scheduler, number)
    threading.Thread(target=watch.keep, daemon=True).start()
    try:
        while True:
            try:
                is_busy = scheduler.turn()
            except sa.exc.OperationalError as error:
                log.warning("The database does not answer (%s). Trying again.", type(error.orig).__name__)
                time.sleep(_HEARTBEAT)
                continue
            if number and scheduler.is_asleep and watch.next_process is None:
                return
            time.sleep(0 if is_busy else _REST)
    finally:
        if watch.next_process:
            watch.next_process.kill()  # or else Python would wait for it


def _take_back(site: Site, name: str) -> None:
    """Give a process the projects of all those after it, which have ended."""
    with site.writing() as db:
        of_later_ones = Training.worker.startswith(f"{name}+", autoescape=True)
        db.execute(sa.update(Training).where(of_later_ones).values(worker=name))
