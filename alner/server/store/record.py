"""Reading a project's record as the events of `alner.labels`, one stretch of text at a time."""

import math
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypedDict

from cachetools import LRUCache, cached
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from alner import labels
from alner.corpus.document import Range
from alner.labels import Holding, Labels, Reset, Retraction, Statement, TypeChange
from alner.labels.rule import about, not_retracted
from alner.server.store.tables import Answer, Change, Edit, Item, Project

Kind = Literal["edit", "withdrawal", "removal", "rename", "take-out", "reset", "upload", "update", "undo"]
"""Of a change. An `update` is an upload that has changed labels which were there."""


class Effects(TypedDict, total=False):
    """What a change does, besides its answers and edits."""

    retracts: list[int]
    """The numbers of answers and of changes."""
    retires: list[list[Any]]
    """For each type that goes: its id, its name, and the id of the one that it is merged into, or None."""
    renames: list[list[Any]]
    """For each type: its id, its former name and its new one."""
    resets: int
    """The reading of the clock before which all questions are history."""
    takes_out: list[int]
    """The first row and the end of an upload."""
    takes_out_documents: list[list[int]]
    """The first row and the end of each."""
    brings_back_documents: list[int]
    """The first row of each."""
    adds: list[int]
    """The first row and the end of the text that an upload brought."""
    adds_types: list[int]
    """The ids of the types that it brought."""
    merges: list[int]
    """The readings of the clock at which the texts were exported whose edits it took in."""


APPENDING = "is appending"
"""A key of a session's `info`. It is set once the session has a change that may yet be rolled back."""


class Changes:
    """What follows from a project's changes, which are given in their order; or from those up to a `clock`."""

    def __init__(self, changes: Sequence[Change], clock: float = math.inf) -> None:
        made = (change for change in changes if change.number <= clock)
        events = [Retraction(change.number, frozenset(change.effects.get("retracts", ()))) for change in made]
        live = {event.id: event for event in not_retracted(events)}
        self.clock = clock
        self.all = {change.number: change for change in changes}
        self.in_force = [change for change in changes if change.number in live]
        self.retracted = {number: event.id for event in events if event.id in live for number in event.of}
        """By the number of each answer or change that is retracted, that of the change which has done so."""
        self.has_edits = any(change.kind in ("edit", "update") for change in changes)
        self.events: list[labels.Event] = [
            *(TypeChange(number, each[0], each[2]) for number, types in self.having("retires") for each in types),
            *(Reset(number, before) for number, before in self.having("resets")),
        ]
        """Those that bear on all text."""

    def having(self, effect: str) -> list[tuple[int, Any]]:
        """The number of each change in force that has this effect, and its value."""
        return [(change.number, change.effects[effect]) for change in self.in_force if effect in change.effects]

    def type_names(self, present: Sequence[str]) -> list[str]:
        """By id, the names of all types after these changes, even retired ones. `present` has those never touched."""
        names = dict(enumerate(present))
        for change in reversed(self.all.values()):
            touched = [*change.effects.get("retires", ()), *change.effects.get("renames", ())]
            names |= {type_id: name for type_id, name, _ in touched}
        for _, renames in self.having("renames"):
            names |= {type_id: name for type_id, _, name in renames}
        return list(names.values())

    @cached_property
    def documents_out(self) -> dict[int, int]:
        """By the first row of each document that is taken out singly, its end."""
        out: dict[int, int] = {}
        for change in self.in_force:
            out |= change.effects.get("takes_out_documents", ())
            for row in change.effects.get("brings_back_documents", ()):
                out.pop(row, None)
        return out

    @cached_property
    def uploads_out(self) -> dict[int, range]:
        """By the number of each change that has taken out an upload, its rows."""
        return {number: range(*rows) for number, rows in self.having("takes_out")}

    def clock_for(self, answer: int) -> int:
        """A reading of the clock at which a text had its present labels, given the number of its last answer.

        It goes back when a change is undone, so that an export is then as it was before.
        """
        last_made, undos = self._last_made_and_undos
        clock = max(answer, last_made)
        for number, undone in undos:
            clock = max(clock, number) if undone <= clock else clock
        return clock

    @cached_property
    def _last_made_and_undos(self) -> tuple[int, list[tuple[int, int]]]:
        undos = [(each.number, each.effects["retracts"][0]) for each in self.in_force if each.kind == "undo"]
        return max((each.number for each in self.in_force if each.kind != "undo"), default=0), undos

    @cached_property
    def last_turned(self) -> dict[int, int]:
        """By the number of each change that was ever undone, that of the last change to undo or redo it."""
        turned = {}
        for undo in (change for change in self.all.values() if change.kind == "undo"):
            first = undo
            while first.kind == "undo":
                first = self.all[first.effects["retracts"][0]]
            turned[first.number] = undo.number
        return turned

    def is_out(self, document_row: int) -> bool:
        """Whether the document that starts in this row is taken out."""
        return document_row in self.documents_out or any(document_row in rows for rows in self.uploads_out.values())


