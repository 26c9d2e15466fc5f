"""Lists of names and patterns."""

from __future__ import annotations

import copy
import json
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from alner.arrays import Bools, Ints, union
from alner.corpus.alignment import outermost
from alner.corpus.corpus import Corpus
from alner.corpus.document import Sentence, Span, to_characters, tokens_touching
from alner.corpus.prediction import ScoredSpan
from alner.corpus.segmentation import words_of
from alner.corpus.words import Words, is_acronym, text_keys
from alner.errors import AlnerError
from alner.hint import Hint, Opinion
from alner.hints.expression_search import TooManySteps
from alner.hints.patterns import TextPattern, is_expression
from alner.hints.spacy_patterns import Ruler, SpacyPattern, require_spacy, require_valid, spelling_of
from alner.policy.type_maps import same_name
from alner.storage import Checkpoint

Term = str | SpacyPattern
"""A name; a regular expression between slashes; or one of spaCy's patterns."""

MAX_TERMS = 1_000_000
MAX_PATTERNS = 500
MAX_LENGTH = 500
"""Characters of one name or regular expression."""
UNTYPED = ""

_USUAL_MARKS = str.maketrans("’‘ʼ‐‑‒–−", "'''-----", "\xad")


class Terms(Hint):
    """Finds the names of a list, and the matches of patterns.

    A name matches whole tokens, however its spaces and hyphens are set. Letter case is ignored, except in a name
    of up to five characters in capitals, so that `US` does not match "us". spaCy's patterns are matched by spaCy. Of
    two matches that overlap, the longer holds.

    Args:
        terms: Pairs of a term and its type, or a mapping from terms to types. A term is a name, a regular expression
            between slashes, one of spaCy's token patterns, or `{"phrase": text}` for one of its phrase patterns. Of two
            equal names, the first holds. A name may have a concept's id as a third value, which
            a model that keeps the list gives to the spans with that text.
        name: Tells it from a learner's other hints.
        types: A map from the list's types to the learner's. Without one, they must have the same names.

    Raises:
        AlnerError: If the list is empty or over a limit, or a pattern is invalid.

    Examples:
        >>> Terms({"Wilson disease": "Disease", "/rs[0-9]+/": "Variant"}).own_types
        ('Disease', 'Variant')
    """

    kind = "terms"
    is_exhaustive = False
    _is_stored = False
    _hidden: frozenset[str] = frozenset()

    def __init__(
        self,
        terms: Mapping[str, str] | Iterable[tuple[Term, str] | tuple[Term, str, str]],
        name: str = "terms",
        types: Mapping[str, str | None] | None = None,
    ) -> None:
        super().__init__(name, types)
        self.terms: list[tuple[Term, str]] = []
        """Each term with its type."""
        self.sources: dict[str, list[int]] = {}
        """For each name that was exported from labels, by `name_of`: the hashes of some sentences that mark it."""
        self.concepts: dict[str, list[list[str]]] = {}
        """By `name_of`, each name that has an id, with its type and that id."""
        self.read_as: list[str] = []
        """If it was read from a file just now: how, such as from which columns."""
        self.language: str | None = None
        """That of spaCy's tokenizer. It is taken from the first text that one of spaCy's patterns meets."""
        self._patterns: dict[int, TextPattern] = {}  # by their place among the terms
        self._spacys: dict[int, SpacyPattern] = {}  # likewise
        self._nameless: set[int] = set()  # the places of the terms that spell out no name
        for pair in terms.items() if isinstance(terms, Mapping) else terms:
            self._add(pair)
        if not self.terms:
            raise AlnerError("The list has no terms. Give one at least.")

    @cached_property
    def own_types(self) -> tuple[str, ...]:
        """The types of its terms."""
        return tuple(sorted({label for _, label in self.terms}))

    @property
    def needs_spacy(self) -> bool:
        """Whether it has some of spaCy's patterns."""
        return bool(self._spacys)

    def load_resources(self) -> None:
        if self.needs_spacy:
            require_spacy()

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        if self.needs_spacy and self.language is None:
            self.language = sentences.language
        return [
            [ScoredSpan(start, end, self.terms[place][1], 1.0) for start, end, place in self.matches(sentence)]
            for sentence in sentences
        ]

    def matches(self, sentence: Sentence) -> list[tuple[int, int, int]]:
        """Give the start and the end of each match in a sentence, and the place of its term among `terms`."""
        places: dict[tuple[int, int], int] = {}
        for first, last, place in (*self._names_in(sentence.words), *self._patterns_in(sentence)):
            places.setdefault((first, last), place)
        by_spacy = self._spacys_matches(sentence.text)
        if not places:
            return by_spacy
        in_tokens = [Span(first, last, "") for first, last in places]
        in_characters = to_characters(in_tokens, sentence.tokens)
        found = {own[:2]: (*span[:2], places[own[:2]]) for own, span in zip(in_tokens, in_characters, strict=True)}
        for start, end, place in by_spacy:
            found.setdefault(tokens_touching(sentence.tokens, start, end), (start, end, place))
        return [found[span[:2]] for span in outermost(Span(first, last, "") for first, last in found)]

    def names_in(self, sentence: Sentence) -> list[str]:
        """Give `name_of` each of the list's names in a sentence. The matches of patterns are not among them."""
        text = sentence.text
        return [name_of(text[start:end]) for start, end, place in self.matches(sentence) if place not in self._nameless]

    def concept_of(self, mention: str, label: str) -> str | None:
        """Letter case counts as in matching. Of several names that fit, one of that type comes first."""
        listed = self.concepts.get(name_of(mention), ()) if self.concepts else ()
        fitting = [each for each in listed if not is_acronym(each[0]) or _spaced(each[0]) == _spaced(mention)]
        of_type = (each for each in fitting if (self.type_map or {}).get(each[1], each[1]) == label)
        return next((concept for *_, concept in (*of_type, *fitting)), None)

    def note_sources(self, sources: Mapping[str, list[int]]) -> None:
        """Take the `sources` of its names."""
        self.sources = dict(sources)
        self.learnt_from = union(np.array(keys, dtype=np.int64) for keys in sources.values()) if sources else None

    def hiding(self, names: Collection[str]) -> Self:
        """Return a copy from which a tagger reads none of these names. It shares what this one has found."""
        other = copy.copy(self)
        other._spans = self._spans
        other._labels = self._labels
        other._hidden = frozenset(names)
        return other

    def remembered(self, words: Words) -> tuple[Bools, Ints, list[str]]:
        is_judged, spans, labels = super().remembered(words)
        if not self._hidden:
            return is_judged, spans, labels
        places = {label: place for place, label in enumerate(labels)}
        shown = []
        for start, end, place in spans.tolist():
            own = [words.vocabulary[word] for word in words.ids[start:end].tolist()]
            if name_of("".join(own)) not in self._hidden:
                shown.append((start, end, place))
                continue
            for first, last, label in self._shown_within(own):
                shown.append((start + first, start + last, places.setdefault(label, len(places))))
        return is_judged, np.array(shown, dtype=np.int64).reshape(-1, 3), list(places)

    def unaided_spans_in(self, words: Words) -> list[list[Span] | None]:
        """A name does not count in the only sentence that the list has it from."""
        found = self.spans_in(words)
        if not self.sources:
            return found
        return [
            [span for span in spans or () if self.sources.get(name_of("".join(own[span.start : span.end]))) != [key]]
            for own, spans, key in zip(words, found, text_keys(map("".join, words)).tolist(), strict=True)
        ]

    def state(self) -> Checkpoint:
        sources = {"sources": _compressed(self.sources)} if self.sources else {}
        concepts = {"concepts": _compressed(self.concepts)} if self.concepts else {}
        values = super().state().values | ({"has_concepts": True} if concepts else {})
        values |= {"language": self.language} if self.language else {}
        return Checkpoint(values, {"terms": self._packed_terms, **sources, **concepts})

    def state_without(self, sentences: Collection[int], mentions: Iterable[str]) -> Checkpoint | None:
        """Give its `state` without what it has from some sentences, or None if no term is left.

        Args:
            sentences: Their hashes. A name with `sources` goes if it has no others.
            mentions: Of the names without `sources`, those that go.
        """
        erased = set(sentences)
        sources = {name: [key for key in keys if key not in erased] for name, keys in self.sources.items()}
        gone = {name for name, keys in sources.items() if not keys} | (set(map(name_of, mentions)) - sources.keys())
        kept = [
            (term, label)
            for place, (term, label) in enumerate(self.terms)
            if place in self._nameless or name_of(text_of(term)) not in gone
        ]
        arrays = {"terms": _compressed(kept), "sources": _compressed({n: keys for n, keys in sources.items() if keys})}
        arrays["concepts"] = _compressed({name: own for name, own in self.concepts.items() if name not in gone})
        return Checkpoint(super().state().values, arrays) if kept else None

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        terms = _decompressed(state.arrays["terms"])
        hint = cls.__new__(cls)
        hint._is_stored = True  # which the constructor must know, to take every pattern that was once taken
        cls.__init__(hint, terms, state.values["name"], state.values["types"])
        hint.language = state.values.get("language")
        hint._packed_terms = state.arrays["terms"]
        if "concepts" in state.arrays:
            hint.concepts = _decompressed(state.arrays["concepts"])
        if "sources" in state.arrays:
            hint.note_sources(_decompressed(state.arrays["sources"]))
        return hint

    def _proposed_map(self, types: Sequence[str]) -> dict[str, str | None]:
        """A list is the user's own, so a type without a counterpart is a mistake."""
        if UNTYPED in self.own_types and len(types) > 1:
            raise AlnerError(
                f"The terms of {self.name} have no type, and there are several: {', '.join(types[:20])}. "
                "Give the list the columns term and type, or say which type it is for."
            )
        type_map = {own: types[0] if own == UNTYPED and types else same_name(own, types) for own in self.own_types}
        if unknown := [own for own, label in type_map.items() if label is None]:
            counts = Counter(label for _, label in self.terms)
            raise AlnerError(
                f"{self.name} has the type {unknown[0]!r} on {counts[unknown[0]]:,} of its terms, and the types are: "
                f"{', '.join(types[:20])}. Mend its spelling, or add that type first."
            )
        return type_map

    def _add(self, pair: Sequence[Any]) -> None:
        if isinstance(pair, str) or len(pair) not in (2, 3) or not isinstance(pair[1], str):
            raise AlnerError(f'{pair!r:.100} is no term with a type. Give pairs such as ("Oslo", "City").')
        term, label, *concept = pair
        if len(term) > MAX_LENGTH:
            raise AlnerError(
                f"The term {term!r:.60} has over {MAX_LENGTH} characters. Give one name or pattern a line."
            )
        if len(self.terms) == MAX_TERMS:
            raise AlnerError(f"The list has over {MAX_TERMS:,} terms. Split it into several.")
        place, is_a_name = len(self.terms), not is_expression(term)
        if not isinstance(term, str):
            is_a_name = spelling_of(term) is not None
            self._add_spacys(place, term, is_a_name)
        elif not is_a_name:
            self._patterns[place] = TextPattern(term, self._is_stored)
        if not is_a_name:
            self._nameless.add(place)
        elif any(concept):
            self.concepts.setdefault(name_of(text_of(term)), []).append([text_of(term), label, str(concept[0])])
        if len(self._nameless) > MAX_PATTERNS:
            raise AlnerError(f"The list has over {MAX_PATTERNS} patterns, besides its names. Leave some out.")
        self.terms.append((term, label))

    def _add_spacys(self, place: int, pattern: SpacyPattern, is_a_name: bool) -> None:
        """A stored list opens without spaCy, and needs it only to match."""
        if not self._is_stored:
            require_spacy()
            if isinstance(pattern, list) and not is_a_name:
                require_valid(pattern)
        self._spacys[place] = pattern

    @cached_property
    def _ruler(self) -> Ruler:
        return Ruler(self._spacys, self.language or "en", self._is_stored)

    def _spacys_matches(self, text: str) -> list[tuple[int, int, int]]:
        try:
            return self._ruler.find(text) if self._spacys else []
        except TooManySteps:
            self._report(f"A REGEX of {self.name} has too many ways to match some words. Write it more simply.")
            return []

    @cached_property
    def _packed_terms(self) -> np.ndarray:
        return _compressed(self.terms)

    @cached_property
    def _index(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """The places of the acronyms and of the other names, by their keys; and by a first word, the most words."""
        acronyms: dict[str, int] = {}
        others: dict[str, int] = {}
        longest: dict[str, int] = {}
        for place, (term, _) in enumerate(self.terms):
            if place in self._nameless or not isinstance(term, str):
                continue
            key = _spaced(term)
            folded = _folded(key)
            if is_acronym(term):
                acronyms.setdefault(key, place)
            else:
                others.setdefault(folded, place)
            first = folded.partition(" ")[0]
            longest[first] = max(longest.get(first, 0), folded.count(" ") + 1)
        return acronyms, others, longest

    def _names_in(self, words: list[str]) -> Iterator[tuple[int, int, int]]:
        """The first token, the end and the term's place, for every occurrence of a name."""
        acronyms, others, longest = self._index
        keys = [_key_of_word(word) for word in words]
        for first, (_, head) in enumerate(keys):
            key, last, room = "", first, longest.get(head, 0)
            while room and last < len(keys):
                spaced = keys[last][0]
                room -= spaced != "-" or key.endswith("-")  # a hyphen inside a name is no word of it
                key, last = f"{key} {spaced}".replace(" - ", " ") if key else spaced, last + 1
                place = acronyms.get(key, others.get(_folded(key)))
                if place is not None:
                    yield first, last, place

    def _shown_within(self, words: list[str]) -> list[Span]:
        """The shorter names inside a hidden one. A list that lacked it would match those, and mislead with them."""
        found = outermost(
            Span(first, last, self.terms[place][1])
            for first, last, place in self._names_in(words)
            if name_of("".join(words[first:last])) not in self._hidden
        )
        renamed = self._renamed([ScoredSpan(*span, 1.0) for span in found])
        return [Span(start, end, label) for start, end, label, _ in renamed]

    def _patterns_in(self, sentence: Sentence) -> Iterator[tuple[int, int, int]]:
        """As `_names_in`."""
        for place, pattern in self._patterns.items():
            try:
                yield from ((first, last, place) for first, last in pattern.find(sentence))
            except TooManySteps:
                self._report(
                    f"The pattern {self.terms[place][0]!s:.100} of {self.name} has too many ways to match some "
                    "sentences, and marks nothing in those. Write it with fewer back-references, or smaller counts."
                )


def name_of(mention: str) -> str:
    """Give a mention without its white space and letter case, so that all spellings that a list matches are equal."""
    return "".join(_folded(_spaced(mention)).split())


def text_of(term: Term) -> str:
    """Give a term for people to read: the name that it spells out, or else the pattern itself."""
    if isinstance(term, str):
        return term
    return " ".join(spelt[1]) if (spelt := spelling_of(term)) else json.dumps(term, ensure_ascii=False)


def _compressed(values: object) -> np.ndarray:
    return np.frombuffer(zlib.compress(json.dumps(values).encode(), 1), dtype=np.uint8)


def _decompressed(array: np.ndarray) -> Any:
    return json.loads(zlib.decompress(array.tobytes()))


def _spaced(text: str) -> str:
    """With one space between all words and punctuation marks, each character in its usual form, and no inner hyphen."""
    usual = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_USUAL_MARKS)
    return " ".join(words_of(usual)).replace(" - ", " ")


def _folded(text: str) -> str:
    """Without letter case. Turkish has two letters i, whose capitals other languages confuse, so those are one."""
    return text.casefold() if text.isascii() else text.casefold().replace("i\u0307", "i").replace("ı", "i")


@lru_cache(maxsize=1 << 17)
def _key_of_word(word: str) -> tuple[str, str]:
    """A token as it is compared with names, and its first piece without letter case."""
    spaced = _spaced(word)
    return spaced, _folded(spaced.partition(" ")[0])
