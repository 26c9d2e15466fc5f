"""What a list of terms looks like as it was read, for somebody to check before it is used."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from alner.corpus import Sentence
from alner.errors import counted
from alner.hints.terms import Terms, text_of

SENTENCES = 5000
"""The most that are searched."""
_SHOWN = 8  # terms


class Preview(NamedTuple):
    """A list's `size`, its `first` terms with their types, and how many of them are `matching` in some `sentences`."""

    size: int
    read_as: list[str]
    first: list[tuple[str, str]]
    matching: int
    matches: int
    sentences: int

    def __str__(self) -> str:
        lines = [f"{counted(self.size, 'term')}{''.join(f'; {each}' for each in self.read_as)}. The first are:"]
        lines += [f"  {term}{f'  ({label})' if label else ''}" for term, label in self.first]
        found = f"{self.matching:,} of them match, {counted(self.matches, 'time')}"
        return "\n".join([*lines, f"{found}, in {counted(self.sentences, 'sentence')} of the text."])


def preview(terms: Terms, sentences: Iterable[Sentence], language: str) -> Preview:
    """Show a list's first terms, and search the first of the sentences, which are in that `language`."""
    if terms.needs_spacy:
        terms.language = terms.language or language
    by_sentence = [terms.matches(sentence) for sentence in islice(sentences, SENTENCES)]
    places = [place for matches in by_sentence for *_, place in matches]
    first = [(text_of(term), label) for term, label in terms.terms[:_SHOWN]]
    return Preview(len(terms.terms), terms.read_as, first, len(set(places)), len(places), len(by_sentence))
