"""The audit and the validation set: random samples that are kept back from selection.

They stay samples of the whole text by reservoir sampling (Vitter 1985): the latest upload gets its share of a sample,
and once that is full, each newcomer takes the place of one from the earlier text.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from alner.server.projects import items, sampling
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Holding, Item, Project, Role

_VALIDATION, _LEAST_VALIDATION = 1000, 20  # sentences
_MOST_RESERVED = 0.1  # of the sentences, for each of the two

_IS_IMPORTED = (
    select(Answer.number).where(Answer.project_id == Item.project_id, Answer.item == Item.number, Answer.user == "")
).exists()


def replenish(site: Site, project_id: int) -> None:
    """It can be called again at any time, and by several processes at once."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        if project.kind != "active" or not project.rows:
            return
        first = db.scalars(select(func.max(Holding.first_row)).where(Holding.project_id == project_id)).one()
        earlier, latest = range(first), range(first, project.rows)
        raw_earlier, raw_latest = (_raw_sentences(db, project, rows) for rows in (earlier, latest))
        imported_audit = _count(db, items.current(project).where(Item.role == "audit", _IS_IMPORTED))
    most, share = int(_MOST_RESERVED * project.rows), raw_latest / max(raw_earlier + raw_latest, 1)
    rounding = np.random.default_rng(project.rows).random()  # by which a small upload, too, has its chance
    rng = np.random.default_rng([project.epoch, project.rows, project.clock])
    for reserve in (
        _Reserve(site, project, "audit", max(min(project.settings["audit_size"], most) - imported_audit, 0), rng),
        _Reserve(site, project, "validation", min(_VALIDATION, most) if most >= _LEAST_VALIDATION else 0, rng),
    ):
        due = int(reserve.size * share + rounding)
        reserve.fill(latest, due, earlier)
        reserve.fill(earlier, reserve.size - due, latest)
        reserve.trim()


@dataclass(frozen=True)
class _Reserve:
    """Its sentences are asked in the order of their ranks, which are random."""

    site: Site
    project: Project
    role: Role
    size: int
    rng: np.random.Generator

    def fill(self, rows: range, due: int, others: range) -> None:
        def add(db: Session, project: Project, drawn: sampling.Drawn) -> None:
            drawn = drawn[: max(due - _count(db, self._members(rows)), 0)]
            too_many = min(_count(db, self._members()) + len(drawn) - self.size, len(drawn))
            self._release(db, project, self._members(others), too_many)
            for row, placed in drawn:
                items.add(db, project, placed, row, self.role, "reserved", int(self.rng.integers(2**31)))

        with self.site.reading() as db:
            lacking = due - _count(db, self._members(rows))
        if drawn := sampling.sample(self.site, self.project, rows, lacking, self.rng):
            sampling.in_turns(self.site, self.project, drawn, add)
            with self.site.changing(self.project.id) as (_, project):
                project.version += 1  # a worker that has begun already must take them up

    def trim(self) -> None:
        """A smaller size spares what has been asked."""
        with self.site.changing(self.project.id) as (db, project):
            waiting = self._members().where(Item.state == "reserved")
            self._release(db, project, waiting, _count(db, self._members()) - self.size)

    def _members(self, rows: range | None = None) -> Select[Any]:
        members = items.current(self.project).where(Item.role == self.role, ~_IS_IMPORTED)
        return members if rows is None else members.where(*_within(rows))

    @staticmethod
    def _release(db: Session, project: Project, members: Select[Any], count: int) -> None:
        """The last in line go back to the pool. One that has been asked becomes an ordinary item."""
        for item in db.scalars(members.order_by(Item.rank.desc(), Item.number).limit(max(count, 0))).all():
            if item.state == "reserved":
                db.delete(item)
            else:
                item.role, item.changed = "random", project.tick()


def _raw_sentences(db: Session, project: Project, rows: range) -> int:
    imported = items.current(project).where(*_within(rows), _IS_IMPORTED)
    return len(rows) - (db.scalar(imported.with_only_columns(func.sum(Item.end_row - Item.row))) or 0)


def _within(rows: range) -> tuple[Any, ...]:
    return Item.row >= rows.start, Item.row < rows.stop


def _count(db: Session, query: Select[Any]) -> int:
    return db.scalars(query.with_only_columns(func.count(Item.number))).one()
