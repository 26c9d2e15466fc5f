"""Adding text, with or without labels, as one change."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from operator import itemgetter
from typing import Any, Literal

import numpy as np
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from alner.arrays import Bools
from alner.corpus import Document, Span
from alner.corpus.files.options import ReadOptions
from alner.corpus.language import language_of
from alner.corpus.nesting import nested
from alner.corpus.reading import Reading
from alner.errors import AlnerError, counted
from alner.labels import Labels
from alner.server.errors import RepeatedText
from alner.server.labels import attachments, changes, merges
from alner.server.labels.attachments import Attached
from alner.server.labels.changes import Proposal
from alner.server.labels.imports import Import, labelled_sentences
from alner.server.projects import languages, lifecycle
from alner.server.store import recent, record, texts, word_index
from alner.server.store.inserting import batched, insert_all
from alner.server.store.site import Site
from alner.server.store.tables import Item, LabelledPassage, Project, ProjectUpload, Upload
from alner.server.store.texts import Placed
from alner.server.text import arrivals, repeats
from alner.server.text.arrivals import Arrived, Read
from alner.server.text.repeats import Match
from alner.server.work import items

OnRepeats = Literal["merge", "update", "add", "ask"]

_Landing = tuple[Match, Document, Read]
"""An uploaded document with labels, and where its text is already."""


def read_options(project: Project, given: dict[str, Any], with_labels: bool = True) -> ReadOptions:
    """The options with which a project reads files: the `given` ones, and its language and abbreviations."""
    own = {"language": project.language, "abbreviations": project.settings.get("abbreviations", ())}
    options = ReadOptions(**own | given)
    return options if with_labels else replace(options, empty="unlabelled")


def add_text(
    site: Site,
    project_id: int,
    by: str,
    name: str,
    reading: Reading,
    with_labels: bool = True,
    on_repeats: OnRepeats = "merge",
    preview: bool = False,
) -> dict[str, Any]:
    """Add documents to a project, all of them or none.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name, for the project's log.
        name: What the list of uploads calls this one.
        reading: The documents.
        with_labels: Whether to import their labels.
        on_repeats: What becomes of a document whose text the project has already. `merge` leaves it out, and puts its
            labels on those of the sentences that have none. `update` also replaces labels. `add` adds it again. `ask`
            refuses the upload, and says what the others would do. A raw document is a repeat too if an earlier file of
            the upload has it. If the project has only some of its sentences, as labelled documents, it is added, and
            those sentences are not asked. Of the project's own export, what was edited in the file is taken.
        preview: Only say what would happen.

    Returns:
        The numbers of `documents` and `sentences` that were added, of the documents that were `repeated` and so left
        out, of the sentences that were `labelled`, of the items that were `updated`, and of the edits that were not
        made for their `conflicts`; the first few labels that were `changed`, in words; the project's `language`, which
        is found from this text if it had none; the `warnings`; and the number of the `change`, if one was made.

    Raises:
        RepeatedText: With `ask`, if any text is repeated.
        AlnerError: If the input is at fault. Nothing is added then.
    """
    if with_labels and reading.kind == "tags":
        raise AlnerError("This has a tag on every token, and a project is for spans. Add it without its labels.")
    project = changes.up_to_date(site, project_id)
    with ExitStack() as stack:
        arrived = arrivals.store(site, None if on_repeats == "add" else project, name, reading, with_labels)
        stack.callback(texts.discard, site, arrived.upload)
        matches = {} if on_repeats == "add" else _find_repeats(site, project_id, arrived)
        new = arrived.upload
        if matches:
            stored = enumerate(texts.of_upload(site, new))
            new = texts.store(site, name, ((each.rows, each.document) for at, each in stored if at not in matches))
            stack.callback(texts.discard, site, new)

        def make(replaces: bool, only_preview: bool) -> dict[str, Any]:
            def plan(db: Session, now: Project) -> Proposal:
                return _Plan(site, db, now, by, replaces).of(arrived, matches, new, reading.found_language)

            return changes.make(site, project_id, by, plan, only_preview)

        known = sum(len(each.known) for each in arrived.read)
        if on_repeats == "ask" and (matches or known or arrived.returned):
            raise RepeatedText(_question(arrived, known, make(False, True), make(True, True)))
        done = make(on_repeats == "update", preview)
        found = language_of(placed.document.text for placed in texts.of_upload(site, arrived.upload))
    word_index.complete(site, project_id)
    language = languages.in_use(changes.up_to_date(site, project_id))
    warnings = reading.notes.messages()
    if found and found != language and not preview:
        warnings.append(
            f"This text is in the language {found}, and the project's is {language}. Settings can change it."
        )
    if matches:
        warnings.append(f"The text of {counted(len(matches), 'document')} was there already, and is not added again.")
    if known:
        warnings.append(f"Nobody is asked about {counted(known, 'sentence')} that the project has labelled already.")
    return done | {"language": language, "warnings": [*warnings, *done["warnings"]]}


class _Plan:
    """Works out what an upload does to a project as it is now."""

    def __init__(self, site: Site, db: Session, project: Project, by: str, replaces: bool) -> None:
        self._site = site
        self._db = db
        self._project = project
        self._by = by
        self._replaces = replaces
        self._planned = Import(project)
        self._new_items: list[tuple[str, dict[str, int]]] = []  # each with its role
        self._released: list[int] = []  # the items that nobody was given, and whose text gets labels

    def of(self, arrived: Arrived, matches: dict[int, Match], new: Upload, language: str | None) -> Proposal:
        """The change for an upload, of which the documents that are no repeats have been stored as `new`."""
        landings: dict[tuple[bool, int], list[_Landing]] = defaultdict(list)
        for position, given in enumerate(texts.of_upload(self._site, arrived.upload) if matches else ()):
            if (match := matches.get(position)) and arrived.read[position].labels:
                landings[match.is_in_upload, match.document_row].append((match, given.document, arrived.read[position]))
        added = [each for position, each in enumerate(arrived.read) if position not in matches]
        if self._project.kind == "plain" or landings or any(each.labels or each.known for each in added):
            for each, placed in zip(added, texts.of_upload(self._site, new), strict=True):
                self._add(
                    placed._replace(row=self._project.rows + placed.row), each, landings.pop((True, each.row), [])
                )
        for rows in batched(sorted(row for _, row in landings), 200):
            self._land_in_project({row: landings[False, row] for row in rows})
        merges.take_in(self._db, self._project, self._planned, arrived.returned, self._by, self._replaces)
        return self._proposal(new, len(matches) + len(arrived.returned), language)

    def _add(self, placed: Placed, read: Read, landings: list[_Landing]) -> None:
        is_free = np.ones(placed.rows, dtype=bool)
        if read.labels:
            labels = self._planned.with_ids(read.labels)
            is_free = ~labelled_sentences(placed, range(placed.row, placed.row + placed.rows), labels)
            self._planned.label(placed, ~is_free, labels, read.is_audit, read.may_nest)
        if read.attached:
            self._planned.attach(placed.row, read.attached)
        self._land(placed, is_free, landings)
        is_known = is_free & np.isin(np.arange(placed.rows), list(read.known))
        self._add_items(placed, is_known, "repeat")
        self._add_items(placed, is_free & ~is_known & (self._project.kind == "plain"), "page")

    def _land_in_project(self, landings: dict[int, list[_Landing]]) -> None:
        """A sentence that has been handed out or labelled is not free for a file's labels."""
        by_document = defaultdict(list)
        for item in record.items_in(self._db, self._project, landings):
            by_document[item.document_row].append(item)
        for row, its_items in ((row, by_document[row]) for row in landings):
            if (placed := recent.document(self._db, self._project, row)).is_purged:
                continue
            is_free = np.ones(placed.rows, dtype=bool)
            for item in (item for item in its_items if item.wanted or item.state == "merged"):
                is_free[item.row - row : item.end_row - row] = False
            was_free = is_free.copy()
            self._land(placed, is_free, landings[row], its_items)
            for item in its_items:
                own = np.isin(np.arange(row, row + placed.rows), range(item.row, item.end_row))
                if (own & was_free & ~is_free).any():
                    self._released.append(item.number)
                    self._add_items(placed, own & is_free & (self._project.kind == "plain"), "page")

    def _land(self, placed: Placed, is_free: Bools, landings: list[_Landing], its_items: Collection[Item] = ()) -> None:
        """Put labels on the free sentences of a document, which are then no longer free."""
        for match, given, read in landings:
            assert read.labels
            rows = range(placed.row + match.first, placed.row + match.end)
            labels = repeats.in_place(read.labels, given, placed, rows)
            is_labelled = labelled_sentences(placed, rows, labels)
            if (is_labelled & is_free).any():
                self._planned.label(
                    placed, is_labelled & is_free, self._planned.with_ids(labels), read.is_audit, read.may_nest
                )
            if not self._replaces:
                self._planned.counts["kept"] += int((is_labelled & ~is_free).sum())
            is_free &= ~is_labelled
            within = (
                LabelledPassage.row >= rows.start,
                LabelledPassage.row < rows.stop,
                LabelledPassage.end_row <= rows.stop,
            )
            passages = select(LabelledPassage).filter_by(project_id=self._project.id).where(*within)
            for passage in self._db.scalars(passages).all() if self._replaces and its_items else ():
                own = [item for item in its_items if passage.row <= item.row < passage.end_row]
                self._planned.replace(placed, passage, self._planned.with_ids(labels), own, read.may_nest)
            if read.attached:
                self._land_attached(read.attached, given, placed, rows)

    def _land_attached(self, attached: Attached, given: Document, placed: Placed, rows: range) -> None:
        """The project's text may be spaced in another way than the file's. What it has already is not kept twice."""
        numbered = [(start, end, place) for place, (start, end, *_) in enumerate(attached.spans)]
        moved = repeats.in_place(Labels.of((0, len(given.text)), numbered), given, placed, rows).spans
        spans = [[start, end, *attached.spans[place][2:]] for start, end, place in sorted(moved, key=itemgetter(2))]
        start, end = placed.extent(rows.start, rows.stop)
        here = Attached(spans, attached.relations, start, end)
        present = attachments.facts_in(self._db, self._project, placed.row, (start, end))
        if here.facts() != present:
            self._planned.offer(placed.row, here, is_taken=self._replaces or not present)

    def _add_items(self, placed: Placed, is_wanted: Bools, role: str) -> None:
        pages = items.pages(placed, is_wanted.tolist(), ()) if is_wanted.any() else ()
        self._new_items += [(role, items.place(placed, *rows)) for rows in pages]

    def _proposal(self, new: Upload, repeated: int, language: str | None) -> Proposal:
        planned, proposal, first_row = self._planned, self._planned.proposal, self._project.rows
        labelled, updated = planned.counts["labelled"], len(planned.updated)
        deeds = {
            f"added {counted(new.sentences, 'sentence')}": new.sentences,
            f"imported labels for {counted(labelled, 'sentence')}": labelled,
            f"updated the labels of {counted(updated, 'item')} from a file": updated,
        }
        proposal.what = ", and ".join(words for words, count in deeds.items() if count)
        if proposal.attachments and not proposal.what:
            proposal.what = f"imported attributes and relations for {counted(len(proposal.attachments), 'document')}"
        nests = any(answer["may_nest"] or nested(map(Span._make, answer["spans"])) for answer in proposal.answers)
        nests |= any(edit["beside"] for edit in proposal.edits)
        proposal.kind = "update" if updated else "upload"
        if new.sentences:
            proposal.effects["adds"] = [first_row, first_row + new.sentences]
        proposal.effects["adds_types"] = list(map(planned.type_id, planned.new_types))
        proposal.outcome = {"documents": new.documents, "sentences": new.sentences, "repeated": repeated}
        proposal.outcome |= {"labelled": labelled, "updated": updated, "conflicts": planned.counts["conflicts"]}
        proposal.outcome |= {"changed": planned.changed, "warnings": list(_warnings(planned))}

        def finish(db: Session, project: Project, number: int) -> None:
            languages.settle(db, project, self._by, language)
            if nests and not project.nests:
                project.settings = project.settings | {"nesting": True}
                project.restart()
            for name in planned.new_types:
                lifecycle.add_type(project, name)
            if new.sentences:
                db.add(ProjectUpload(project_id=project.id, first_row=first_row, upload_id=new.id))
                project.rows += new.sentences
            for numbers in batched(self._released):
                db.execute(delete(Item).where(Item.project_id == project.id, Item.number.in_(numbers)))
            insert_all(db, Item, (_item(project, role, place) for role, place in self._new_items))

        proposal.finish = finish
        return proposal


