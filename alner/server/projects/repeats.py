"""Uploaded documents whose text a project has already. Their labels can go onto the sentences that are there.

Texts are compared without their white space, which formats such as CoNLL do not keep.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import xxhash
from sqlalchemy.orm import Session

from alner.arrays import Bools, Ints
from alner.corpus import Document, Span
from alner.corpus.document import Range
from alner.server.projects import imported, items, versions
from alner.server.projects.imported import Labels
from alner.server.store.tables import Item, Project
from alner.server.store.texts import Placed


class Key(NamedTuple):
    """Equal for texts that differ only in white space."""

    length: int
    digest: int

    @classmethod
    def of(cls, text: str) -> "Key":
        squeezed = "".join(text.split())
        return cls(len(squeezed), xxhash.xxh3_128_intdigest(squeezed.encode(errors="surrogatepass")))


class Arrival(NamedTuple):
    """What is remembered of an uploaded document while it is sought."""

    key: Key
    has_labels: bool
    origin: tuple[str, int] | None
    """The document's name and the offset in it that an export gives for a sentence."""
    file: int
    """Equal for the documents of one file."""

    @classmethod
    def of(cls, document: Document, file: int = 0) -> "Arrival":
        name, start = document.meta.get("document"), document.meta.get("start")
        origin = (name, start) if isinstance(name, str) and isinstance(start, int) else None
        return cls(Key.of(document.text), not document.is_raw, origin, file)


class Match(NamedTuple):
    """The sentences `first:end`, counted in their document, that have an arrival's text."""

    document_row: int
    first: int
    end: int
    is_in_upload: bool
    """Whether that document came in the same upload, so that its row counts from the upload's first."""


_MAX_RUN = 10  # sentences, which is as many as an annotator can join
_HEAD = 16  # characters


