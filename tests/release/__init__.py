"""What a release stored still opens, and a program that was written against a release still works.

To guard a further release, add it to `RELEASES`, and record its interface:

    python -m tests.release.interface COMMIT
"""

from typing import NamedTuple


class Release(NamedTuple):
    commit: str
    scheduler: str
    """The class whose `turn()` does a step of the server's training. It is internal, so its name may differ."""


RELEASES = [Release("a7b5b29", "alner.server.worker.loop:Rota")]
