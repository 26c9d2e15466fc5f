"""From a project's items to a learner's queries and answers."""

from dataclasses import replace

from sqlalchemy import select

from alner.corpus import Corpus, Sentence
from alner.corpus.alignment import complement
from alner.corpus.document import Range
from alner.loop import ActiveLearner, Answer, Query
from alner.server.projects import items, labels
from alner.server.store import tables, texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project
from alner.server.worker.pool import Pool


class Teacher:
    """Keeps a learner up to date with what was handed out, and with the labels that hold.

    A sentence whose breaks were mended is not the pool's. It is taught as an extra one, and the pool's as skips.
    """

    def __init__(self, site: Site, pool: Pool, learner: ActiveLearner) -> None:
        self._site = site
        self._pool = pool
        self._learner = learner
        self.clock = 0
        """The project's clock, up to which all is taken in."""
        self.labels = 0
        """How many sentences' labels to train on have been taught or changed."""
        self._taught: dict[str, Answer] = {}  # the last, by query id
        self._held_out: dict[str, list[int]] = {}  # rows, by role
        self._seen: dict[int, tuple[int | None, str] | None] = {}  # by item: its answer and role, once it is answered

    def catch_up(self, project: Project) -> bool:
        """Take in all that has changed, and say whether any labels have."""
        for name in project.types:
            self._learner.add_type(name)
        self._hold_out(project)
        changed = Item.changed > self.clock, Item.row < project.rows
        merged = items.current(project).where(*changed, Item.state == "merged").with_only_columns(Item.number)
        with self._site.reading() as db:
            for number in db.scalars(merged):
                self._learner.teach_extra(number, [])
        is_taken = Item.wanted > 0 if project.kind == "active" else Item.answered > 0
        found = labels.in_order(self._site, project, *changed, is_taken)
        has_changed = [self._take_in(project, *labelled) for labelled in found]
        self.clock = project.clock
        return any(has_changed)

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

    def _take_in(self, project: Project, placed: texts.Placed, item: Item, answer: tables.Answer | None) -> bool:
        """Say whether the item's labels have changed."""
        state = (item.answer, item.role) if item.answered else None
        is_new = item.number not in self._seen
        if not is_new and self._seen[item.number] == state:
            return False
        self._seen[item.number] = state
        sentences = self._pool.of(item)
        is_selected = item.role == "chosen" and is_new and self.clock > 0  # at the start, no model is there to measure
        self._learner.pose([self._shown(project, item, sentence) for sentence in sentences], selected=is_selected)
        if item.answered:
            self._teach(project, placed, item, answer, sentences)
        return bool(item.answered)

    def _shown(self, project: Project, item: Item, sentence: Sentence) -> Query:
        """What the person was shown, by which self-tagging is calibrated."""
        query = Query(sentence.id, sentence.text, (), sentence.document.id, sentence.start)
        if item.confidence is None:
            return query
        asked = items.shifted(item.asked, -item.start)
        suggested = items.named(project, item.suggested, -item.start)
        return replace(query, asked=asked, suggested=suggested, confidence=item.confidence)

    def _teach(
        self, project: Project, placed: texts.Placed, item: Item, answer: tables.Answer | None, sentences: Corpus
    ) -> None:
        answered = _sentences(project, placed, answer) if answer else {}
        for sentence in sentences:
            given = Answer(sentence.id, skip=True)
            if answer and (found := answered.pop((sentence.start, sentence.end), None)):
                given = self._answer(sentence.id, found, item, answer)
            if earlier := self._taught.get(sentence.id):
                given = replace(given, supersedes=earlier.id)
            self._learner.teach([given])
            self._taught[sentence.id] = given
        is_trained_on = item.role != "audit" or self._learner.trains_on_audit
        self._learner.teach_extra(item.number, answered.values() if is_trained_on else [])
        if answer and is_trained_on:
            self.labels += len(sentences)

    def _answer(self, query_id: str, sentence: Sentence, item: Item, answer: tables.Answer) -> Answer:
        """A correction's time says nothing about a sentence's. That of a page is shared out by tokens."""
        timed = answer if answer.is_first else self._first(item)
        seconds = timed and timed.seconds and timed.seconds * len(sentence) / timed.tokens
        return Answer(
            query_id,
            sentence.spans,
            timed.user if timed else "",
            seconds or None,
            audit=item.role == "audit",
            asked=None if answer.asked is None else complement(sentence.unlabelled, len(sentence.text)),
            types=sentence.document.known_types,
            source="person" if answer.user else "imported",
            final=True,
        )

    def _first(self, item: Item) -> tables.Answer | None:
        if item.role == "imported":
            return None
        of_item = tables.Answer.project_id == item.project_id, tables.Answer.item == item.number
        first = select(tables.Answer).where(
            *of_item, tables.Answer.status == "done", tables.Answer.is_first, tables.COUNTS
        )
        with self._site.reading() as db:
            return db.scalar(first.limit(1))


def _sentences(project: Project, placed: texts.Placed, answer: tables.Answer) -> dict[Range, Sentence]:
    """As the answer has them, by their place in the document."""
    found = labels.as_document(project, placed, answer, with_self_tags=False).sentences
    return {(answer.start + sentence.start, answer.start + sentence.end): sentence for sentence in found}
