"""Taking in an answer."""

import hashlib
from typing import Any

from pydantic import Field
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from alner.corpus.alignment import checked_span, complement
from alner.corpus.document import tokens_touching
from alner.errors import AlnerError
from alner.server.errors import Conflict, Forbidden
from alner.server.projects import views
from alner.server.projects.managing import place_of_type
from alner.server.projects.settings import Prose, Strict
from alner.server.store import recent
from alner.server.store.tables import Answer, Item, Lease, Project, Status, StoredSpans, User


class Submission(Strict):
    """Offsets count code points in the item's `text`."""

    spans: list[views.LabelledSpan] = Field([], max_length=10_000)
    """All of them. A suggestion that is left out is wrong."""
    status: Status = "done"
    """A `draft` is kept and not used. Only a lead can have an item `settled`, which outranks other answers."""
    key: Prose | None = Field(None, max_length=64)
    """Send a new random one with each answer, and the same when trying again."""
    seconds: float | None = Field(None, ge=0, le=24 * 3600)
    comment: Prose = Field("", max_length=5000)
    breaks: list[int] | None = Field(None, max_length=10_000)
    """Where the further sentences start, to mend them."""
    start: int | None = Field(None, ge=0, le=1 << 30)
    """With `end`, that of the item as it was shown, which may have been joined with a neighbour."""
    end: int | None = Field(None, ge=0, le=1 << 30)
    types: list[str] | None = Field(None, max_length=1000)
    """Those that were looked for; by default all."""
    saw_suggestions: bool = False


def save(db: Session, project: Project, item: Item, user: User, given: Submission) -> Answer:
    """An answer that is sent again is stored once. The project must be locked."""
    lease = db.get(Lease, (project.id, item.number, user.name))
    if not user.is_admin and (given.status == "settled" or lease is None):
        raise Forbidden("This item was not given to you." if given.status != "settled" else "Only a lead can settle.")
    earlier = views.answers_to(db, item)
    own = [answer for answer in earlier if answer.user == user.name]
    if given.status == "draft" and any(answer.is_first for answer in own):
        raise Conflict("You have finished this item, so a draft of it would not count. Save it.")
    content = hashlib.sha256(f"{item.number} {given.model_dump_json()}".encode()).hexdigest()[:32]
    same = [a for a in own if a.key == given.key] if given.key else [a for a in own[-1:] if a.key.startswith(content)]
    if same:
        return same[0]
    fields = _fields(db, project, item, given)
    answer = Answer(project_id=project.id, number=project.tick(), item=item.number, user=user.name, **fields)
    answer.key = given.key or f"{content}-{answer.number}"
    answer.is_first = answer.status != "draft" and not any(each.is_first for each in own)
    db.add(answer)
    try:
        if answer.status != "draft":
            db.add(lease := lease or Lease(project_id=project.id, item=item.number, user=user.name))
            lease.expires = None
            _conclude(db, project, item, [*earlier, answer])
        db.flush()
    except IntegrityError:
        raise Conflict("This key was used for another item. Send a new one with each answer.") from None
    return answer


def why_unused(db: Session, project: Project, item: Item, answer: Answer) -> str | None:
    """If it is in the history alone, for a reason that its author cannot see."""
    if item.epoch != project.epoch:
        return "the project has been reset"
    if item.state == "merged":
        return "this sentence has been joined with its neighbour, whose answer counts"
    holding = db.get(Answer, (project.id, item.answer)) if item.answer not in (None, answer.number) else None
    return "the lead has settled this item" if holding and holding.status == "settled" else None


def last_of_each(answers: list[Answer]) -> list[Answer]:
    """Of an item's, in order: each person's last finished one, unless that is a skip."""
    last = {answer.user: answer for answer in answers if answer.status != "draft"}
    return sorted((answer for answer in last.values() if answer.status != "skip"), key=lambda answer: answer.number)


def _conclude(db: Session, project: Project, item: Item, answers: list[Answer]) -> None:
    """A settlement holds, or else the last of the answers that cover the most, since one may have joined sentences."""
    newest, valid = answers[-1], last_of_each(answers)
    holding = max(
        valid, key=lambda answer: (answer.status == "settled", answer.end - answer.start, answer.number), default=None
    )
    item.answer, item.changed = holding.number if holding else None, newest.number
    item.wanted, item.answered = item.wanted or 1, item.answered + newest.is_first
    if item.state == "merged" or item.epoch != project.epoch:
        return
    item.state = "closed" if item.answered >= item.wanted or newest.status == "settled" else item.state
    if newest.status != "skip" and (newest.start < item.start or item.end < newest.end):
        item.row, item.end_row = rows = views.widened(db, project, item, newest.start, newest.end)
        item.start, item.end, item.asked, item.confidence = newest.start, newest.end, None, None
        for other in views.neighbours(db, project, item, rows):
            other.state, other.changed = "merged", newest.number
            item.role = "audit" if other.role == "audit" else item.role  # which must not be trained on


def _fields(db: Session, project: Project, item: Item, given: Submission) -> dict[str, Any]:
    placed = recent.document(db, project, item.document_row)
    tokens, text = placed.document.tokens, placed.document.text
    start, end = (item.start if given.start is None else given.start), given.end or item.end
    if (start, end) != (item.start, item.end):
        edges = placed.extent(*views.widened(db, project, item, start, end))
        is_earlier_extent = item.start <= start < end <= item.end and start in tokens[:, 0] and end in tokens[:, 1]
        if (start, end) != edges and not is_earlier_extent:
            raise Conflict("`start` and `end` are not those of the item, or its neighbour has changed. Load it again.")
    if given.status == "skip" and given.spans:
        raise AlnerError("This is a skip, and has spans. Leave out one or the other.")
    try:
        marked = {checked_span(text[start:end], span.start, span.end, span.label) for span in given.spans}
    except ValueError as error:
        raise AlnerError(f"In this answer, {error}") from None
    spans = sorted([first + start, last + start, place_of_type(project, label)] for first, last, label in marked)
    types = {place_of_type(project, name) for name in given.types or project.types} | {span[2] for span in spans}
    first, last = tokens_touching(tokens, start, end)
    breaks = None if given.breaks is None else sorted({at + start for at in given.breaks})
    if breaks and not {*breaks} <= {*tokens[first + 1 : last, 0].tolist()}:
        raise AlnerError("A sentence can start only where a token does. Mend `breaks`.")
    is_partial = item.asked is not None and (start, end) == (item.start, item.end) and given.status != "settled"
    return {
        **given.model_dump(include={"status", "seconds", "comment", "saw_suggestions"}),
        **(_as_asked(item, spans) if is_partial else {"spans": spans}),
        "start": start,
        "end": end,
        "tokens": last - first,
        "breaks": None if breaks == views.breaks_of(placed, None, start, end) else breaks,
        "types": sorted(types),
    }


def _as_asked(item: Item, spans: StoredSpans) -> dict[str, Any]:
    """Whatever the person changed outside the doubtful stretches counts as asked too. The rest stays the model's."""
    suggested = item.suggested or []
    changed = [span for span in (*spans, *suggested) if (span in spans) != (span in suggested)]
    asked = [(first, last) for first, last, *_ in (*(item.asked or ()), *changed)]
    own = [span for span in spans if any(first < span[1] and span[0] < last for first, last in asked)]
    merged = complement(complement([*asked, *((first, last) for first, last, _ in own)], item.end), item.end)
    return {"spans": own, "self_tags": [span for span in spans if span not in own], "asked": [*map(list, merged)]}
