"""Regular expressions as trees.

Only their structure is read here. What a single piece such as `\\w`, `[^a-z]` or `\\b` means is left to the library
`regex`, so it follows Unicode.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Character:
    """One character of the text. Its `source` is an expression of its own, which reads so under the `flags`."""

    source: str
    flags: str


@dataclass(frozen=True)
class Anchor:
    """A condition on a place, such as `^` or `\\b`."""

    source: str
    flags: str


@dataclass(frozen=True)
class Series:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Choice:
    """The first of its `parts` with which the whole expression matches."""

    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Repeat:
    body: Node
    fewest: int
    most: float
    is_lazy: bool


@dataclass(frozen=True)
class Group:
    body: Node
    number: int


@dataclass(frozen=True)
class Atomic:
    """Keeps the first match of its body, whatever follows."""

    body: Node


@dataclass(frozen=True)
class LookAround:
    body: Node
    is_behind: bool
    is_negative: bool


@dataclass(frozen=True)
class Reference:
    """The text that a group has matched. That is named by its number or its name."""

    group: str
    flags: str


@dataclass(frozen=True)
class Conditional:
    """The first of its two `parts` if a group has matched, and else the second."""

    group: str
    parts: tuple[Node, ...]


Node = Character | Anchor | Series | Choice | Repeat | Group | Atomic | LookAround | Reference | Conditional

_BLANK = r"(?:\s|#[^\n]*)"
_COMMENT = r"\(\?#(?:\\.|[^)\\])*\)"
_SET = r"\[\^?\]?(?:\[:\^?[\w =&.-]+:\]|\\.|[^\]\\])*\]"
_ESCAPE = r"\\(?:[pPN]\{[^}]*\}|[pP][CLMNPSZ]|x\w{2}|u\w{4}|U\w{8}|0[0-7]{0,2}|[0-7]{3}|.)"
_REFERENCE = r"\\(?![0-7]{3})([1-9][0-9]?)|\\g<(\w+)>|\(\?P=(\w+)\)"
_OPERATORS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}


class Syntax:
    """Reads an expression. It does not look for mistakes, which `regex.compile` explains better.

    Attributes:
        tree: What it says.
        numbers: The number of each group, by its name and by that number as a text.
        extension: Its first piece that the tree cannot stand for, such as fuzzy matching or recursion, if any.
    """

    def __init__(self, expression: str) -> None:
        self.numbers: dict[str, int] = {}
        self.extension = ""
        self._text = expression
        self._at = 0
        self._flags = ""
        self.tree: Node = Choice(self._alternatives())

    def _take(self, piece: str) -> re.Match[str] | None:
        if found := re.compile(piece, re.DOTALL).match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip_blanks(self) -> None:
        self._take(f"(?:{_COMMENT}|{_BLANK})*" if "x" in self._flags else f"(?:{_COMMENT})*")

    def _note_extension(self, piece: str) -> None:
        self.extension = self.extension or piece

    def _alternatives(self) -> tuple[Node, ...]:
        alternatives = [self._series()]
        while self._take(r"\|"):
            alternatives.append(self._series())
        return tuple(alternatives)

    def _series(self) -> Node:
        parts: list[Node] = []
        while True:
            self._skip_blanks()
            if self._take(r"(?=[|)]|\Z)"):
                return Series(tuple(parts))
            if flags := self._take(r"\(\?([aimsux]*)(?:-([imsx]+))?\)"):
                if {"a", "u"} & set(flags[1]) and not re.fullmatch(r"(\(\?\w+\))+", self._text[: self._at]):
                    self._note_extension(flags[0])  # it would also hold for what stands before it
                self._set_flags(flags)
            elif parts and (counts := self._counts()):
                parts.append(self._repeated(parts.pop(), *counts))
            else:
                parts.append(self._piece())

    def _set_flags(self, given: re.Match[str]) -> None:
        off = (given[2] or "") + ("a" if "u" in given[1] else "")
        self._flags = "".join(sorted(set(self._flags + given[1]) - {"u", *off}))

    def _counts(self) -> tuple[int, float] | None:
        if operator := self._take(r"[?*+]"):
            return _OPERATORS[operator[0]]
        start = self._at
        if braces := self._take(rf"\{{((?:[0-9,]|(?>{_BLANK}))+)\}}" if "x" in self._flags else r"\{([0-9,]+)\}"):
            fewest, *most = re.sub(_BLANK, "", braces[1]).split(",")
            if fewest and not most:
                return int(fewest), int(fewest)
            if len(most) == 1:
                return int(fewest or 0), int(most[0]) if most[0] else math.inf
        self._at = start
        return None

    def _repeated(self, body: Node, fewest: int, most: float) -> Node:
        self._skip_blanks()
        if self._take(r"\+"):
            return Atomic(Repeat(body, fewest, most, is_lazy=False))
        return Repeat(body, fewest, most, is_lazy=bool(self._take(r"\?")))

    def _piece(self) -> Node:
        if reference := self._take(_REFERENCE):
            return Reference("".join(reference.groups("")), self._flags)
        if anchor := self._take(r"[$^]|\\[AbBmMzZ]"):
            return Anchor(anchor[0], self._flags)
        if self._take(r"\("):
            outer_flags = self._flags
            inside = self._parenthesised()
            self._flags = outer_flags
            self._take(r"\)")
            return inside
        if extension := self._take(r"\\[GKLRX]|\{(?=[\s0-9<=]*[deis][\s0-9<=,+deis]*[:}])"):
            self._note_extension(extension[0])
            return Series(())
        character = self._take(f"{_SET}|{_ESCAPE}|.")
        assert character
        return Character(character[0], self._flags.replace("x", ""))

    def _parenthesised(self) -> Node:
        if flags := self._take(r"\?([aimsux]*)(?:-([imsx]+))?:"):
            self._set_flags(flags)
            return Choice(self._alternatives())
        if look := self._take(r"\?(<?)([=!])"):
            return LookAround(Choice(self._alternatives()), is_behind=look[1] == "<", is_negative=look[2] == "!")
        if self._take(r"\?>"):
            return Atomic(Choice(self._alternatives()))
        if condition := self._take(r"\?\((?!DEFINE\))(\w+)\)"):
            return Conditional(condition[1], (*self._alternatives(), Series(()))[:2])
        named = self._take(r"\?P?<(\w+)>")
        if not named and (extension := self._take(r"[?*][^()]?")):
            self._note_extension(f"({extension[0]}")
        number = len(set(self.numbers.values())) + 1
        if named:
            number = self.numbers.setdefault(named[1], number)
        self.numbers[str(number)] = number
        return Group(Choice(self._alternatives()), number)


def children(node: Node) -> tuple[Node, ...]:
    """Return the nodes that stand directly inside one."""
    if isinstance(node, Series | Choice | Conditional):
        return node.parts
    return (node.body,) if isinstance(node, Repeat | Group | Atomic | LookAround) else ()


def size(node: Node) -> int:
    """Return the number of its pieces once the counts are written out: 3 for `a{2,9}`, which is `aaa{0,7}`."""
    inner = sum(map(size, children(node))) or 1
    return inner * max(node.fewest + (node.most > node.fewest), 1) if isinstance(node, Repeat) else inner


def may_be_empty(node: Node) -> bool:
    """Return whether it might match without taking a character."""
    if isinstance(node, Anchor | LookAround | Reference) or (isinstance(node, Repeat) and node.fewest == 0):
        return True
    if isinstance(node, Series):
        return all(map(may_be_empty, node.parts))
    return any(map(may_be_empty, children(node)))
