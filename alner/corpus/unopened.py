"""Telling the documents that nobody opened from those without entities.

doccano, brat and INCEpTION export both alike. A model that takes unopened documents to be free of entities learns to
find none. Two things give them away: people work through documents in order, so the unopened ones lie in long runs;
and they hold names that are marked in other documents.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from alner.arrays import Bools
from alner.corpus.document import Document, tokens_touching, words_at

Name = tuple[str, ...]

_FEWEST_UNMARKED = 60  # tokens without any span, from which on nobody has begun. Fewer teach next to nothing.
_CHANCE = 1e-3  # below which a run of documents without spans is no accident
_ENOUGH = 5  # documents with a known name, from which on names are evidence
_AS_OFTEN = 1 / 3  # of the usual share of documents with a known name, which a run that was read stays under
_AS_OFTEN_AT_THE_END = 1 / 10  # the same for the last run, where unopened documents are to be expected
_MANY_EMPTY = 20  # documents without spans, from which on it takes evidence to believe that most are free of entities
_DOUBTFUL = 0.3  # documents with a known name and no span, for each one that has spans


class Unopened(NamedTuple):
    """What is known of the documents that have no span.

    Attributes:
        places: Where those that nobody opened stand among all documents.
        doubt: Why some of the others may be unopened too, as a clause. It is empty if nothing speaks for that.
    """

    places: frozenset[int]
    doubt: str = ""


def find_unopened(documents: Sequence[Document]) -> Unopened:
    """Find the unopened ones among some documents, which are in their tool's order."""
    labelled = [place for place, document in enumerate(documents) if not document.is_raw]
    is_marked = np.array([bool(documents[place].spans) for place in labelled], dtype=bool)
    if not is_marked.any():
        return find_unbegun(documents)
    has_name = _hold_known_names(documents, labelled)
    is_unopened = np.zeros(len(labelled), dtype=bool)
    doubt = ""
    for run in _runs(~is_marked):
        is_other = ~is_unopened
        is_other[run] = False
        length = run.stop - run.start
        if _may_be_chance(length, is_marked[is_other]):
            continue
        expected = length * has_name[is_other].mean()
        if run.stop < len(labelled):
            is_unopened[run] = expected >= _ENOUGH and has_name[run].sum() >= _AS_OFTEN * expected
        elif expected < _ENOUGH or has_name[run].sum() >= _AS_OFTEN_AT_THE_END * expected:
            is_unopened[run] = True
        else:
            doubt = f"the last {length:,} documents have no span"
    empty = int(np.sum(~is_marked & ~is_unopened))
    names_would_tell = empty * has_name[is_marked].mean() >= 2 * _ENOUGH
    if empty > max(int(is_marked.sum()), _MANY_EMPTY) and not names_would_tell:
        doubt = doubt or f"{empty:,} of {len(labelled):,} documents have no span"
    missed = np.count_nonzero(has_name & ~is_marked & ~is_unopened)
    if missed >= max(2 * _ENOUGH, _DOUBTFUL * np.count_nonzero(has_name & is_marked)):
        doubt = f"{missed:,} documents have no span, though they hold names that are marked in others"
    return Unopened(frozenset(compress(labelled, is_unopened)), doubt)


def find_unbegun(documents: Iterable[Document]) -> Unopened:
    """Take all documents for unopened if none has a span. It reads no further than to the first that has."""
    tokens = {}
    for place, document in enumerate(documents):
        if document.spans:
            return Unopened(frozenset())
        if not document.is_raw:
            tokens[place] = len(document.tokens)
    return Unopened(frozenset(tokens if sum(tokens.values()) >= _FEWEST_UNMARKED else ()))


def _runs(flags: Bools) -> list[slice]:
    """The runs of true values that are long enough to tell anything, the longest first."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    runs = [slice(start, end) for start, end in edges if end - start >= _ENOUGH]
    return sorted(runs, key=lambda run: run.start - run.stop)


def _may_be_chance(length: int, others_are_marked: Bools) -> bool:
    """Whether so long a run of documents without spans is to be expected, to judge by the other documents."""
    share_unmarked = (np.count_nonzero(~others_are_marked) + 1) / (len(others_are_marked) + 2)
    return bool(len(others_are_marked) * share_unmarked**length > _CHANCE)


def _hold_known_names(documents: Sequence[Document], places: list[int]) -> Bools:
    """For the document at each place, whether it has a name that other documents mark, and mostly so."""
    marked = [_marked_names(documents[place]) for place in places]
    markings = Counter(name for names in marked for name in names)
    lengths: dict[str, set[int]] = {}
    for name in markings:
        lengths.setdefault(name[0], set()).add(len(name))
    held = [{name for name in _phrases(documents[place], lengths) if name in markings} for place in places]
    passed_over = Counter(name for own, names in zip(marked, held, strict=True) if own for name in names - own)
    return np.array(
        [
            any(markings[name] - (name in own) > passed_over[name] for name in names)
            for own, names in zip(marked, held, strict=True)
        ]
    )


def _marked_names(document: Document) -> set[Name]:
    extents = (tokens_touching(document.tokens, start, end) for start, end, _ in document.spans)
    return {tuple(words_at(document.text, document.tokens[first:end])) for first, end in extents if first < end}


def _phrases(document: Document, lengths: dict[str, set[int]]) -> Iterator[Name]:
    """The document's runs of words that start with one of these words, and have one of its lengths."""
    words = words_at(document.text, document.tokens)
    for first, word in enumerate(words):
        for length in lengths.get(word, ()):
            yield tuple(words[first : first + length])
