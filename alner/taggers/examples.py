"""Labelled sentences, as a tagger is fitted on them."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from alner.arrays import Bools, Floats, Ints
from alner.corpus import Corpus, Span, Tagset, Words
from alner.corpus.alignment import align, covered, outermost, split_at
from alner.corpus.document import Kind, Range, Sentence, words_at
from alner.corpus.nesting import innermost, nested
from alner.corpus.schemes import PLAIN
from alner.errors import AlnerError
from alner.labels import Scope

if TYPE_CHECKING:
    from alner.taggers.base import Tagger

_LEAST_NESTED = 0.01  # of the spans. Fewer are slips in a flat corpus, and not worth twice the work.


@dataclass(frozen=True)
class Example:
    """One sentence with its labels, which may be partial.

    Attributes:
        words: Its tokens.
        spans: Its spans, counted in tokens. They do not overlap: of spans that nest, these are the outermost.
        asked: For each token, whether it was labelled. One that was asked about and is in no span is no entity.
        known: The types that were looked for, or None for every type.
        weight: How much it counts in the loss: 2 is as if it were there twice, and 0 as if it were left out.
        source: Where its labels came from, such as `person` or `self_tagged`.
        also_known: For labels that several people gave: some of the asked tokens, and the types that were looked for
            in those, if that is more than `known`.
        nested: The spans inside those, counted in tokens.
        is_flat: Whether nobody could mark a span inside another, so that the labels are no evidence against one.

    Raises:
        AlnerError: If `weight` is negative or not finite.
    """

    words: list[str]
    spans: list[Span]
    asked: Bools
    known: frozenset[str] | None = None
    weight: float = 1.0
    source: str = "person"
    also_known: tuple[tuple[Bools, frozenset[str] | None], ...] = ()
    nested: Sequence[Span] = ()
    is_flat: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.weight < math.inf:
            raise AlnerError(f"`weight` is {self.weight}. It must be a finite number of at least 0.")

    @classmethod
    def of(
        cls,
        sentence: Sentence,
        spans: Iterable[Span],
        unlabelled: Iterable[Range],
        known: Iterable[str] | None = None,
        *,
        weight: float = 1.0,
        source: str = "person",
        scope: Iterable[Scope] = (),
        is_flat: bool = False,
    ) -> Example:
        """Make an example from labels that count in characters. A token is split where a span ends inside it.

        Of two spans that cross, only the longer is learnt. Where the other one reaches beyond it, the tokens count as
        not asked, and are never learnt as being outside every span.

        Args:
            sentence: The sentence. Its own spans play no part.
            spans: The spans, counted from the sentence's start.
            unlabelled: The ranges that nobody was asked about.
            known: The types that were looked for, or None for every type.
            weight: How much the example counts.
            source: Where its labels came from.
            scope: The types that were looked for in each range, if that is more than `known` in some.
            is_flat: Whether nobody could mark a span inside another.
        """
        marked = list(spans)
        tokens, kept = align(sentence.tokens, marked)
        inner = nested(marked) if len(kept) < len(marked) else []
        if inner:
            tokens, kept = align(split_at(tokens, inner), marked)
            inner = [each for span in inner for each in align(tokens, [span])[1]]
        asked = ~covered(tokens, unlabelled)
        if len(kept) < len(marked):
            in_dropped_span = covered(tokens, [(span.start, span.end) for span in marked])
            for span in kept:
                in_dropped_span[span.start : span.end] = False
            asked &= ~in_dropped_span
        known_types = None if known is None else frozenset(known)
        words = list(map(sys.intern, words_at(sentence.text, tokens)))  # so that a common word is in memory once
        also_known = tuple(
            (asked & (start <= tokens[:, 0]) & (tokens[:, 1] <= end), types)
            for start, end, types in scope
            if types != known_types
        )
        return cls(words, kept, asked, known_types, weight, source, also_known, tuple(inner), is_flat)

    @property
    def all_spans(self) -> list[Span]:
        """The outermost spans, and then those inside them."""
        return [*self.spans, *self.nested]

    def with_types(self, types: Collection[str]) -> Example:
        """Give it without the spans of any other types, whose tokens then count as being outside."""
        kept = [span for span in self.all_spans if span.label in types]
        return replace(self, spans=outermost(kept), nested=nested(kept))

    def tokens_in(self, sentence: Sentence) -> Ints:
        """Give its tokens in its sentence's text. They are more than the sentence's if a span ends inside one."""
        if len(self.words) == len(sentence):
            return sentence.tokens
        ranges = [(0, 0)]
        for word in self.words:
            start = sentence.text.index(word, ranges[-1][1])
            ranges.append((start, start + len(word)))
        return np.array(ranges[1:])

    def innermost(self, types: Collection[str]) -> Example:
        """Give the flat example of its innermost spans, for a tagger with these types.

        If it is flat, or was labelled before one of the types came, a span of several tokens may hold one that nobody
        could mark. Its tokens are then left open.
        """
        spans = innermost(self.all_spans) if self.nested else self.spans
        if not self.is_flat and (self.known is None or self.known.issuperset(types)):
            return replace(self, spans=spans, nested=()) if self.nested else self
        asked = self.asked.copy()
        doubtful = [span for span in spans if span.end - span.start > 1 and span not in self.nested]
        for start, end, _ in doubtful:
            asked[start:end] = False
        spans = [span for span in spans if span not in doubtful]
        also_known = tuple((tokens & asked, known) for tokens, known in self.also_known)
        return replace(self, spans=spans, asked=asked, also_known=also_known, nested=())


@dataclass(frozen=True)
class Examples:
    """A training set, with the views of it that a `fit` needs.

    Attributes:
        items: The examples.
        kind: `spans`, or `tags` for one tag on every token.
        more_types: Types that get tags though they may not occur here.
        initial: A fitted tagger to build on, which is never changed. Every tagger gets tags for its types, and one
            that `can_build_on` it also keeps what it knows.
        nesting: Whether a tagger is to learn spans inside others. None is if some occur here, or `initial` finds them.

    Raises:
        AlnerError: If `initial` is not fitted, or was fitted on the other `kind` of labels.
    """

    items: Sequence[Example]
    kind: Kind = "spans"
    more_types: tuple[str, ...] = ()
    initial: Tagger | None = None
    nesting: bool | None = None

    def __post_init__(self) -> None:
        if self.initial is None:
            return
        if not self.initial.is_fitted:
            raise AlnerError("`initial` has not been fitted. Give a fitted tagger, such as one from load_model().")
        if self.initial.kind != self.kind:
            raise AlnerError(
                f"`initial` finds {self.initial.kind}, but the labels are {self.kind}. Give another model."
            )

    @classmethod
    def of(cls, corpus: Corpus) -> Examples:
        """Make an example of each sentence of a labelled corpus, except for those that were labelled for an audit."""
        kept = (sentence for sentence in corpus if not sentence.document.provenance.audit)
        items = [
            Example.of(s, s.spans, s.unlabelled, s.document.known_types, is_flat=s.document.provenance.flat)
            for s in kept
        ]
        return cls(items, corpus.kind)

    @cached_property
    def words(self) -> Words:
        """The tokens of all examples, as flat arrays."""
        return Words.of(example.words for example in self.items)

    @cached_property
    def weights(self) -> Floats:
        """Each example's weight."""
        return np.array([example.weight for example in self.items], dtype=np.float64)

    @property
    def token_weights(self) -> Floats:
        """For each token of `words`, the weight of its example."""
        return np.repeat(self.weights, self.words.lengths)

    @property
    def types(self) -> tuple[str, ...]:
        """The types that occur, with `more_types` and those of `initial`, in alphabetical order."""
        occurring = {span.label for example in self.items for span in example.all_spans}
        inherited = () if self.initial is None else self.initial.fitted_tagset.types
        return tuple(sorted(occurring.union(self.more_types, inherited)))

    @property
    def nests(self) -> bool:
        """Whether a tagger is to learn spans inside others."""
        if self.nesting is not None:
            return self.nesting
        inside = sum(len(example.nested) for example in self.items)
        spans = sum(len(example.spans) for example in self.items if not example.is_flat)
        return inside > _LEAST_NESTED * spans or bool(self.initial and self.initial.inner_view)

    def views(self) -> list[Examples]:
        """Give the flat examples of the outermost spans; and if they nest, those of the innermost, with like tags."""
        if not self.nests:
            return [self]
        types = self.types
        outer = replace(self, more_types=types, nesting=False)
        initial = self.initial and (self.initial.inner_view or self.initial)
        return [outer, replace(outer, items=[example.innermost(types) for example in self.items], initial=initial)]

    @property
    def peoples(self) -> list[Example]:
        """The examples whose labels are not a hint's or a model's."""
        return [example for example in self.items if example.source not in ("hint", "model")]

    def amounts(self) -> dict[str, Any]:
        """Count the `sentences`, the `tokens` and each type's `spans`, but not a hint's or a model's labels."""
        peoples = self.peoples
        spans = Counter(span.label for example in peoples for span in example.all_spans)
        tokens = sum(len(example.words) for example in peoples)
        return {"sentences": len(peoples), "tokens": tokens, "spans": dict(sorted(spans.items()))}

    def take(self, rows: Iterable[int]) -> Examples:
        """Return the examples in these rows. They keep `initial` and the types of all, and so give the same tags."""
        return replace(self, items=[self.items[row] for row in rows], more_types=self.types, nesting=self.nests)

    def with_positive_weight(self) -> Examples:
        """Return them without those whose weight is 0."""
        if self.weights.all():
            return self
        return replace(self, items=[example for example in self.items if example.weight])

    def unweighted(self) -> Examples:
        """Return them with repeats in place of weights, for a tagger that knows nothing of weights.

        Each example is there as many times as its rounded weight, and has the weight 1. What rounding leaves over is
        carried on to the next, so that of ten examples with the weight 0.3, three are kept rather than none.
        """
        if (self.weights == 1).all():
            return self
        positive = self.with_positive_weight()
        fractions, wholes = np.modf(positive.weights)
        counts = wholes + np.diff(np.floor(fractions.cumsum() + 0.5), prepend=0)
        if len(counts) and not counts.any():
            counts[fractions.argmax()] = 1
        plain = [replace(example, weight=1.0) for example in positive.items]
        rows = [row for repeat in range(int(counts.max(initial=0))) for row in np.flatnonzero(counts > repeat)]
        return replace(self, items=[plain[row] for row in rows], more_types=positive.types, nesting=positive.nests)

    def tagset(self, scheme: str, transitions: bool = True) -> Tagset:
        """Return the tags for `types`, and for no other: a type that was never seen cannot be learnt.

        Args:
            scheme: `BIOES` or `IOB2`. It plays no part if `kind` is `tags`.
            transitions: Whether a token's tag depends on its neighbours' tags.
        """
        return Tagset(self.types, PLAIN if self.kind == "tags" else scheme, transitions)

    def allowed(self, tagset: Tagset) -> Bools:
        """Return which tags the labels leave open: a row for each token of `words`, and a column for each tag."""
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
        for example, shift in zip(self.items, offsets.tolist(), strict=False):
            for tokens, known in example.also_known:
                allowed[shift : shift + len(tokens)] &= tagset.allowed(example.spans, tokens, known)
        return allowed

    def single_tags(self, tagset: Tagset) -> Ints:
        """Return each token's place in `tagset.tags`, or -1 for a token that the labels leave several tags."""
        allowed = self.allowed(tagset)
        return np.where(allowed.sum(1) == 1, allowed.argmax(1), -1)