class Part(NamedTuple):
    """Neighbouring items for which the same answer is the strongest; or one item whose text has no labels."""

    item: Item
    """The one by which people open it."""
    items: list[Item]
    holding: Holding | None

    @property
    def extent(self) -> Range:
        """Where its text starts and ends in the document."""
        return self.items[0].start, self.items[-1].end

    @property
    def rows(self) -> Range:
        """The row of its first sentence, and the row after its last."""
        return self.items[0].row, self.items[-1].end_row

    @property
    def is_settled(self) -> bool:
        """Whether a reviewer's decision holds."""
        return self.holding is not None and self.holding.statements[0].status == "settled"


@dataclass(frozen=True)
class Stretch:
    """Some of a document's text, with all that bears on its labels. Nothing in it reaches beyond it.

    Attributes:
        document_row: Where its document starts.
        items: The current ones, in the order of the text.
        answers: In the order of their arrival, and retracted ones too.
        edits: In their order.
        changes: The project's.
    """

    document_row: int
    items: list[Item]
    answers: list[Answer]
    edits: list[Edit]
    changes: Changes

    @cached_property
    def events(self) -> list[labels.Event]:
        """Its part of the record, in order."""
        own: list[labels.Event] = [*statements_of(self.answers), *map(_edit_of, self.edits)]
        named = (number for event in own for number in (event.id, event.change))
        retraction = Retraction(None, frozenset(number for number in named if number in self.changes.retracted))
        return [*sorted([*own, *self.changes.events], key=attrgetter("id")), retraction] if own else []

    @cached_property
    def statements(self) -> list[Statement]:
        """Those in force, in the order of their arrival. Drafts and skips are among them."""
        return labels.in_force(self.events)

    @cached_property
    def ranked(self) -> list[Statement]:
        """Those that stand, the strongest first."""
        return labels.standing(self.statements)

    def answer(self, statement: Statement) -> Answer:
        """The row behind a statement."""
        return next(answer for answer in self.answers if answer.number == statement.id)

    def holding(self, extent: Range) -> Holding | None:
        """What holds for some of its text."""
        return labels.overlay(self.ranked, extent)

    def parts(self) -> list[Part]:
        """Its items, grouped by the answer that is the strongest for each."""
        parts = []
        for strongest, group in groupby(self.items, lambda item: next(iter(about(self.ranked, item.extent)), None)):
            items = list(group)
            if strongest is None:
                parts += [Part(item, [item], None) for item in items]
                continue
            item = next((each for each in items if each.number == strongest.question), items[0])
            parts.append(Part(item, items, self.holding((items[0].start, items[-1].end))))
        return parts

    def as_of(self, clock: int, changes: Changes, later: Collection[int] = ()) -> "Stretch":
        """Its record up to a `clock`, when these were the project's `changes`; with the edits of some `later` ones."""
        answers = [answer for answer in self.answers if (answer.change or answer.number) <= clock]
        edits = [edit for edit in self.edits if edit.change <= clock or edit.change in later]
        return replace(self, answers=answers, edits=edits, changes=changes)


def _overlapping(table: Any) -> Any:
    own = table.__table__.c
    where = own.project_id == bindparam("project"), own.document_row == bindparam("document")
    return select(table.__table__).where(*where, own.end_row > bindparam("row"), own.row < bindparam("end_row"))


_ANSWERS, _EDITS = _overlapping(Answer), _overlapping(Edit)
_CURRENT = select(Item).where(Item.project_id == bindparam("project"), Item.away == "", Item.role != "gone")
_STARTING_IN = _CURRENT.where(Item.row >= bindparam("row"), Item.row < bindparam("end_row")).order_by(Item.row)
_LAST_BEFORE = _CURRENT.where(Item.row < bindparam("row")).order_by(Item.row.desc()).limit(1)


def changes_of(db: Session, project: Project) -> Changes:
    """A project's changes. They are read once, and then kept in memory until there is another."""
    return _read_changes(db, project) if APPENDING in db.info else _kept_changes(db, project)


