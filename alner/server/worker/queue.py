"""What people get next: the model's choice of sentences, or its suggestions for the next pages."""

from typing import Any

from sqlalchemy import delete, func, update

from alner.corpus import Sentence, Span
from alner.loop import ActiveLearner
from alner.loop.self_tagging.annotation import Question
from alner.server.projects import items
from alner.server.projects.importing import insert_all
from alner.server.store.tables import Item
from alner.server.worker.assignment import Assignment
from alner.server.worker.teaching import Pool, place_of

_MAX_QUEUED = 400
_SUGGESTED_PAGES = 20
_WAITING = Item.state == "open", Item.wanted == 0


class Queue:
    def __init__(self, assignment: Assignment, pool: Pool, learner: ActiveLearner) -> None:
        self._assignment, self._pool, self._learner = assignment, pool, learner
        self._handed_out = assignment.project.handed_out

    def is_running_dry(self, batch: int) -> bool:
        project = self._assignment.project
        with self._assignment.site.reading() as db:
            waiting = items.current(project).where(*_WAITING).with_only_columns(func.count())
            return project.kind == "active" and (db.scalar(waiting) or 0) < batch / 2

    def choose(self, batch: int, clock: int) -> None:
        """Enough for three rounds at the present pace. The learner knows the items up to that `clock`."""
        learner, handed_out = self._learner, self._assignment.project.handed_out
        size, self._handed_out = min(max(2 * batch, 3 * (handed_out - self._handed_out)), _MAX_QUEUED), handed_out
        learner.update()
        chosen = learner.pool.take(map(learner.ledger.row, learner.choose(size)))
        learner.monitor.note_selected(chosen.take(range(min(batch, len(chosen)))).words, learner.rng)
        learner.annotation.pose(learner.tagger, chosen, learner.rng("pose"))
        suggestions = learner.tagger.spans(chosen) if len(chosen) else []
        self._replace([self._item(*pair) for pair in zip(chosen, suggestions, strict=True)], clock)

    def suggest_for_pages(self) -> None:
        project, tagger = self._assignment.project, self._learner.tagger
        with self._assignment.site.reading() as db:
            waiting = items.current(project).where(*_WAITING, Item.row < project.rows)
            pages = db.scalars(waiting.order_by(Item.rank, Item.number).limit(_SUGGESTED_PAGES)).all()
        for page in pages:
            tagger.prepare((sentences := self._pool.of(page)).words)
            found = zip(sentences, tagger.spans(sentences), strict=True)
            spans = [span for sentence, own in found for span in self._stored(own, sentence.start)]
            with self._assignment.changing() as (db, _):
                same = Item.project_id == project.id, Item.number == page.number
                db.execute(update(Item).where(*same, *_WAITING).values(suggested=spans))

    def _item(self, sentence: Sentence, spans: list[Span]) -> dict[str, Any]:
        asked, _, confidence = self._learner.annotation.questions.pop(sentence.id, Question())
        shown = {"suggested": self._stored(spans, sentence.start), "asked": items.shifted(asked, sentence.start)}
        return place_of(sentence) | shown | {"confidence": confidence or None}

    def _stored(self, spans: list[Span], shift: int) -> list[list[int]]:
        types = self._assignment.project.types
        return [[start + shift, end + shift, types.index(label)] for start, end, label in spans]

    def _replace(self, chosen: list[dict[str, Any]], clock: int) -> None:
        """Without what was handed out, or set aside, while they were being chosen."""
        with self._assignment.changing() as (db, project):
            db.execute(delete(Item).where(Item.project_id == project.id, Item.epoch == project.epoch, *_WAITING))
            since = items.current(project).where(Item.changed > clock).with_only_columns(Item.row, Item.end_row)
            taken = {row for rows in db.execute(since) for row in range(*rows)}
            free = enumerate(own for own in chosen if own["row"] not in taken)
            insert_all(db, Item, (items.fields(project, "chosen", "open", rank=rank, **own) for rank, own in free))
