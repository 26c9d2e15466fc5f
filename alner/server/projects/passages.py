"""An item together with every answer that bears on its text, and the joining of items."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from alner.corpus.alignment import complement
from alner.corpus.document import Range, tokens_touching
from alner.errors import AlnerError
from alner.server.projects import items
from alner.server.projects.adjudicating import Verdict, overlap, what_holds
from alner.server.store import recent, texts
from alner.server.store.tables import COUNTS, Answer, Item, Project, State
from alner.server.store.texts import Placed

_BATCH = 500  # items
_MAX_JOINED_SENTENCES = 10
_MAX_JOINED_PAGES = 5
_CHANGED_BY_A_JOIN = ("row", "end_row", "start", "end", "asked", "confidence")

_ANSWERS = select(Answer).where(
    Answer.project_id == bindparam("project"), Answer.item.in_(bindparam("items", expanding=True)), COUNTS
)


@dataclass(frozen=True)
class Passage:
    """The text that is shown or answered as one: an item's, with that of any neighbours being joined to it."""

    placed: Placed
    item: Item
    extent: Range
    items: list[Item]
    """The item, and all that overlap the text or are tied to it by a join."""
    answers: list[Answer]
    """To all of those, in the order of their arrival."""

    @property
    def revision(self) -> int:
        """A number that every later answer exceeds, and so does one that came while the items were being read."""
        changed = {item.number: item.changed for item in self.items}
        revision = 0
        for answer in sorted(self.answers, key=lambda answer: answer.number):
            if answer.status != "draft" and answer.number > changed[answer.item]:
                break
            revision = answer.number
        return revision

    @property
    def neighbours(self) -> list[Item]:
        """The items that an answer to this passage would take in."""
        if self.item.start <= self.extent[0] and self.extent[1] <= self.item.end:
            return []
        others = (other for other in self.items if other.number != self.item.number and other.state != "merged")
        return [other for other in others if overlap(other.extent, self.extent)]

    def answers_to(self, item: Item, user: str | None = None) -> list[Answer]:
        """Everybody's answers to one of the items, or one user's."""
        return [answer for answer in self.answers if answer.item == item.number and user in (None, answer.user)]

    def labels_of(self, item: Item) -> Answer | None:
        """The labels that hold for one of the items."""
        answer = next((answer for answer in self.answers if answer.number == item.answer), None)
        return answer and clipped(self.placed, item, answer)

    def is_settled(self, item: Item) -> bool:
        """Whether a lead's decision holds for one of the items."""
        answer = self.labels_of(item)
        return answer is not None and answer.status == "settled"

    def with_answer(self, answer: Answer) -> "Passage":
        """The passage after one more answer."""
        return replace(self, answers=[*self.answers, answer])


def load(db: Session, project: Project, item: Item, extent: Range | None = None) -> Passage:
    """Read an item's passage. An item that no join has touched takes one query.

    Args:
        db: The session.
        project: The item's project.
        item: The item.
        extent: The text in the document, if it is not the item's own. See `widened`.
    """
    placed = document_of(db, project, item)
    passage = Passage(placed, item, extent or item.extent, [item], answers_to(db, project, [item.number]))
    is_alone = item.join_group is None and passage.extent == item.extent
    if is_alone or item.epoch != project.epoch:
        return passage
    while further := _further_items(db, project, passage):
        found = [*passage.items, *further]
        passage = replace(passage, items=found, answers=answers_to(db, project, [each.number for each in found]))
    return passage


def document_of(db: Session, project: Project, item: Item) -> Placed:
    """An item's document. Whoever had it open when it was taken out still needs its text, to save their answer."""
    if item.is_taken_out:
        return texts.document_at(db, project.id, item.document_row, even_if_out=True)
    return recent.document(db, project, item.document_row)


def answers_to(db: Session, project: Project, numbers: list[int]) -> list[Answer]:
    """The answers to these items that count, in the order of their arrival.

    They are sorted here, since a database that is asked for that order may walk through all of a project's answers.
    """
    found = db.scalars(_ANSWERS, {"project": project.id, "items": numbers})
    return sorted(found, key=lambda answer: answer.arrival)


def by_item(answers: Iterable[Answer]) -> defaultdict[int, list[Answer]]:
    """The answers to each item, in their order."""
    grouped: defaultdict[int, list[Answer]] = defaultdict(list)
    for answer in answers:
        grouped[answer.item].append(answer)
    return grouped


def widened(db: Session, project: Project, item: Item, start: int, end: int) -> Range:
    """The item's text, with the sentences that `start:end` touches and whatever items those are in.

    Raises:
        AlnerError: If that is more than can be joined.
    """
    placed = recent.document(db, project, item.document_row)
    row, end_row = items.rows_touching(placed, min(start, item.start), max(end, item.end))
    if (row, end_row) == (item.row, item.end_row):
        return item.extent
    for edge in (row, end_row - 1):
        if other := items.covering(db, project, edge):
            row = min(row, other.row)
            end_row = max(end_row, other.end_row)
    if project.kind == "plain":
        pages = db.scalars(items.starting_in(project, row, end_row).limit(_MAX_JOINED_PAGES + 1)).all()
        if len(pages) > _MAX_JOINED_PAGES:
            raise AlnerError(f"No more than {_MAX_JOINED_PAGES} pages can be joined.")
    elif end_row - row > _MAX_JOINED_SENTENCES:
        raise AlnerError(f"No more than {_MAX_JOINED_SENTENCES} sentences can be joined.")
    return placed.extent(row, end_row)


