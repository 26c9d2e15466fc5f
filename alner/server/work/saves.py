"""Taking in an answer."""

import hashlib
from typing import NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from alner.corpus.document import Range
from alner.labels import overlap
from alner.server.errors import Conflict, Forbidden
from alner.server.labels import changes
from alner.server.projects.roles import Person
from alner.server.store.tables import Answer, Item, Lease, Project
from alner.server.work import items, leases, passages, versions
from alner.server.work.passages import Passage
from alner.server.work.submissions import Submission, stored_fields

_WITH_KEY = select(Answer).filter_by(
    project_id=bindparam("project"), user=bindparam("user"), key=bindparam("key"), item=bindparam("item")
)


class Saved(NamedTuple):
    """A stored answer, and why it is in the history alone, if that is for a reason which its author cannot see."""

    answer: Answer
    unused: str | None


def save(db: Session, project: Project, item: Item, user: Person, given: Submission) -> Saved:
    """Store an answer, and bring up to date what holds. An answer that is sent again is stored once.

    Args:
        db: A session that has locked the project.
        project: The item's project.
        item: The item that was answered.
        user: Who answers. A lead's correction of a settlement, or of somebody else's item, is a settlement.
        given: The answer.

    Raises:
        Forbidden: If the item was not given to the user, or an annotator tries to settle it.
        Conflict: If the answer would overwrite one that the user has not seen, or its text has changed.
        AlnerError: If its spans, types or breaks are not valid.
    """
    lease = leases.lease_of(db, item, user.name)
    if not user.reviews and given.status == "settled":
        raise Forbidden("Only a lead or a reviewer can settle.")
    if not user.reviews and lease is None:
        raise Forbidden("This item was not given to you.")
    passage = passages.load(db, project, item)
    digest = hashlib.sha256(f"{item.number} {given.model_dump_json()}".encode()).hexdigest()[:32]
    if repeated := _sent_before(db, passage, user, given, digest):
        return Saved(repeated, _why_unused(project, passage, repeated))
    if (extent := _extent(db, project, passage, given)) != passage.extent:
        passage = passages.load(db, project, item, extent)
    settles = versions.settles(passage, user, lease)
    status = "settled" if settles and given.status == "done" else given.status
    _check(db, passage, user, given, settles=status == "settled")

    shown = versions.shown_to(passage, user, reviews=status == "settled" or versions.reviews(passage, user, lease))
    fields = stored_fields(project, passage, given, status, versions.version(passage, shown, user.name))
    fields |= {"item": item.number, "user": user.name, "key": given.key or f"{digest}-{project.clock}"}
    fields["is_first"] = status != "draft" and not _has_finished(passage, user)
    if status != "draft":
        _end_lease(db, project, item, user, lease)
    elif lease is None and not settles:
        leases.hand_out(db, project, item, user.name)
    try:
        answer, stretch = changes.append_answer(db, project, passage.stretch, fields)
    except IntegrityError:
        raise Conflict("This key was used for another item. Send a new one with each answer.") from None
    if status != "draft":
        item.changed = project.clock
    return Saved(answer, _why_unused(project, Passage(passage.placed, item, stretch), answer))


def check_revision(passage: Passage, user: Person, revision: int, settles: bool = False) -> None:
    """Make sure that an answer to the passage would overwrite nothing that came after the `revision` was shown.

    A colleague's answer to the same item is a second opinion, which only a settlement overwrites.

    Raises:
        Conflict: If it would.
    """
    (start, end), own = passage.extent, passage.part.extent
    added = [(start, own[0]), (own[1], end)]
    given = [statement for statement in passage.stretch.statements if overlap(statement.extent, passage.extent)]
    causes = []
    for statement in (each for each in given if each.id > revision):
        if statement.author == user.name:
            causes.append("You have saved this item since it was shown here, perhaps in another tab.")
        elif statement.status != "draft" and settles:
            causes.append("Somebody else has answered this item since it was shown here.")
        elif statement.status != "draft" and any(a < b and overlap(statement.extent, (a, b)) for a, b in added):
            causes.append("Somebody else has saved the text that you joined, since it was shown here.")
    if passage.edited_at > revision and (settles or any(statement.author == user.name for statement in given)):
        causes.append("A lead has changed this item's labels since it was shown here.")
    if causes:
        raise Conflict(f"{causes[-1]} Load it again to see that answer.")