def _item(project: Project, role: str, place: dict[str, int]) -> dict[str, Any]:
    if role == "repeat":
        return items.fields(project, "repeat", "skipped", wanted=1, **place)
    return items.fields(project, "page", "open", **place)


def _warnings(planned: Import) -> Iterator[str]:
    if kept := planned.counts["kept"]:
        yield (
            f"The file's labels are not used for {counted(kept, 'sentence')} that the project has already labelled "
            "or handed out. To replace the project's labels, upload it again and choose to update."
        )
    if conflicts := planned.counts["conflicts"]:
        yield (
            f"In {counted(conflicts, 'place')}, the project has changed since the export too, or has no labels, so the "
            f"file's edit is not made: {'; '.join(planned.conflicts)}. To let the file win, choose to update."
        )
    if unattached := planned.counts["unattached"]:
        yield (
            f"In {counted(unattached, 'text')}, the file has other attributes, links or relations than the project, "
            "and those are not used. To take the file's, upload it again and choose to update."
        )
    if gone := planned.counts["gone"]:
        yield f"The file's edits are not made in {counted(gone, 'text')} that the project no longer has."


def _find_repeats(site: Site, project_id: int, arrived: Arrived) -> dict[int, Match]:
    """Give a match for each document that is repeated, by its position, and note the others' `known` sentences."""
    upload, read, _ = arrived
    if not read:
        return {}
    may_hold_excerpts = any(each.rows > 1 and not each.labels for each in read)
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        labelled = _labelled_sentences(db, project) if may_hold_excerpts else {}
    excerpts = repeats.Excerpts()

    def held() -> Iterator[Placed]:
        for placed in texts.documents(site, project_id, range(project.rows)):
            if labelled.get(placed.row) == placed.rows:
                excerpts.add(placed.document)
            yield placed

    def raw(left_out: Collection[int]) -> Iterator[Placed]:
        stored = enumerate(texts.of_upload(site, upload))
        yield from (placed for position, placed in stored if position not in left_out and not read[position].labels)

    sought = [each.arrival for each in read]
    copies = repeats.copies(sought)
    is_mixed = len({bool(each.labels) for each in read}) == 2
    matches = repeats.find(sought, held(), raw(copies) if is_mixed else ())
    for position, first in copies.items():
        matches.setdefault(position, Match(read[first].row, 0, read[first].rows, is_in_upload=True))
    if excerpts:
        known = excerpts.find_in(raw(matches))
        for each in read:
            each.known = known.get(each.row, ())
    return matches


