"""An answer as it is sent, and its translation into what is stored."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from pydantic import Field

from alner.corpus.alignment import checked_span
from alner.corpus.document import tokens_touching
from alner.errors import AlnerError
from alner.labels import Labels, Marked, overlap
from alner.labels.schema import Mend, mends_between
from alner.server.projects.lifecycle import place_of_type
from alner.server.projects.settings import Prose, Strict
from alner.server.store import record
from alner.server.store.tables import Project, Ranges, Status
from alner.server.store.texts import sentence_starts
from alner.server.work import items, versions, views
from alner.server.work.passages import Passage

_OF_MACHINES = ("suggestion", "self_tag")


class Submission(Strict):
    """Offsets count code points in the item's `text`."""

    spans: list[views.LabelledSpan] = Field([], max_length=10_000)
    """All of them. A suggestion that is left out is wrong."""
    confirmed: list[views.LabelledSpan] = Field([], max_length=10_000)
    """Those of the `spans` that the model had too, and to which the person has given their type themselves."""
    status: Status = "done"
    """A `draft` is kept and not used. Only a lead can have an item `settled`, which outranks other answers."""
    key: Prose | None = Field(None, max_length=64)
    """Send a new random one with each answer, and the same when trying again."""
    revision: int | None = Field(None, ge=0, lt=1 << 31)
    """That of the item as it was shown. With it, an answer that would overwrite a newer one is refused with 409."""
    seconds: float | None = Field(None, ge=0, le=24 * 3600)
    comment: Prose = Field("", max_length=5000)
    breaks: list[int] | None = Field(None, max_length=10_000)
    """Where the further sentences start, to mend them. By default they stay as they were shown."""
    start: int | None = Field(None, ge=0, le=1 << 30)
    """With `end`, that of the item as it was shown, which may have been joined with a neighbour."""
    end: int | None = Field(None, ge=0, le=1 << 30)
    types: list[Prose] | None = Field(None, max_length=1000)
    """Those that were looked for; by default all."""
    type_ids: list[int] | None = Field(None, max_length=1000)
    """One for each of the `types`, as it was shown. With them, a label keeps its meaning if types are renamed."""
    nesting: bool | None = None
    """Whether spans could nest, as the item was shown. By default it is as in the project now."""
    saw_suggestions: bool = False
    keeps_labels: bool = False
    """With a skip: its spans and breaks count for nothing, and are shown again if the user comes back."""


def stored_fields(
    project: Project, passage: Passage, given: Submission, status: Status, shown: versions.Version
) -> dict[str, Any]:
    """Check a submission against its text, and give the fields of its `Answer`.

    Args:
        project: The project.
        passage: The text that was answered.
        given: The submission.
        status: The status under which it is stored.
        shown: What the user had before them, by which kept suggestions and mended breaks are known.

    Raises:
        AlnerError: If a span, a type or a break is none of this text or project.
    """
    if status == "skip" and given.spans and not given.keeps_labels:
        raise AlnerError("This is a skip, and has spans. Leave out one or the other, or set `keeps_labels`.")
    item = passage.item
    type_id = _type_lookup(project, given)
    spans = _spans(passage, given.spans, type_id)
    own = _spans(passage, given.confirmed, type_id) | {span for span in spans if shown.origins.get(span) == "own"}
    types = {*(map(type_id, given.types) if given.types else project.type_ids), *(span[2] for span in spans)}
    suggested = {(start, end, label) for start, end, label in item.suggested or ()}
    is_partial = item.asked is not None and passage.extent == item.extent and status in ("done", "draft")
    asked, checked = _as_asked(item.asked or [], suggested, spans, own) if is_partial else (None, spans)
    machines = {span for span, origin in shown.origins.items() if origin in _OF_MACHINES}
    if given.saw_suggestions or is_partial:
        machines |= suggested
    mends = () if status == "skip" and not given.keeps_labels else _mends(passage, given, shown)
    self_tags = spans - checked if is_partial else None
    labels = Labels.of(passage.extent, checked, asked, types, self_tags, checked & machines - own, mends)
    return {
        **given.model_dump(include={"seconds", "comment", "saw_suggestions"}),
        **items.place(passage.placed, *items.rows_touching(passage.placed, *passage.extent)),
        **record.fields_of(labels),
        "status": status,
        "may_nest": project.nests if given.nesting is None else given.nesting,
        "tokens": items.tokens_in(passage.placed, passage.extent),
        "is_join": passage.extent != item.extent,
    }


def _type_lookup(project: Project, given: Submission) -> Callable[[str], int]:
    """From a type's name, as the sender knew it, to its id. That type may have been merged or removed since."""
    if given.type_ids is None:
        return partial(place_of_type, project)
    if len(given.type_ids) != len(given.types or ()) or not set(given.type_ids) <= set(range(len(project.type_names))):
        raise AlnerError("`type_ids` must have an id for each of the `types`. Send both as the item had them.")
    as_shown = dict(zip(given.types or (), given.type_ids, strict=True))
    return lambda name: as_shown[name] if name in as_shown else place_of_type(project, name)


def _spans(passage: Passage, given: list[views.LabelledSpan], type_id: Callable[[str], int]) -> set[Marked]:
    start, end = passage.extent
    text = passage.placed.document.text[start:end]
    try:
        marked = [checked_span(text, span.start, span.end, span.label) for span in given]
    except ValueError as error:
        raise AlnerError(f"In this answer, {error}") from None
    return {(span.start + start, span.end + start, type_id(span.label)) for span in marked}


def _mends(passage: Passage, given: Submission, shown: versions.Version) -> set[Mend]:
    """Where the answer's breaks differ from the document's own, or from those that its author was shown."""
    start, end = passage.extent
    breaks = shown.breaks if given.breaks is None else [at + start for at in given.breaks]
    tokens = passage.placed.document.tokens
    first_token, end_token = tokens_touching(tokens, start, end)
    if not set(breaks) <= set(tokens[first_token + 1 : end_token, 0].tolist()):
        raise AlnerError("A sentence can start only where a token does. Mend `breaks`.")
    return {*mends_between(sentence_starts(passage.placed, start, end), breaks), *mends_between(shown.breaks, breaks)}


def _as_asked(
    doubtful: Ranges, suggested: set[Marked], spans: set[Marked], own: Collection[Marked]
) -> tuple[list[Any], set[Marked]]:
    """The ranges that a person has looked at, and their spans. The other spans stay the model's.

    Whatever they have changed or confirmed outside the doubtful stretches counts as asked too.
    """
    looked_at: list[Any] = [*doubtful, *(spans ^ suggested), *spans.intersection(own)]
    checked = {span for span in spans if any(overlap(span, each) for each in looked_at)}
    return [each[:2] for each in (*looked_at, *checked)], checked
