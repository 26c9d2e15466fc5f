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


class Tag(NamedTuple):
    role: str
    """B, I, E, S or O, whatever the scheme calls them."""
    label: str = ""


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

    One rule, conlleval's, reads every scheme. Tags without prefixes are IO where O is the commonest, else plain.
    """

    def __init__(self, counts: Counter[str], scheme: str | None = None) -> None:
        labelled = Counter({tag: count for tag, count in counts.items() if not is_outside(tag)})
        prefixed = 2 * sum(count for tag, count in labelled.items() if has_prefix(tag)) >= labelled.total()
        prefixed |= 2 * sum(tag[:2] in ("B-", "I-") for tag in labelled) >= len(labelled)  # with another name for O
        mostly_outside = any(is_outside(tag) for tag, _ in counts.most_common(1))
        self.scheme = scheme and scheme_named(scheme)
        self.plain = self.scheme == PLAIN or not (self.scheme or prefixed or mostly_outside)
        self._bare = not prefixed and self.scheme in (None, "IO")
        self._tags = {tag: parsed for tag in counts if (parsed := self._parse(tag))}
        self.unknown = counts.keys() - self._tags.keys()
        self._opened_by: Counter[str] = Counter()

    def spans(self, tags: Sequence[str], shift: int = 0) -> list[Span]:
        spans: list[Span] = []
        open_label = None
        for position, (role, label) in enumerate(map(self._tags.__getitem__, tags), start=shift):
            if role in "IE" and label == open_label:
                spans[-1] = Span(spans[-1].start, position + 1, label)
            elif role != OUTSIDE:
                spans.append(Span(position, position + 1, label))
                self._opened_by[role if label != open_label else "neighbour"] += 1
            open_label = label if role in "BI" else None
        return spans

    @property
    def stray_starts(self) -> int:
        """How many spans so far began with an inner or last tag, in a scheme that has a tag for beginning."""
        proper, stray = self._opened_by["B"] + self._opened_by["S"], self._opened_by["I"] + self._opened_by["E"]
        marks_starts = self.scheme not in ("IO", "IOB1") if self.scheme else proper > 0
        return stray if marks_starts else 0

    def _parse(self, tag: str) -> Tag | None:
        if self.plain:
            return Tag("S", tag)
        if is_outside(tag):
            return Tag(OUTSIDE)
        if self._bare:
            return Tag("I", tag)
        match = _PREFIXED.fullmatch(tag)
        prefix = (match[1] or match[3]).upper() if match else "?"
        known = PREFIXES[self.scheme] + "B" * (self.scheme == "IOB1") if self.scheme else _ROLES
        return Tag(_ROLES[prefix], match[2] or match[4] or UNTYPED) if match and prefix in known else None