def _labelled_sentences(db: Session, project: Project) -> dict[int, int]:
    """By a document's row, how many of its sentences have labels."""
    own = LabelledPassage
    sentences = select(own.document_row, func.sum(own.end_row - own.row)).where(own.project_id == project.id)
    return dict(db.execute(sentences.group_by(own.document_row)).all())


def _question(arrived: Arrived, known: int, merged: dict[str, Any], replaced: dict[str, Any]) -> str:
    """Say what is repeated, and what it would do to be `merged` or to have labels `replaced`. Each point has a line."""
    lines = []
    if repeated := merged["repeated"]:
        documents = counted(len(arrived.read) + len(arrived.returned), "document")
        lines.append(f"The text of {repeated:,} of the upload's {documents} is there already.")
    if known:
        lines.append(f"The project has labels already for {counted(known, 'sentence')} of the new text.")
    if merged["labelled"]:
        lines.append(f"The upload has labels for {counted(merged['labelled'], 'sentence')} without any.")
    if merged["updated"]:
        lines += [f"Its edits change the labels of {counted(merged['updated'], 'item')}.", *merged["changed"]]
    if merged["conflicts"]:
        lines += merged["warnings"]
    if replaced["changed"] != merged["changed"] or replaced["updated"] != merged["updated"]:
        lines.append(f"To replace any labels would change those of {counted(replaced['updated'], 'item')}.")
        lines += [each for each in replaced["changed"] if each not in merged["changed"]]
    return "\n".join([*lines, "Nothing was added yet."])