def stretch_at(db: Session, project: Project, item: Item, rows: Range | None = None) -> Stretch:
    """Read the stretch that has an item's text, or some `rows` around it. Usually that takes one query."""
    changes = changes_of(db, project)
    rows = rows or (item.row, item.end_row)
    while True:
        asking = {"project": project.id, "document": item.document_row, "row": rows[0], "end_row": rows[1]}
        answers: list[Any] = list(db.execute(_ANSWERS, asking))
        edits: list[Any] = list(db.execute(_EDITS, asking)) if answers and changes.has_edits else []
        items = [item]
        if item.away or rows != (item.row, item.end_row):
            before = [each for each in db.scalars(_LAST_BEFORE, asking) if each.end_row > rows[0]]
            items = [*before, *db.scalars(_STARTING_IN, asking)]
        edges = [*rows, *(edge for each in (*answers, *edits, *items) for edge in (each.row, each.end_row))]
        if rows == (min(edges), max(edges)):
            return Stretch(item.document_row, items, _in_order(answers), _in_order(edits), changes)
        rows = min(edges), max(edges)


def stretches_in(db: Session, project: Project, documents: Collection[int]) -> Iterator[Stretch]:
    """Read all stretches of some hundred documents, by their first rows, in the order of the text."""
    changes = changes_of(db, project)
    found: list[tuple[Any, str]] = [(item, "items") for item in items_in(db, project, documents)]
    for table in (Answer, Edit) if changes.has_edits else (Answer,):
        query = select(table.__table__).where(table.project_id == project.id, table.document_row.in_(documents))
        found += [(row, table.__tablename__) for row in db.execute(query)]
    for tied in _tied(sorted(found, key=lambda pair: pair[0].row)):
        document_row = next(iter(tied.values()))[0].document_row
        yield Stretch(document_row, tied["items"], _in_order(tied["answers"]), _in_order(tied["edits"]), changes)


def items_in(db: Session, project: Project, documents: Collection[int]) -> Sequence[Item]:
    """The current items of some hundred documents."""
    return db.scalars(_CURRENT.where(Item.document_row.in_(documents)), {"project": project.id}).all()


def statements_of(answers: Iterable[Answer]) -> Iterator[Statement]:
    """Turn answers, which are in their order, into statements. Each corrects its author's earlier ones to its item."""
    earlier: dict[tuple[int, str], frozenset[int]] = {}
    for answer in answers:
        corrected = earlier.get((answer.item, answer.user), frozenset())
        if answer.user:
            earlier[answer.item, answer.user] = corrected | {answer.number}
        own = answer.spans, answer.asked, answer.types, answer.self_tags, answer.kept_suggestions, answer.mends
        yield Statement(
            answer.number,
            answer.user,
            Labels.of((answer.start, answer.end), *own),
            answer.status,
            "person" if answer.user else "imported",
            corrected,
            answer.is_join,
            answer.item,
            tuple((start, end, by) for start, end, by in answer.overruled or ()),
            answer.change,
        )


def fields_of(own: Labels) -> dict[str, Any]:
    """The columns of an answer that hold these labels. The same types must have been looked for throughout."""
    return {
        "start": own.extent[0],
        "end": own.extent[1],
        "spans": own.spans,
        "asked": own.asked,
        "types": sorted(own.types or ()),
        "self_tags": own.self_tags,
        "kept_suggestions": own.suggested or None,
        "mends": own.mends or None,
    }


def _edit_of(edit: Edit) -> labels.Edit:
    removed, added, beside = (tuple(map(tuple, each or ())) for each in (edit.removed, edit.added, edit.beside))
    looked_for = frozenset(edit.looked_for or ())
    return labels.Edit(edit.number, removed, added, beside, edit.of, edit.change, looked_for)  # type: ignore[arg-type]


def _in_order(rows: list[Any]) -> list[Any]:
    """They are sorted here, since a database that is asked for that order may walk through all of a project's."""
    return sorted(rows, key=attrgetter("number"))


def _tied(found: Iterable[tuple[Any, str]]) -> Iterator[defaultdict[str, list[Any]]]:
    """Group rows of several tables, which are in the order of the text, so that no two groups overlap."""
    group: defaultdict[str, list[Any]] = defaultdict(list)
    end_row = 0
    for each, table in found:
        if group and each.row >= end_row:
            yield group
            group = defaultdict(list)
        group[table].append(each)
        end_row = max(end_row, each.end_row)
    if group:
        yield group


def _read_changes(db: Session, project: Project) -> Changes:
    own = Change.project_id == project.id, Change.number <= project.last_change
    rows: list[Any] = list(db.execute(select(Change.__table__).where(*own).order_by(Change.number)))
    return Changes(rows)


_kept_changes = cached(LRUCache(64), lambda _, project: (project.uid, project.last_change), threading.Lock())(
    _read_changes
)
