"""An answer as it is sent, and its translation into what is stored."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import Field

from alner.corpus.alignment import checked_span, complement
from alner.corpus.document import tokens_touching
from alner.errors import AlnerError
from alner.server.projects import versions, views
from alner.server.projects.adjudicating import overlap
from alner.server.projects.managing import place_of_type
from alner.server.projects.passages import Passage
from alner.server.projects.settings import Prose, Strict
from alner.server.store.tables import Project, Ranges, Status, StoredSpans

_OF_MACHINES = ("suggestion", "self_tag")


class Submission(Strict):
    """Offsets count code points in the item's `text`."""

    spans: list[views.LabelledSpan] = Field([], max_length=10_000)
    """All of them. A suggestion that is left out is wrong."""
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
    start, end = passage.extent
    type_id = _type_lookup(project, given)
    gone = _no_longer_types(project, given)
    removed = gone - project.former_types.keys()  # the others were merged
    spans = _spans(passage, [span for span in given.spans if span.label not in removed], type_id)
    looked_for = {type_id(name) for name in given.types if name not in gone} if given.types else set(project.type_ids)
    first_token, end_token = tokens_touching(passage.placed.document.tokens, start, end)
    fields = {
        **given.model_dump(include={"seconds", "comment", "saw_suggestions"}),
        "status": status,
        "start": start,
        "end": end,
        "tokens": end_token - first_token,
        "spans": spans,
        "breaks": None if status == "skip" and not given.keeps_labels else _breaks(passage, given, shown),
        "types": sorted(looked_for | {span[2] for span in spans}),
    }
    item = passage.item
    asked = (item.before_join or {}).get("asked", item.asked)
    is_partial = asked is not None and passage.extent == item.original_extent and status in ("done", "draft")
    if is_partial:
        fields |= _as_asked(asked or [], item.suggested or [], spans, end)
    machines = [span for span, origin in zip(shown.spans, shown.origins, strict=True) if origin in _OF_MACHINES]
    if given.saw_suggestions or is_partial:
        machines += item.suggested or []
    return fields | {"kept_suggestions": [span for span in fields["spans"] if span in machines] or None}


def _no_longer_types(project: Project, given: Submission) -> set[str]:
    """The types that were removed, or merged into others, while the item was open."""
    shown = zip(given.types or (), given.type_ids or (), strict=False)
    return {name for name, type_id in shown if not project.type_names[type_id]}


def _type_lookup(project: Project, given: Submission) -> Callable[[str], int]:
    """From a type's name, as the sender knew it, to its id."""
    if given.type_ids is None:
        return partial(place_of_type, project)
    if len(given.type_ids) != len(given.types or ()) or not set(given.type_ids) <= set(range(len(project.type_names))):
        raise AlnerError("`type_ids` must have an id for each of the `types`. Send both as the item had them.")
    pairs = zip(given.types or (), given.type_ids, strict=True)
    as_shown = {name: type_id for name, type_id in pairs if project.type_names[type_id]}
    return lambda name: as_shown[name] if name in as_shown else place_of_type(project, name)


def _spans(passage: Passage, given: list[views.LabelledSpan], type_id: Callable[[str], int]) -> StoredSpans:
    start, end = passage.extent
    text = passage.placed.document.text[start:end]
    try:
        marked = [checked_span(text, span.start, span.end, span.label) for span in given]
    except ValueError as error:
        raise AlnerError(f"In this answer, {error}") from None
    distinct = {(span.start + start, span.end + start, type_id(span.label)) for span in marked}
    return [list(span) for span in sorted(distinct)]


def _breaks(passage: Passage, given: Submission, shown: versions.Version) -> list[int] | None:
    """None if they are the document's own."""
    start, end = passage.extent
    breaks = shown.breaks if given.breaks is None else sorted({at + start for at in given.breaks})
    tokens = passage.placed.document.tokens
    first_token, end_token = tokens_touching(tokens, start, end)
    if not set(breaks) <= set(tokens[first_token + 1 : end_token, 0].tolist()):
        raise AlnerError("A sentence can start only where a token does. Mend `breaks`.")
    return None if breaks == versions.sentence_starts(passage.placed, start, end) else breaks


def _as_asked(doubtful: Ranges, suggested: StoredSpans, spans: StoredSpans, end: int) -> dict[str, Any]:
    """Whatever the person changed outside the doubtful stretches counts as asked too. The rest stays the model's."""
    changed = [span for span in (*spans, *suggested) if (span in spans) != (span in suggested)]
    checked = [span for span in spans if any(overlap(span, stretch) for stretch in (*doubtful, *changed))]
    not_asked = complement([(first, last) for first, last, *_ in (*doubtful, *changed, *checked)], end)
    return {
        "spans": checked,
        "self_tags": [span for span in spans if span not in checked],
        "asked": [list(stretch) for stretch in complement(not_asked, end)],
    }
