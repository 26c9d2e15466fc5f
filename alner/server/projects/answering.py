"""Taking in an answer."""

import hashlib

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from alner.corpus.document import Range
from alner.server.errors import Conflict, Forbidden
from alner.server.projects import items, leasing, passages, versions
from alner.server.projects.adjudicating import overlap
from alner.server.projects.passages import Passage
from alner.server.projects.roles import Person
from alner.server.projects.submissions import Submission, stored_fields
from alner.server.store.tables import Answer, Item, Lease, Project

_WITH_KEY = select(Answer).filter_by(
    project_id=bindparam("project"), user=bindparam("user"), key=bindparam("key"), item=bindparam("item")
)


def save(db: Session, project: Project, item: Item, user: Person, given: Submission) -> Answer:
    """Store an answer, and bring up to date what holds. An answer that is sent again is stored once.

    Args:
        db: A session that has locked the project.
        project: The item's project.
        item: The item that was answered.
        user: Who answers. A lead's correction of a settlement, or of somebody else's item, is a settlement.
        given: The answer.

    Returns:
        The stored answer.

    Raises:
        Forbidden: If the item was not given to the user, or an annotator tries to settle it.
        Conflict: If the answer would overwrite one that the user has not seen, or its text has changed.
        AlnerError: If its spans, types or breaks are not valid.
    """
    lease = leasing.lease_of(db, item, user.name)
    if not user.reviews and given.status == "settled":
        raise Forbidden("Only a lead or a reviewer can settle.")
    if not user.reviews and lease is None:
        raise Forbidden("This item was not given to you.")
    passage = passages.load(db, project, item)
    mine = passage.answers_to(item, user.name)
    digest = hashlib.sha256(f"{item.number} {given.model_dump_json()}".encode()).hexdigest()[:32]
    if repeated := _sent_before(db, passage, user, given, digest):
        return repeated
    if (extent := _extent(db, project, item, given)) != item.extent:
        passage = passages.load(db, project, item, extent)
    settles = versions.settles(passage, user, lease)
    status = "settled" if settles and given.status == "done" else given.status
    _check(db, passage, user, given, settles=status == "settled")

    shown = versions.shown_to(passage, user, reviews=status == "settled" or versions.reviews(passage, user, lease))
    fields = stored_fields(project, passage, given, status, versions.overlay(passage, shown))
    answer = Answer(project_id=project.id, number=project.tick(), item=item.number, user=user.name, **fields)
    answer.key = given.key or f"{digest}-{answer.number}"
    answer.is_first = status != "draft" and not any(earlier.is_first for earlier in mine)
    try:
        if status != "draft":
            _finish(db, project, passage, answer, lease)
        elif lease is None and not settles:
            leasing.hand_out(db, project, item, user.name)
        db.add(answer)
        db.flush()
    except IntegrityError:
        raise Conflict("This key was used for another item. Send a new one with each answer.") from None
    return answer


def why_unused(db: Session, project: Project, item: Item, answer: Answer) -> str | None:
    """Why an answer is in the history alone, if that is for a reason which its author cannot see."""
    if item.is_taken_out:
        return "its text has been taken out of the project"
    if item.epoch != project.epoch:
        return "the project has been reset"
    if item.state == "merged":
        return f"this {_unit(project)} has been joined with its neighbour, whose answer counts"
    if item.answer not in (None, answer.number) and db.get_one(Answer, (project.id, item.answer)).status == "settled":
        return "the lead has settled this item"
    return None


def check_revision(passage: Passage, user: Person, revision: int, settles: bool = False) -> None:
    """Make sure that an answer to the passage would overwrite nothing that came after the `revision` was shown.

    A colleague's answer to the same item is a second opinion, which only a settlement overwrites.

    Raises:
        Conflict: If it would.
    """
    start, end = passage.extent
    added = [(start, passage.item.start), (passage.item.end, end)]
    for answer in reversed(passage.answers):
        if answer.number <= revision or not overlap(answer.extent, passage.extent):
            continue
        if answer.made_by and (settles or answer.user == user.name):
            cause = "A lead has changed this item's labels since it was shown here."
        elif answer.user == user.name:
            cause = "You have saved this item since it was shown here, perhaps in another tab."
        elif answer.status == "draft":
            continue
        elif settles:
            cause = "Somebody else has answered this item since it was shown here."
        elif any(first < last and overlap(answer.extent, (first, last)) for first, last in added):
            cause = "Somebody else has saved the text that you joined, since it was shown here."
        else:
            continue
        raise Conflict(f"{cause} Load it again to see that answer.")


