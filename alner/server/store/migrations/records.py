"""From the items, answers and changes of releases up to migration 0006 to one record, with the same labels.

There, a label belonged to an item, and one answer held for all of it. A change voided answers, and put copies with
other labels in their place. A reset began a new epoch of items.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import combinations, pairwise
from typing import Any

from sqlalchemy import exists, update
from sqlalchemy.orm import Session

from alner.corpus import Span
from alner.corpus.nesting import nested
from alner.labels import overlap, overlay
from alner.labels.schema import mends_between
from alner.server.labels import effects, search_index
from alner.server.links import audit
from alner.server.store import projection, record, texts
from alner.server.store.inserting import batched, insert_all
from alner.server.store.migrations import first_release
from alner.server.store.migrations.first_release import Row
from alner.server.store.record import Stretch
from alner.server.store.tables import Answer, Change, Edit, Hint, Item, LabelledPassage, Project, Training
from alner.server.work import items

_PLACE = ("document_row", "row", "end_row", "start", "end")
_ITEM = (
    *_PLACE,
    "number",
    "role",
    "state",
    "rank",
    "wanted",
    "answered",
    "asked",
    "suggested",
    "confidence",
    "changed",
)
_ANSWER = ("number", "item", "user", "key", "status", "start", "end", "tokens", "spans", "asked", "self_tags", "types")


@dataclass
class Former:
    """A project's rows as an earlier release stored them, and its `epoch`."""

    items: list[Row]
    answers: list[Row]
    changes: list[Row]
    epoch: int
    is_first_release: bool


def convert(db: Session, project: Project, former: Former) -> None:
    """Give a locked project, which has its text and its hints, the record that these rows amount to.

    Raises:
        KeyError, TypeError, ValueError: If the rows are damaged.
    """
    db.info[record.APPENDING] = True
    conversion = _Conversion(db, project, former)
    conversion.write()
    for documents in batched(sorted({item["document_row"] for item in former.items if item["wanted"]}), 200):
        for stretch in list(record.stretches_in(db, project, documents)):
            conversion.overrule(stretch)
        projection.conclude_documents(db, project, documents, 0)
        for stretch in list(record.stretches_in(db, project, documents)) if former.is_first_release else ():
            first_release.complete_settlements(db, project, stretch)
    clear_linked_labels_from_audit(db, project)
    search_index.forget(db, project)
    project.projected = project.last_change
    db.flush()


