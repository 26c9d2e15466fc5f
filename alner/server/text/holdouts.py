"""The audit and the validation set: random samples that are kept back from selection.

Each upload has its share of both, so they stay samples of the whole text as that grows. The audit's sentences that
bring a later upload level with the earlier text have ranks below 0, and so are asked first, and more often.
"""

from bisect import bisect_right
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from alner.arrays import Ints
from alner.policy import draws
from alner.policy.holdouts import holdout_sizes, lacking_in_audit, shares
from alner.server.store import projection, record, texts
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Finishing, Item, Project, Role
from alner.server.text import samples
from alner.server.work import items

_IS_IMPORTED = Item.role == "imported"
_RANKS = 1 << 31  # as many as `draws.priorities` gives


def replenish(site: Site, project_id: int) -> None:
    """Bring both samples to their sizes. It can be called again at any time, and by several processes at once.

    A project with a goal has neither, since its own sample measures the result.
    """
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        if project.kind != "active" or not project.rows:
            return
        firsts = [
            holding.first_row for holding, _ in texts.holdings(db, project_id) if holding.first_row < project.rows
        ]
        imported = db.execute(
            items.current(project).where(_IS_IMPORTED).with_only_columns(Item.row, Item.end_row)
        ).all()
        as_audits = select(func.count()).where(Answer.project_id == project_id, Answer.is_audit, COUNTS)
        imported_audit = db.scalars(as_audits).one()
        has_goal = bool(db.scalar(select(Finishing.goal).filter_by(project_id=project_id)))
    labelled = [row for item in imported for row in range(item.row, item.end_row)]
    raw = np.setdiff1d(texts.live_rows(site, project), labelled, assume_unique=True)
    uploads = {range(*ends): raw[slice(*raw.searchsorted(ends))] for ends in pairwise([*firsts, project.rows])}
    sizes = holdout_sizes(0 if has_goal else len(raw), project.settings["audit_size"] - imported_audit)
    _Holdout(site, project, "audit").balance(uploads, sizes.audit)
    _Holdout(site, project, "validation").balance(uploads, sizes.validation)
    _catch_up(site, project_id)


def uncovered(db: Session, project: Project) -> list[dict[str, Any]]:
    """List the uploads that the estimate of F1 does not cover yet.

    Returns:
        For each, its `name`, its `share` of the text that came without labels, its sentences that are `audited`, and
        those that the audit has `waiting`.
    """
    parts = _parts(db, project)
    total = sum(part.size for part in parts)
    return [
        {"name": part.name, "share": part.size / total, "audited": part.audited, "waiting": len(part.waiting)}
        for part, lacking in zip(parts, _lacking(parts), strict=True)
        if lacking
    ]


class _Part(NamedTuple):
    """An upload as the audit sees it."""

    name: str
    size: int
    """Its sentences that came without labels."""
    audited: int
    waiting: list[Item]
    """Its items of the audit that nobody has been given, in the order of their ranks."""


def _parts(db: Session, project: Project) -> list[_Part]:
    """There are none unless the project has several uploads, and an audit with labels."""
    held = [(holding, upload) for holding, upload in texts.holdings(db, project.id) if not holding.taken_out]
    members = items.current(project).where(Item.role == "audit").order_by(Item.rank)
    if len(held) < 2 or not db.scalar(members.where(items.HAS_LABELS).limit(1)):
        return []
    firsts = [holding.first_row for holding, _ in held]
    sizes = [upload.sentences for _, upload in held]
    for row, end_row in db.execute(
        items.current(project).where(_IS_IMPORTED).with_only_columns(Item.row, Item.end_row)
    ):
        sizes[bisect_right(firsts, row) - 1] -= end_row - row
    of_upload: list[list[Item]] = [[] for _ in held]
    for item in db.scalars(members):
        of_upload[bisect_right(firsts, item.row) - 1].append(item)
    audited = set(db.scalars(members.where(items.HAS_LABELS).with_only_columns(Item.number)))
    return [
        _Part(upload.name, size, sum(i.number in audited for i in own), [i for i in own if i.state == "reserved"])
        for (_, upload), size, own in zip(held, sizes, of_upload, strict=True)
    ]