class Excerpts:
    """A project's documents that are labelled throughout, such as an export's sentences, to be sought in raw text."""

    def __init__(self) -> None:
        self._origins: dict[Key, list[tuple[str, int] | None]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by how the texts begin

    def __bool__(self) -> bool:
        return bool(self._origins)

    def add(self, document: Document) -> None:
        """Seek this one too."""
        excerpt = Arrival.of(document)
        self._origins[excerpt.key].append(excerpt.origin)
        self._lengths["".join(document.text.split())[:_HEAD]].add(excerpt.key.length)

    def find_in(self, documents: Iterable[Placed]) -> dict[int, set[int]]:
        """Find each excerpt once: where it says that it is from, or else where its text first occurs.

        Returns:
            By a document's row, those of its sentences, counted from 0, that have an excerpt's text.
        """
        places: dict[Key, dict[tuple[int, int, int], tuple[str, int]]] = defaultdict(dict)  # with name and offset
        for placed in documents:
            for key, first, end in self._runs_in(placed):
                start, _ = placed.extent(placed.row + first, placed.row + end)
                places[key][placed.row, first, end] = placed.document.id, start
        found: dict[int, set[int]] = defaultdict(set)
        for key, origins in places.items():
            wanted = set(self._origins[key])
            named = [place for place, origin in origins.items() if origin in wanted]
            others = [place for place, origin in origins.items() if origin not in wanted]
            for row, first, end in [*named, *others][: len(self._origins[key])]:
                found[row].update(range(first, end))
        return found

    def _runs_in(self, placed: Placed) -> Iterator[tuple[Key, int, int]]:
        """Each run of sentences that has an excerpt's text. Only one that begins like an excerpt is compared."""
        sentences = _squeezed_sentences(placed)
        text = "".join(sentences)
        edges = [0, *accumulate(map(len, sentences))]
        sentence_at = {edge: index for index, edge in enumerate(edges)}
        for first, sentence in enumerate(sentences):
            start = edges[first]
            heads = {text[start : start + _HEAD], sentence[:_HEAD]}
            for length in (length for head in heads for length in self._lengths.get(head, ())):
                end = sentence_at.get(start + length)
                if end and (key := Key.of(text[start : start + length])) in self._origins:
                    yield key, first, end


def find(arrivals: Sequence[Arrival], held: Iterable[Placed], raw_arrivals: Iterable[Placed]) -> dict[int, Match]:
    """Find where each arrival's text is already. No two of them get the same place.

    Raw text repeats only a whole document of the project. Labelled text may also be a few of a document's sentences,
    as in an export, and that document may be a raw one of the same upload. See also `copies` and `Excerpts`.

    Args:
        arrivals: The upload's documents.
        held: The project's documents.
        raw_arrivals: Those of the upload that have no labels.

    Returns:
        A match for each arrival that has one, by its position in `arrivals`.
    """
    keys = {arrival.key for arrival in arrivals}
    labelled_lengths = {arrival.key.length for arrival in arrivals if arrival.has_labels}
    candidates: dict[Key, dict[Match, tuple[str, int]]] = defaultdict(dict)  # with each one's name and offset
    wholes: set[Match] = set()  # of the project's documents
    held_keys: set[Key] = set()  # of those
    for is_in_upload, documents in ((False, held), (True, raw_arrivals if labelled_lengths else ())):
        for placed in documents:
            if placed.is_purged or (is_in_upload and Key.of(placed.document.text) in held_keys):
                continue
            for first, end in _runs(placed, labelled_lengths):
                start, stop = placed.extent(placed.row + first, placed.row + end)
                if (key := Key.of(placed.document.text[start:stop])) in keys:
                    match = Match(placed.row, first, end, is_in_upload)
                    candidates[key][match] = placed.document.id, start
                    if end - first == placed.rows and not is_in_upload:
                        wholes.add(match)
                        held_keys.add(key)
    by_origin = {(key, origin): match for key, places in candidates.items() for match, origin in places.items()}
    matches: dict[int, Match] = {}
    for position, arrival in enumerate(arrivals):
        named = by_origin.get((arrival.key, arrival.origin)) if arrival.origin and arrival.has_labels else None
        if named and candidates[arrival.key].pop(named, None):
            matches[position] = named
    for position, arrival in enumerate(arrivals):
        free = (match for match in candidates.get(arrival.key, ()) if arrival.has_labels or match in wholes)
        if position not in matches and (found := next(free, None)):
            matches[position] = found
            del candidates[arrival.key][found]
    return matches


def copies(arrivals: Sequence[Arrival]) -> dict[int, int]:
    """Find the raw arrivals that repeat a raw one of an earlier file. A text may occur twice within one file.

    Returns:
        By each one's position in `arrivals`, the position of the first that has its text.
    """
    if not arrivals or arrivals[0].file == arrivals[-1].file:
        return {}
    firsts: dict[Key, int] = {}
    found = {}
    for position, arrival in enumerate(arrivals):
        if not arrival.has_labels:
            first = firsts.setdefault(arrival.key, position)
            if arrivals[first].file != arrival.file:
                found[position] = first
    return found


def land(db: Session, project: Project, placed: Placed, match: Match, given: Document, labels: Labels) -> Range:
    """Put an uploaded document's labels on the sentences that have its text. The project must be locked.

    A sentence that has been handed out or labelled in the project stays as it is.

    Returns:
        How many sentences got labels, and how many kept what they had instead.
    """
    rows = range(placed.row + match.first, placed.row + match.end)
    moved = in_place(labels, given, placed, rows)
    is_labelled = _is_labelled(placed, rows, moved)
    existing = {items.covering(db, project, rows.start), *db.scalars(items.starting_in(project, rows.start, rows.stop))}
    is_free = np.ones(placed.rows, dtype=bool)
    is_released = np.zeros(placed.rows, dtype=bool)
    for item in filter(None, existing):
        sentences = slice(item.row - placed.row, item.end_row - placed.row)
        if _is_touched(item):
            is_free[sentences] = False
        elif is_labelled[sentences].any():
            is_released[sentences] = True
            db.delete(item)
    db.flush()
    new = list(imported.pages(placed, (is_labelled & is_free).tolist(), moved))
    if project.kind == "plain":
        new += imported.pages(placed, (is_released & ~is_labelled).tolist(), None)
    return imported.add(db, project, new), int((is_labelled & ~is_free).sum())


def _runs(placed: Placed, lengths: set[int]) -> Iterator[Range]:
    """The whole document, and each short run of its sentences that has one of these numbers of characters."""
    yield 0, placed.rows
    if not lengths or placed.rows == 1:
        return
    edges = [0, *accumulate(map(len, _squeezed_sentences(placed)))]
    for first in range(placed.rows):
        ends = range(first + 1, min(first + _MAX_RUN, placed.rows) + 1)
        yield from ((first, end) for end in ends if edges[end] - edges[first] in lengths)


def _squeezed_sentences(placed: Placed) -> list[str]:
    """The document's sentences without their white space."""
    document = placed.document
    starts = document.tokens[document.breaks[:-1], 0].tolist()
    ends = document.tokens[document.breaks[1:] - 1, 1].tolist()
    return ["".join(document.text[start:end].split()) for start, end in zip(starts, ends, strict=True)]


def in_place(labels: Labels, given: Document, placed: Placed, rows: range) -> Labels:
    """Labels with offsets into `given`, as offsets into the project's document."""
    start, end = placed.extent(rows.start, rows.stop)
    before, after = _printed(given.text), start + _printed(placed.document.text[start:end])

    def move(ranges: Iterable[Range]) -> list[Range]:
        found = (before.searchsorted(each).tolist() for each in ranges)
        return [(int(after[first]), int(after[last - 1]) + 1) for first, last in found if first < last]

    spans = [Span(*extent, span.label) for span in labels.spans for extent in move([span[:2]])]
    breaks = [at for at, _ in move((sentence.start, sentence.end) for sentence in given.sentences[1:])]
    return replace(
        labels,
        spans=spans,
        unlabelled=move(labels.unlabelled),
        self_tagged=move(labels.self_tagged),
        breaks=None if breaks == versions.sentence_starts(placed, start, end) else breaks,
    )


def _printed(text: str) -> Ints:
    """The offsets of all characters but white space."""
    return np.flatnonzero([not character.isspace() for character in text])


def _is_labelled(placed: Placed, rows: range, labels: Labels) -> Bools:
    """For each of the document's sentences, whether the labels say anything about it."""
    is_labelled = np.zeros(placed.rows, dtype=bool)
    for row in rows:
        start, end = placed.extent(row, row + 1)
        has_span = any(span.start < end and start < span.end for span in labels.spans)
        is_in_gap = any(first <= start and end <= last for first, last in labels.unlabelled)
        is_labelled[row - placed.row] = has_span or not is_in_gap
    return is_labelled


def _is_touched(item: Item) -> bool:
    return bool(item.wanted) or item.join_group is not None or item.state == "merged"
