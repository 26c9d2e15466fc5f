"""An item as a person sees it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from alner.corpus.document import Range, tokens_touching
from alner.labels import Statement, overlap
from alner.server.labels import attachments
from alner.server.models import hints
from alner.server.projects.roles import Person
from alner.server.projects.settings import Strict
from alner.server.store.tables import Item, Project, Status, StoredSpans
from alner.server.work import counts, items, leases, versions
from alner.server.work.passages import Passage

_CONTEXT = 400  # characters
_MAX_FIELD = 200  # characters


class LabelledSpan(Strict):
    """`text[start:end]` has this label."""

    start: int
    end: int
    label: str


class Comment(BaseModel):
    """What somebody wrote beside an answer."""

    user: str
    status: Status
    comment: str


class Marked(BaseModel):
    """A span by its edges, which may lie outside the item, and its text."""

    start: int
    end: int
    text: str


class Details(Marked):
    """What an upload said of a span, such as its `attributes` and its `concept`."""

    fields: dict[str, Any]


class Relation(BaseModel):
    """One that came with an upload."""

    head: Marked
    tail: Marked
    label: str


class ItemView(BaseModel, use_attribute_docstrings=True):
    """Offsets count code points in `text`, except for `start` and `end`, which say where that is in its document."""

    number: int
    revision: int
    """Send it with the answer, which is then refused if it would overwrite one that was not shown here."""
    document: str
    document_row: int
    fields: dict[str, Any]
    start: int
    end: int
    before: str
    text: str
    after: str
    tokens: list[Range]
    breaks: list[int]
    asked: list[Range] | None
    """The stretches that the model doubts, if only those are asked."""
    suggested: list[LabelledSpan]
    spans: list[LabelledSpan] | None
    """Those that were given before, if any were."""
    origins: list[versions.Origin] | None
    """Where each of the `spans` came from."""
    status: Literal["new", "done", "skip", "draft", "settled"]
    is_joined: bool
    """Whether the text has taken in a neighbour. A skip takes back the user's join."""
    is_settled: bool
    """Whether a lead's decision holds, which an annotator's answer does not change."""
    settles: bool
    """Whether this user's answer would be stored as a lead's decision."""
    comment: str
    """The user's own."""
    comments: list[Comment]
    """Everybody's, for a lead who reviews the item."""
    types: list[str]
    type_ids: list[int]
    """One for each of the `types`. It stays the same when the type is renamed."""
    nesting: bool
    """Whether a span may lie inside another. Send it with the answer."""
    details: list[Details]
    relations: list[Relation]
    """These and the `details` count while spans have their edges."""
    pages: list[int]
    """In a plain project, the items of its document."""
    page_states: list[counts.PageState]
    """One for each of the `pages`, as far as this user is concerned."""
    awaits_suggestions: bool
    """Whether the worker has yet to take up a new hint, after which the item may have other suggestions."""


