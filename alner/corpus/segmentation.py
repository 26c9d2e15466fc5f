"""Sentences and tokens of running text, in any script, as offsets."""

import numpy as np
import regex
import sentencex

from alner.arrays import Ints
from alner.errors import AlnerError

# In scripts written without spaces, each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"(?V1)\d+(?:[.,]\d+)+|[\w--[{_UNSPACED}]]+|(?=\S)\X")
_PARAGRAPH = regex.compile(r"\S(?:[^\n]|\n(?![^\S\n]*\n))*")


def base_language(code: str) -> str:
    """`de` for `de`, `DE` or `de-AT`."""
    if not regex.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", code):
        raise AlnerError(f"The language {code!r} is no language code. Give one such as en, de or zh.")
    return regex.split("[-_]", code)[0].lower()


def segment(text: str, language: str) -> tuple[Ints, Ints]:
    """A document's `tokens` and `breaks`. A single line break is a space; a blank line ends a sentence."""
    tokens = np.array([match.span() for match in _TOKEN.finditer(text)], dtype=np.int64).reshape(-1, 2)
    language = base_language(language)
    starts = [
        paragraph.start() + found["start_index"]
        for paragraph in _PARAGRAPH.finditer(text)
        for found in sentencex.get_sentence_boundaries(language, regex.sub(r"[\r\n]", " ", paragraph[0]))
    ]
    return tokens, np.unique(np.concatenate(([0, len(tokens)], tokens[:, 0].searchsorted(starts))))
