"""How far annotators agree, on the items that several of them answered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus import Span
from alner.corpus.alignment import complement, token_tags
from alner.corpus.document import Range, tokens_touching
from alner.metrics.agreement import kappa
from alner.server.projects import adjudicating, items, labels, passages, versions, views
from alner.server.projects.adjudicating import overlap
from alner.server.projects.passages import Passage
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project

_MAX_SHOWN = 50  # disagreements
_BATCH = 200  # items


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
        self.tags.append(np.array([[tag[2:] for tag in token_tags(tokens, spans)] for spans in (one, other)]))

    def scores(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "strict": self.strict / self.spans if self.spans else None,
            "relaxed": self.relaxed / self.spans if self.spans else None,
            "kappa": kappa(*np.concatenate(self.tags, axis=1)),
        }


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
        people = _people(passage)
        opinions = {person: versions.opinion_of(passage, person) for person in people}
        differs = False
        for one, other in combinations(people, 2):
            if not (read := _read_by_both(passage, opinions[one], opinions[other])):
                continue
            tokens, ones, others = _comparable(project, passage, read, opinions[one], opinions[other])
            pairs[one, other].add(tokens, ones, others)
            differs |= ones != others
        if differs and not passage.is_settled(passage.item):
            unsettled += 1
            if unsettled <= _MAX_SHOWN:
                disagreements.append(_disagreement(project, passage, opinions))
    scores = [{"people": people, **pair.scores()} for people, pair in sorted(pairs.items())]
    return {"pairs": scores, "unsettled": unsettled, "disagreements": disagreements}


def _shared(site: Site, project: Project) -> Iterator[Passage]:
    """The items that several people have finished, or that may have taken in such an item, with their answers."""
    shared = labels.in_order(site, project, (Item.answered > 1) | Item.before_join.is_not(None))
    while batch := list(islice(shared, _BATCH)):
        with site.reading() as db:
            answers = passages.answers_to(db, project, [item.number for _, item, _ in batch])
            by_item = passages.by_item(answers)
            found = [
                Passage(placed, item, item.extent, [item], by_item[item.number])
                if item.join_group is None
                else passages.load(db, project, item)
                for placed, item, _ in batch
            ]
        yield from found


def _people(passage: Passage) -> list[str]:
    """The item's annotators, and those of each item that it has taken in and that several people had finished."""
    item = passage.item
    shared = {other.number for other in passage.items if other.answered > 1 and overlap(other.extent, item.extent)}
    given = (answer for answer in passage.answers if answer.item == item.number or answer.item in shared)
    return sorted({answer.user for answer in adjudicating.opinions(given)})


def _read_by_both(passage: Passage, one: list[Answer], other: list[Answer]) -> tuple[Range, ...]:
    """The stretches of the item's text that two people's answers both cover."""
    start, end = passage.item.extent
    return complement([(0, start), *_outside(one, end), *_outside(other, end)], end)


def _comparable(
    project: Project, passage: Passage, read: tuple[Range, ...], one: list[Answer], other: list[Answer]
) -> tuple[Ints, set[Span], set[Span]]:
    """The tokens that both people have `read`, and each one's spans there, of the types that both looked for.

    Self-tags are left out, since any two people would agree on them.
    """
    types = set.intersection(*(set(answer.types) for answer in (*one, *other)))
    all_tokens = passage.placed.document.tokens
    tokens = np.concatenate([all_tokens[slice(*tokens_touching(all_tokens, *stretch))] for stretch in read])

    def spans_of(answers: list[Answer]) -> set[Span]:
        version = versions.overlay(passage, answers)
        said = (span for span, origin in zip(version.spans, version.origins, strict=True) if origin != "self_tag")
        shared = [span for span in said if span[2] in types and any(overlap(span, stretch) for stretch in read)]
        return set(items.named(project, shared))

    return tokens, spans_of(one), spans_of(other)


def _outside(answers: list[Answer], end: int) -> tuple[Range, ...]:
    return complement([answer.extent for answer in answers], end)


def _disagreement(project: Project, passage: Passage, opinions: dict[str, list[Answer]]) -> dict[str, Any]:
    """Where a person has not read all of a joined item, their version has the labels that hold."""
    item, document = passage.item, passage.placed.document
    holds = passage.labels_of(item)
    shown = []
    for person, answers in opinions.items():
        version = versions.overlay(passage, [*answers, holds] if holds else answers)
        type_ids = sorted({*answers[0].types, *(span[2] for span in version.spans)}.intersection(project.type_ids))
        shown.append(
            {
                "user": person,
                "comment": answers[0].comment,
                "spans": views.shown(project, version.spans, item.start),
                "breaks": [at - item.start for at in version.breaks],
                "types": [project.type_names[type_id] for type_id in type_ids],
                "type_ids": type_ids,
            }
        )
    return {
        "item": item.number,
        "revision": passage.revision,
        "document": document.id,
        "text": document.text[item.start : item.end],
        "versions": shown,
    }


def _count_near(spans: set[Span], others: set[Span]) -> int:
    return sum(any(other.label == span.label and overlap(span[:2], other[:2]) for other in others) for span in spans)
