"""Terms that are no plain names: regular expressions, and spaCy's patterns over tokens."""

import math
import re
import time
from collections.abc import Callable
from itertools import groupby
from typing import Any, Protocol

import regex

from alner.corpus.document import Range, Sentence
from alner.errors import AlnerError

_MAX_REPEATS = 100_000  # the product of a pattern's counts, which the library may unroll
_COUNT = re.compile(r"\{(\d+)(?:,\d*)?\}")
_OPERATORS = {"1": (1, 1), "?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}


def _shape(word: str) -> str:
    """As spaCy writes it: `Xxxxx` for "Wilson", since a run is cut after four."""
    symbols = ("d" if c.isdigit() else "X" if c.isupper() else "x" if c.isalpha() else c for c in word)
    return "".join("".join(run)[:4] for _, run in groupby(symbols))


_ATTRIBUTES: dict[str, Callable[[str], object]] = {
    "TEXT": str,
    "ORTH": str,
    "LOWER": str.lower,
    "LENGTH": len,
    "SHAPE": _shape,
    "IS_ALPHA": str.isalpha,
    "IS_ASCII": str.isascii,
    "IS_DIGIT": str.isdigit,
    "IS_LOWER": str.islower,
    "IS_UPPER": str.isupper,
    "IS_TITLE": str.istitle,
    "IS_PUNCT": lambda word: bool(regex.fullmatch(r"\p{P}+", word)),
    "LIKE_NUM": lambda word: bool(re.fullmatch(r"\d+(?:[.,/]\d+)*", word)),
}


class Pattern(Protocol):
    def find(self, sentence: Sentence, seconds: float) -> list[Range]:
        """Give the first token and the end of each match. Raises `TimeoutError` after so many `seconds`."""
        ...


def pattern_of(term: str | list[dict[str, Any]]) -> Pattern | None:
    """Compile a term, or give None for a plain name. Raises an `AlnerError` if it is invalid."""
    if not isinstance(term, str):
        return TokenPattern(term)
    if len(term) > 2 and term[0] == term[-1] == "/":
        return TextPattern(term[1:-1])
    return None


class TextPattern:
    """A regular expression over a sentence's text. A match counts if it starts and ends where tokens do."""

    def __init__(self, expression: str) -> None:
        self._compiled = _compiled(expression)

    def find(self, sentence: Sentence, seconds: float) -> list[Range]:
        found = [match.span() for match in self._compiled.finditer(sentence.text, timeout=seconds)]
        if not found:
            return []
        firsts = {start: token for token, start in enumerate(sentence.tokens[:, 0].tolist())}
        ends = {end: token for token, end in enumerate(sentence.tokens[:, 1].tolist(), 1)}
        return [(firsts[start], ends[end]) for start, end in found if start < end and start in firsts and end in ends]


class TokenPattern:
    """A list of conditions, each on one token or on a run of tokens, as spaCy's `Matcher` takes it."""

    def __init__(self, steps: list[dict[str, Any]]) -> None:
        if not steps or not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
            raise AlnerError('A pattern is a text, or a list such as [{"LOWER": "new"}, {"LOWER": "york"}].')
        self._given = steps
        self._steps = [_Step(step) for step in steps]

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return TokenPattern, (self._given,)

    def find(self, sentence: Sentence, seconds: float) -> list[Range]:
        words = sentence.words
        deadline = time.process_time() + seconds
        found = []
        for first in range(len(words)):
            ends = {first}
            for step in self._steps:
                ends = {end for start in ends for end in step.ends(words, start, seconds)}
                if not ends:
                    break
            if max(ends, default=first) > first:
                found.append((first, max(ends)))
            if ends and time.process_time() > deadline:
                raise TimeoutError
        return found


class _Step:
    """The conditions on a token, and how many such tokens may follow each other."""

    def __init__(self, given: dict[str, Any]) -> None:
        conditions = {name.upper(): wanted for name, wanted in given.items()}
        operator = str(conditions.pop("OP", "1"))
        if operator not in _OPERATORS:
            raise AlnerError(f"The operator {operator:.20} is not supported. Use ?, * or +.")
        if unknown := conditions.keys() - _ATTRIBUTES.keys():
            raise AlnerError(
                f"The attribute {min(unknown):.20} needs spaCy. Give the pipeline with its entity ruler as a model, "
                f"or keep to {', '.join(_ATTRIBUTES)}."
            )
        self._fewest, self._most = _OPERATORS[operator]
        self._tests = [(_ATTRIBUTES[name], test) for name, wanted in conditions.items() for test in _tests(wanted)]

    def ends(self, words: list[str], start: int, seconds: float) -> range:
        """Where a run of such tokens from `start` may end."""
        end = start
        while end < len(words) and end - start < self._most:
            if not all(test(attribute(words[end]), seconds) for attribute, test in self._tests):
                break
            end += 1
        return range(start + self._fewest, end + 1)


def _tests(wanted: Any) -> list[Callable[[Any, float], bool]]:
    """For the value of a token's attribute. Each also takes the seconds that it may last."""
    if not isinstance(wanted, dict):
        return [lambda value, _: value == wanted]
    return [_test(name.upper(), operand) for name, operand in wanted.items()]


def _test(name: str, operand: Any) -> Callable[[Any, float], bool]:
    if name == "REGEX" and isinstance(operand, str):
        compiled = _compiled(operand)
        return lambda value, seconds: bool(compiled.search(str(value), timeout=seconds))
    if name in ("IN", "NOT_IN") and isinstance(operand, list):
        return lambda value, _: (value in operand) == (name == "IN")
    raise AlnerError(f"The condition {name:.20} is not supported here. Use IN or NOT_IN with a list, or REGEX.")


def _compiled(expression: str) -> Any:
    if math.prod(max(int(count), 1) for count in _COUNT.findall(expression)) > _MAX_REPEATS:
        raise AlnerError(f"The counts in the regular expression {expression:.100} are too large. Use + in their place.")
    try:
        return regex.compile(expression)
    except (regex.error, RecursionError) as error:
        raise AlnerError(f"The regular expression {expression:.100} is invalid: {error}. Mend it.") from None
