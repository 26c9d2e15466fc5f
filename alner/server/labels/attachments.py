"""What came with an upload's spans: their further fields, and the relations between them.

These belong to the edges of spans. So they follow a span through any change of its type, are void while no span has
those edges, and return with it. They count for as long as their upload does.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.corpus import Document, Relation, Span
from alner.corpus.document import Range
from alner.corpus.nesting import holds
from alner.server.store import record
from alner.server.store.tables import Attachment, Project


class Attached(NamedTuple):
    """For one document.

    Attributes:
        spans: The start, the end, the type and the fields of each span that has any, is related, or shares its edges
            with one of those.
        relations: For each, the places of its ends among those, and its label.
        start: Where the text starts that the upload had. In that text, it replaces what earlier ones brought.
        end: Where it ends.
    """

    spans: list[list[Any]]
    relations: list[list[Any]]
    start: int
    end: int

    @classmethod
    def of(cls, document: Document) -> "Attached | None":
        """None if the document has nothing of the kind. Where its labels came from is kept elsewhere."""
        fields = {span: {k: v for k, v in own.items() if k != "source"} for span, own in document.details.items()}
        related = (span for each in document.relations for span in each[:2])
        if not (edges := {span[:2] for span in (*filter(fields.get, fields), *related)}):
            return None
        places = {span: place for place, span in enumerate(span for span in document.spans if span[:2] in edges)}
        relations = [[places[head], places[tail], label] for head, tail, label in document.relations]
        return cls([[*span, fields.get(span, {})] for span in places], relations, 0, len(document.text))

    def retyped(self, new_type: Callable[[Any], Any]) -> "Attached":
        """The same with another value for each type."""
        return self._replace(spans=[[start, end, new_type(label), own] for start, end, label, own in self.spans])

    def outside(self, extent: Range) -> "Attached":
        """Without the fields and the relations that lie wholly in some text."""
        is_inside = [holds(extent, span) for span in self.spans]
        spans: list[list[Any]] = [
            [*span[:3], {} if inside else span[3]] for span, inside in zip(self.spans, is_inside, strict=True)
        ]
        relations = [each for each in self.relations if not (is_inside[each[0]] and is_inside[each[1]])]
        return self._replace(spans=spans, relations=relations)

    def facts(self) -> set[str]:
        """All that it says, whatever the spans' types are, in a form that can be compared."""
        fields = ([span[:2], name, value] for span in self.spans for name, value in span[3].items())
        relations = ([self.spans[head][:2], self.spans[tail][:2], label] for head, tail, label in self.relations)
        return {json.dumps(each, sort_keys=True) for each in (*fields, *relations)}

    def found_in(self, spans: Collection[Span], shift: int = 0) -> tuple[dict[Span, dict[str, Any]], list[Relation]]:
        """The fields and the relations that hold among some spans, which count from `shift` in the document."""
        stored = [Span(start - shift, end - shift, label) for start, end, label, _ in self.spans]
        retyped = {span[:2]: span for span in set(spans).difference(stored)}
        now = [span if span in spans else retyped.pop(span[:2], None) for span in stored]
        details = {span: own for span, (*_, own) in zip(now, self.spans, strict=True) if span and own}
        ends = ((now[head], now[tail], label) for head, tail, label in self.relations)
        return details, [Relation(head, tail, label) for head, tail, label in ends if head and tail]


def of_document(db: Session, project: Project, document_row: int) -> list[Attached]:
    """What the uploads in force have brought for a document, the earliest first, with the present names of types."""
    query = select(Attachment).filter_by(project_id=project.id, document_row=document_row).order_by(Attachment.number)
    found: list[Attached] = []
    for row in db.scalars(query).all():
        if row.change not in record.changes_of(db, project).retracted:
            own = Attached(row.spans, row.relations, row.start, row.end)
            found = [*(each.outside((row.start, row.end)) for each in found), own]
    return [each.retyped(lambda type_id: _name_now(project, type_id)) for each in found]


def facts_in(db: Session, project: Project, document_row: int, extent: Range) -> set[str]:
    """The `facts` that count for some of a document's text."""
    layers = of_document(db, project, document_row)
    return {fact for each in layers for fact in each.facts() - each.outside(extent).facts()}


def documents_with_any(db: Session, project: Project) -> set[int]:
    """Their first rows."""
    return set(db.scalars(select(Attachment.document_row).filter_by(project_id=project.id)))


def onto(excerpt: Document, attached: Collection[Attached], start: int = 0) -> Document:
    """Give a labelled text, which stands at `start` in its document, what hangs on its spans."""
    for each in attached:
        fields, relations = each.found_in(set(excerpt.spans), start)
        details = excerpt.details | {span: excerpt.details.get(span, {}) | own for span, own in fields.items()}
        excerpt = replace(excerpt, details=details, relations=(*excerpt.relations, *relations))
    return excerpt


def _name_now(project: Project, type_id: int) -> str:
    successor = project.successor(type_id)
    return "" if successor is None else project.type_names[successor]
