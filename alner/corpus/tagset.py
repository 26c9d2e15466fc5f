"""The tags of a model, which of them may follow which, and labels as constraints on them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from alner.arrays import Bools, Ints, row_of_item
from alner.corpus.document import Span
from alner.corpus.schemes import OUTSIDE, PLAIN, PREFIXES, Tag, to_tags
from alner.errors import AlnerError, require_choice

MODEL_SCHEMES = ("IOB2", "BIOES", PLAIN)


@dataclass(frozen=True)
class Tagset:
    """The tags that a model chooses among. K is their number.

    Attributes:
        types: The entity types, or the plain tags.
        scheme: How spans become tags: `BIOES` or `IOB2`; or `plain` for one tag on every token.
    """

    types: tuple[str, ...]
    scheme: str = "BIOES"
    transitions: bool = True
    """If not, the tokens' tags are independent. That needs a tag on every token."""

    def __post_init__(self) -> None:
        require_choice("A model's tag scheme", self.scheme, MODEL_SCHEMES)
        if not self.transitions and self.scheme != PLAIN:
            raise AlnerError("Spans need transitions between their tags. Set `transitions` to true.")

    @cached_property
    def tags(self) -> list[Tag]:
        """Each tag's role and label, in the order of a posterior's columns. For spans, the first is O."""
        if self.scheme == PLAIN:
            return [Tag("S", label) for label in self.types] or [Tag(OUTSIDE)]
        roles = dict.fromkeys(PREFIXES[self.scheme])
        return [Tag(OUTSIDE), *(Tag(role, label) for label in self.types for role in roles)]

    @cached_property
    def names(self) -> list[str]:
        """The tags as they are written, such as `B-City`."""
        return [label if self.scheme == PLAIN else f"{role}-{label}" if label else role for role, label in self.tags]

    def __len__(self) -> int:
        return len(self.tags)

    @cached_property
    def legal(self) -> Bools:
        """Whether the column's tag may follow the row's, of shape [K + 1, K + 1]. Index K is the sentence's edge."""

        def follows(left: Tag, right: Tag) -> bool:
            if right.role in "IE":
                return left.role in "BI" and left.label == right.label
            return self.scheme == "IOB2" or left.role not in "BI"

        tags = [*self.tags, Tag(OUTSIDE)]
        return np.array([[follows(left, right) for right in tags] for left in tags])

    @cached_property
    def opens(self) -> Bools:
        """For each tag, whether it begins a span. The marginals of those that do count the mentions."""
        return np.array([tag.role in "BS" for tag in self.tags])

    def allowed(self, spans: Iterable[Span], asked: Bools, known: Collection[str] | None = None) -> Bools:
        """Return which tags a sentence's labels leave open, of shape [tokens, K]. `spans` count in tokens.

        A token in a span has one tag, and one that nobody was `asked` about has all. Any other is O, or of a type
        that was not `known` when the sentence was labelled.
        """
        allowed = np.ones((len(asked), len(self)), dtype=bool)
        if self.scheme != PLAIN:
            allowed[asked] = [not label or (known is not None and label not in known) for _, label in self.tags]
        tokens: list[int] = []
        tags: list[int] = []
        span_tags = cache(self._span_tags)
        for start, end, label in spans:
            tokens += range(start, end)
            tags += span_tags(end - start, label)
        allowed[tokens] = False
        allowed[tokens, tags] = True
        return allowed

    def spans(self, path: Ints, offsets: Ints) -> list[list[Span]]:
        """Each sentence's spans, in tokens, from the legal paths of all sentences."""
        starts, ends = self.extents(path)
        rows = row_of_item(offsets)[starts]
        spans: list[list[Span]] = [[] for _ in offsets[1:]]
        for row, start, end, tag in np.stack(
            [rows, starts - offsets[rows], ends - offsets[rows], path[starts]], 1
        ).tolist():
            spans[row].append(Span(start, end, self.tags[tag].label))
        return spans

    def extents(self, path: Ints) -> tuple[Ints, Ints]:
        """Where the spans of legal paths start and end, counted over all tokens."""
        roles = np.array([tag.role for tag in self.tags])
        inside, continues = (roles != OUTSIDE)[path], np.isin(roles, ["I", "E"])[path]
        return np.flatnonzero(inside & ~continues), np.flatnonzero(inside & ~np.append(continues[1:], False)) + 1

    def pattern(self, length: int, label: str) -> Bools:
        """Return the tags of exactly this span, and then those that the next token may have, as [length + 1, K]."""
        tags = self.allowed([Span(0, length, label)], np.zeros(length + 1, dtype=bool))
        tags[length] = [role not in "IE" for role, _ in self.tags]
        return tags

    def _span_tags(self, length: int, label: str) -> list[int]:
        return [self._index[name] for name in to_tags([Span(0, length, label)], length, self.scheme)]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}
