"""Child processes that end with their parent, however it ends."""

import multiprocessing
import os
import signal
import threading

SPAWN = multiprocessing.get_context("spawn")


def follow_parent(give_way: bool = False) -> None:
    """End this process when its parent ends. With `give_way`, it also takes a lower priority."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    if give_way and hasattr(os, "nice"):
        os.nice(5)


def cause_of_death(exit_code: int) -> str:
    """Say what became of a process that did not end by itself, in words that follow its name."""
    return "was killed, perhaps for lack of memory" if exit_code < 0 else "ended with an error, which is in its log"
