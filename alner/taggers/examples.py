"""Labelled sentences, as a tagger is fitted on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alner.arrays import Bools, Ints
from alner.corpus import Corpus, Span, Tagset, Words
from alner.corpus.alignment import align, covered
from alner.corpus.document import Kind, Range, Sentence, words_at
from alner.corpus.schemes import PLAIN


@dataclass(frozen=True)
class Example:
    words: list[str]
    spans: list[Span]
    """In tokens, and without overlap."""
    asked: Bools
    known: frozenset[str] | None = None
    """The types that were looked for. None is every type."""

    @classmethod
    def of(
        cls, sentence: Sentence, spans: Iterable[Span], unlabelled: Iterable[Range], known: Iterable[str] | None = None
    ) -> Example:
        tokens, flat = align(sentence.tokens, spans)
        known = None if known is None else frozenset(known)
        return cls(words_at(sentence.text, tokens), flat, ~covered(tokens, unlabelled), known)


@dataclass(frozen=True)
class Examples:
    items: Sequence[Example]
    kind: Kind = "spans"
    more_types: tuple[str, ...] = ()
    """Types that get tags though they may not occur here."""

    @classmethod
    def of(cls, corpus: Corpus) -> Examples:
        kept = (sentence for sentence in corpus if not sentence.document.meta.get("audit"))
        items = [Example.of(s, s.spans, s.unlabelled, s.document.meta.get("known_types")) for s in kept]
        return cls(items, corpus.kind)

    @cached_property
    def words(self) -> Words:
        return Words.of(example.words for example in self.items)

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(sorted({span.label for example in self.items for span in example.spans}.union(self.more_types)))

    def take(self, rows: Iterable[int]) -> Examples:
        """Some of them, for a model with the tags of all."""
        return Examples([self.items[row] for row in rows], self.kind, self.types)

    def tagset(self, scheme: str, transitions: bool = True) -> Tagset:
        """Tags for the types that occur, and for no other: a type that was never seen cannot be learnt."""
        return Tagset(self.types, PLAIN if self.kind == "tags" else scheme, transitions)

    def allowed(self, tagset: Tagset) -> Bools:
        """[T, K] The tags that the labels leave open."""
        offsets: Ints = self.words.offsets
        spans = [
            Span(shift + start, shift + end, label)
            for example, shift in zip(self.items, offsets.tolist(), strict=False)
            for start, end, label in example.spans
        ]
        asked = np.concatenate([example.asked for example in self.items])
        allowed = np.ones((len(asked), len(tagset)), dtype=bool)
        for known in {example.known for example in self.items}:
            members = np.repeat([example.known == known for example in self.items], self.words.lengths)
            allowed &= tagset.allowed(spans, asked & members, known)
        return allowed

    def single_tags(self, tagset: Tagset) -> Ints:
        """[T] Each token's tag, or -1 if the labels leave it several."""
        allowed = self.allowed(tagset)
        return np.where(allowed.sum(1) == 1, allowed.argmax(1), -1)
