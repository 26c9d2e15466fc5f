"""Uploaded documents whose text a project has already. Their labels can go onto the sentences that are there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import xxhash

from alner.corpus import Document
from alner.corpus.document import Range
from alner.labels import Labels
from alner.labels.matching import squeezed, transferred
from alner.labels.schema import mends_between
from alner.server.store.texts import Placed, sentence_starts


class Key(NamedTuple):
    """Equal for texts that differ only in white space."""

    length: int
    digest: int

    @classmethod
    def of(cls, text: str) -> "Key":
        bare = squeezed(text)
        return cls(len(bare), xxhash.xxh3_128_intdigest(bare.encode(errors="surrogatepass")))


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
        self._lengths[squeezed(document.text)[:_HEAD]].add(excerpt.key.length)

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
    return [squeezed(document.text[start:end]) for start, end in zip(starts, ends, strict=True)]


def in_place(labels: Labels, given: Document, placed: Placed, rows: range) -> Labels:
    """The labels and the sentence breaks of an uploaded document, for the project's sentences that have its text."""
    start, end = placed.extent(rows.start, rows.stop)
    with_breaks = replace(labels, mends=tuple((sentence.start, True) for sentence in given.sentences[1:]))
    moved = transferred(with_breaks, given.text, placed.document.text[start:end]).shifted(start)
    return replace(moved, mends=mends_between(sentence_starts(placed, start, end), dict(moved.mends)))
