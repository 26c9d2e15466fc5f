"""The note by which a project knows its own export again."""

import re
from typing import NamedTuple

from alner.server.store.tables import Project

_FORM = re.compile(r"([0-9a-f]{32}):(\d{1,9}):(\d{1,9}):(\d{1,9})", re.ASCII)


class Stamp(NamedTuple):
    """Where an exported text is from, and a reading of the clock at which it had the exported labels."""

    project: str
    clock: int
    document_row: int
    start: int

    def __str__(self) -> str:
        return ":".join(map(str, self))

    @classmethod
    def of(cls, project: Project, clock: int, document_row: int, start: int) -> "Stamp":
        """Make a stamp. Labels that a copy still shares with its original get the original's, which both know."""
        sharing = sorted((until, uid) for uid, until in (project.ancestors or {}).items() if clock <= until)
        return cls(sharing[0][1] if sharing else project.uid, clock, document_row, start)

    @classmethod
    def of_own(cls, project: Project, written: str) -> "Stamp | None":
        """Read a stamp. None unless it is from this project's record."""
        if not (match := _FORM.fullmatch(written)):
            return None
        stamp = cls(match[1], *map(int, match.groups()[1:]))
        shared_until = (
            project.clock if stamp.project == project.uid else (project.ancestors or {}).get(stamp.project, -1)
        )
        return stamp if stamp.clock <= shared_until and stamp.document_row < project.rows else None
