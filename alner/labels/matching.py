"""Knowing a text again in another file. Many formats keep no white space, so none of it counts."""

import numpy as np

from alner.arrays import Ints
from alner.corpus.document import Range
from alner.labels.schema import Labels


def squeezed(text: str) -> str:
    """The text without its white space. Two texts match if this makes them equal."""
    return "".join(text.split())


def printed(text: str) -> Ints:
    """The offsets of the characters that `squeezed` keeps."""
    return np.flatnonzero([not character.isspace() for character in text])


def transferred(labels: Labels, source: str, target: str) -> Labels:
    """Move the labels of a whole text to the same characters of a text that matches it."""
    if source == target:
        return labels
    before, after = printed(source), printed(target)

    def move(start: int, end: int) -> Range:
        if (start, end) == (0, len(source)):
            return 0, len(target)
        first, last = before.searchsorted([start, end]).tolist()
        return (int(after[first]), int(after[last - 1]) + 1) if first < last else (0, 0)

    return labels.moved(move)
