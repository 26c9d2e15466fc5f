"""What the labels of an upload do to a project, planned before anything is written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alner.arrays import Bools
from alner.corpus.document import Range
from alner.labels import Edit, Labels, Marked
from alner.labels.merging import edit_of
from alner.server.labels.attachments import Attached
from alner.server.labels.changes import Proposal
from alner.server.store import projection, record
from alner.server.store.tables import Item, LabelledPassage, Project
from alner.server.store.texts import Placed
from alner.server.work import items

_SHOWN = 10  # changes and conflicts
_MAX_NAME = 60  # characters of a span's text


class Import:
    """Collects an upload's answers and edits in a `proposal`, with what its sender is told of them."""

    def __init__(self, project: Project) -> None:
        self.proposal = Proposal("upload")
        self.new_types: list[str] = []
        self.counts: Counter[str] = Counter()
        """The sentences that are `labelled` or `kept` as they are, the `conflicts`, and the texts that are `gone`."""
        self.updated: set[int] = set()
        """The first row of each passage whose labels change."""
        self.changed: list[str] = []
        """The first few changes of labels that were there, in words."""
        self.conflicts: list[str] = []
        """The first few places at which the file's changes are not made, in words."""
        self._project = project

    def type_id(self, name: str) -> int:
        """The id of a type, which the project is to be given if it lacks it."""
        if name not in self._project.types and name not in self.new_types:
            self.new_types.append(name)
        return [*self._project.type_names, *self.new_types].index(name)

    def with_ids(self, labels: Labels) -> Labels:
        """A file's labels with the ids of their types. If it names none as looked for, that is all of the project's."""
        types = frozenset(labels.types or self._project.types).union(span[2] for span in labels.all_spans)
        ids = {name: self.type_id(name) for name in sorted(types)}
        return replace(labels, scope=tuple(each._replace(types=types) for each in labels.scope)).retyped(ids.get)

    def label(self, placed: Placed, is_wanted: Bools, labels: Labels, is_audit: bool, may_nest: bool) -> None:
        """Give some of a document's sentences a file's labels, as one answer for each page."""
        for rows in items.pages(placed, is_wanted.tolist(), labels.all_spans):
            self.proposal.answers.append(_answer(placed, rows, labels) | {"is_audit": is_audit, "may_nest": may_nest})
            self.counts["labelled"] += rows[1] - rows[0]

    def replace(
        self, placed: Placed, passage: LabelledPassage, labels: Labels, its_items: Sequence[Item], may_nest: bool
    ) -> None:
        """Let a file's labels outrank those of a passage, if they differ. People's answers stay their opinions."""
        present = projection.labels_of(passage).all_spans
        own = labels.within((passage.start, passage.end))
        left_open = [span for span in present if not any(scope.decides(span) for scope in own.scope)]
        retyped = [
            span for span in left_open if any(span[:2] == other[:2] and span != other for other in own.all_spans)
        ]
        wanted = {*own.all_spans, *left_open}.difference(retyped)
        if wanted == set(present):
            return
        rows = passage.row, passage.end_row
        strength = {"status": "settled" if passage.is_settled else "done", "is_join": len(its_items) > 1}
        self.proposal.answers.append(_answer(placed, rows, labels) | strength | {"may_nest": may_nest})
        for span in retyped:
            self.proposal.add_edit(placed.row, rows, edit_of(present, [span], []))
        self._note_change(placed, rows, sorted(set(present) - wanted), sorted(wanted.difference(present)))

    def attach(self, document_row: int, attached: Attached) -> None:
        """Keep what hangs on a file's spans, whose offsets are the document's."""
        self.proposal.attachments.append({"document_row": document_row} | attached.retyped(self.type_id)._asdict())

    def offer(self, document_row: int, attached: Attached, is_taken: bool) -> None:
        """As `attach`, for text that has other attachments. If these are not taken, that is counted."""
        if is_taken:
            self.attach(document_row, attached)
        else:
            self.counts["unattached"] += 1

    def edit(self, placed: Placed, rows: Range, edit: Edit) -> None:
        """Edit the labels of the passage in those rows."""
        self.proposal.add_edit(placed.row, rows, edit)
        self._note_change(placed, rows, edit.removed, edit.added)

    def note_conflict(self, placed: Placed, extent: Range) -> None:
        """Say that the file's change of that text is not made."""
        self.counts["conflicts"] += 1
        if len(self.conflicts) < _SHOWN:
            self.conflicts.append(f"{_quoted(placed, extent)} in {placed.document.id}")

    def _note_change(self, placed: Placed, rows: Range, removed: Sequence[Marked], added: Sequence[Marked]) -> None:
        self.updated.add(rows[0])
        if len(self.changed) < _SHOWN:
            names = [*self._project.type_names, *self.new_types]
            before, after = (
                ", ".join(f"{_quoted(placed, span)} ({names[span[2]]})" for span in spans) or "no span"
                for spans in (removed, added)
            )
            self.changed.append(f"In {placed.document.id}, {before} becomes {after}.")


def labelled_sentences(placed: Placed, rows: range, labels: Labels) -> Bools:
    """For each of a document's sentences, whether it is in those rows and the labels say anything about it."""
    starts, ends = (placed.document.tokens[places, edge] for edge, places in enumerate(_edges(placed)))
    is_labelled = np.zeros(placed.rows, dtype=bool)
    for start, end, _ in (*labels.scope, *labels.spans):
        is_labelled[ends.searchsorted(start, "right") : starts.searchsorted(end)] = True
    is_labelled[: rows.start - placed.row] = is_labelled[rows.stop - placed.row :] = False
    return is_labelled


def _edges(placed: Placed) -> tuple[Any, Any]:
    """The first and the last token of each sentence."""
    breaks = placed.document.breaks
    return breaks[:-1], breaks[1:] - 1


def _answer(placed: Placed, rows: Range, labels: Labels) -> dict[str, Any]:
    place = items.place(placed, *rows)
    own = labels.within((place["start"], place["end"]))
    if not own.self_tags and not own.gaps:
        own = replace(own, self_tags=None)
    about = {"status": "done", "is_join": False, "is_audit": False, "tokens": items.tokens_in(placed, own.extent)}
    return place | record.fields_of(own) | about


def _quoted(placed: Placed, extent: Sequence[Any]) -> str:
    text = " ".join(placed.document.text[extent[0] : extent[1]].split())
    return f"“{text[:_MAX_NAME]}{'…' * (len(text) > _MAX_NAME)}”"
