"""What the first release did not record, and the labels that its joins hid. Its rows are mended as dictionaries."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from sqlalchemy.orm import Session

from alner.labels import Labels, overlap, overlay
from alner.server.labels import changes
from alner.server.store import record
from alner.server.store.record import Part, Stretch
from alner.server.store.tables import Answer, Project
from alner.server.store.texts import Placed
from alner.server.work import items, versions

Row = dict[str, Any]

_RESTORED = "Restored by the upgrade: this settlement had left out the labels of the joined text."


def fill_in(its_items: list[Row], answers: list[Row], document: Callable[[int], Placed]) -> None:
    """Give the rows the `kept_suggestions` and the `before_join` that later releases record."""
    by_item = defaultdict(list)
    for answer in answers:
        by_item[answer["item"]].append(answer)
    merged = defaultdict(list)
    for item in (item for item in its_items if item["state"] == "merged"):
        merged[item["epoch"], item["document_row"]].append(item)
    for item in its_items:
        _mark_kept_suggestions(item, by_item[item["number"]])
        extents = {(each["start"], each["end"]) for each in (item, *by_item[item["number"]])}
        if (beside := merged[item["epoch"], item["document_row"]]) or len(extents) > 1:
            item["before_join"] = _original_place(document(item["document_row"]), item, extents, beside)


def complete_settlements(db: Session, project: Project, stretch: Stretch) -> None:
    """Add a further settlement wherever a lead chose the version of somebody who had not read all of a joined item.

    Such a version had no labels in the rest. It is known by having that person's spans exactly, and no time, which the
    editor always records.
    """
    for part in stretch.parts():
        if labels := _completed(stretch, part):
            settlement = stretch.answer(part.holding.statements[0])  # type: ignore[union-attr]
            fields = {column.name: getattr(settlement, column.name) for column in Answer.__table__.columns}
            fields |= record.fields_of(labels) | {"is_first": False, "comment": _RESTORED}
            del fields["number"], fields["key"]
            _, stretch = changes.append_answer(db, project, stretch, fields)


def _mark_kept_suggestions(item: Row, answers: Iterable[Row]) -> None:
    """A correction keeps the suggestions that its author saw the first time."""
    kept: dict[str, list[Any]] = defaultdict(list)
    for answer in (answer for answer in answers if answer["status"] != "skip"):
        saw_them = answer["saw_suggestions"] or answer["asked"] is not None
        seen = (item["suggested"] or []) if saw_them else kept[answer["user"]]
        kept[answer["user"]] = [span for span in answer["spans"] if span in seen]
        answer["kept_suggestions"] = kept[answer["user"]] or None


def _original_place(placed: Placed, item: Row, extents: set[tuple[int, int]], merged: list[Row]) -> Row | None:
    """Before any join, an item was the sentences that all of its answers share, and that are no other item's."""
    rows = set.intersection(*(set(range(*items.rows_touching(placed, *extent))) for extent in extents))
    for other in merged:
        is_inside = item["start"] <= other["start"] and other["end"] <= item["end"]
        if is_inside and (other["start"], other["end"]) != (item["start"], item["end"]):
            rows -= set(range(other["row"], other["end_row"]))
    if not (in_order := sorted(rows)):
        return None
    last = next((row for row, following in pairwise(in_order) if following > row + 1), in_order[-1])
    return items.place(placed, in_order[0], last + 1)


def _completed(stretch: Stretch, part: Part) -> Labels | None:
    if not part.holding or not part.is_settled:
        return None
    settlement = part.holding.statements[0]
    if stretch.answer(settlement).seconds is not None or settlement.extent != part.extent:
        return None
    before = [each for each in stretch.statements if each.id < settlement.id and overlap(each.extent, part.extent)]
    said = [each for author in sorted({each.author for each in before}) for each in versions.opinions(before, author)]
    to_the_item = [each for each in said if each.question == part.item.number]
    chosen = [each for each in to_the_item if each.labels.all_spans == settlement.labels.spans]
    if not chosen or any(each.extent == part.extent for each in chosen):
        return None
    whole = overlay([*versions.opinions(before, chosen[0].author), *to_the_item], part.extent)
    if whole is None or whole.labels.all_spans == settlement.labels.spans:
        return None
    return Labels.of(part.extent, whole.labels.all_spans, None, settlement.labels.types, mends=settlement.labels.mends)
