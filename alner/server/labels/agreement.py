"""How far annotators agree, on the items that several of them answered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus import Span
from alner.corpus.alignment import complement, outermost, token_tags
from alner.corpus.document import Range, tokens_touching
from alner.corpus.nesting import innermost, nested
from alner.labels import Statement, overlap, overlay
from alner.metrics.agreement import kappa
from alner.server.store import record, texts
from alner.server.store.inserting import batched
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project
from alner.server.work import items, versions, views
from alner.server.work.passages import Passage

_MAX_SHOWN = 50  # disagreements
_BATCH = 200  # documents


@dataclass
class _Pair:
    """What two people have in common, over the items that both answered."""

    items: int = 0
    spans: int = 0
    strict: int = 0
    """The spans that the other person has too."""
    relaxed: int = 0
    """The spans for which the other person has one of the same type that overlaps."""
    tags: list[np.ndarray] = field(default_factory=list)

    def add(self, tokens: Ints, one: set[Span], other: set[Span]) -> None:
        self.items += 1
        self.spans += len(one) + len(other)
        self.strict += 2 * len(one & other)
        self.relaxed += _count_near(one, other) + _count_near(other, one)
        self.tags.append(np.array([_types_of_tokens(tokens, spans) for spans in (one, other)]))

    def scores(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "strict": self.strict / self.spans if self.spans else None,
            "relaxed": self.relaxed / self.spans if self.spans else None,
            "kappa": kappa(*np.concatenate(self.tags, axis=1)),
        }


def _types_of_tokens(tokens: Ints, spans: set[Span]) -> list[str]:
    """Each token's type, with that of any span which is nested there."""
    views = zip(token_tags(tokens, spans), token_tags(tokens, innermost(nested(spans))), strict=True)
    return [f"{outer[2:]}\n{inner[2:]}" for outer, inner in views]


def agreement(site: Site, project: Project) -> dict[str, Any]:
    """Compare the annotators' answers to the items that they share.

    Returns:
        `pairs`: for each two people, strict and relaxed span F1, and Cohen's kappa on the tokens' types.
        `unsettled`: the number of items on which people differ, and that no lead has settled.
        `disagreements`: the first of those, each with every person's version of its whole text.
    """
    pairs: dict[tuple[str, str], _Pair] = defaultdict(_Pair)
    disagreements = []
    unsettled = 0
    for passage in _shared(site, project):
        opinions = _opinions(passage)
        differs = False
        for one, other in combinations(opinions, 2):
            if not (read := _read_by_both(passage, opinions[one], opinions[other])):
                continue
            tokens, ones, others = _comparable(project, passage, read, opinions[one], opinions[other])
            pairs[one, other].add(tokens, ones, others)
            differs |= ones != others
        if differs and not passage.part.is_settled:
            unsettled += 1
            if unsettled <= _MAX_SHOWN:
                disagreements.append(_disagreement(project, passage, opinions))
    scores = [{"people": people, **pair.scores()} for people, pair in sorted(pairs.items())]
    return {"pairs": scores, "unsettled": unsettled, "disagreements": disagreements}


def _shared(site: Site, project: Project) -> Iterator[Passage]:
    """The passages about whose text several people have answered."""
    with site.reading() as db:
        shared = items.current(project).where(Item.answered > 1).with_only_columns(Item.document_row).distinct()
        rows = sorted(db.scalars(shared))
    for batch in batched(rows, _BATCH):
        with site.reading() as db:
            placed = None
            for stretch in record.stretches_in(db, project, batch):
                if all(item.answered < 2 for item in stretch.items):
                    continue
                if placed is None or placed.row != stretch.document_row:
                    placed = texts.document_at(db, project.id, stretch.document_row, even_if_out=True)
                yield from (Passage(placed, item, stretch) for item in stretch.items if item.state != "merged")


def _opinions(passage: Passage) -> dict[str, list[Statement]]:
    """By name, what each of a passage's annotators has said about it, the strongest first.

    Those are the people who answered its item, and an item that it has taken in if several did.
    """
    compared = {passage.item.number}
    for item in passage.part.items:
        if len({each.author for each in passage.answers_to(item) if each.status != "draft"}) > 1:
            compared.add(item.number)
    found = {}
    for person in sorted({each.author for each in passage.stretch.statements} - {""}):
        said = [
            each
            for each in versions.opinions(passage.stretch.statements, person)
            if overlap(each.extent, passage.extent)
        ]
        if any(each.question in compared for each in said):
            found[person] = said
    return found


def _read_by_both(passage: Passage, one: list[Statement], other: list[Statement]) -> tuple[Range, ...]:
    """The stretches of the passage's text that two people's answers both cover."""
    start, end = passage.extent
    unread = (
        gap
        for said in (one, other)
        for gap in complement([each.extent for each in said], len(passage.placed.document.text))
    )
    return complement([(0, start), *(gap for gap in unread if gap[0] < end)], end)


def _comparable(
    project: Project, passage: Passage, read: tuple[Range, ...], one: list[Statement], other: list[Statement]
) -> tuple[Ints, set[Span], set[Span]]:
    """The tokens that both people have `read`, and each one's spans there, of the types that both looked for.

    Self-tags are left out, since any two people would agree on them. So are inner spans, unless both could mark them.
    """
    as_said = ([replace(each, overruled=()) for each in said] for said in (one, other))
    both = [holding.labels for said in as_said if (holding := overlay(said, passage.extent))]
    types = frozenset.intersection(*(each.labels.types or frozenset() for each in (*one, *other)))
    all_tokens = passage.placed.document.tokens
    tokens = np.concatenate([all_tokens[slice(*tokens_touching(all_tokens, *stretch))] for stretch in read])
    shared = (
        [span for span in labels.spans if span[2] in types and any(overlap(span, each) for each in read)]
        for labels in both
    )
    ones, others = (set(items.named(project, spans)) for spans in shared)
    if project.nests and not all(passage.stretch.answer(each).may_nest for each in (*one, *other)):
        return tokens, set(outermost(ones)), set(outermost(others))
    return tokens, ones, others


def _disagreement(project: Project, passage: Passage, opinions: dict[str, list[Statement]]) -> dict[str, Any]:
    """Where a person has not read all of a joined passage, their version has the labels that hold."""
    document, holds = passage.placed.document, passage.part.holding
    start, end = passage.extent
    shown = []
    for person, said in opinions.items():
        version = versions.version(passage, [*versions.as_layers(said), *filter(None, [holds])])
        type_ids = sorted({*(said[0].labels.types or ()), *(span[2] for span in version.origins)})
        shown.append(
            {
                "user": person,
                "comment": passage.stretch.answer(said[0]).comment,
                "spans": views.shown(project, version.origins, start),
                "breaks": [at - start for at in version.breaks],
                "types": [project.type_names[type_id] for type_id in type_ids],
                "type_ids": type_ids,
            }
        )
    about = {"item": passage.item.number, "revision": passage.revision, "document": document.id}
    return about | {"text": document.text[start:end], "versions": shown}


def _count_near(spans: set[Span], others: set[Span]) -> int:
    return sum(any(other.label == span.label and overlap(span[:2], other[:2]) for other in others) for span in spans)