def check_join(db: Session, passage: Passage, user: Person) -> None:
    """Make sure that the user may take in the passage's neighbours.

    Raises:
        Conflict: If somebody else is labelling one, or a lead has settled one and the user is no lead.
    """
    _check_not_settled(passage, user)
    if any(leasing.is_held_by_another(db, neighbour, user.name) for neighbour in passage.neighbours):
        raise Conflict("Somebody else is labelling that text. Save this item alone, and join them later with Back.")


def _check(db: Session, passage: Passage, user: Person, given: Submission, settles: bool) -> None:
    """Refuse an answer that would lose work, its author's or anybody else's."""
    item = passage.item
    if given.revision is not None:
        check_revision(passage, user, given.revision, settles)
        if given.start is None and item.join_group is not None and passage.revision > given.revision:
            raise Conflict("This item may have been joined with a neighbour since it was shown. Load it again.")
    if given.status == "draft" and any(answer.is_first for answer in passage.answers_to(item, user.name)):
        raise Conflict("You have finished this item, so a draft of it would not count. Save it.")
    if given.status == "draft" and (passage.extent[0] < item.start or item.end < passage.extent[1]):
        raise Conflict("A join cannot be kept for later. Save it, or undo the join.")
    if given.status != "skip" and given.revision is not None:
        check_join(db, passage, user)
    elif given.status != "skip":
        _check_not_settled(passage, user)


def _check_not_settled(passage: Passage, user: Person) -> None:
    if not user.reviews and any(map(passage.is_settled, passage.neighbours)):
        raise Conflict("The lead has settled that text, so only a lead can join it. Save this item alone.")


def _sent_before(db: Session, passage: Passage, user: Person, given: Submission, digest: str) -> Answer | None:
    """The stored answer with the same key, even a voided one. Without a key, the user's last, if it is the same."""
    mine = passage.answers_to(passage.item, user.name)
    if given.key:
        item = passage.item
        same = {"project": item.project_id, "item": item.number, "user": user.name, "key": given.key}
        return db.scalar(_WITH_KEY, same)
    return mine[-1] if mine and mine[-1].key.startswith(digest) else None


def _extent(db: Session, project: Project, item: Item, given: Submission) -> Range:
    """The text that was answered: the item's, more of it after a join, or less if it was shown before a join."""
    start = item.start if given.start is None else given.start
    end = item.end if given.end is None else given.end
    if (start, end) == item.extent:
        return start, end
    original_start, original_end = item.original_extent
    has_own_text = start <= original_start and original_end <= end
    if has_own_text and (item.is_taken_out or (item.start <= start and end <= item.end)):
        placed = passages.document_of(db, project, item)
        expected = placed.extent(*items.rows_touching(placed, start, end))
    else:
        expected = passages.widened(db, project, item, start, end)
    if (start, end) != expected:
        raise Conflict("`start` and `end` are not those of the item, or its neighbour has changed. Load it again.")
    return start, end


def _finish(db: Session, project: Project, passage: Passage, answer: Answer, lease: Lease | None) -> None:
    """End the user's lease, count their answer, and conclude what holds."""
    item = passage.item
    if lease is None:
        db.add(Lease(project_id=project.id, item=item.number, user=answer.user))
    else:
        lease.expires = None
    item.wanted = max(item.wanted, 1)
    item.changed = answer.number
    if answer.is_first:
        item.answered += 1
    if item.epoch == project.epoch:
        passages.conclude(project, passage.with_answer(answer))
    elif answer.extent != item.extent and item.join_group is None:
        item.join_group = item.number  # so that its neighbours are concluded with it, should its text come back


def _unit(project: Project) -> str:
    return "page" if project.kind == "plain" else "sentence"
