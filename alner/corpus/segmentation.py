"""Sentences and tokens of running text, in any script, as offsets."""

import re
from functools import lru_cache
from itertools import chain

import numpy as np
import regex

from alner.arrays import Ints
from alner.corpus import limits
from alner.corpus.splitting import LONG, USUAL, Splitting, cuts
from alner.errors import AlnerError

# In scripts written without spaces, each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"(?V1)\d+(?:[.,]\d+)+|[\w--[{_UNSPACED}]]+|(?=\S)\X")
_ASCII_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+|\S", re.ASCII)  # the same on ASCII text, and much faster
_LINE_END = re.compile(r"[\r\n]")
_LONG_IN_VERSION_1 = 500


@lru_cache
def base_language(code: str) -> str:
    """`de` for `de`, `DE` or `de-AT`."""
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", code):
        raise AlnerError(f"The language {code!r} is no language code. Give one such as en, de or zh.")
    return re.split("[-_]", code)[0].lower()


def segment(text: str, language: str, tokens: Ints | None = None, splitting: Splitting = USUAL) -> tuple[Ints, Ints]:
    """A document's `tokens`, unless given, and `breaks`. A long stretch is cut at its line breaks, then to pieces."""
    limits.require_document(len(text))
    if tokens is None:
        matches = (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text)
        tokens = np.fromiter(chain.from_iterable([match.span() for match in matches]), np.int64).reshape(-1, 2)
    breaks = breaks_at(tokens, splitting.sentence_starts(text, base_language(language)))
    longest = _LONG_IN_VERSION_1 if splitting.rules == 1 else LONG
    if len(tokens) > longest:
        extents = ((tokens[first, 0], tokens[end - 1, 1]) for first, end in _longer(breaks, longest))
        lines = [match.end() for start, end in extents for match in _LINE_END.finditer(text, start, end)]
        breaks = np.union1d(breaks, breaks_at(tokens, lines))
        if splitting.rules > 1:
            pieces = [cut for stretch in _longer(breaks, longest) for cut in cuts(text, tokens, *stretch)]
            breaks = np.union1d(breaks, np.array(pieces, dtype=np.int64))
        limits.require_sentence(np.diff(breaks).max())
    return tokens, breaks


def _longer(breaks: Ints, tokens: int) -> list[tuple[int, int]]:
    """The first token and the end of each sentence that has more than so many."""
    return [(int(breaks[row]), int(breaks[row + 1])) for row in np.flatnonzero(np.diff(breaks) > tokens)]


def words_of(text: str) -> list[str]:
    """Split a short text into the tokens that `segment` finds in it."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def breaks_at(tokens: Ints, starts: list[int]) -> Ints:
    return np.array(sorted({0, len(tokens), *tokens[:, 0].searchsorted(starts).tolist()}))