def _lacking(parts: list[_Part]) -> list[int]:
    return lacking_in_audit([part.size for part in parts], [part.audited for part in parts])


def _catch_up(site: Site, project_id: int) -> None:
    """Put first those of the audit's sentences that a later upload lacks."""
    with site.changing(project_id) as (db, project):
        parts = _parts(db, project)
        for part, lacking in zip(parts, _lacking(parts), strict=True):
            for item in part.waiting[:lacking]:
                item.rank -= _RANKS if item.rank >= 0 else 0


class _Holdout:
    """Its sentences are asked in the order of their ranks, which are random."""

    def __init__(self, site: Site, project: Project, role: Role) -> None:
        self._site = site
        self._project = project
        self._role = role
        self._members = items.current(project).where(Item.role == role)

    def balance(self, uploads: dict[range, Ints], size: int) -> None:
        """`uploads` has the rows to draw from. A size below what has been asked only ends the asking."""
        with self._site.reading() as db:
            is_over = _count(db, self._members.where(Item.state != "reserved")) > size
        if is_over:
            self._release(self._members.where(Item.state == "reserved"), 0)
            return
        for (upload, rows), due in zip(uploads.items(), shares([*map(len, uploads.values())], size), strict=True):
            members = self._members.where(Item.row >= upload.start, Item.row < upload.stop)
            with self._site.reading() as db:
                lacking = due - _count(db, members)
            if lacking > 0 and self._role == "audit":
                lacking -= self._take_from_validation(upload, members, due)
            if lacking < 0:
                self._release(members, due)
            elif drawn := samples.sample(self._site, self._project, rows, lacking, self._role):
                samples.in_turns(self._site, self._project, drawn, partial(self._add, members, due))

    def _take_from_validation(self, upload: range, members: Select[Any], due: int) -> int:
        """Let an audit that grows late take sentences which selection has never had. Return how many it got."""
        with self._site.changing(self._project.id) as (db, project):
            reserved = items.starting_in(project, upload.start, upload.stop).filter_by(
                role="validation", state="reserved"
            )
            taken = db.scalars(reserved.order_by(Item.rank.desc()).limit(max(due - _count(db, members), 0))).all()
            ranks = draws.priorities(np.array([item.row for item in taken]), samples.seed_of(project), "audit")
            for item, rank in zip(taken, ranks.tolist(), strict=True):
                item.role, item.rank, item.changed = "audit", rank, project.tick()
        return len(taken)

    def _add(self, members: Select[Any], due: int, db: Session, project: Project, drawn: samples.Drawn) -> None:
        wanted = drawn[: max(due - _count(db, members), 0)]
        ranks = draws.priorities(np.array([row for row, _ in wanted]), samples.seed_of(project), self._role)
        for (row, placed), rank in zip(wanted, ranks.tolist(), strict=True):
            items.add(db, project, placed, row, self._role, "reserved", rank)

    def _release(self, members: Select[Any], kept: int) -> None:
        """The last in line go back to the pool. One that has been asked becomes an ordinary item."""
        with self._site.changing(self._project.id) as (db, project):
            surplus = db.scalars(members.order_by(Item.state == "reserved", Item.rank, Item.number).offset(kept)).all()
            for item in surplus:
                if item.state == "reserved":
                    db.delete(item)
                    project.tick()  # so that the worker looks
                else:
                    item.role, item.changed = "random", project.tick()
                    projection.conclude(db, project, record.stretch_at(db, project, item))


def _count(db: Session, query: Select[Any]) -> int:
    return db.scalars(query.with_only_columns(func.count(Item.number))).one()
