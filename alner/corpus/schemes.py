"""Tag schemes: how spans are written as one tag a token, and read back."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from alner.corpus.document import Span
from alner.errors import require_choice

OUTSIDE = "O"
PLAIN = "plain"
UNTYPED = "ENTITY"
"""The label of spans whose tags are a bare B, I and so on."""

# The prefixes of a span's first, inner, last and only token.
PREFIXES = {"IO": "IIII", "IOB1": "IIII", "IOB2": "BIIB", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}
SCHEMES = (*PREFIXES, PLAIN)

_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_PREFIXED = re.compile(r"([A-Za-z])-(.+)|([BIMELSUbimelsu])(?:_(.+))?")
_SUFFIXED = re.compile(r"(.+)[-_]([BIMELSU])$")


class Tag(NamedTuple):
    role: str
    """B, I, E, S or O, whatever the scheme calls them."""
    label: str = ""


class Tally(NamedTuple):
    number: int = 0
    first_line: int | None = None


def scheme_named(name: str) -> str:
    scheme = {"BIO": "IOB2", "IOBES": "BIOES", "PLAIN": PLAIN}.get(name.upper(), name.upper())
    require_choice("The tag scheme", scheme, SCHEMES)
    return scheme


def to_tags(spans: Iterable[Span], length: int, scheme: str) -> list[str]:
    """The tags of a sentence, from its flat spans in tokens."""
    tags, previous = [OUTSIDE] * length, None
    for start, end, label in spans:
        if scheme == PLAIN:
            tags[start:end] = [label] * (end - start)
            continue
        first, inner, last, only = tuple(PREFIXES[scheme])
        if scheme == "IOB1" and previous == (start, label):
            first = only = "B"
        prefixes = only if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
        previous = (end, label)
    return tags


def is_outside(tag: str) -> bool:
    return tag in ("O", "o")


def has_prefix(tag: str) -> bool:
    return _PREFIXED.fullmatch(tag) is not None


class TagReader:
    """Reads the tags of one file as spans. Without a `scheme`, the file's tag counts tell which it is.

    One rule, conlleval's, reads every scheme. Tags without prefixes are IO where O is the commonest or the file
    `has_outside` for certain, and else plain.
    """

    def __init__(self, counts: Counter[str], scheme: str | None = None, has_outside: bool = False) -> None:
        labelled = Counter({tag: count for tag, count in counts.items() if not is_outside(tag)})
        prefixed = 2 * sum(count for tag, count in labelled.items() if has_prefix(tag)) >= labelled.total()
        prefixed |= 2 * sum(tag[:2] in ("B-", "I-") for tag in labelled) >= len(labelled)  # with another name for O
        mostly_outside = has_outside or any(is_outside(tag) for tag, _ in counts.most_common(1))
        self.scheme = scheme and scheme_named(scheme)
        self.plain = self.scheme == PLAIN or not (self.scheme or prefixed or mostly_outside)
        self._suffixed = not prefixed and all(_SUFFIXED.fullmatch(tag) for tag in labelled)
        self.plain &= not self._suffixed or self.scheme == PLAIN
        self._bare = not self._suffixed and not prefixed and self.scheme in (None, "IO")
        self._tags: dict[str, Tag] = {}
        self._counts: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}

    def spans(self, tags: Sequence[str | None], shift: int = 0, lines: Sequence[int] = ()) -> list[Span]:
        """None stands for a token without a label. Raises KeyError with a tag that is unknown."""
        spans: list[Span] = []
        open_label, last = None, -1
        outside = None if self.plain else OUTSIDE
        for place, tag in [(place, tag) for place, tag in enumerate(tags) if tag != outside and tag is not None]:
            role, label = self._tags.get(tag) or self._tags.setdefault(tag, self._parse(tag))
            follows = place == last + 1 and label == open_label
            if role in "IE" and follows:
                spans[-1] = Span(spans[-1].start, shift + place + 1, label)
                self._note(role, lines, place)
            else:
                if open_label:
                    self._note("unclosed", lines, last)
                if role != OUTSIDE:
                    spans.append(Span(shift + place, shift + place + 1, label))
                    self._note("stray" if role in "IE" else "neighbour" if follows else role, lines, place)
            open_label, last = label if role in "BI" else None, place
        if open_label:
            self._note("unclosed", lines, last)
        return spans

    @property
    def stray_starts(self) -> Tally:
        """The spans so far that began with an inner or last tag, in a scheme that has a tag for beginning."""
        marks_starts = self.scheme not in ("IO", "IOB1") if self.scheme else not {"B", "S"}.isdisjoint(self._counts)
        return self._tally("stray") if marks_starts else Tally()

    @property
    def unclosed(self) -> Tally:
        """Those that lacked their last tag, in a scheme that has one."""
        return Tally() if {"E", "S"}.isdisjoint(self._counts) else self._tally("unclosed")

    def _note(self, event: str, lines: Sequence[int], place: int) -> None:
        self._counts[event] += 1
        if lines and event not in self._first_lines:
            self._first_lines[event] = lines[place]

    def _tally(self, event: str) -> Tally:
        return Tally(self._counts[event], self._first_lines.get(event))

    def _parse(self, tag: str) -> Tag:
        if self.plain:
            return Tag("S", tag)
        if is_outside(tag):
            return Tag(OUTSIDE)
        if self._bare:
            return Tag("I", tag)
        match = _PREFIXED.fullmatch(_SUFFIXED.sub(r"\2-\1", tag) if self._suffixed else tag)
        prefix = (match[1] or match[3]).upper() if match else "?"
        known = PREFIXES[self.scheme] + "B" * (self.scheme == "IOB1") if self.scheme else _ROLES
        if not match or prefix not in known:
            raise KeyError(tag)
        return Tag(_ROLES[prefix], match[2] or match[4] or UNTYPED)
