"""Where the sentences of running text start. Stored things keep the rules that they were made with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import sentencex

from alner.arrays import Ints
from alner.errors import AlnerError

RULES = 3
"""The version of the rules by which text is read and split. Version 1 is that of release 0.1.

Version 3 splits as 2 does, and reads tables as a spreadsheet shows them. It also reads every level of a column
file, and a discontinuous span as one.
"""

LONG = 200
"""Tokens without the end of a sentence, above which a stretch is cut."""

_PIECE = 100  # tokens
_PARAGRAPH = re.compile(r"\S[^\r\n]*+(?:(?>\r\n?|\n)(?![^\S\r\n]*[\r\n])[^\r\n]*+)*+")
_UNSAFE = re.compile("[\r\n\ud800-\udfff]")  # the library ends a sentence at any line end, and takes only UTF-8
_ITEM = re.compile(r"(?:^|(?<=[\r\n]))[^\S\r\n]*((?:\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|[-*+–—•◦▪·])[^\S\r\n]+)(?=\S)")
_ENDS_A_THOUGHT = tuple(".:;!?。：")
_PAUSES = ";；,，、:："
_USUAL = {"en": "approx. appt. ca. cf. cir. dept. eq. fig. figs. incl. ref. resp. supp. suppl. v. vit. viz. vol. vs."}
"""Abbreviations that hardly ever end a sentence, and that the library takes for an end."""


@dataclass(frozen=True)
class Splitting:
    """How running text is split into sentences, besides by its language.

    Attributes:
        abbreviations: Words with their full stop, after which no sentence ends. Letter case is ignored.
        rules: 1 splits as release 0.1 did, which knew no lists, abbreviations or pieces.

    Raises:
        AlnerError: If there are no such rules.
    """

    abbreviations: tuple[str, ...] = ()
    rules: int = RULES

    def __post_init__(self) -> None:
        if self.rules not in range(1, RULES + 1):
            raise AlnerError(f"`rules` is {self.rules}, and this alner has 1 to {RULES}. Choose one, or upgrade it.")
        given = self.abbreviations.split(",") if isinstance(self.abbreviations, str) else self.abbreviations
        words = tuple(f"{word.strip().removesuffix('.')}." for word in given if word.strip(" ."))
        object.__setattr__(self, "abbreviations", words)

    def sentence_starts(self, text: str, language: str) -> list[int]:
        """Give the offsets at which sentences start. A line break is a space, and a blank line ends a sentence."""
        return [
            paragraph.start() + start
            for paragraph in _PARAGRAPH.finditer(text)
            for start in self._in_paragraph(paragraph[0], language)
        ]

    def _in_paragraph(self, text: str, language: str) -> list[int]:
        found = sentencex.get_sentence_boundaries(language, _UNSAFE.sub(" ", text))
        starts = [each["start_index"] for each in found]
        if self.rules == 1 or (len(starts) == 1 and "\n" not in text and "\r" not in text):
            return starts
        markers = _list_markers(text)
        after_markers = {offset for start, end in markers for offset in range(start + 1, end + 1)}
        kept = (start for start in starts if start not in after_markers and not self._continues(text, start, language))
        return sorted({*kept, *(start for start, _ in markers)})

    def _continues(self, text: str, start: int, language: str) -> bool:
        """Whether an abbreviation stands before that offset."""
        before = text[max(start - 120, 0) : start].rstrip().lower()
        return any(
            before.endswith(word) and not before[: -len(word)][-1:].isalnum()
            for word in (*self._own, *_USUAL.get(language, "").split())
        )

    @cached_property
    def _own(self) -> list[str]:
        return [word.lower() for word in self.abbreviations]


def _list_markers(paragraph: str) -> list[tuple[int, int]]:
    """Where each item's number or bullet starts, and its text. One alone in wrapped prose is none."""
    markers = [match.span(1) for match in _ITEM.finditer(paragraph)]
    if len(markers) == 1 and (before := paragraph[: markers[0][0]].rstrip()) and not before.endswith(_ENDS_A_THOUGHT):
        return []
    return markers


def cuts(text: str, tokens: Ints, first: int, end: int) -> Iterator[int]:
    """The tokens at which the stretch `first:end` is cut: after a pause if there is one, or else at a space."""
    while end - first > _PIECE:
        places = range(min(first + _PIECE, end - _PIECE // 5), first + _PIECE // 2, -1)
        after_a_pause = (place for place in places if text[tokens[place - 1, 1] - 1] in _PAUSES)
        at_a_space = (place for place in places if tokens[place - 1, 1] < tokens[place, 0])
        yield (first := next(after_a_pause, None) or next(at_a_space, places[0]))


USUAL = Splitting()
