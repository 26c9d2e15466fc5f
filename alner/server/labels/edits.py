"""Changing the spans that a search has found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy.orm import Session

from alner.corpus.nesting import cross
from alner.errors import counted
from alner.labels import Edit, Labels, overlap
from alner.labels.merging import edit_of
from alner.server.labels import changes, documents
from alner.server.labels.changes import Proposal
from alner.server.projects.lifecycle import place_of_type
from alner.server.projects.settings import Name, Strict
from alner.server.store import projection
from alner.server.store.site import Site
from alner.server.store.tables import Project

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

    def plan(db: Session, project: Project) -> Proposal:
        type_id = None if wanted.type is None else place_of_type(project, wanted.type)
        proposal = Proposal("edit")
        reasons = dict.fromkeys(range(len(wanted.hits)), OVERTAKEN)
        for passage in documents.passages_of(db, project, by_item):
            labels = projection.labels_of(passage)
            for index, hit in by_item[passage.item]:
                edit = (
                    _edit(project, labels, hit, wanted.action, type_id) if hit.answer == passage.answer else OVERTAKEN
                )
                if isinstance(edit, str):
                    reasons[index] = edit
                    continue
                proposal.add_edit(passage.document_row, (passage.row, passage.end_row), edit)
                labels = labels.edited(edit.removed, edit.added)
                del reasons[index]
        left_out = [{"index": index, "reason": reason} for index, reason in reasons.items()]
        proposal.outcome = {"changed": len(proposal.edits), "left_out": left_out}
        proposal.what = _in_words(wanted, len(proposal.edits)) if proposal.edits else ""
        return proposal

    return changes.make(site, project_id, by, plan, wanted.preview)


def _edit(project: Project, labels: Labels, hit: Hit, action: str, type_id: int | None) -> Edit | str:
    """The edit of one hit, or why there is none. To give a self-tag its own type makes it a person's."""
    old, new = (hit.start, hit.end, hit.type_id), (hit.start, hit.end, type_id)
    spans = labels.all_spans
    if action == "mark":
        if not labels.extent[0] <= hit.start < hit.end <= labels.extent[1]:
            return NOT_THERE
        if is_in_the_way(project, spans, new):
            return UNCHANGED if new in spans else OVERLAPS
        return edit_of(spans, [], [new])
    if old not in spans:
        return NOT_THERE
    if old == new and old in labels.spans:
        return UNCHANGED
    return edit_of(spans, [old], [] if type_id is None else [new])


def is_in_the_way(project: Project, spans: Iterable[Sequence[Any]], place: Sequence[Any]) -> bool:
    """Whether some spans keep a place from being marked. Where spans nest, one may lie inside or around it."""
    if project.nests:
        return any(cross(span, place) or (span[0], span[1]) == (place[0], place[1]) for span in spans)
    return any(overlap(span, place) for span in spans)


def _in_words(wanted: Relabelling, changed: int) -> str:
    spans = counted(changed, "span")
    words = {"retype": f"gave {spans} the type {wanted.type}", "mark": f"marked {spans} as {wanted.type}"}
    return words.get(wanted.action, f"removed {spans}")
