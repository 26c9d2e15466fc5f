"""What a release stored still opens, and a program that was written against a release still works.

To guard a further release, add it to `RELEASES`. The manual of the last one is run too.
"""

from typing import NamedTuple


class Release(NamedTuple):
    commit: str
    scheduler: str
    """The class whose `turn()` does a step of the server's training. It is internal, so its name may differ."""
    has_extras: bool = True
    """Whether it has hints, bulk changes, links and production models, which `extras` stores."""


RELEASES = [
    Release("a7b5b29", "alner.server.worker.loop:Rota", has_extras=False),
    Release("a7d9d74", "alner.server.worker.scheduler:Scheduler"),
]
