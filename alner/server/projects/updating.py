"""An export that was edited elsewhere, and comes back to update its own sentences."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.errors import counted
from alner.server.projects import items, managing, relabelling
from alner.server.projects.adjudicating import overlap
from alner.server.projects.changes import Changing
from alner.server.projects.exporting import EXPORTED
from alner.server.projects.imported import Labels
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Change, Event, Item, Project, StoredSpans


class Edited(NamedTuple):
    """A file's labels for some of a project's sentences, with offsets into the project's document."""

    rows: range
    labels: Labels


def update(site: Site, project_id: int, by: str, edited: Iterable[Edited]) -> Counter[str]:
    """Give labelled items the file's spans where those differ, as one change that can be undone.

    A file does not say when it was exported. So an item is left as it is if its labels have changed since the last
    export, or if the file has the labels that the item had at an earlier one.

    Returns:
        The numbers of items that were `updated`, and that were left as `overtaken`.
    """
    outcomes: Counter[str] = Counter()
    with site.changing(project_id) as (db, project):
        changing = Changing(db, project, by)
        exports = list(
            db.scalars(select(Event.at).filter_by(project_id=project_id).where(Event.what.startswith(EXPORTED)))
        )
        for rows, labels in edited:
            within = items.starting_in(project, rows.start, rows.stop).where(Item.end_row <= rows.stop)
            for item in db.scalars(within.where(Item.answer.is_not(None))).all():
                every = db.scalars(select(Answer).filter_by(project_id=project_id, item=item.number)).all()
                holds = next(answer for answer in every if answer.number == item.answer)
                spans = _edited_spans(project, item, holds, labels.within(*item.extent))
                if spans == sorted(holds.all_spans):
                    continue
                if _is_overtaken(db, holds, every, spans, exports):
                    outcomes["overtaken"] += 1
                else:
                    changing.amend(holds, **relabelling.with_spans(holds, spans))
                    outcomes["updated"] += 1
        if outcomes["updated"]:
            changing.finish(f"updated the labels of {counted(outcomes['updated'], 'item')} from a file")
    return outcomes


def _edited_spans(project: Project, item: Item, holds: Answer, labels: Labels) -> StoredSpans:
    """The file's spans, and the answer's in the ranges and of the types about which the file says nothing."""
    for name in sorted({span.label for span in labels.spans} - {*project.types, *project.former_types}):
        managing.add_type(project, name)
    given = {
        (start, end, managing.place_of_type(project, name)) for start, end, name in labels.spans if end <= item.end
    }

    def is_left_open(span: list[int]) -> bool:
        is_unknown = labels.types is not None and project.type_names[span[2]] not in labels.types
        return is_unknown or not overlap(span, item.extent) or any(overlap(span, gap) for gap in labels.unlabelled)

    return sorted(map(list, given | {tuple(span) for span in holds.all_spans if is_left_open(span)}))


def _is_overtaken(
    db: Session, holds: Answer, every: Sequence[Answer], spans: StoredSpans, exports: list[float]
) -> bool:
    def time_of(answer: Answer) -> float:
        return db.get_one(Change, (answer.project_id, answer.made_by)).at if answer.made_by else answer.at

    changed = time_of(holds)
    alike = [time_of(answer) for answer in every if answer.status != "skip" and sorted(answer.all_spans) == spans]
    is_of_an_older_export = any(given < exported < changed for given in alike for exported in exports)
    return is_of_an_older_export or (bool(exports) and max(exports) < changed)
