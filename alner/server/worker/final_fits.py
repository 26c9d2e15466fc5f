"""Running the final fits that leads have asked for: one at a time, each in a process of its own."""

import logging
import time
from multiprocessing.process import BaseProcess

import sqlalchemy as sa

from alner.errors import AlnerError
from alner.lifetime import cause_of_death, child
from alner.server.projects.progress import WORKER_SILENCE
from alner.server.store.site import Site
from alner.server.store.tables import FinalFit, Project, Worker
from alner.server.worker.assignment import Outdated
from alner.server.worker.scheduler import for_the_page

log = logging.getLogger(__name__)


class FinalFits:
    """Starts the fit that has waited longest, and ends one that is called off.

    Args:
        site: The server's storage.
        name: The worker's. What it had taken before a restart is fitted again.
    """

    def __init__(self, site: Site, name: str) -> None:
        self._site = site
        self._name = name
        self._running: tuple[str, BaseProcess] | None = None  # the fit's uid, and its process

    def look(self) -> None:
        """Do what is due."""
        if self._running:
            self._follow(*self._running)
        elif uid := self.take():
            self._running = uid, child(_in_a_process, self._site, uid, give_way=True, daemon=True)

    def take(self) -> str | None:
        """Give the uid of a fit that no other worker runs, and which is now this one's."""
        others = sa.select(Worker.name).where(Worker.seen > time.time() - WORKER_SILENCE, Worker.name != self._name)
        is_free = FinalFit.error == "", FinalFit.worker.is_(None) | FinalFit.worker.not_in(others)
        waiting = sa.select(FinalFit.uid).join(Project).where(*is_free, Project.state == "live").order_by(FinalFit.at)
        with self._site.reading() as db:
            if (uid := db.scalar(waiting.limit(1))) is None:
                return None
        with self._site.writing() as db:
            taking = sa.update(FinalFit).where(FinalFit.uid == uid, *is_free).values(worker=self._name)
            return uid if db.connection().execute(taking.values(activity="Starting")).rowcount else None

    def _follow(self, uid: str, process: BaseProcess) -> None:
        if (exit_code := process.exitcode) is not None:
            if exit_code:
                _fail(self._site, uid, f"The process {cause_of_death(exit_code)}.")
            self._running = None
            return
        with self._site.reading() as db:
            if not db.scalar(sa.select(FinalFit.uid).join(Project).where(FinalFit.uid == uid, Project.state == "live")):
                process.kill()


def run(site: Site, uid: str) -> None:
    """Do a fit that was taken, and leave its model or its error. If the project changes under it, it waits again."""
    from alner.server.worker.finalising import fit_and_store

    try:
        fit_and_store(site, uid)
    except Outdated:
        pass
    except Exception as error:
        log.warning("A final fit failed: %s", type(error).__name__, exc_info=not isinstance(error, AlnerError))
        _fail(site, uid, for_the_page(error))


def _in_a_process(site: Site, uid: str) -> None:
    site.keep_temporary_files()
    run(site, uid)


def _fail(site: Site, uid: str, message: str) -> None:
    with site.writing() as db:
        db.execute(sa.update(FinalFit).where(FinalFit.uid == uid).values(error=message, activity=""))
