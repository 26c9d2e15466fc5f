"""From a project's items and labels to a learner's queries and answers."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import select

from alner.corpus import Provenance, Sentence
from alner.labels import Labels
from alner.loop import ActiveLearner, Answer, Query
from alner.server.labels import documents
from alner.server.store import projection, texts
from alner.server.store.inserting import batched
from alner.server.store.site import Site
from alner.server.store.tables import Item, LabelledPassage, Project
from alner.server.work import items
from alner.server.worker.pool import Pool


class Teacher:
    """Has a learner mirror what was handed out, and the labels that hold.

    A sentence whose breaks were mended is not the pool's. It is taught as an extra one.
    """

    def __init__(self, site: Site, pool: Pool, learner: ActiveLearner) -> None:
        self._site = site
        self._pool = pool
        self._learner = learner
        self.clock = 0
        """The project's clock, up to which all is taken in."""
        self.labels = 0
        """How many sentences' labels to train on have been taught or changed."""
        self._held_out: dict[str, list[int]] = {}  # rows, by role
        self._taught: dict[int, tuple[range, object]] = {}  # by item: its rows, and what tells whether it has changed
        self._items: dict[int, int] = {}  # by row, the one for which it was last taught

    def catch_up(self, project: Project) -> bool:
        """Take in all that has changed, and say whether any labels have."""
        for name in project.types:
            self._learner.add_type(name)
        self._hold_out(project)
        has_changed = [self._take_in(project, item, passage) for item, passage in self._changed(project)]
        self.clock = project.clock
        return any(has_changed)

    def _changed(self, project: Project) -> Iterator[tuple[Item, LabelledPassage | None]]:
        changed = Item.project_id == project.id, Item.changed > self.clock, Item.row < project.rows
        is_taken = Item.wanted > 0 if project.kind == "active" else (Item.answered > 0) | (Item.state == "skipped")
        with self._site.reading() as db:
            found = db.execute(select(Item.number, is_taken & (Item.away == "")).where(*changed).order_by(Item.row))
            numbers = [number for number, is_wanted in found if is_wanted or number in self._taught]
        for batch in batched(numbers):
            with self._site.reading() as db:
                its_items = select(Item).filter_by(project_id=project.id).where(Item.number.in_(batch))
                passages = {passage.item: passage for passage in documents.passages_of(db, project, batch)}
                pairs = [(item, passages.get(item.number)) for item in db.scalars(its_items.order_by(Item.row))]
            yield from pairs

    def _hold_out(self, project: Project) -> None:
        """Tell the learner which sentences the project keeps back, if that has changed."""
        rows = items.current(project).where(Item.row < project.rows).with_only_columns(Item.row)
        orders = {"audit": Item.changed, "validation": Item.row}  # the audit's as they were answered
        with self._site.reading() as db:
            held_out = {
                role: list(db.scalars(rows.where(Item.role == role).order_by(order))) for role, order in orders.items()
            }
        if held_out != self._held_out:
            self._held_out = held_out
            self._learner.hold_out(**{role: self._pool.ids(rows) for role, rows in held_out.items()})

    def _take_in(self, project: Project, item: Item, passage: LabelledPassage | None) -> bool:
        """Say whether the labels of the item's text have changed."""
        is_own = not item.away and item.state != "merged" and item.wanted > 0
        if item.role == "repeat" and self._learner.goal and not passage:  # nobody has skipped it
            is_own = False
        rows = range((passage or item).row, (passage or item).end_row) if is_own else range(0)
        is_finished = is_own and (item.answered > 0 or item.state == "skipped")
        state = item.changed if passage else is_finished
        former_rows, former_state = self._taught.pop(item.number, (range(0), None))
        if rows:
            self._taught[item.number] = rows, state
        if (rows, state) == (former_rows, former_state):
            return False
        self._learner.engine.teach_extra(item.number, [])
        for row in (row for row in former_rows if row not in rows and self._items[row] == item.number):
            self._learner.engine.mirror(self._pool.ids([row])[0], None, is_finished=False)
        self._items |= dict.fromkeys(rows, item.number)
        sentences = list(self._pool.of(rows))
        is_selected = item.role == "chosen" and not former_rows and self.clock > 0  # at the start, there is no model
        for sentence in sentences if former_state else ():
            self._learner.engine.mirror(sentence.id, None, is_finished=False)
        self._learner.pose([_shown(project, item, sentence) for sentence in sentences], selected=is_selected)
        if passage:
            self._teach(project, passage, sentences)
        for sentence in sentences if is_finished and not passage else ():
            self._learner.engine.mirror(sentence.id, None)
        return is_finished or bool(former_state)

    def _teach(self, project: Project, passage: LabelledPassage, sentences: list[Sentence]) -> None:
        stored = replace(projection.labels_of(passage), self_tags=None)
        mended = self._as_mended(project, passage, stored) if stored.mends else None
        labels = documents.named(project, stored)
        reader, pace = passage.first_reading or ("", None)
        source = "person" if passage.authors else "imported"
        is_flat = projection.is_flat(project, passage)
        for sentence in sentences:
            seconds = pace * len(sentence) if pace else None
            answer = Answer(sentence.id, (), reader, seconds, audit=passage.is_audit, source=source, flat=is_flat)
            own = labels.within((sentence.start, sentence.end)).shifted(-sentence.start)
            is_the_pools = mended is None or mended.pop((sentence.start, sentence.end), None) is not None
            as_read = (answer, _starting_in(labels, sentence)) if self._learner.goal else None
            self._learner.engine.mirror(sentence.id, (answer, own) if is_the_pools else None, as_read=as_read)
        if not passage.is_audit or self._learner.engine.trains_on_audit:
            self._learner.engine.teach_extra(passage.item, mended.values() if mended else [])
            self.labels += len(sentences)

    def _as_mended(self, project: Project, passage: LabelledPassage, labels: Labels) -> dict[tuple[int, int], Sentence]:
        """A passage's sentences, by their place in the document."""
        with self._site.reading() as db:
            placed = texts.document_at(db, project.id, passage.document_row, even_if_out=True)
        found = documents.as_document(project, placed, labels, Provenance()).sentences
        return {(passage.start + sentence.start, passage.start + sentence.end): sentence for sentence in found}


def _starting_in(labels: Labels, sentence: Sentence) -> Labels:
    """What was looked at in a sentence, and the spans that start in it, counted from its start."""
    scope = Labels(labels.extent, scope=labels.scope).within((sentence.start, sentence.end))
    spans = tuple(span for span in labels.spans if sentence.start <= span[0] < sentence.end)
    return replace(scope, spans=spans).shifted(-sentence.start)


def _shown(project: Project, item: Item, sentence: Sentence) -> Query:
    """What the person was shown, by which self-tagging is calibrated."""
    query = Query(sentence.id, sentence.text, (), sentence.document.id, sentence.start)
    if item.confidence is None or sentence.start != item.start:
        return query
    asked = items.shifted(item.asked, -item.start)
    suggested = items.named(project, item.suggested, -item.start)
    return replace(query, asked=asked, suggested=suggested, confidence=item.confidence)
