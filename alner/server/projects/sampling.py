"""Random sentences that are no item yet. They are drawn without the project's lock, and added in short turns."""

from collections.abc import Callable
from itertools import islice

import numpy as np
from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.server.projects import items
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Project

Drawn = list[tuple[int, texts.Placed]]
"""Rows, with their documents."""

_AT_ONCE = 20  # sentences


def sample(site: Site, project: Project, rows: Ints, size: int, rng: np.random.Generator) -> Drawn:
    """Uniform, and in random order. Each document is loaded once."""
    drawn: Drawn = []
    tried = rng.choice(rows, min(10 * size, len(rows)), replace=False).tolist()
    with site.reading() as db:
        for row in sorted(islice((row for row in tried if not items.covering(db, project, row)), size)):
            last = drawn[-1][1] if drawn else None
            drawn.append((row, last if last and row < last.row + last.rows else texts.document_at(db, project.id, row)))
    return [drawn[place] for place in rng.permutation(len(drawn))]


def in_turns(site: Site, drawn_for: Project, drawn: Drawn, add: Callable[[Session, Project, Drawn], None]) -> None:
    """Calls `add` under the lock, with those that are still free. A reset or purge ends it."""
    for first in range(0, len(drawn), _AT_ONCE):
        with site.changing(drawn_for.id) as (db, project):
            if (project.epoch, project.purges) != (drawn_for.epoch, drawn_for.purges):
                return
            some = dict(drawn[first : first + _AT_ONCE])
            add(db, project, [(row, placed) for row, placed in some.items() if not items.covering(db, project, row)])
