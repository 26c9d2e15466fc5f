"""A project's own export that comes back. Only what was edited in the file changes, and only where nothing else has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy.orm import Session

from alner.corpus.document import Range
from alner.labels import Labels, Marked, overlap
from alner.labels.matching import printed, squeezed, transferred
from alner.labels.merging import is_same_at, merge
from alner.labels.schema import retyped
from alner.server.labels import attachments
from alner.server.labels.attachments import Attached
from alner.server.labels.imports import Import
from alner.server.labels.stamps import Stamp
from alner.server.store import recent, record
from alner.server.store.inserting import batched
from alner.server.store.record import Changes, Stretch
from alner.server.store.tables import Project


class Returned(NamedTuple):
    """One document of an export, as the file has it now."""

    stamp: Stamp
    text: str
    labels: Labels
    attached: Attached | None


def take_in(db: Session, project: Project, planned: Import, returned: Iterable[Returned], by: str, wins: bool) -> None:
    """Plan the edits that an export brings back.

    Args:
        db: The session.
        project: The project that made the export.
        planned: Gets the edits, and is told of the conflicts and of the text that is no longer there.
        returned: The export's documents.
        by: Who adds the file. If they have added the same export before, what they have edited since counts.
        wins: Whether it also replaces whatever else has changed in the same places.
    """
    by_document = defaultdict(list)
    for each in returned:
        by_document[each.stamp.document_row].append(each)
    merger = _Merger(db, project, planned, by, wins)
    for rows in batched(sorted(by_document), 200):
        stretches: dict[int, list[Stretch]] = defaultdict(list)
        for stretch in record.stretches_in(db, project, rows):
            stretches[stretch.document_row] += [stretch] * bool(stretch.answers)
        for row in rows:
            for each in by_document[row]:
                merger.merge(each, stretches[row])
    if merger.merged:
        planned.proposal.effects["merges"] = sorted(merger.merged)


class _Merger:
    def __init__(self, db: Session, project: Project, planned: Import, by: str, wins: bool) -> None:
        self._db = db
        self._project = project
        self._planned = planned
        self._wins = wins
        self._changes = record.changes_of(db, project)
        self._earlier_files: dict[int, set[int]] = defaultdict(set)  # this person's changes, by their exports' clocks
        for number, clocks in self._changes.having("merges"):
            for clock in clocks if self._changes.all[number].user == by else ():
                self._earlier_files[clock].add(number)
        self.merged: set[int] = set()
        """The clocks of the exports whose edits it has taken in."""
        self._earlier: dict[int, Changes] = {}  # by how many changes there were
        self._unknown: dict[str, int] = {}  # a negative id for each name that the project lacks

    def merge(self, returned: Returned, stretches: Sequence[Stretch]) -> None:
        stamp = returned.stamp
        if returned.attached:
            self._merge_attached(returned.attached, returned)
        then = self._changes_at(stamp.clock)
        labels = self._with_ids(returned.labels, then)

        def exported(own: Labels, also: set[int] | None = None) -> tuple[Marked, ...]:
            near = (each for each in stretches if any(overlap((a.start, a.end), own.extent) for a in each.answers))
            return _spans([each.as_of(stamp.clock, then, also or set()) for each in near], own.extent)

        earlier_files = self._earlier_files[stamp.clock]
        if (as_it_is := labels.shifted(stamp.start)).all_spans == exported(as_it_is) and not earlier_files:
            return
        placed = recent.document(self._db, self._project, stamp.document_row)
        if (text := _found(returned.text, placed.document.text, stamp.start)) is None:
            self._planned.counts["gone"] += 1
            return
        labels = transferred(labels, returned.text, text).shifted(stamp.start)
        present = _spans(stretches, labels.extent)
        original = retyped(exported(labels), self._project.successor)
        base = retyped(exported(labels, earlier_files), self._project.successor)
        left_open = [
            span for span in base if labels.self_tags is None and any(overlap(span, gap) for gap in labels.gaps)
        ]
        in_file = [*retyped(labels.all_spans, self._project.successor), *left_open]
        edits, conflicts = merge(original if self._wins else base, in_file, present, self._wins)
        if self._wins:
            edits += [edit for edit in merge(base, in_file, present, wins=True).edits if edit not in edits]
        new = set(labels.all_spans).difference(exported(labels))
        refused = [span[:2] for span in new if self._project.successor(span[2]) is None]
        if not self._wins:  # it may take back an earlier file's edit, or only be a copy that never had it
            refused += [edit.extent for edit in edits if is_same_at(edit.extent, original, in_file)]
        edits = [edit for edit in edits if not any(overlap(edit.extent, place) for place in refused)]
        conflicts += refused
        parts = [part for stretch in stretches for part in stretch.parts() if part.holding]
        names = {type_id: name for name, type_id in self._unknown.items()}
        for edit in edits:
            if part := next((each for each in parts if each.holding and edit.fits(each.holding.labels)), None):
                self.merged.add(stamp.clock)
                added = retyped(edit.added, lambda own: self._planned.type_id(names[own]) if own < 0 else own)
                self._planned.edit(placed, part.rows, replace(edit, added=added))
            else:
                conflicts.append(edit.extent)
        for extent in conflicts:
            self._planned.note_conflict(placed, extent)

    def _merge_attached(self, attached: Attached, returned: Returned) -> None:
        """An export lacks those that were void, so only what the project does not know shows that it was edited."""
        row, shift = returned.stamp.document_row, returned.stamp.start
        spans = [[start + shift, end + shift, *rest] for start, end, *rest in attached.spans]
        here = Attached(spans, attached.relations, shift, shift + attached.end)
        present = attachments.facts_in(self._db, self._project, row, (here.start, here.end))
        if here.facts() - present:
            is_in_place = recent.document(self._db, self._project, row).document.text.startswith(returned.text, shift)
            self._planned.offer(row, here, is_taken=is_in_place and (self._wins or here.facts() > present))

    def _changes_at(self, clock: int) -> Changes:
        count = sum(number <= clock for number in self._changes.all)
        if count not in self._earlier:
            self._earlier[count] = Changes(list(self._changes.all.values()), clock)
        return self._earlier[count]

    def _with_ids(self, labels: Labels, then: Changes) -> Labels:
        """A name stands for the type that had it when the file was written, or else for the one that has it now."""
        project = self._project
        retired = {each[0] for _, types in then.having("retires") for each in types}
        later = (change for change in self._changes.all.values() if change.number > then.clock)
        retired.update(type_id for change in later for type_id in change.effects.get("adds_types", ()))
        ids = project.former_types | dict(zip(project.types, project.type_ids, strict=True))
        for type_id, name in reversed(list(enumerate(then.type_names(project.type_names)))):
            if type_id not in retired:
                ids[name] = type_id
        return labels.retyped(
            lambda name: ids[name] if name in ids else self._unknown.setdefault(name, -1 - len(self._unknown))
        )


def _spans(stretches: Iterable[Stretch], extent: Range) -> tuple[Marked, ...]:
    holdings = filter(None, (stretch.holding(extent) for stretch in stretches))
    return tuple(sorted(span for holding in holdings for span in holding.labels.all_spans))


def _found(wanted: str, whole: str, start: int) -> str | None:
    """The text from `start` on that matches, if any does."""
    if whole.startswith(wanted, start):
        return wanted
    count = len(squeezed(wanted))
    places = printed(whole[start:])
    text = whole[start : start + places[count - 1] + 1] if 0 < count <= len(places) else ""
    return text if text and squeezed(text) == squeezed(wanted) else None
