"""Child processes that end with their parent, however it ends. All of alner's are started here."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any

from alner.errors import plain_messages

SPAWN = multiprocessing.get_context("spawn")


def child(function: Callable[..., None], *arguments: Any, give_way: bool = False, daemon: bool = False) -> BaseProcess:
    """Start a process that calls `function(*arguments)`.

    Args:
        function: It must stand at the top level of its module.
        *arguments: They are pickled.
        give_way: Whether it takes a lower priority.
        daemon: Whether this process may end without waiting for it. A daemon can have no children.
    """
    process = SPAWN.Process(target=_as_child, args=(give_way, function, *arguments), daemon=daemon)
    process.start()
    return process


def children(
    count: int, prepare: Callable[..., None] | None = None, *arguments: Any, give_way: bool = False
) -> ProcessPoolExecutor:
    """Make a pool of `count` processes, each of which first calls `prepare(*arguments)`. See `child`."""
    return ProcessPoolExecutor(count, SPAWN, partial(_as_child, give_way, prepare, *arguments))


def cause_of_death(exit_code: int) -> str:
    """Say what became of a process that did not end by itself, in words that follow its name."""
    return "was killed, perhaps for lack of memory" if exit_code < 0 else "ended with an error, which is in its log"


def _as_child(give_way: bool, function: Callable[..., None] | None, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if give_way and hasattr(os, "nice"):
        os.nice(5)
    if function:
        with plain_messages():
            function(*arguments)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
