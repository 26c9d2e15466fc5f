"""Terms that are no plain names: regular expressions, and spaCy's patterns over tokens."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import Any, Protocol

import regex

from alner.corpus.document import Range, Sentence
from alner.errors import AlnerError
from alner.hints.expressions import Expression

_OPERATORS = ("1", "?", "*", "+")
_NO_MATCH = -1
_REMEMBERED_WORDS = 4096  # for each REGEX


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
    def find(self, sentence: Sentence) -> list[Range]:
        """Give the first token and the end of each match. Raises what `Expression.matches` does."""
        ...


def pattern_of(term: str | list[dict[str, Any]], is_stored: bool = False) -> Pattern | None:
    """Compile a term, or give None for a plain name. `Expression` explains `is_stored`, and the errors."""
    if not isinstance(term, str):
        return TokenPattern(term, is_stored)
    if len(term) > 2 and term[0] == term[-1] == "/":
        return TextPattern(Expression(term[1:-1], is_stored))
    return None


class TextPattern:
    """A regular expression over a sentence's text. A match counts if it starts and ends where tokens do."""

    def __init__(self, expression: Expression) -> None:
        self._expression = expression

    def find(self, sentence: Sentence) -> list[Range]:
        found = list(self._expression.matches(sentence.text))
        if not found:
            return []
        firsts = {start: token for token, start in enumerate(sentence.tokens[:, 0].tolist())}
        ends = {end: token for token, end in enumerate(sentence.tokens[:, 1].tolist(), 1)}
        return [(firsts[start], ends[end]) for start, end in found if start < end and start in firsts and end in ends]


class TokenPattern:
    """A list of conditions, each on one token or on a run of tokens, as spaCy's `Matcher` takes it."""

    def __init__(self, steps: list[dict[str, Any]], is_stored: bool) -> None:
        if not steps or not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
            raise AlnerError('A pattern is a text, or a list such as [{"LOWER": "new"}, {"LOWER": "york"}].')
        self._given = steps, is_stored
        self._steps = [_Step(step, is_stored) for step in steps]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return TokenPattern, self._given

    def find(self, sentence: Sentence) -> list[Range]:
        """The longest match from each token. Each step tests each token at most once."""
        words = sentence.words
        ends = list(range(len(words) + 1))
        for step in reversed(self._steps):
            ends = step.furthest_ends(words, ends)
        return [(first, end) for first, end in enumerate(ends) if end > first]


class _Step:
    """The conditions on a token, and how many such tokens may follow each other."""

    def __init__(self, given: dict[str, Any], is_stored: bool) -> None:
        conditions = {name.upper(): wanted for name, wanted in given.items()}
        operator = str(conditions.pop("OP", "1"))
        if operator not in _OPERATORS:
            raise AlnerError(f"The operator {operator:.20} is not supported. Use ?, * or +.")
        if unknown := conditions.keys() - _ATTRIBUTES.keys():
            raise AlnerError(
                f"The attribute {min(unknown):.20} needs spaCy. Give the pipeline with its entity ruler as a model, "
                f"or keep to {', '.join(_ATTRIBUTES)}."
            )
        self._is_optional = operator in "?*"
        self._repeats = operator in "*+"
        self._tests = [
            (_ATTRIBUTES[name], test) for name, wanted in conditions.items() for test in _tests(wanted, is_stored)
        ]

    def furthest_ends(self, words: list[str], of_the_rest: list[int]) -> list[int]:
        """For each place, where a match from this step on ends at the furthest, given that for the next step."""
        ends = list(of_the_rest) if self._is_optional else [_NO_MATCH] * len(of_the_rest)
        for place in reversed(range(len(words))):
            end = max(of_the_rest[place + 1], ends[place + 1]) if self._repeats else of_the_rest[place + 1]
            if end > ends[place] and all(test(attribute(words[place])) for attribute, test in self._tests):
                ends[place] = end
        return ends


def _tests(wanted: Any, is_stored: bool) -> list[Callable[[Any], bool]]:
    """For the value of a token's attribute."""
    if not isinstance(wanted, dict):
        return [lambda value: value == wanted]
    return [_test(name.upper(), operand, is_stored) for name, operand in wanted.items()]


def _test(name: str, operand: Any, is_stored: bool) -> Callable[[Any], bool]:
    if name == "REGEX" and isinstance(operand, str):
        expression = Expression(operand, is_stored)
        return lru_cache(_REMEMBERED_WORDS)(lambda value: any(expression.matches(str(value))))
    if name in ("IN", "NOT_IN") and isinstance(operand, list):
        return lambda value: (value in operand) == (name == "IN")
    raise AlnerError(f"The condition {name:.20} is not supported here. Use IN or NOT_IN with a list, or REGEX.")
