"""A plain project's suggestions. People may open any page, so every page that waits gets some."""

from collections.abc import Sequence

from sqlalchemy import update

from alner.server.projects import items
from alner.server.store.tables import Item
from alner.server.worker.assignment import Assignment
from alner.server.worker.pool import Pool
from alner.taggers import Tagger

_NEXT_PAGES = 20
_SLICE = 5  # pages


class PageSuggestions:
    """Each fit tags the next pages. The others are tagged a few at a time, and again when the labels have doubled."""

    def __init__(self, assignment: Assignment, pool: Pool) -> None:
        self._assignment = assignment
        self._pool = pool
        self._row = 0  # up to which the pass over all pages has come
        self._labelled = 0  # sentences, when that pass began

    def after_fit(self, tagger: Tagger, labelled: int) -> None:
        """Tag the pages that are handed out next, with a tagger that has learnt from so many sentences."""
        self._tag(tagger, self._waiting(0, _NEXT_PAGES))
        if labelled > 2 * self._labelled:
            self._row = 0
            self._labelled = labelled

    def go_on(self, tagger: Tagger) -> bool:
        """Tag a few more pages, and say whether any were left."""
        if not tagger.is_fitted or self._row >= self._assignment.project.rows:
            return False
        pages = self._waiting(self._row, _SLICE)
        self._tag(tagger, pages)
        self._row = pages[-1].end_row if pages else self._assignment.project.rows
        return bool(pages)

    def _waiting(self, row: int, count: int) -> Sequence[Item]:
        project = self._assignment.project
        waiting = items.starting_in(project, row, project.rows).where(*items.WAITING)
        with self._assignment.site.reading() as db:
            return db.scalars(waiting.order_by(Item.row).limit(count)).all()

    def _tag(self, tagger: Tagger, pages: Sequence[Item]) -> None:
        project = self._assignment.project
        for page in pages:
            sentences = self._pool.of(page)
            tagger.prepare(sentences.words)
            found = zip(sentences, tagger.spans(sentences), strict=True)
            suggested = [span for sentence, spans in found for span in items.stored(project, spans, sentence.start)]
            with self._assignment.changing() as (db, _):
                same = Item.project_id == project.id, Item.number == page.number
                db.execute(update(Item).where(*same, *items.WAITING).values(suggested=suggested))
