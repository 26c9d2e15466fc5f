"""Sentences and tokens of running text, in any script, as offsets."""

import re
from functools import lru_cache
from itertools import chain

import numpy as np
import regex
import sentencex

from alner.arrays import Ints
from alner.corpus import limits
from alner.errors import AlnerError

# In scripts written without spaces, each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"(?V1)\d+(?:[.,]\d+)+|[\w--[{_UNSPACED}]]+|(?=\S)\X")
_ASCII_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+|\S", re.ASCII)  # the same on ASCII text, and much faster
_PARAGRAPH = re.compile(r"\S[^\r\n]*+(?:(?>\r\n?|\n)(?![^\S\r\n]*[\r\n])[^\r\n]*+)*+")
_LINE_END = re.compile(r"[\r\n]")
_LIST = 500  # tokens without a sentence's end, from which on a line break is one


@lru_cache
def base_language(code: str) -> str:
    """`de` for `de`, `DE` or `de-AT`."""
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", code):
        raise AlnerError(f"The language {code!r} is no language code. Give one such as en, de or zh.")
    return re.split("[-_]", code)[0].lower()


def segment(text: str, language: str, tokens: Ints | None = None) -> tuple[Ints, Ints]:
    """A document's `tokens`, unless given, and `breaks`. A line break is a space; a blank line ends a sentence."""
    limits.require_document(len(text))
    if tokens is None:
        matches = (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text)
        tokens = np.fromiter(chain.from_iterable([match.span() for match in matches]), np.int64).reshape(-1, 2)
    breaks = breaks_at(tokens, sentence_starts(text, language))
    if len(tokens) > _LIST:
        long = np.flatnonzero(np.diff(breaks) > _LIST)
        extents = zip(tokens[breaks[long], 0].tolist(), tokens[breaks[long + 1] - 1, 1].tolist(), strict=True)
        lines = [match.end() for start, end in extents for match in _LINE_END.finditer(text, start, end)]
        breaks = np.union1d(breaks, breaks_at(tokens, lines))
        limits.require_sentence(np.diff(breaks).max())
    return tokens, breaks


def words_of(text: str) -> list[str]:
    """Split a short text into the tokens that `segment` finds in it."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def sentence_starts(text: str, language: str) -> list[int]:
    language = base_language(language)
    return [
        paragraph.start() + found["start_index"]
        for paragraph in _PARAGRAPH.finditer(text)
        for found in sentencex.get_sentence_boundaries(language, _LINE_END.sub(" ", paragraph[0]))
    ]


def breaks_at(tokens: Ints, starts: list[int]) -> Ints:
    return np.array(sorted({0, len(tokens), *tokens[:, 0].searchsorted(starts).tolist()}))