class _Conversion:
    def __init__(self, db: Session, project: Project, former: Former) -> None:
        self._db = db
        self._project = project
        self._former = former
        self._document = lru_cache(16)(partial(texts.document_at, db, project.id, even_if_out=True))
        former.answers.sort(key=lambda answer: answer["number"])
        if former.is_first_release:
            first_release.fill_in(former.items, former.answers, self._document)
        self._items = {item["number"]: item for item in former.items}
        self._epochs = {change["number"]: change["epoch"] for change in former.changes}
        self._changes = {each["number"]: each for each in former.changes if not each["is_undone"]}
        self._versions: dict[int, list[Row]] = defaultdict(list)  # each answer as it was given, and then its copies
        for answer in former.answers:
            if answer.get("made_by") is None or answer["made_by"] in self._changes:
                self._versions[answer.get("amends") or answer["number"]].append(answer)
        given = {each["number"]: number for number, versions in self._versions.items() for each in versions}
        self._verdicts = defaultdict(list)  # by document: the text of each item, and the answer that held there
        for item in (item for item in former.items if item["epoch"] == former.epoch and item["state"] != "merged"):
            self._verdicts[item["document_row"]].append(((item["start"], item["end"]), given.get(item["answer"])))

    def write(self) -> None:
        db, project = self._db, self._project
        own = {"project_id": project.id}
        authors = defaultdict(set)
        for answer in self._former.answers:
            authors[answer["item"]].add(answer["user"])
        insert_all(db, Item, (self._item(item, authors[item["number"]]) | own for item in self._former.items))
        answers: list[Row] = [self._answer(versions) | own for versions in self._versions.values()]
        insert_all(db, Answer, answers)
        if any(nested(map(Span._make, answer["spans"])) for answer in answers):
            self._project.settings = self._project.settings | {"nesting": True}
        insert_all(db, Edit, (edit | own for versions in self._versions.values() for edit in self._edits(versions)))
        resets = list(map(self._reset, range(self._former.epoch)))
        changes = [*map(self._change, self._changes.values()), *resets]
        insert_all(db, Change, (change | own for change in changes))
        project.last_change = max([0, *self._changes]) or (project.tick() if resets else 0)
        project.reset_at = max((reset["effects"]["resets"] for reset in resets), default=0)
        self._put_types_back()
        effects.follow_types(db, project, record.changes_of(db, project))

    def overrule(self, stretch: Stretch) -> None:
        """Retract whatever the rule would now add to the one answer that held, or put in its place."""
        if len(stretch.answers) < 2 and len(stretch.items) < 2:
            return
        overruled: dict[int, set[tuple[int, int, int]]] = defaultdict(set)
        has_hidden_labels = self._former.is_first_release and len(stretch.items) > 1  # which are to come back
        for weaker, stronger in () if has_hidden_labels else _in_competition(stretch.answers):
            start, end = self._extent_of(weaker.item) if weaker.is_join else (weaker.start, weaker.end)
            if not overlap((start, end), (stronger.start, stronger.end)):  # a join kept its own item, and no other
                ranges = [(weaker.start, start), (end, weaker.end)]
                overruled[weaker.number] |= {(a, b, stronger.number) for a, b in ranges if a < b}
            elif weaker.is_join or weaker.mends or stronger.asked is not None or {*weaker.types} - {*stronger.types}:
                overruled[weaker.number].add((weaker.start, weaker.end, stronger.number))
        ranked = [replace(each, overruled=tuple(overruled[each.id])) for each in stretch.ranked]
        for extent, held in () if has_hidden_labels else self._verdicts[stretch.document_row]:
            holding = overlay(ranked, extent)
            if holding and [each.id for each in holding.statements] != [held]:
                for other in (each for each in ranked if each.id != held and overlap(each.extent, extent)):
                    overruled[other.id].add((*extent, held or other.id))
        for number, found in overruled.items():
            if found:
                its_row = update(Answer).filter_by(project_id=self._project.id, number=number)
                self._db.execute(its_row.values(overruled=sorted(found)))

    def _extent_of(self, item: int) -> tuple[int, int]:
        original = self._original(self._items[item])
        return original["start"], original["end"]

    def _epoch(self, item: Row) -> int:
        """An item of an upload that was taken out has minus the number of that change."""
        return int(item["epoch"] if item["epoch"] >= 0 else self._epochs[-item["epoch"]])

    def _original(self, item: Row) -> Row:
        return item | (item.get("before_join") or {})

    def _item(self, item: Row, authors: set[str]) -> Row:
        fields = {name: self._original(item)[name] for name in _ITEM}
        if "" in authors:
            fields["role"] = "imported"
        elif not authors and item["state"] == "closed" and item["role"] != "gone":
            fields |= {"role": "repeat", "state": "skipped", "answered": 0}
        is_current = self._epoch(item) == self._former.epoch
        return fields | {"away": "retired" if not is_current else "out" if item["epoch"] < 0 else ""}

    def _answer(self, versions: list[Row]) -> Row:
        given = versions[0]
        item = self._original(self._items[given["item"]])
        extent = given["start"], given["end"]
        fields = {name: given[name] for name in (*_ANSWER, "seconds", "comment", "at")}
        fields |= {name: bool(given[name]) for name in ("is_first", "saw_suggestions")}
        fields |= {name: item[name] for name in ("document_row", "row", "end_row")}
        fields |= {"is_join": extent != (item["start"], item["end"]), "mends": None}
        if fields["is_join"]:
            fields["row"], fields["end_row"] = items.rows_touching(self._document(item["document_row"]), *extent)
        if given["breaks"] is not None:
            unmended = texts.sentence_starts(self._document(item["document_row"]), *extent)
            fields["mends"] = mends_between(unmended, given["breaks"])
        is_audit = not given["user"] and item["role"] == "audit"
        return fields | {"is_audit": is_audit, "kept_suggestions": given.get("kept_suggestions")}

    def _edited(self, versions: list[Row]) -> list[tuple[Row, Row]]:
        """An answer before and after each change that has edited it. A change of types made copies too."""
        return [pair for pair in pairwise(versions) if "type" not in self._changes[pair[1]["made_by"]]["before"]]

    def _edits(self, versions: list[Row]) -> list[Row]:
        edits = []
        for before, after in self._edited(versions):
            old, new = (_spans(answer) for answer in (before, after))
            place = {name: self._answer(versions)[name] for name in ("document_row", "row", "end_row")}
            spans = {
                "removed": sorted(old - new),
                "added": sorted(new - old),
                "beside": [span[:2] for span in old & new],
                "looked_for": sorted(set(after["types"]).difference(before["types"])),
            }
            edits.append(place | spans | {"number": after["number"], "change": after["made_by"], "of": after["amends"]})
        return edits

    def _change(self, change: Row) -> Row:
        number, before = change["number"], change["before"]
        own: Row = {}
        kind = "update" if "is_from_a_file" in before else "edit"
        if retracted := [
            given for given, versions in self._versions.items() if versions[-1].get("voided_by") == number
        ]:
            kind, own = "withdrawal", {"retracts": retracted}
        if "type" in before:
            kind, own = "removal", {"retires": [[*before["type"], self._merged_into(change)]]}
        if "upload" in before:
            kind, own = "take-out", {"takes_out": before["upload"]}
        fields = {name: change[name] for name in ("number", "user", "what", "at")}
        return fields | {"kind": kind, "effects": own, "is_undoable": change["epoch"] == self._former.epoch}

    def _merged_into(self, change: Row) -> int | None:
        """Only the copies tell; or, if it made none, the type for which the former name stands."""
        type_id, name = change["before"]["type"]
        if not change["what"].startswith("merged"):
            return None
        for versions in self._versions.values():
            for before, after in (pair for pair in pairwise(versions) if pair[1]["made_by"] == change["number"]):
                places = {span[:2] for span in _spans(before) if span[2] == type_id}
                gained = {span[2] for span in _spans(after) - _spans(before) if span[:2] in places}
                if gained := gained or set(after["types"]).difference(before["types"]):
                    return int(min(gained))
        return self._project.renamed_types.get(name)

    def _reset(self, epoch: int) -> Row:
        """It came before all that can be undone, so its number is below 0. It gave imported labels new answers."""
        history = {item["number"] for item in self._former.items if self._epoch(item) <= epoch}
        imported = [each["number"] for each in self._former.answers if not each["user"] and each["item"] in history]
        own = {"resets": max(history, default=0) + 1, "retracts": imported}
        about = {"kind": "reset", "user": "", "what": "reset the project", "is_undoable": False, "at": 0.0}
        return about | {"number": epoch - self._former.epoch, "effects": own}

    def _put_types_back(self) -> None:
        """Have former names and hints refer to the types that have gone again. They now follow those by themselves."""
        project = self._project
        known = record.changes_of(self._db, project)
        for number, ((type_id, name, into),) in reversed(known.having("retires")):
            before = self._changes[number]["before"]
            others = {own: place for own, place in project.renamed_types.items() if (own, place) != (name, into)}
            project.renamed_types = others | before["former_types"]
            for hint_number, types in before["hints"]:
                if hint := self._db.get(Hint, (project.id, hint_number)):
                    followed = [own for own, place in types.items() if place == type_id and hint.types.get(own) == into]
                    hint.types = hint.types | dict.fromkeys(followed, type_id)


