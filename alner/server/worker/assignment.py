"""A worker's hold on a project, until that calls for a restart."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

from alner.server.store.site import Site
from alner.server.store.tables import Project, Training


class Outdated(Exception):
    """The project has changed so that the work on it is of no use."""


class Assignment:
    def __init__(self, site: Site, project: Project) -> None:
        self.site = site
        self.restarted = project.restarted
        self.project = project
        """As it was last read."""
        self._activity: str | None = None

    @property
    def cache(self) -> Path:
        return self.site.cache_of(self.project)

    @contextmanager
    def changing(self) -> Iterator[tuple[Session, Project]]:
        with self.site.changing(self.project.id, ("live", "deleted")) as (db, project):
            if project.restarted != self.restarted:
                raise Outdated
            yield db, project

    def report(self, **values: Any) -> None:
        with self.changing() as (db, project):
            db.execute(update(Training).where(Training.project_id == project.id).values(**values))

    def tell(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self.report(activity=activity)
