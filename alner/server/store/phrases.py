"""How a search compares text: by whole words, and where it is for one name, by their spelling too."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

from alner.corpus.document import Range
from alner.corpus.words import is_acronym

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # a character counts as a word
_WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_ASCII_WORD = regex.compile(r"[a-z0-9]+")
_MAX_WORD = 100  # characters that tell words apart


def words(text: str) -> list[str]:
    """The text's words as they are compared. They hold only letters, digits and marks."""
    if text.isascii():
        return [word[:_MAX_WORD] for word in _ASCII_WORD.findall(text.lower())]
    return list(map(_folded_word, _WORD.findall(text)))


def folded(text: str) -> str:
    """The words with a space before, between and after them, so that a phrase is in a text if it is a substring."""
    return f" {' '.join(words(text))} "


def spelling(text: str) -> str:
    """The text without its white space and letter case. Unlike `folded`, it tells `C++` from `C#`."""
    return unicodedata.normalize("NFC", "".join(text.casefold().replace("’", "'").split()))


class Phrase:
    """What somebody searches for. With a `*` at its end, its last word may be the start of a longer one."""

    def __init__(self, text: str) -> None:
        self.words = words(text)
        self.is_open_ended = bool(self.words) and text.rstrip().endswith("*")
        self.folded = folded(text).rstrip() if self.is_open_ended else folded(text)
        """A substring of the `folded` form of every text that has the phrase."""
        self._text = text
        pieces = _WORD.split("" if self.is_open_ended else text)
        self._before = regex.compile("(?r)" + "".join(rf"{mark}\s*" for mark in _marks(pieces[0])))
        self._after = regex.compile("".join(rf"\s*{mark}" for mark in _marks(pieces[-1])))

    def __bool__(self) -> bool:
        return bool(self.words)

    def is_spelt(self, mention: str) -> bool:
        """Whether a mention of its words has its punctuation too, and its capitals if it is an acronym."""
        if self.is_open_ended:
            return True
        return spelling(mention) == spelling(self._text) and (mention.isupper() or not is_acronym(self._text))

    def find(self, text: str) -> Iterator[Range]:
        """Yield where its words stand in a text, with the punctuation at its edges where the text has that too."""
        if self.folded not in folded(text):
            return
        found = list(_WORD.finditer(text))
        own = [_folded_word(match[0]) for match in found]
        *head, last = self.words
        free = 0
        for first in range(len(own) - len(head)):
            word = own[first + len(head)]
            is_last = word.startswith(last) if self.is_open_ended else word == last
            if is_last and first >= free and own[first : first + len(head)] == head:
                free = first + len(self.words)
                start, end = found[first].start(), found[free - 1].end()
                before, after = self._before.match(text, 0, start), self._after.match(text, end)
                yield before.start() if before else start, after.end() if after else end


def _marks(punctuation: str) -> list[str]:
    """A pattern for each character that is no white space."""
    return [regex.escape(mark) for mark in "".join(punctuation.split())]


@lru_cache(maxsize=1 << 16)
def _folded_word(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold())[:_MAX_WORD]
