"""Users' regular expressions, with Python's syntax and matches, in a time that grows only as the text does.

RE2 reads every text. Its own `\\w`, `\\d` and `\\s` know only ASCII, so it is given each class as ranges of code
points. What it cannot express is left out, so that it finds too much, and `expression_search` then decides there.
"""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import re2
import regex

from alner.corpus.document import Range
from alner.errors import AlnerError
from alner.hints.expression_search import Program, compiled_piece
from alner.hints.expression_syntax import (
    Anchor,
    Atomic,
    Character,
    Choice,
    Conditional,
    Group,
    LookAround,
    Node,
    Reference,
    Repeat,
    Series,
    Syntax,
    children,
    may_be_empty,
    size,
)
from alner.pickling import ReloadsWhenUnpickled

_MAX_SIZE = 100_000  # pieces, which `regex` writes out when it compiles
_RE2_BYTES = 2 << 20  # for one expression
_EXTENSION_SECONDS = 60


class Expression(ReloadsWhenUnpickled):
    """A regular expression. The same text always gives the same result.

    Args:
        source: As for Python's `re`. It may also have classes such as `\\p{Lu}`, and look-behinds of any length.
        is_stored: Whether it comes from a saved list. That may have further extensions of the library `regex`, whose
            work has no bound, and is then run by that library.

    Raises:
        AlnerError: If it is invalid, or is new and has such an extension or an absurd count.
    """

    def __init__(self, source: str, is_stored: bool = False) -> None:
        self._source = source
        try:
            self._syntax = Syntax(source)
            extension = self._syntax.extension
            if size(self._syntax.tree) <= _MAX_SIZE:
                regex.compile(source, cache_pattern=False)
            elif extension or not is_stored:
                raise self._error("has counts that are too large. Use * in their place.")
            self._program = None if extension else Program(self._syntax)
        except (regex.error, RecursionError, KeyError, ValueError) as error:
            raise self._error(f"is invalid: {error}. Mend it.") from None
        if extension and not is_stored:
            raise self._error(
                f"has an extension at {extension!r}, such as fuzzy matching or recursion, whose work has no bound. "
                "Write it as Python's module re takes it."
            )

    def matches(self, text: str) -> Iterator[Range]:
        """Yield the start and the end of each match, in code points, as `re.finditer` finds them.

        Raises:
            TooManySteps: See `Program.matches`.
            AlnerError: If a stored expression with an extension does not come to an end.
        """
        if self._program is None:
            return iter(self._matches_with_extensions(text))
        compiled, is_exact = self._in_re2
        found = _spans(compiled, text) if compiled else [(0, len(text) + 1)]
        if is_exact or not found:
            return iter(found)
        return self._program.matches(text, (at for start, end in found for at in range(start, max(end, start + 1))))

    @cached_property
    def _in_re2(self) -> tuple[Any, bool]:
        """The closest expression that RE2 has room for, if any, and whether its matches are exactly the right ones."""
        tree = self._syntax.tree
        options = re2.Options()
        options.max_mem, options.log_errors, options.never_capture = _RE2_BYTES, False, True
        for keeps_counts in (True, False):
            with suppress(re2.error):
                compiled = re2.compile(_for_re2(tree, keeps_counts).encode(), options)
                return compiled, keeps_counts and _is_regular(tree) and not may_be_empty(tree)
        return None, False

    def _matches_with_extensions(self, text: str) -> list[Range]:
        try:
            return [match.span() for match in regex.finditer(self._source, text, timeout=_EXTENSION_SECONDS)]
        except TimeoutError:
            raise self._error("does not come to an end. Write it as Python's module re takes it.") from None

    def _error(self, what: str) -> AlnerError:
        return AlnerError(f"The regular expression {self._source:.100} {what}")


def _spans(compiled: Any, text: str) -> list[Range]:
    """RE2 counts bytes. Empty matches inside a character are dropped."""
    encoded = text.encode(errors="surrogatepass")
    found = [match.span() for match in compiled.finditer(encoded)]
    if not found or len(encoded) == len(text):
        return found
    starts = np.flatnonzero(np.frombuffer(encoded + b" ", np.uint8) >> 6 != 0b10)
    places = {byte: place for place, byte in enumerate(starts.tolist())}
    return [(places[start], places[end]) for start, end in found if start in places]


def _is_regular(node: Node) -> bool:
    """Whether RE2 can express it. RE2 has a rule of its own for a round that takes no character."""
    if isinstance(node, Repeat) and may_be_empty(node.body):
        return False
    return isinstance(node, Character | Series | Choice | Repeat | Group) and all(map(_is_regular, children(node)))


def _for_re2(node: Node, keeps_counts: bool) -> str:
    """An expression that matches whatever the node does. With its counts, a regular node's matches no more."""
    inner = [_for_re2(child, keeps_counts) for child in children(node)]
    match node:
        case Character(source, flags):
            return _as_ranges(source, flags)
        case Series() | Group() | Atomic():
            return "".join(inner)
        case Choice() | Conditional():
            return f"(?:{'|'.join(inner)})"
        case Repeat(_, fewest, most, is_lazy) if keeps_counts:
            return f"(?:{inner[0]}){{{fewest},{'' if most == math.inf else most}}}{'?' * is_lazy}"
        case Repeat(_, fewest):
            return f"(?:{inner[0]}){'+' if fewest else '*'}"
        case Reference():
            return "(?s:.*)"
        case Anchor() | LookAround():
            return ""


@lru_cache(maxsize=4096)
def _as_ranges(source: str, flags: str) -> str:
    """The class of exactly the characters that a `Character` matches."""
    is_literal = re.fullmatch(r"[^.]|\\\W", source, re.DOTALL)
    if is_literal and ("i" not in flags or source.lower() == source.upper()):
        return rf"\x{{{ord(source[-1]):x}}}"
    runs = compiled_piece(f"(?:{source})+", flags).finditer(_all_characters())
    ranges = "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)
    return f"[{ranges}]" if ranges else r"[^\x00-\x{10ffff}]"


@cache
def _all_characters() -> str:
    return np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
