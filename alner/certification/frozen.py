"""The machine's labels for the unread sentences, as they were when a sample began."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Sentence, Span
from alner.corpus.document import to_characters
from alner.storage import Checkpoint


@dataclass(frozen=True, eq=False)
class Frozen:
    """Rows are those of the collection's sentences. A table of spans has a row's number, a start, an end and a type.

    Attributes:
        rows: The sentences, in the random order in which the sample takes them.
        sizes: Theirs, in that order.
        types: The names for which the tables' types stand.
        in_tokens: The model's spans, in the order of their rows.
        in_characters: The spans of the `twins` and of the `partly_read`, in place of the model's.
        twins: The rows that have the labels of a sentence which they repeat.
        partly_read: The rows on which people had given some labels.
        expected: What the model expected of them all: its `misses` and `false_spans`, and the `seconds` to read them.
    """

    rows: Ints
    sizes: Floats
    types: tuple[str, ...]
    in_tokens: Ints
    in_characters: Ints
    twins: Ints
    partly_read: Ints
    expected: dict[str, float]

    def spans_of(self, row: int, sentence: Sentence) -> list[Span]:
        """A sentence's spans, counted in its characters."""
        if row in self._given:
            return self._in(self.in_characters, row)
        spans = self._in(self.in_tokens, row)
        return to_characters(spans, sentence.tokens) if spans else []

    def source_of(self, row: int) -> str:
        """Where a sentence's spans are from."""
        return self._given.get(row, "model")

    def span_counts(self, labels: Sequence[str], size: int) -> Ints:
        """For each of so many rows, the number of its spans that have one of these labels."""
        table = np.concatenate([self.in_tokens, self.in_characters])
        is_counted = np.isin(table[:, 3], [place for place, label in enumerate(self.types) if label in labels])
        return np.bincount(table[is_counted, 0], minlength=size)

    def state(self) -> Checkpoint:
        """All of it, to be saved."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self) if each.type in ("Ints", "Floats")}
        return Checkpoint({"types": list(self.types), "expected": self.expected}, arrays)

    @classmethod
    def restored(cls, state: Checkpoint) -> Frozen:
        """Make the labels that had this state."""
        return cls(types=tuple(state.values["types"]), expected=state.values["expected"], **state.own_arrays)

    @cached_property
    def _given(self) -> dict[int, str]:
        return dict.fromkeys(self.partly_read.tolist(), "model") | dict.fromkeys(self.twins.tolist(), "twin")

    @cached_property
    def _rows_of(self) -> dict[int, Ints]:
        return {id(table): table[:, 0].copy() for table in (self.in_tokens, self.in_characters)}

    def _in(self, table: Ints, row: int) -> list[Span]:
        first, last = self._rows_of[id(table)].searchsorted((row, row + 1))
        return [Span(start, end, self.types[place]) for _, start, end, place in table[first:last].tolist()]


def table_of(spans: Mapping[int, Sequence[Span]], types: Sequence[str]) -> Ints:
    """Make a table of the spans of some rows."""
    rows = [(row, start, end, types.index(label)) for row in sorted(spans) for start, end, label in spans[row]]
    return np.array(rows, dtype=np.int64).reshape(-1, 4)
