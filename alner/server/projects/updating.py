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
    export, other than by a file of the same person's, or if the file has the labels that the item had at an earlier
    one. Annotators who agreed on an item still do. A new type is added only if an item gets it.

    Returns:
        The numbers of items that were `updated`, and that were left as `overtaken`.
    """
    outcomes: Counter[str] = Counter()
    with site.changing(project_id) as (db, project):
        changing = Changing(db, project, by)
        changing.change.before = {"is_from_a_file": True}
        exports = list(
            db.scalars(select(Event.at).filter_by(project_id=project_id).where(Event.what.startswith(EXPORTED)))
        )
        for rows, labels in edited:
            within = items.starting_in(project, rows.start, rows.stop).where(Item.end_row <= rows.stop)
            for item in db.scalars(within.where(Item.answer.is_not(None))).all():
                every = db.scalars(select(Answer).filter_by(project_id=project_id, item=item.number)).all()
                holds = next(answer for answer in every if answer.number == item.answer)
                spans, new_types = _edited_spans(project, item, holds, labels.within(*item.extent))
                if spans == sorted(holds.all_spans):
                    continue
                if _is_overtaken(db, holds, every, spans, exports, by):
                    outcomes["overtaken"] += 1
                    continue
                for name in new_types:
                    managing.add_type(project, name)
                for answer in relabelling.versions_of(db, project, holds):
                    if sorted(answer.all_spans) == sorted(holds.all_spans):
                        changing.amend(answer, **relabelling.with_spans(answer, spans))
                outcomes["updated"] += 1
        if outcomes["updated"]:
            changing.finish(f"updated the labels of {counted(outcomes['updated'], 'item')} from a file")
    return outcomes


def _edited_spans(project: Project, item: Item, holds: Answer, labels: Labels) -> tuple[StoredSpans, list[str]]:
    """The file's spans, and the answer's in the ranges and of the types about which the file says nothing.

    Returns:
        Those spans, and the types that the project must be given for them, in their order.
    """
    spans = [span for span in labels.spans if span.end <= item.end]
    new_types = sorted({span.label for span in spans} - {*project.types, *project.former_types})
    places = {name: place for place, name in enumerate(new_types, len(project.type_names))}
    given = {
        (start, end, places[name] if name in places else managing.place_of_type(project, name))
        for start, end, name in spans
    }

    def is_left_open(span: list[int]) -> bool:
        is_retyped = any(other[:2] == (span[0], span[1]) for other in given)
        is_unknown = labels.types is not None and project.type_names[span[2]] not in labels.types and not is_retyped
        return is_unknown or not overlap(span, item.extent) or any(overlap(span, gap) for gap in labels.unlabelled)

    return sorted(map(list, given | {tuple(span) for span in holds.all_spans if is_left_open(span)})), new_types


def _is_overtaken(
    db: Session, holds: Answer, every: Sequence[Answer], spans: StoredSpans, exports: list[float], by: str
) -> bool:
    def change(number: int) -> Change:
        return db.get_one(Change, (holds.project_id, number))

    def time_of(answer: Answer) -> float:
        return change(answer.made_by).at if answer.made_by else answer.at

    stronger = (a for a in every if a.status == "settled" or (a.status == "done" and a.arrival > holds.arrival))
    withdrawn = [change(each.voided_by).at for each in stronger if each.voided_by and each.voided_by != each.made_by]
    changed = max([time_of(holds), *withdrawn])
    last = change(holds.made_by) if holds.made_by else None
    is_own_edit = last is not None and (last.user, last.at) == (by, changed) and "is_from_a_file" in last.before
    alike = [time_of(answer) for answer in every if answer.status != "skip" and sorted(answer.all_spans) == spans]
    is_of_an_older_export = any(given < exported < changed for given in alike for exported in exports)
    return is_of_an_older_export or (bool(exports) and not is_own_edit and max(exports) < changed)
