"""Merging three ways: labels as they were exported, as a file now has them, and as they have become meanwhile."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from alner.corpus.document import Range
from alner.labels.events import Edit
from alner.labels.schema import Marked, overlap


class Merge(NamedTuple):
    """What a file changes."""

    edits: list[Edit]
    """They are of the present labels, and have no ids yet."""
    conflicts: list[Range]
    """Where the file and the present labels have each changed in their own way."""


def merge(
    exported: Collection[Marked],
    in_file: Collection[Marked],
    present: Collection[Marked],
    wins: bool = False,
) -> Merge:
    """Find the edits that bring a file's changes to the present spans, and leave all other changes as they are.

    Args:
        exported: The spans when the file was written.
        in_file: The spans that it has now.
        present: The spans that hold now.
        wins: Whether its changes also replace those that were made in the same places meanwhile.
    """
    found = Merge([], [])
    for extent in _places({*exported} ^ {*in_file}):
        before, wanted, now = (_at(extent, spans) for spans in (exported, in_file, present))
        if now == wanted:
            continue
        if now == before or wins:
            found.edits.append(edit_of(present, sorted(now - wanted), sorted(wanted - now)))
        else:
            found.conflicts.append(extent)
    return found


def edit_of(present: Collection[Marked], removed: Sequence[Marked], added: Sequence[Marked]) -> Edit:
    """The edit that removes and adds these spans, among the `present` ones. It has no id yet."""
    beside = {span[:2] for span in present if span not in removed and any(overlap(span, new) for new in added)}
    return Edit(None, tuple(removed), tuple(added), tuple(sorted(beside)))


def is_same_at(extent: Range, one: Collection[Marked], other: Collection[Marked]) -> bool:
    """Whether two labellings have the same spans in that place."""
    return _at(extent, one) == _at(extent, other)


def _at(extent: Range, spans: Collection[Marked]) -> set[Marked]:
    return {span for span in spans if overlap(span, extent)}


def _places(spans: Collection[Marked]) -> Iterator[Range]:
    """The range of each group of spans that overlap."""
    start = end = -1
    for span in sorted(spans):
        if span[0] >= end:
            yield from [(start, end)] if start >= 0 else []
            start = span[0]
        end = max(end, span[1])
    yield from [(start, end)] if start >= 0 else []
