"""How much is labelled, and by whom. Every count follows from the answers that stand."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean
from typing import Any, Literal

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Item, LabelledPassage, Lease, Project
from alner.server.work import items

DOCUMENTS_A_PAGE = 50

PageState = Literal["open", "kept", "done", "skipped"]

_AFTER_AN_ANSWER: dict[str, PageState] = {"draft": "kept", "done": "done", "settled": "done", "skip": "skipped"}
_MAX_COMMENTS = 100
_FASTEST = 15  # tokens a second, which is about three times the usual speed of reading
_OF_ITEM = (Item.project_id == Answer.project_id) & (Item.number == Answer.item)


def labelled(db: Session, project: Project) -> dict[str, Any]:
    """Count the labels that hold.

    Returns:
        `labelled`: the sentences and tokens, in all and in the audit. `spans`: the spans of each type, with
        self-tags, as an export has them.
    """
    totals = Counter(sentences=0, tokens=0, audited=0, audited_tokens=0)
    spans_by_type: Counter[int] = Counter()
    own = LabelledPassage
    query = select(own.end_row - own.row, own.is_audit, own.tokens, own.content).where(own.project_id == project.id)
    for sentences, is_audit, tokens, content in db.execute(query.execution_options(yield_per=1000)):
        totals["sentences"] += sentences
        totals["tokens"] += tokens
        if is_audit:
            totals.update(audited=sentences, audited_tokens=tokens)
        spans_by_type.update(type_id for _, _, type_id in (*content.get("spans", ()), *content.get("self_tags", ())))
    by_name = {name: spans_by_type[type_id] for type_id, name in zip(project.type_ids, project.types, strict=True)}
    return {"labelled": dict(totals), "spans": by_name}


def answered_by(db: Session, project: Project, user: str) -> int:
    """How many items the user has labelled or skipped as an annotator."""
    finished = _answers(project).where(Answer.user == user, Answer.is_first, Answer.status != "settled")
    return db.scalars(finished.with_only_columns(func.count(Answer.number))).one()


def people(db: Session, project: Project) -> list[dict[str, Any]]:
    """Count each person's work.

    Returns:
        For each `user`, by name: the `items` that have their labels as an annotator, and the `tokens` in those; the
        items that they have left `skipped`; those that they have `settled`; all their `seconds`, with corrections;
        the `seconds_an_item` of first readings that were timed, and the share of those that were `too_fast` to have
        been read; and the `last_time` at which they answered.
    """
    columns = (Answer.number, Answer.item, Answer.user, Answer.status)
    measures = (Answer.is_first, Answer.tokens, Answer.seconds, Answer.at, Answer.asked.is_(None).label("is_whole"))
    query = _answers(project).where(Answer.user != "").with_only_columns(*columns, *measures)
    answers = sorted(db.execute(query), key=lambda answer: (answer.user, answer.item, answer.number))
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for (user, _), to_one_item in groupby(answers, key=lambda answer: (answer.user, answer.item)):
        tallies[user].add(list(to_one_item))
    return [{"user": user, **tally.summary()} for user, tally in tallies.items()]


def comments(db: Session, project: Project) -> list[dict[str, Any]]:
    """The latest comments, the newest first. A person's is that of their last answer to an item."""
    commented = _answers(project).where(Answer.comment != "").with_only_columns(Answer.item)
    to_those = _answers(project).where(Answer.item.in_(commented.correlate(None)))
    last = to_those.with_only_columns(func.max(Answer.number)).group_by(Answer.item, Answer.user).correlate(None)
    standing = select(Answer).where(Answer.project_id == project.id, Answer.number.in_(last), Answer.comment != "")
    latest = db.scalars(standing.order_by(Answer.number.desc()).limit(_MAX_COMMENTS))
    return [{"item": each.item, "user": each.user, "comment": each.comment, "time": each.at} for each in latest]


