"""The text that is shown or answered as one, with all that has been said about it; and the joining of items."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from alner.corpus.document import Range
from alner.errors import AlnerError
from alner.labels import Statement, overlap
from alner.server.store import recent, record, texts
from alner.server.store.record import Part, Stretch
from alner.server.store.tables import Item, Project
from alner.server.store.texts import Placed
from alner.server.work import items

_MAX_JOINED_SENTENCES = 10
_MAX_JOINED_PAGES = 5


@dataclass(frozen=True)
class Passage:
    """An item's text, with that of the neighbours that have been joined to it or are being joined."""

    placed: Placed
    item: Item
    stretch: Stretch
    wanted_extent: Range | None = None
    """The text, if it is not that which the item stands for at present."""

    @cached_property
    def parts(self) -> list[Part]:
        """Those of its stretch."""
        return self.stretch.parts()

    @cached_property
    def part(self) -> Part:
        """What the item stands for at present. One that is part of a neighbour, or away, has only its own text."""
        own = next((part for part in self.parts if part.item.number == self.item.number), None)
        return own or Part(self.item, [self.item], self.stretch.holding(self.item.extent))

    @property
    def extent(self) -> Range:
        """Where the text starts and ends in the document."""
        return self.wanted_extent or self.part.extent

    @property
    def revision(self) -> int:
        """A number that every later answer and edit exceeds."""
        return max([0, *(each.number for each in self.stretch.answers), self.edited_at])

    @property
    def edited_at(self) -> int:
        """The clock at which an edit of its text was last made, undone or redone. 0 if there is none."""
        turned = self.stretch.changes.last_turned
        edits = (
            each for each in self.stretch.edits if any(overlap(s, self.extent) for s in (*each.removed, *each.added))
        )
        return max((turned.get(edit.change, edit.number) for edit in edits), default=0)

    @property
    def neighbours(self) -> list[Part]:
        """What an answer to this passage would take in."""
        (start, end), own = self.extent, self.part
        if own.extent[0] <= start and end <= own.extent[1]:
            return []
        return [part for part in self.parts if part is not own and overlap(part.extent, self.extent)]

    def answers_to(self, item: Item, user: str | None = None) -> list[Statement]:
        """Everybody's statements in answer to an item, or one user's, in the order of their arrival."""
        given = (statement for statement in self.stretch.statements if statement.question == item.number)
        return [statement for statement in given if user in (None, statement.author)]


def load(db: Session, project: Project, item: Item, extent: Range | None = None) -> Passage:
    """Read an item's passage; or with an `extent`, such as one from `widened`, that text around the item."""
    placed = document_of(db, project, item)
    rows = None if extent is None else items.rows_touching(placed, *extent)
    return Passage(placed, item, record.stretch_at(db, project, item, rows), extent)


def document_of(db: Session, project: Project, item: Item) -> Placed:
    """An item's document. Whoever had it open when it was taken out still needs its text, to save their answer."""
    if item.away:
        return texts.document_at(db, project.id, item.document_row, even_if_out=True)
    return recent.document(db, project, item.document_row)


def widened(db: Session, project: Project, passage: Passage, start: int, end: int) -> Range:
    """A passage's text, with the sentences that `start:end` touches and whatever parts those are in.

    Raises:
        AlnerError: If that is more than can be joined.
    """
    own, placed = passage.part, passage.placed
    rows = items.rows_touching(placed, min(start, own.extent[0]), max(end, own.extent[1]))
    if rows == own.rows:
        return own.extent
    taken = [part for part in record.stretch_at(db, project, passage.item, rows).parts() if overlap(part.rows, rows)]
    edges = [*rows, *(edge for part in taken for edge in part.rows)]
    if project.kind == "plain" and sum(len(part.items) for part in taken) > _MAX_JOINED_PAGES:
        raise AlnerError(f"No more than {_MAX_JOINED_PAGES} pages can be joined.")
    if project.kind != "plain" and max(edges) - min(edges) > _MAX_JOINED_SENTENCES:
        raise AlnerError(f"No more than {_MAX_JOINED_SENTENCES} sentences can be joined.")
    return placed.extent(min(edges), max(edges))
