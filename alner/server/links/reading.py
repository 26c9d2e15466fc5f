"""Which sentences without a span a person has read, where the tool sends only the spans.

Somebody who reads from the top has read what lies between their spans. Somebody who jumps from one suggestion to the
next has not, and a model that learns those sentences as empty misses entities. So the gaps count only on evidence of
the first kind of reading. `python -m benchmarks.tools --parts readers` compares this with simpler rules.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from alner.corpus import Document, Sentence, Span
from alner.corpus.document import sentences_touching

_MIN_STEPS = 4  # down a document, which few who jump take in a row
_STEPS_PER_RETURN = 5  # a reader goes back at times, for a span that they missed
_MARKS_PER_MISS = 10  # and leaves a name unmarked at times
_MIN_MARKS, _MIN_DENSITY = 4, 1 / 3  # sentences with a span and their share, if they came in too few steps
_MAX_GAP = 10  # sentences. A longer stretch without a span may have been skipped.


class Steps(NamedTuple):
    """How often a person's new spans were all below their earlier ones in a document, and how often they were not."""

    down: int = 0
    back: int = 0

    def after(self, earlier: Sequence[int], marked: Sequence[int]) -> "Steps":
        """The steps once these sentences are `marked`, where the `earlier` ones were before."""
        new = set(marked) - set(earlier)
        if not new:
            return self
        if min(new) > max(earlier, default=-1):
            return Steps(self.down + 1, self.back)
        return Steps(self.down, self.back + 1)


def marked_sentences(document: Document, spans: Iterable[Sequence[int]]) -> list[int]:
    """The places in a document of the sentences that these spans or ranges touch, in order."""
    found: set[int] = set()
    for start, end, *_ in spans:
        found.update(range(*sentences_touching(document, start, end)))
    return sorted(found)


def empty_sentences(document: Document, spans: Sequence[Span], steps: Steps) -> list[int]:
    """The places of the sentences that a person has read and found no entity in. None is below their last span."""
    marked = marked_sentences(document, (span[:2] for span in spans))
    if not marked or steps.back * _STEPS_PER_RETURN > steps.down:
        return []
    gaps = [range(above + 1, below) for above, below in pairwise([-1, *marked])]
    sentences = document.sentences
    names = {document.text[span.start : span.end] for span in spans}
    misses = _count_with_names((sentences[place] for gap in gaps for place in gap), names)
    if misses * _MARKS_PER_MISS > len(marked):
        return []
    is_dense = len(marked) >= max(_MIN_MARKS, _MIN_DENSITY * (marked[-1] + 1))
    if steps.down < _MIN_STEPS and not is_dense:
        gaps = list(takewhile(lambda gap: len(gap) <= 1, gaps))
    return [place for gap in gaps if len(gap) <= _MAX_GAP for place in gap]


def _count_with_names(sentences: Iterable[Sentence], names: Iterable[str]) -> int:
    """Count the sentences that have one of the names, as whole tokens."""
    by_length = defaultdict(set)
    for name in names:
        by_length[len(name)].add(name)

    def has_name(sentence: Sentence) -> bool:
        starts, ends = sentence.tokens.T.tolist()
        text, edges = sentence.text, set(ends)
        return any(
            start + length in edges and text[start : start + length] in alike
            for start in starts
            for length, alike in by_length.items()
        )

    return sum(map(has_name, sentences))
