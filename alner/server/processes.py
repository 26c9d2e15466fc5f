"""The server's child processes. They end with it, however it ends."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from alner.errors import AlnerError, plain_messages
from alner.server.store.site import Site
from alner.server.worker import loop

Result = TypeVar("Result")

_SPAWN = multiprocessing.get_context("spawn")
_FIRST_DELAY, _LONGEST_DELAY = 1.0, 30.0  # seconds before a worker is started again


class Helpers:
    """For long or heavy work, which would hold up answers in the server's own process. They leave when idle."""

    def __init__(self, count: int, idle_seconds: float) -> None:
        self._count, self._idle_seconds = count, idle_seconds
        self._lock, self._calls, self._running = threading.Lock(), 0, 0
        self._pool: ProcessPoolExecutor | None = None

    def run(self, function: Callable[..., Result], site: Site, *arguments: Any) -> Result:
        with self._lock:
            self._pool = pool = self._pool or ProcessPoolExecutor(self._count, _SPAWN, _follow_parent, (True,))
            self._calls, self._running = self._calls + 1, self._running + 1
        try:
            return pool.submit(_call, function, site, *arguments).result()
        except BrokenProcessPool:
            self._pool = None if self._pool is pool else self._pool
            raise AlnerError("The process that did this was killed, perhaps for memory. Try a smaller part.") from None
        finally:
            with self._lock:
                self._running -= 1
                timer = threading.Timer(self._idle_seconds, self._close_if_idle, [self._calls])
            timer.daemon = True
            timer.start()

    def close(self) -> None:
        self._close_if_idle(self._calls)

    def _close_if_idle(self, calls: int) -> None:
        with self._lock:
            if self._pool and calls == self._calls and not self._running:
                self._pool.shutdown(wait=False)
                self._pool = None


class Supervisor:
    """Keeps a worker running, and says so in its projects when one has died."""

    def __init__(self, site: Site) -> None:
        self._site, self._stopping = site, threading.Event()
        self._process: Any = None
        threading.Thread(target=self._supervise, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._process and self._process.pid:
            self._process.kill()

    def _supervise(self) -> None:
        delay = _FIRST_DELAY
        while not self._stopping.is_set():
            self._process, started = _SPAWN.Process(target=_work, args=(self._site,), daemon=True), time.monotonic()
            self._process.start()
            self._process.join()
            if self._stopping.is_set():
                return
            code = self._process.exitcode
            cause = "was killed, perhaps for lack of memory" if code < 0 else "ended with an error, which is in its log"
            with suppress(OperationalError):
                loop.report_failure(self._site, f"The worker {cause}. It is being started again.")
            delay = _FIRST_DELAY if time.monotonic() - started > 5 else min(2 * delay, _LONGEST_DELAY)
            self._stopping.wait(delay)


def _work(site: Site) -> None:
    _follow_parent()
    with plain_messages():
        loop.work(site, patience=10)


def _call(function: Callable[..., Result], site: Site, *arguments: Any) -> Result:
    site.keep_temporary_files()
    try:
        return function(site, *arguments)
    finally:
        site.close()


def _follow_parent(give_way: bool = False) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    if give_way and hasattr(os, "nice"):
        os.nice(5)
