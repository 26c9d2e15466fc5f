"""spaCy's patterns, run by spaCy's own tokenizer and matchers as its entity ruler would."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from alner.errors import AlnerError
from alner.hints.expressions import Expression

SpacyPattern = list[dict[str, Any]] | dict[str, str]
"""A list of conditions on tokens; or `{"phrase": text}`, which matches exactly the tokens of that text."""

_OF_A_PIPELINE = {"POS", "TAG", "LEMMA", "DEP", "MORPH", "ENT_TYPE", "ENT_IOB", "ENT_ID", "ENT_KB_ID", "_"}
_SPELLING = {"LOWER": "LOWER", "TEXT": "ORTH", "ORTH": "ORTH"}
_MAX_COUNT = 100  # in an operator such as {2,5}, which spaCy writes out
_REMEMBERED_WORDS = 4096  # for each REGEX


def spelling_of(pattern: SpacyPattern) -> tuple[str, list[str]] | None:
    """Give the attribute and the words, if the pattern does no more than spell them out. There may be a million."""
    if isinstance(pattern, dict):
        return "ORTH", [pattern["phrase"]]
    if not all(isinstance(step, dict) and len(step) == 1 for step in pattern):
        return None
    pairs = [(_SPELLING.get(name.upper()), word) for step in pattern for name, word in step.items()]
    attribute = pairs[0][0] if pairs else None
    if attribute and all(name == attribute and isinstance(word, str) and word for name, word in pairs):
        return attribute, [word for _, word in pairs]
    return None


@lru_cache(1)
def require_spacy() -> None:
    """Raise an `AlnerError` unless it is installed."""
    if not find_spec("spacy"):
        raise AlnerError("spaCy's patterns need spaCy. Run: pip install spacy")


def require_valid(pattern: list[dict[str, Any]]) -> None:
    """Raise an `AlnerError` unless spaCy can match it without a trained pipeline, in bounded time."""
    from spacy.schemas import validate_token_pattern

    if not pattern or not all(isinstance(step, dict) for step in pattern):
        raise AlnerError('A pattern is a text, or a list such as [{"LOWER": "new"}, {"LOWER": "york"}].')
    for name, wanted in (pair for step in pattern for pair in step.items()):
        if name.upper() in _OF_A_PIPELINE:
            raise AlnerError(f"The attribute {name} needs a trained pipeline. Give that, with its ruler, as a model.")
        if name.upper() == "OP" and any(int(count) > _MAX_COUNT for count in re.findall(r"\d{1,9}", str(wanted))):
            raise AlnerError(f"The operator {wanted:.20} counts beyond {_MAX_COUNT}. Use * or +.")
    if faults := validate_token_pattern(pattern):
        raise AlnerError(f"This is none of spaCy's patterns: {faults[0]:.200}. Mend it.")
    for step in pattern:
        _with_bounded_expressions(step, is_stored=False)


class Ruler:
    """Finds the matches of some patterns, which are given by their places in a list."""

    def __init__(self, patterns: Mapping[int, SpacyPattern], language: str, is_stored: bool) -> None:
        require_spacy()
        import spacy
        from spacy.matcher import Matcher, PhraseMatcher
        from spacy.tokens import Doc

        try:
            self._nlp = spacy.blank(re.split("[-_]", language)[0].lower())
        except ImportError:  # it lacks the language, or a library for its words
            self._nlp = spacy.blank("xx")
        vocabulary = self._nlp.vocab
        phrases = {attribute: PhraseMatcher(vocabulary, attr=attribute) for attribute in ("ORTH", "LOWER")}
        conditions = Matcher(vocabulary, validate=False)
        for place, pattern in patterns.items():
            if isinstance(pattern, dict):
                phrases["ORTH"].add(str(place), [self._nlp.tokenizer(pattern["phrase"])])
            elif (spelt := spelling_of(pattern)) and (spelt[0] == "ORTH" or all(w == w.lower() for w in spelt[1])):
                phrases[spelt[0]].add(str(place), [Doc(vocabulary, words=spelt[1])])
            else:
                conditions.add(str(place), [[_with_bounded_expressions(step, is_stored) for step in pattern]])
        self._matchers = [matcher for matcher in (*phrases.values(), conditions) if len(matcher)]

    def find(self, text: str) -> list[tuple[int, int, int]]:
        """Give the start, the end and the pattern's place of each match. Of two that overlap, the longer holds."""
        from spacy.util import filter_spans

        doc = self._nlp.tokenizer(text.encode(errors="replace").decode())
        spans = [span for matcher in self._matchers for span in matcher(doc, as_spans=True) if span.text.strip()]
        kept = filter_spans(sorted(spans, key=lambda span: int(span.label_)))
        return [(span.start_char, span.end_char, int(span.label_)) for span in kept]


def _with_bounded_expressions(step: dict[str, Any], is_stored: bool) -> dict[str, Any]:
    """Python's `re`, which spaCy would use, can take for ever. So each REGEX becomes an attribute of the token."""
    others: dict[str, Any] = {}
    for name, wanted in step.items():
        tests = {key.upper(): value for key, value in wanted.items()} if isinstance(wanted, dict) else {}
        if "REGEX" not in tests:
            others[name] = wanted
            continue
        sources = tests.pop("REGEX")
        for key, some in (sources if isinstance(sources, dict) else {"IN": [sources]}).items():
            others.setdefault("_", {})[_attribute_for(name.upper(), some, is_stored)] = key.upper() != "NOT_IN"
        if tests:
            others[name] = tests
    return others


def _attribute_for(name: str, sources: list[str], is_stored: bool) -> str:
    """The name of a token's attribute that says whether one of the expressions is found in its attribute `name`."""
    from spacy.tokens import Token

    expressions = [Expression(source, is_stored) for source in sources]
    is_found = lru_cache(_REMEMBERED_WORDS)(lambda value: any(any(each.matches(value)) for each in expressions))
    field = "text" if name in ("TEXT", "ORTH") else f"{name.lower()}_"
    if not hasattr(Token, field):
        raise AlnerError(f"{name:.20} is no text, so REGEX cannot search it. Compare it as a number.")
    own_name = f"alner_{hashlib.sha256(repr((field, sources)).encode()).hexdigest()[:16]}"
    Token.set_extension(own_name, getter=lambda token: is_found(getattr(token, field)), force=True)
    return own_name
