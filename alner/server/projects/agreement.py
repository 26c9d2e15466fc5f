"""How far annotators agree, on the items that several of them answered."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus import Span
from alner.corpus.alignment import token_tags
from alner.corpus.document import tokens_touching
from alner.metrics.agreement import kappa
from alner.server.projects import items, labels, views
from alner.server.projects.answering import last_of_each
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project
from alner.server.store.texts import Placed

_MAX_SHOWN = 50


@dataclass
class _Pair:
    counts: Counter[str] = field(default_factory=Counter)
    tags: list[np.ndarray] = field(default_factory=list)

    def add(self, tokens: Ints, one: set[Span], other: set[Span]) -> None:
        """Relaxed, a span counts if the other person has one of its type that overlaps it."""
        near = sum(_is_near(span, theirs) for own, theirs in ((one, other), (other, one)) for span in own)
        self.counts.update(items=1, spans=len(one) + len(other), strict=2 * len(one & other), relaxed=near)
        self.tags.append(np.array([[tag[2:] for tag in token_tags(tokens, spans)] for spans in (one, other)]))

    def scores(self) -> dict[str, Any]:
        f1 = {
            name: self.counts[name] / self.counts["spans"] if self.counts["spans"] else None
            for name in ("strict", "relaxed")
        }
        return {"items": self.counts["items"], **f1, "kappa": kappa(*np.concatenate(self.tags, axis=1))}


def agreement(site: Site, project: Project) -> dict[str, Any]:
    """For each pair of people, span F1 and Cohen's kappa on the tokens' types; and the first disagreements."""
    pairs: dict[tuple[str, str], _Pair] = defaultdict(_Pair)
    shown, unsettled = [], 0
    for (placed, item, holding), answers in _shared(site, project):
        differs, document = False, placed.document
        for one, other in combinations(answers, 2):
            start, end, types = max(one.start, other.start), min(one.end, other.end), {*one.types} & {*other.types}
            first, second = (_comparable(project, answer, start, end, types) for answer in (one, other))
            pairs[one.user, other.user].add(
                document.tokens[slice(*tokens_touching(document.tokens, start, end))], first, second
            )
            differs |= first != second
        if differs and not (holding and holding.status == "settled"):
            unsettled += 1
            if unsettled <= _MAX_SHOWN:
                versions = [_version(project, placed, item, answer) for answer in answers]
                text = document.text[item.start : item.end]
                shown.append({"item": item.number, "document": document.id, "text": text, "versions": versions})
    scores = [{"people": people, **pair.scores()} for people, pair in sorted(pairs.items())]
    return {"pairs": scores, "unsettled": unsettled, "disagreements": shown}


def _shared(site: Site, project: Project) -> Iterator[tuple[labels.Labelled, list[Answer]]]:
    """A settlement is no opinion of its own, and does not hide the one that its author gave before."""
    for labelled in labels.in_order(site, project, Item.answered > 1):
        with site.reading() as db:
            given = [a for a in views.answers_to(db, labelled.item) if a.user and a.status != "settled"]
        yield labelled, sorted(last_of_each(given), key=lambda answer: answer.user)


def _version(project: Project, placed: Placed, item: Item, answer: Answer) -> dict[str, Any]:
    breaks = [at - item.start for at in views.breaks_of(placed, answer, item.start, item.end)]
    spans = views.shown(project, answer.all_spans, item.start)
    return {"user": answer.user, "comment": answer.comment, "spans": spans, "breaks": breaks}


def _comparable(project: Project, answer: Answer, start: int, end: int, types: set[int]) -> set[Span]:
    """Without self-tags, on which any two would agree."""
    return {
        *items.named(project, [span for span in answer.spans if span[0] < end and start < span[1] and span[2] in types])
    }


def _is_near(span: Span, others: set[Span]) -> bool:
    return any(other.label == span.label and other.start < span.end and span.start < other.end for other in others)