def check_join(db: Session, passage: Passage, user: Person) -> None:
    """Make sure that the user may take in the passage's neighbours.

    Raises:
        Conflict: If somebody else is labelling one, or a lead has settled one and the user is no lead.
    """
    _check_not_settled(passage, user)
    if any(leases.is_held_by_another(db, neighbour.item, user.name) for neighbour in passage.neighbours):
        raise Conflict("Somebody else is labelling that text. Save this item alone, and join them later with Back.")


def _why_unused(project: Project, passage: Passage, answer: Answer) -> str | None:
    holds = passage.part.holding
    if passage.stretch.changes.is_out(answer.document_row):
        return "its text has been taken out of the project"
    if passage.item.number < project.reset_at:
        return "the project has been reset"
    if passage.item.state == "merged":
        unit = "page" if project.kind == "plain" else "sentence"
        return f"this {unit} has been joined with its neighbour, whose answer counts"
    if holds and passage.part.is_settled and holds.statements[0].id != answer.number:
        return "the lead has settled this item"
    return None


def _check(db: Session, passage: Passage, user: Person, given: Submission, settles: bool) -> None:
    """Refuse an answer that would lose work, its author's or anybody else's."""
    (start, end), own = passage.extent, passage.part.extent
    if given.revision is not None:
        check_revision(passage, user, given.revision, settles)
        if given.start is None and len(passage.stretch.items) > 1 and passage.revision > given.revision:
            raise Conflict("This item may have been joined with a neighbour since it was shown. Load it again.")
    if given.status == "draft" and _has_finished(passage, user):
        raise Conflict("You have finished this item, so a draft of it would not count. Save it.")
    if given.status == "draft" and (start < own[0] or own[1] < end):
        raise Conflict("A join cannot be kept for later. Save it, or undo the join.")
    if given.status != "skip" and given.revision is not None:
        check_join(db, passage, user)
    elif given.status != "skip":
        _check_not_settled(passage, user)


def _check_not_settled(passage: Passage, user: Person) -> None:
    is_wider = passage.extent[0] < passage.part.extent[0] or passage.part.extent[1] < passage.extent[1]
    if is_wider and not user.reviews and any(part.is_settled for part in (passage.part, *passage.neighbours)):
        raise Conflict("The lead has settled that text, so only a lead can join it. Save this item alone.")


def _has_finished(passage: Passage, user: Person) -> bool:
    return any(answer.status != "draft" for answer in passage.answers_to(passage.item, user.name))


def _sent_before(db: Session, passage: Passage, user: Person, given: Submission, digest: str) -> Answer | None:
    """The stored answer with the same key, even a retracted one. Without a key, the user's last, if it is the same."""
    item = passage.item
    if given.key:
        return db.scalar(
            _WITH_KEY, {"project": item.project_id, "item": item.number, "user": user.name, "key": given.key}
        )
    last = [passage.stretch.answer(each) for each in passage.answers_to(item, user.name)[-1:]]
    return next(
        (answer for answer in last if answer.key.startswith(digest) and answer.number > passage.edited_at), None
    )


def _extent(db: Session, project: Project, passage: Passage, given: Submission) -> Range:
    """The text that was answered: the item's, more of it after a join, or less if it was shown before a join."""
    item, own = passage.item, passage.part.extent
    start = own[0] if given.start is None else given.start
    end = own[1] if given.end is None else given.end
    if (start, end) == own:
        return start, end
    has_own_text = start <= item.start and item.end <= end
    if has_own_text and (item.away or (own[0] <= start and end <= own[1])):
        expected = passage.placed.extent(*items.rows_touching(passage.placed, start, end))
    else:
        expected = passages.widened(db, project, passage, start, end)
    if (start, end) != expected:
        raise Conflict("`start` and `end` are not those of the item, or its neighbour has changed. Load it again.")
    return start, end


def _end_lease(db: Session, project: Project, item: Item, user: Person, lease: Lease | None) -> None:
    if lease is None:
        db.add(Lease(project_id=project.id, item=item.number, user=user.name))
    else:
        lease.expires = None
    item.wanted = max(item.wanted, 1)