def _in_competition(answers: list[Answer]) -> Iterator[tuple[Answer, Answer]]:
    """Each two answers about the same text, the weaker first. An undo may bring back those that are retracted."""
    with_labels = (answer for answer in answers if answer.status in ("done", "settled"))
    ranked = sorted(
        with_labels, key=lambda answer: (answer.status == "settled", answer.end - answer.start, answer.number)
    )
    return (pair for pair in combinations(ranked, 2) if overlap(*((each.start, each.end) for each in pair)))


def _spans(answer: Row) -> set[tuple[Any, ...]]:
    return set(map(tuple, [*answer["spans"], *(answer["self_tags"] or ())]))


def clear_linked_labels_from_audit(db: Session, project: Project) -> None:
    """An earlier release let a linked tool's labels into the audit. Its estimates are forgotten too."""
    is_linked = exists().where(
        LabelledPassage.project_id == Item.project_id,
        LabelledPassage.item == Item.number,
        LabelledPassage.user.contains(":"),
    )
    if found := db.scalars(items.current(project).where(Item.role == "audit", is_linked)).all():
        audit.end(db, project, found, "alner")
        projection.conclude_documents(db, project, {item.document_row for item in found}, project.clock)
        db.execute(update(Training).filter_by(project_id=project.id).values(summary={}, errors=None))
        project.restart()
