"""Random sentences that are no item yet. They are drawn without the project's lock, and added in short turns."""

from collections.abc import Callable
from itertools import islice

from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.policy import draws
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.server.work import items

Drawn = list[tuple[int, texts.Placed]]
"""Rows, with their documents."""

_AT_ONCE = 20  # sentences
_TRIES = 10  # rows that are looked at for each one that is wanted


def seed_of(project: Project) -> int:
    """The seed of the project's random choices. A reset gives it a new one."""
    return project.settings.get("seed", 0) + project.reset_at


def sample(site: Site, project: Project, rows: Ints, size: int, purpose: str) -> Drawn:
    """Up to `size` of those rows that are no item, as `draws.sample` orders them. Each document is loaded once."""
    tried = draws.sample(rows, _TRIES * size, seed_of(project), purpose).tolist()
    documents: dict[int, texts.Placed] = {}
    with site.reading() as db:
        free = list(islice((row for row in tried if not items.covering(db, project, row)), size))
        placed = None
        for row in sorted(free):
            if placed is None or row >= placed.row + placed.rows:
                placed = texts.document_at(db, project.id, row)
            documents[row] = placed
    return [(row, documents[row]) for row in free]


def in_turns(site: Site, drawn_for: Project, drawn: Drawn, add: Callable[[Session, Project, Drawn], None]) -> None:
    """Call `add` under the lock, with those that are still free. A reset or purge ends it."""
    for first in range(0, len(drawn), _AT_ONCE):
        with site.changing(drawn_for.id) as (db, project):
            if (project.reset_at, project.purges) != (drawn_for.reset_at, drawn_for.purges):
                return
            some = drawn[first : first + _AT_ONCE]
            add(db, project, [(row, placed) for row, placed in some if not items.covering(db, project, row)])
