"""Items and answers for labels that came in a file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from alner.corpus import Document, Span
from alner.corpus.alignment import complement
from alner.corpus.document import Range, tokens_touching
from alner.server.projects import items, managing
from alner.server.store.inserting import insert_all
from alner.server.store.tables import Answer, Item, Project, Role
from alner.server.store.texts import Placed


@dataclass(frozen=True, slots=True)
class Labels:
    """What a file says about a text. Offsets count from the start of a document."""

    spans: Sequence[Span]
    unlabelled: Sequence[Range]
    self_tagged: Sequence[Range]
    types: Sequence[str] | None
    """The types that were looked for. None is all of the project's."""
    is_audit: bool
    breaks: Sequence[int] | None = None
    """Where its further sentences start, if that is not where the document's do."""

    @classmethod
    def of(cls, document: Document) -> "Labels":
        """Those of a whole document."""
        provenance = document.provenance
        self_tagged = provenance.self_tagged or ()
        return cls(document.spans, document.unlabelled, self_tagged, document.known_types, provenance.audit)

    def within(self, start: int, end: int) -> "Labels":
        """Those of the text `start:end`."""
        return replace(
            self,
            spans=[span for span in self.spans if start <= span.start < end],
            unlabelled=[(first, last) for first, last in self.unlabelled if first < end and start < last],
            breaks=self.breaks and [at for at in self.breaks if start < at < end],
        )


class Page(NamedTuple):
    """An item to be made. One without labels is for people to annotate."""

    place: dict[str, int]
    tokens: int
    labels: Labels | None
    is_repeat: bool = False
    """Whether the project has labels for its text elsewhere, so that it counts as skipped and nobody is asked."""

    def moved(self, rows: int) -> "Page":
        """The same page of a document that starts so many rows later."""
        shifted = {key: self.place[key] + rows for key in ("document_row", "row", "end_row")}
        return self._replace(place=self.place | shifted)


def pages(placed: Placed, is_wanted: list[bool], labels: Labels | None) -> Iterator[Page]:
    """Cut the wanted sentences of a document into pages, each with its part of the labels."""
    for row, end_row in items.pages(placed, is_wanted, labels.spans if labels else ()):
        place = items.place(placed, row, end_row)
        first_token, end_token = tokens_touching(placed.document.tokens, place["start"], place["end"])
        yield Page(place, end_token - first_token, labels and labels.within(place["start"], place["end"]))


def add(db: Session, project: Project, new: Sequence[Page]) -> int:
    """Give a locked project these pages, and the types that their labels need. Return the labelled sentences."""
    given = [page.labels for page in new if page.labels]
    needed = {name for labels in given for name in (*(labels.types or ()), *(span.label for span in labels.spans))}
    for name in sorted(needed.difference(project.types)):
        managing.add_type(project, name)
    answers = []

    def item(page: Page) -> dict[str, Any]:
        if page.is_repeat:
            return _skipped(project, page)
        if page.labels is None:
            return items.fields(project, "page", "open", **page.place, answer=None)
        role = "audit" if page.labels.is_audit else "imported"
        fields = items.fields(project, role, "closed", **page.place, wanted=1, answered=1)  # type: ignore[arg-type]
        answers.append(_answer(project, fields["number"], page, page.labels))
        return fields | {"answer": fields["number"]}

    insert_all(db, Item, map(item, new))
    insert_all(db, Answer, answers)
    return sum(page.place["end_row"] - page.place["row"] for page in new if page.labels)


def _skipped(project: Project, page: Page) -> dict[str, Any]:
    """The fields of an item that is finished without an answer."""
    role: Role = "page" if project.kind == "plain" else "imported"
    return items.fields(project, role, "closed", **page.place, wanted=1, answered=1, answer=None)


def _answer(project: Project, number: int, page: Page, labels: Labels) -> dict[str, Any]:
    """Self-tags stay apart from what a person said."""
    start, end = page.place["start"], page.place["end"]
    self_tags = [span for span in labels.spans if any(a <= span.start < b for a, b in labels.self_tagged)]
    spans = [span for span in labels.spans if span not in self_tags]
    types = {*(labels.types or project.types), *(span.label for span in spans)}
    return {
        "project_id": project.id,
        "number": number,
        "item": number,
        "key": str(number),
        "user": "",
        "status": "done",
        "start": start,
        "end": end,
        "tokens": page.tokens,
        "spans": items.stored(project, spans),
        "self_tags": items.stored(project, self_tags) if labels.self_tagged else None,
        "breaks": labels.breaks,
        "asked": _asked([*labels.unlabelled, *labels.self_tagged], start, end),
        "types": sorted(map(project.type_names.index, types)),
    }


def _asked(gaps: Iterable[Range], start: int, end: int) -> list[Range] | None:
    inside = [gap for gap in gaps if gap[0] < end and start < gap[1]]
    if not inside:
        return None
    return [(max(a, start), min(b, end)) for a, b in complement(inside, end) if start < b and a < end]
