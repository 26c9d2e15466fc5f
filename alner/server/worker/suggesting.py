"""Suggestions for items that exist already: a plain project's pages, and what people hold when a hint changes."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import update

from alner.loop import ActiveLearner
from alner.server.store.tables import Item
from alner.server.work import items
from alner.server.worker.assignment import Assignment
from alner.server.worker.pool import Pool

_NEXT_PAGES = 20
_SLICE = 5  # pages


def renew_suggestions(assignment: Assignment, pool: Pool, learner: ActiveLearner) -> None:
    """Give the items that people hold the present suggestions. Without a model, no open item has any."""
    project, is_whole = assignment.project, Item.asked.is_(None)
    if not learner.engine.has_model:
        with assignment.changing() as (db, _):
            suggested = Item.project_id == project.id, Item.state == "open", is_whole, Item.suggested.is_not(None)
            db.execute(update(Item).where(*suggested).values(suggested=None))
    elif not learner.engine.is_sampling:  # a certificate's sample is asked without any
        held = items.current(project).where(Item.state == "open", Item.wanted > 0, is_whole, Item.role != "audit")
        with assignment.site.reading() as db:
            found = db.scalars(held).all()
        for item in found:
            _suggest(assignment, pool, learner, item, True, Item.state == "open")


def _suggest(
    assignment: Assignment, pool: Pool, learner: ActiveLearner, item: Item, ask_costly_hints: bool, *still: Any
) -> None:
    """Nothing is stored unless the item `still` meets these conditions."""
    project, sentences = assignment.project, pool.of(range(item.row, item.end_row))
    found = zip(sentences, learner.engine.suggestions(sentences, ask_costly_hints), strict=True)
    suggested = [span for sentence, spans in found for span in items.stored(project, spans, sentence.start)]
    with assignment.changing() as (db, _):
        same = Item.project_id == project.id, Item.number == item.number
        db.execute(update(Item).where(*same, *still).values(suggested=suggested))


class PageSuggestions:
    """Each fit tags the next pages. The others are tagged a few at a time, and again when the labels have doubled.

    A costly hint is asked only about the next pages.
    """

    def __init__(self, assignment: Assignment, pool: Pool, learner: ActiveLearner) -> None:
        self._learner = learner
        self._assignment = assignment
        self._pool = pool
        self._row = 0  # up to which the pass over all pages has come
        self._labelled = -1  # sentences, when that pass began

    def after_fit(self) -> None:
        """Tag the pages that are handed out next."""
        pages = self._waiting(0, _NEXT_PAGES)
        self._tag(pages, ask_costly_hints=True)
        labelled = self._learner.engine.labelled_count
        if pages and labelled > 2 * self._labelled:
            self._row = pages[-1].end_row
            self._labelled = labelled

    def go_on(self) -> bool:
        """Tag a few more pages, and say whether any were left."""
        if not self._learner.engine.has_model or self._row >= self._assignment.project.rows:
            return False
        pages = self._waiting(self._row, _SLICE)
        self._tag(pages, ask_costly_hints=False)
        self._row = pages[-1].end_row if pages else self._assignment.project.rows
        return bool(pages)

    def _waiting(self, row: int, count: int) -> Sequence[Item]:
        project = self._assignment.project
        waiting = items.starting_in(project, row, project.rows).where(*items.WAITING)
        with self._assignment.site.reading() as db:
            return db.scalars(waiting.order_by(Item.row).limit(count)).all()

    def _tag(self, pages: Sequence[Item], ask_costly_hints: bool) -> None:
        for page in pages:
            _suggest(self._assignment, self._pool, self._learner, page, ask_costly_hints, *items.WAITING)
