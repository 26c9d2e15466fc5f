"""The processes that tag a job's batches."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool

from alner.bulk import parts
from alner.bulk.parts import Part, Task
from alner.lifetime import children

Work = Iterable[tuple[bytes | None, Part]]
"""Pickled batches with their parts. A batch is None if its part is there already."""


def tagged(task: Task, work: Work, jobs: int) -> Iterator[Part]:
    """Yield each part in turn, once it is whole. With one job, this process does the work."""
    if jobs > 1:
        yield from _in_processes(task, work, jobs)
        return
    try:
        for batch, part in work:
            if batch is not None:
                parts.tag(task, batch, part)
            yield part
    finally:
        parts.loaded.cache_clear()


def _in_processes(task: Task, work: Work, jobs: int) -> Iterator[Part]:
    """No more than two batches wait for each process, so memory stays flat."""
    waiting: deque[tuple[Future | None, Part]] = deque()

    def first() -> Part:
        future, part = waiting.popleft()
        if future:
            future.result()
        return part

    pool = children(jobs, _use_threads, max((os.cpu_count() or 1) // jobs, 1))
    try:
        for batch, part in work:
            waiting.append((None if batch is None else pool.submit(parts.tag, task, batch, part), part))
            if len(waiting) > 2 * jobs:
                yield first()
        while waiting:
            yield first()
    except BrokenProcessPool:
        raise OSError("A process was killed, perhaps for memory. Run this again with fewer --jobs to go on.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _use_threads(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
