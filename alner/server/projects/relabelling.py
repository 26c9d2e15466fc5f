"""Changing the spans that a search has found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.projects import adjudicating, passages
from alner.server.projects.adjudicating import overlap
from alner.server.projects.changes import Changing
from alner.server.projects.managing import place_of_type
from alner.server.projects.settings import Name, Strict
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project, StoredSpans

OVERTAKEN = "a newer answer has changed its item"
OVERLAPS = "it would overlap another span"
NOT_THERE = "it is no span of that item"
UNCHANGED = "it is so already"


class Hit(BaseModel):
    """A hit of a search, as it was given. Its other fields are ignored."""

    item: int = Field(ge=0, lt=1 << 31)
    answer: int | None = Field(ge=0, lt=1 << 31)
    start: int = Field(ge=0, lt=1 << 31)
    end: int = Field(ge=0, lt=1 << 31)
    type_id: int | None = Field(default=None, ge=0, lt=1 << 31)


class Relabelling(Strict):
    """One change to some hits."""

    action: Literal["retype", "remove", "mark"]
    """`mark` makes spans of unmarked occurrences."""
    type: Name | None = None
    """The new type, for `retype` and `mark`."""
    hits: list[Hit] = Field(min_length=1)
    preview: bool = False
    """Say what would happen, and change nothing."""

    @model_validator(mode="after")
    def _has_its_type(self) -> Self:
        if (self.type is None) != (self.action == "remove"):
            raise ValueError("retype and mark need a `type`, and remove takes none")
        return self


def relabel(site: Site, project_id: int, by: str, wanted: Relabelling) -> dict[str, Any]:
    """Change the hits in every answer to their items, so that annotators who agreed still do.

    Returns:
        The number of spans `changed`; the hits that were `left_out`, each by its `index` and with its `reason`; and
        the number of the `change`, if one was made.
    """
    by_item: defaultdict[int, list[tuple[int, Hit]]] = defaultdict(list)
    for index, hit in enumerate(wanted.hits):
        by_item[hit.item].append((index, hit))
    reasons: dict[int, str | None] = dict.fromkeys(range(len(wanted.hits)), OVERTAKEN)
    with site.changing(project_id) as (db, project):
        type_id = None if wanted.type is None else place_of_type(project, wanted.type)
        amended: list[tuple[Answer, dict[str, Any]]] = []
        for batch in passages.batches_of(db, project, by_item):
            answers = passages.by_item(passages.answers_to(db, project, [item.number for item in batch]))
            for item in batch:
                versions = [_Version(answer) for answer in adjudicating.ranked(answers[item.number])]
                for index, hit in by_item[item.number]:
                    reasons[index] = _apply(item, versions, hit, wanted.action, type_id)
                amended += [(each.answer, each.labels()) for each in versions if each.is_changed]
        changed = sum(reason is None for reason in reasons.values())
        number = (
            None if wanted.preview or not changed else _record(db, project, by, amended, _in_words(wanted, changed))
        )
    left_out = [{"index": index, "reason": reason} for index, reason in reasons.items() if reason]
    return {"changed": changed, "left_out": left_out, "change": number}


def with_spans(answer: Answer, spans: StoredSpans) -> dict[str, Any]:
    """The fields of an answer whose spans, self-tags too, have become these. What has changed counts as asked."""
    before = answer.all_spans
    changed = [span for span in (*spans, *before) if (span in spans) != (span in before)]
    self_tags = [span for span in answer.self_tags or () if span in spans]
    own = sorted(span for span in spans if span not in self_tags)
    return {
        "spans": own,
        "self_tags": None if answer.self_tags is None else self_tags,
        "kept_suggestions": [span for span in answer.kept_suggestions or () if span in own] or None,
        "asked": None if answer.asked is None else sorted([*map(list, answer.asked), *(span[:2] for span in changed)]),
        "types": sorted({*answer.types, *(span[2] for span in own)}),
    }


def versions_of(db: Session, project: Project, holds: Answer) -> list[Answer]:
    """The answers that stand for just the same text as this one, itself among them."""
    standing = adjudicating.ranked(passages.answers_to(db, project, [holds.item]))
    return [answer for answer in standing if answer.extent == holds.extent]


class _Version:
    """One answer's spans while they are changed."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.spans = answer.all_spans

    @property
    def is_changed(self) -> bool:
        return sorted(self.spans) != sorted(self.answer.all_spans)

    def labels(self) -> dict[str, Any]:
        return with_spans(self.answer, self.spans)

    def change(self, hit: Hit, action: str, type_id: int | None) -> str | None:
        """Make the change, or say why not."""
        old = [hit.start, hit.end, hit.type_id]
        new = [] if type_id is None else [[hit.start, hit.end, type_id]]
        if action == "mark":
            if not self.answer.start <= hit.start < hit.end <= self.answer.end:
                return NOT_THERE
            if any(overlap(span, new[0]) for span in self.spans):
                return UNCHANGED if new[0] in self.spans else OVERLAPS
        elif old not in self.spans:
            return NOT_THERE
        elif [old] == new:
            return UNCHANGED
        self.spans = [span for span in self.spans if span != old and span not in new] + new
        return None


def _apply(item: Item, versions: Sequence[_Version], hit: Hit, action: str, type_id: int | None) -> str | None:
    holds = next((version for version in versions if version.answer.number == item.answer), None)
    if holds is None or hit.answer != item.answer:
        return OVERTAKEN
    if reason := holds.change(hit, action, type_id):
        return reason
    for version in versions:
        if version is not holds:
            version.change(hit, action, type_id)
    return None


def _record(db: Session, project: Project, by: str, amended: list[tuple[Answer, dict[str, Any]]], what: str) -> int:
    changing = Changing(db, project, by)
    for answer, labels in amended:
        changing.amend(answer, **labels)
    return changing.finish(what).number


def _in_words(wanted: Relabelling, changed: int) -> str:
    spans = counted(changed, "span")
    words = {"retype": f"gave {spans} the type {wanted.type}", "mark": f"marked {spans} as {wanted.type}"}
    return words.get(wanted.action, f"removed {spans}")