def page_states(db: Session, project: Project, pages: Sequence[Item], user: str) -> list[PageState]:
    """Say how far each page of a document is for one person. One that they have answered may still wait for others."""
    if not pages:
        return []
    own = _answers(project).where(Answer.document_row == pages[0].document_row, Answer.user == user)
    answers = sorted(db.execute(own.with_only_columns(Answer.number, Answer.item, Answer.status)))
    last = {item: _AFTER_AN_ANSWER[status] for _, item, status in answers}
    return [last.get(page.number, "open") if items.progress(page) == "open" else items.progress(page) for page in pages]


def documents(site: Site, project: Project, first_row: int, user: str) -> dict[str, Any]:
    """List a plain project's documents, a page at a time.

    Returns:
        `documents`, each `raw`, `in progress`, `done`, `partly skipped` or `skipped`, or `done by you` if it waits only
        for others than the `user`; and `more_from`, the `first_row` of the next page, if there is one.
    """
    listed: list[dict[str, Any]] = []
    with site.reading() as db:
        for placed in texts.documents(site, project.id, range(first_row, project.rows)):
            if len(listed) == DOCUMENTS_A_PAGE:
                return {"documents": listed, "more_from": placed.row}
            if not placed.is_purged:
                listed.append(_document(db, project, placed, user))
    return {"documents": listed, "more_from": None}


@dataclass
class _Tally:
    """One person's work."""

    items: int = 0
    skipped: int = 0
    settled: int = 0
    tokens: int = 0
    seconds: float = 0
    first_readings: list[float] = field(default_factory=list)
    hasty: int = 0
    last_time: float = 0

    def add(self, answers: list[Any]) -> None:
        """Count their answers to one item, which are in order."""
        as_annotator = [answer for answer in answers if answer.status in ("done", "skip")]
        if as_annotator and as_annotator[-1].status == "done":
            self.items += 1
            self.tokens += as_annotator[-1].tokens
        if answers[-1].status == "skip":
            self.skipped += 1
        if answers[-1].status == "settled":
            self.settled += 1
        for answer in answers:
            self.seconds += answer.seconds or 0
            if answer.is_first and answer.status == "done" and answer.seconds:
                self.first_readings.append(answer.seconds)
                self.hasty += answer.is_whole and answer.seconds < answer.tokens / _FASTEST
        self.last_time = max(self.last_time, answers[-1].at)

    def summary(self) -> dict[str, Any]:
        totals = {name: value for name, value in vars(self).items() if name not in ("first_readings", "hasty")}
        if not self.first_readings:
            return totals | {"seconds_an_item": None, "too_fast": None}
        return totals | {
            "seconds_an_item": fmean(self.first_readings),
            "too_fast": self.hasty / len(self.first_readings),
        }


def _answers(project: Project) -> Select[Any]:
    """A query for people's answers that count, but for those about text that is taken out."""
    return select(Answer).join(Item, _OF_ITEM).where(Answer.project_id == project.id, Item.away != "out", COUNTS)


def _document(db: Session, project: Project, placed: texts.Placed, user: str) -> dict[str, Any]:
    within = items.starting_in(project, placed.row, placed.row + placed.rows)
    is_held = (Lease.project_id == Item.project_id) & (Lease.item == Item.number) & (Lease.expires > time.time())
    users = set(db.scalars(within.join(Answer, _OF_ITEM).where(COUNTS).with_only_columns(Answer.user)))
    users.update(db.scalars(within.join(Lease, is_held).with_only_columns(Lease.user)))
    its_pages = items.of_document(db, project, placed)
    pages = Counter(map(items.progress, its_pages))
    if pages["open"] and {"open", "kept"}.isdisjoint(page_states(db, project, its_pages, user)):
        state = "done by you"
    elif pages["open"]:
        state = "in progress" if users else "raw"
    elif pages["skipped"]:
        state = "partly skipped" if pages["done"] else "skipped"
    else:
        state = "done"
    return {
        "row": placed.row,
        "name": placed.document.id,
        "sentences": placed.rows,
        "state": state,
        "skipped_pages": pages["skipped"],
        "people": sorted(users - {""}),
    }