def view(db: Session, project: Project, passage: Passage, user: Person, review: bool = False) -> ItemView:
    """Show a passage to a person.

    Args:
        db: The session.
        project: The passage's project.
        passage: An item, perhaps joined with neighbours, whose labels and sentence breaks are then shown too.
        user: Who looks at it.
        review: Show the labels that hold and everybody's comments, also to a lead who has answered as an annotator.
    """
    item, document = passage.item, passage.placed.document
    start, end = passage.extent
    lease = leases.lease_of(db, item, user.name)
    reviews = review or versions.reviews(passage, user, lease)
    settles = versions.settles(passage, user, lease)
    layers = versions.shown_to(passage, user, reviews)
    suggested = suggestions(project, item)
    version = versions.version(passage, layers, user.name, suggested if layers else None)
    mine = passage.answers_to(item, user.name)
    pages = items.of_document(db, project, passage.placed) if project.kind == "plain" else []
    return ItemView(
        number=item.number,
        revision=passage.revision,
        document=document.id,
        document_row=passage.placed.row,
        fields={key: value for key, value in document.meta.items() if len(str(value)) <= _MAX_FIELD},
        start=start,
        end=end,
        before=document.text[max(start - _CONTEXT, 0) : start],
        text=document.text[start:end],
        after=document.text[end : end + _CONTEXT],
        tokens=(document.tokens[slice(*tokens_touching(document.tokens, start, end))] - start).tolist(),
        breaks=[at - start for at in version.breaks],
        asked=None if settles or review else items.shifted(_asked(passage, mine), -start),
        suggested=shown(project, sorted(suggested), start),
        spans=shown(project, version.origins, start) if layers else None,
        origins=list(version.origins.values()) if layers else None,
        status=_status(passage, mine, reviews),
        is_joined=passage.extent != item.extent,
        is_settled=passage.part.is_settled,
        settles=settles,
        comment=passage.stretch.answer(mine[-1]).comment if mine else "",
        comments=_comments(passage) if reviews else [],
        types=project.types,
        type_ids=project.type_ids,
        nesting=project.nests,
        **_attached(db, project, passage),
        pages=[page.number for page in pages],
        page_states=counts.page_states(db, project, pages, user.name),
        awaits_suggestions=not layers and _shows_suggestions(project, item) and hints.has_untried(db, project.id),
    )


def shown(project: Project, spans: Iterable[Sequence[int]], start: int) -> list[LabelledSpan]:
    """Stored spans with their types' names, counted from `start`."""
    return [LabelledSpan(**span._asdict()) for span in items.named(project, spans, -start)]


def suggestions(project: Project, item: Item) -> StoredSpans:
    """The model's spans that people are shown. The audit has none, since they would sway it."""
    return (item.suggested or []) if _shows_suggestions(project, item) else []


def _shows_suggestions(project: Project, item: Item) -> bool:
    return item.role != "audit" and (project.settings["suggestions"] or item.asked is not None)


def _attached(db: Session, project: Project, passage: Passage) -> dict[str, Any]:
    text, shift = passage.placed.document.text, passage.extent[0]

    def marked(span: Sequence[Any]) -> dict[str, Any]:
        return {"start": span[0] - shift, "end": span[1] - shift, "text": text[span[0] : span[1]]}

    details: dict[Range, dict[str, Any]] = {}
    relations = {}
    for spans, ends, *_ in attachments.of_document(db, project, passage.placed.row):
        for span in (span for span in spans if span[3] and overlap(span, passage.extent)):
            details.setdefault((span[0], span[1]), marked(span) | {"fields": {}})["fields"] |= span[3]
        for head, tail, label in ((spans[head], spans[tail], label) for head, tail, label in ends):
            if overlap(head, passage.extent) or overlap(tail, passage.extent):
                relations[*head[:2], *tail[:2], label] = {"head": marked(head), "tail": marked(tail), "label": label}
    return {"details": list(details.values()), "relations": list(relations.values())}


def _asked(passage: Passage, mine: list[Statement]) -> Sequence[Sequence[int]] | None:
    """The doubtful stretches, and whatever else the user has changed. Joined text is asked whole."""
    if passage.item.asked is None or passage.extent != passage.item.extent:
        return None
    given = [each.labels for each in mine if each.status != "skip" and each.labels.self_tags is not None]
    return [scope[:2] for scope in given[-1].scope] if given else passage.item.asked


def _status(passage: Passage, mine: list[Statement], reviews: bool) -> Status | Literal["new"]:
    if not reviews:
        return mine[-1].status if mine else "new"
    if holds := passage.part.holding:
        return holds.statements[0].status
    given = passage.answers_to(passage.item)
    return given[-1].status if given else "new"


def _comments(passage: Passage) -> list[Comment]:
    """A comment that came again with a correction is given once."""
    answers = map(passage.stretch.answer, passage.stretch.statements)
    distinct = {(answer.user, answer.comment): answer.status for answer in answers if answer.comment}
    return [Comment(user=user, status=status, comment=comment) for (user, comment), status in distinct.items()]