def conclude(project: Project, passage: Passage) -> None:
    """Write on the passage's items what holds now: each one's answer, text and state. The project must be locked."""
    original = {item.number: item.original_extent for item in passage.items}
    verdicts = what_holds(original, passage.answers)
    is_joined = len(original) > 1 or any(answer.extent != original[answer.item] for answer in passage.answers)
    for item in passage.items:
        before = item.answer, item.state, item.extent
        verdict = verdicts.get(item.number)
        if verdict is None:
            item.answer = None
            item.state = "merged"
        else:
            if _undoes_a_join(item, verdict):
                project.version += 1
            _move(passage.placed, item, verdict.extent)
            item.answer = verdict.answer.number if verdict.answer else None
            item.state = _state(item, verdict.answer)
        if is_joined:
            item.join_group = min(original)
        if before != (item.answer, item.state, item.extent):
            item.changed = project.clock
    _keep_audit_apart(passage.items)


def conclude_afresh(db: Session, project: Project, numbers: Iterable[int]) -> None:
    """Count and conclude these items again, after answers to them were voided or brought back."""
    for batch in batches_of(db, project, numbers):
        answers = by_item(answers_to(db, project, [item.number for item in batch]))
        for item in batch:
            item.answered = len({answer.user for answer in answers[item.number] if answer.finishes})
            item.changed = project.clock
            if item.join_group is not None:
                conclude(project, load(db, project, item))
                continue
            holds = what_holds({item.number: item.extent}, answers[item.number])[item.number].answer
            item.answer = holds.number if holds else None
            item.state = _state(item, holds)
        db.flush()


def batches_of(db: Session, project: Project, numbers: Iterable[int]) -> Iterator[Sequence[Item]]:
    """The current items with these numbers, a few hundred at a time."""
    rest = iter(sorted(set(numbers)))
    while batch := list(islice(rest, _BATCH)):
        found = db.scalars(select(Item).where(Item.project_id == project.id, Item.number.in_(batch)))
        yield [item for item in found if item.epoch == project.epoch]


def clipped(placed: Placed, item: Item, answer: Answer) -> Answer:
    """The part of an answer that is about the item's text. A span that runs over its edge counts as not asked."""
    start, end = item.extent
    if start <= answer.start and answer.end <= end:
        return answer

    def inside(spans: list[list[int]] | None) -> list[list[int]] | None:
        return spans and [span for span in spans if start <= span[0] and span[1] <= end]

    cut = [(first, last) for first, last, _ in answer.spans if first < start < last or first < end < last]
    gaps = (
        [] if answer.asked is None else complement([(first, last) for first, last in answer.asked if first < end], end)
    )
    asked = complement([(0, start), *gaps, *cut], end)
    first_token, end_token = tokens_touching(placed.document.tokens, start, end)
    return answer.copy(
        start=start,
        end=end,
        tokens=end_token - first_token,
        spans=inside(answer.spans),
        self_tags=inside(answer.self_tags),
        kept_suggestions=inside(answer.kept_suggestions),
        breaks=answer.breaks and [at for at in answer.breaks if start < at < end],
        asked=None if asked == ((start, end),) else [list(stretch) for stretch in asked],
    )


def _further_items(db: Session, project: Project, passage: Passage) -> list[Item]:
    """Those that the passage lacks, and that overlap its items or answers, or share a join with them."""
    extents = [passage.extent, *(item.extent for item in passage.items), *(each.extent for each in passage.answers)]
    row, end_row = items.rows_touching(passage.placed, min(extents)[0], max(end for _, end in extents))
    groups = {item.join_group for item in passage.items} - {None}
    found = {items.covering(db, project, row), *db.scalars(items.starting_in(project, row, end_row))}
    if groups:
        found.update(db.scalars(select(Item).where(Item.project_id == project.id, Item.join_group.in_(groups))))
    known = {item.number for item in passage.items}
    return sorted((item for item in found if item and item.number not in known), key=lambda item: item.number)


def _undoes_a_join(item: Item, verdict: Verdict) -> bool:
    """Whether text passes to or from the item other than by a new join, so that the worker has to start afresh."""
    start, end = verdict.extent
    shrinks = item.start < start or end < item.end
    has_same_answer = verdict.answer is not None and verdict.answer.number == item.answer
    return item.state == "merged" or shrinks or (has_same_answer and verdict.extent != item.extent)


def _move(placed: Placed, item: Item, extent: Range) -> None:
    """Make the item stand for that text, and remember what it was before any join."""
    if extent == item.extent:
        return
    for name, value in (item.before_join or {}).items():
        setattr(item, name, value)
    item.before_join = None
    if extent != item.extent:
        item.before_join = {name: getattr(item, name) for name in _CHANGED_BY_A_JOIN}
        item.start, item.end = extent
        item.row, item.end_row = items.rows_touching(placed, *extent)
        item.asked = item.confidence = None


def _state(item: Item, labels: Answer | None) -> State:
    if item.wanted == 0:
        return "reserved" if item.role in ("audit", "validation") else "open"
    is_settled = labels is not None and labels.status == "settled"
    return "closed" if is_settled or item.answered >= item.wanted else "open"


def _keep_audit_apart(related: list[Item]) -> None:
    """An item that has taken in a sentence of the audit belongs to the audit, and is treated as that is."""
    taken_in = [item.original_extent for item in related if item.state == "merged" and item.role == "audit"]
    for item in related:
        if item.before_join and item.role != "audit" and any(overlap(item.extent, extent) for extent in taken_in):
            item.before_join = item.before_join | {"role": item.role}
            item.role = "audit"
