"""The server's child processes. They end with it, however it ends."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

import filelock
from sqlalchemy.exc import OperationalError

from alner.errors import AlnerError
from alner.lifetime import cause_of_death, child, children
from alner.server.store.site import Site
from alner.server.worker import loop

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_FIRST_DELAY = 1.0  # seconds before a worker is started again
_LONGEST_DELAY = 30.0
_STEADY = 5.0  # seconds of life, after which a worker's death does not lengthen the delay
_HANDOVER = 2.0  # seconds that a killed server's worker may take to end


class Helpers:
    """Processes for long or heavy work, which would hold up answers in the server's own.

    Args:
        count: How many run at once.
        idle_seconds: After so long without work they end, and the next call starts new ones.
    """

    def __init__(self, count: int, idle_seconds: float) -> None:
        self._count = count
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._calls = 0
        self._running = 0
        self._pool: ProcessPoolExecutor | None = None

    def run(self, function: Callable[..., Result], site: Site, *arguments: Any, seconds: float | None = None) -> Result:
        """Return `function(site, *arguments)`, computed in one of the processes.

        Raises:
            AlnerError: If that process is killed. Whatever `function` raises is raised here too.
            TimeoutError: If it takes more than `seconds`. It goes on all the same.
        """
        with self._lock:
            if self._pool is None:
                self._pool = children(self._count, give_way=True)
            pool = self._pool
            self._calls += 1
            self._running += 1
        try:
            return pool.submit(_call, function, site, *arguments).result(seconds)
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = None
            raise AlnerError("The process that did this was killed, perhaps for memory. Try a smaller part.") from None
        finally:
            with self._lock:
                self._running -= 1
                timer = threading.Timer(self._idle_seconds, self._close_if_idle, [self._calls])
            timer.daemon = True
            timer.start()

    def close(self) -> None:
        """End the processes, unless they are at work."""
        self._close_if_idle(self._calls)

    def _close_if_idle(self, calls: int) -> None:
        with self._lock:
            if self._pool and calls == self._calls and not self._running:
                self._pool.shutdown(wait=False)
                self._pool = None


class Supervisor:
    """Keeps a worker running for `site`, and says so in its projects when one has died.

    A folder has one worker. While another runs there, such as that of another server, this one waits its turn.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._stopping = threading.Event()
        self._process: Any = None
        threading.Thread(target=self._supervise, daemon=True).start()

    def stop(self) -> None:
        """Kill the worker, and start no other."""
        self._stopping.set()
        if self._process:
            self._process.kill()

    def _supervise(self) -> None:
        delay = _FIRST_DELAY
        while self._wait_for_turn():
            started = time.monotonic()
            self._process = child(_work, self._site)
            if self._stopping.is_set():
                self._process.kill()
            self._process.join()
            if self._stopping.is_set():
                return
            self._report_death(self._process.exitcode)
            delay = _FIRST_DELAY if time.monotonic() - started > _STEADY else min(2 * delay, _LONGEST_DELAY)
            self._stopping.wait(delay)

    def _wait_for_turn(self) -> bool:
        """Return True once no worker runs in the folder, or False once the server stops."""
        has_said_so = False
        while not self._stopping.is_set():
            with suppress(filelock.Timeout), filelock.FileLock(self._site.worker_lock, timeout=_HANDOVER):
                return not self._stopping.is_set()
            if not has_said_so:
                log.warning(
                    "Another server or worker is training the projects in %s. This server takes over if that one ends.",
                    self._site.data,
                )
                has_said_so = True
        return False

    def _report_death(self, code: int) -> None:
        with suppress(OperationalError):
            loop.report_failure(self._site, f"The worker {cause_of_death(code)}. It is being started again.")


def _work(site: Site) -> None:
    """Of two workers that start at the same moment, one waits for as long as the other lives."""
    loop.work(site, patience=-1)


def _call(function: Callable[..., Result], site: Site, *arguments: Any) -> Result:
    site.keep_temporary_files()
    try:
        return function(site, *arguments)
    finally:
        site.close()
