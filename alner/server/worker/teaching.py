"""From a project's items to a learner's answers."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from alner.corpus import Corpus, Sentence
from alner.corpus.alignment import complement
from alner.corpus.columnar import Columnar, write_columnar
from alner.corpus.document import Range
from alner.loop import ActiveLearner, Answer
from alner.loop.self_tagging.annotation import Question
from alner.server.projects import items, labels
from alner.server.store import tables, texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project
from alner.storage import replacing
from alner.taggers import Example


class Pool:
    """The project's text as a memory-mapped corpus, kept in `folder`. Purged documents leave gaps in its rows."""

    def __init__(self, site: Site, project: Project, folder: Path) -> None:
        rows, path = range(project.rows), folder / f"{project.rows}.alner"
        if not path.exists():
            for outdated in folder.glob("*.alner"):
                outdated.unlink()
            kept = (placed for placed in texts.documents(site, project.id, rows) if not placed.is_purged)
            with replacing(path) as draft, draft.open("wb") as file:
                write_columnar((replace(placed.document, id=str(placed.row), meta={}) for placed in kept), file, {})
        with path.open("rb") as file:
            self.corpus = Corpus(Columnar(file, path), language=project.language)
        self._rows = texts.live_rows(site, project)

    def of(self, item: Item) -> Corpus:
        first = int(self._rows.searchsorted(item.row))
        return self.corpus.take(range(first, first + item.end_row - item.row))

    def at(self, rows: list[int]) -> Corpus:
        return self.corpus.take(self._rows.searchsorted(rows))


def place_of(sentence: Sentence) -> dict[str, int]:
    """As an item's fields."""
    row = int(sentence.document.id) + sentence.index
    return {
        "document_row": int(sentence.document.id),
        "row": row,
        "end_row": row + 1,
        "start": sentence.start,
        "end": sentence.end,
    }


class Teacher:
    """Keeps a learner up to date. A mended sentence is an extra example, and the pool's in its place are skips."""

    def __init__(self, site: Site, pool: Pool, learner: ActiveLearner) -> None:
        self._site, self._pool, self._learner = site, pool, learner
        self.clock = 0
        """The project's, up to which all is taken in."""
        self.labels = 0
        """How many sentences' labels have been taught or changed, without the audit's."""
        self._taught: dict[str, Answer] = {}
        self._answers: dict[int, int | None] = {}  # by item

    def catch_up(self, project: Project) -> bool:
        """Whether any labels have changed."""
        for name in project.types:
            self._learner.add_type(name)
        changed, before = (Item.changed > self.clock, Item.row < project.rows), self._answers.copy()
        is_spoken_for = (Item.wanted > 0) | Item.role.in_(("audit", "validation"))
        is_taken = is_spoken_for if project.kind == "active" else Item.answered > 0
        merged = items.current(project).where(*changed, Item.state == "merged").with_only_columns(Item.number)
        with self._site.reading() as db:
            for number in db.scalars(merged):
                self._learner.extra_examples.pop(number, None)
        for labelled in labels.in_order(self._site, project, *changed, is_taken):
            self._take_in(project, *labelled)
        self.clock = project.clock
        return self._answers != before

    def _take_in(self, project: Project, placed: texts.Placed, item: Item, answer: tables.Answer | None) -> None:
        learner, sentences = self._learner, self._pool.of(item)
        if not item.answered:
            learner.ledger.pending |= dict.fromkeys(sentence.id for sentence in sentences)
        if not item.answered or self._answers.get(item.number, -1) == item.answer:
            return
        self._answers[item.number] = item.answer
        self._recall_question(project, item, sentences)
        own = _sentences(project, placed, answer) if answer else {}
        for sentence in sentences:
            given = Answer(sentence.id, skip=True)
            if answer and (found := own.pop((sentence.start, sentence.end), None)):
                given = self._answer(sentence.id, found, item, answer)
            given = replace(given, supersedes=earlier.id if (earlier := self._taught.get(sentence.id)) else None)
            learner.teach([given])
            self._taught[sentence.id] = given
        mended = [Example.of(s, s.spans, s.unlabelled, s.document.known_types) for s in own.values()]
        learner.extra_examples[item.number] = mended if item.role != "audit" else []
        if answer and item.role != "audit":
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
        )

    def _first(self, item: Item) -> tables.Answer | None:
        if item.role == "imported":
            return None
        own = (
            tables.Answer.project_id == item.project_id,
            tables.Answer.item == item.number,
            tables.Answer.status == "done",
        )
        with self._site.reading() as db:
            return db.scalar(select(tables.Answer).where(*own, tables.Answer.is_first).limit(1))

    def _recall_question(self, project: Project, item: Item, sentences: Corpus) -> None:
        """What the person was shown, by which self-tagging is calibrated."""
        questions = self._learner.annotation.questions
        for sentence in sentences:
            questions.pop(sentence.id, None)
        if item.confidence is not None:
            asked = items.shifted(item.asked, -item.start)
            questions[sentences[0].id] = Question(
                asked, items.named(project, item.suggested, -item.start), item.confidence
            )


def _sentences(project: Project, placed: texts.Placed, answer: tables.Answer) -> dict[Range, Sentence]:
    """As the answer has them, by their place in the document."""
    found = labels.as_document(project, placed, answer, with_self_tags=False).sentences
    return {(answer.start + sentence.start, answer.start + sentence.end): sentence for sentence in found}
