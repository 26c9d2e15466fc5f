"""The labels that hold now, as documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Select

from alner.corpus import Document, Provenance
from alner.corpus.alignment import complement, covered, runs
from alner.corpus.document import tokens_touching
from alner.corpus.segmentation import breaks_at
from alner.server.projects import items, passages, versions
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project

_PAGE = 500


class Labelled(NamedTuple):
    placed: texts.Placed
    item: Item
    answer: Answer | None


def with_answers(project: Project) -> Select[Item, Answer]:
    """The items, each with the answer that holds, if one does."""
    holds = (Answer.project_id == Item.project_id) & (Answer.number == Item.answer)
    return (
        items.current(project)
        .add_columns(Answer)
        .outerjoin(Answer, holds)
        .where(Item.state != "merged", Item.role != "gone")
    )


def in_order(site: Site, project: Project, *conditions: Any) -> Iterator[Labelled]:
    row, placed = 0, None
    while True:
        with site.reading() as db:
            query = with_answers(project).where(Item.row >= row, *conditions).order_by(Item.row).limit(_PAGE)
            if not (page := db.execute(query).all()):
                return
            for item, answer in page:
                if placed is None or placed.row != item.document_row:
                    placed = texts.document_at(db, project.id, item.document_row)
                yield Labelled(placed, item, answer and passages.clipped(placed, item, answer))
        row = page[-1][0].row + 1


def as_document(project: Project, placed: texts.Placed, answer: Answer, with_self_tags: bool = True) -> Document:
    """The stretch that was answered, with its sentences as they were mended."""
    whole, start, end = placed.document, answer.start, answer.end
    tokens = whole.tokens[slice(*tokens_touching(whole.tokens, start, end))] - start
    breaks = breaks_at(tokens, [at - start for at in versions.breaks_of(placed, answer)])
    spans, self_tagged = items.named(project, answer.spans, -start), None
    gaps = () if answer.asked is None else complement(items.shifted(answer.asked, -start) or [], end - start)
    if with_self_tags and answer.self_tags is not None:
        spans += items.named(project, answer.self_tags, -start)
        gaps, self_tagged = (), runs(tokens, covered(tokens, gaps))
    return Document(
        f"{whole.id}:{start}-{end}",
        whole.text[start:end],
        tokens,
        breaks,
        tuple(sorted(spans)),
        gaps,
        provenance=replace(_credits([answer]), self_tagged=self_tagged),
        known_types=tuple(project.types[place] for place in answer.types),
    )


def finished(site: Site, project: Project) -> Iterator[Document]:
    """Of a plain project, the documents that are done. Of another, each labelled item, with its place in its source."""
    if project.kind == "plain":
        for _, group in groupby(in_order(site, project), key=lambda labelled: labelled.placed.row):
            pages = list(group)
            if all(page.item.state == "closed" for page in pages) and any(page.answer for page in pages):
                yield _whole(project, pages)
        return
    for placed, item, answer in in_order(site, project, Item.answer.is_not(None)):
        assert answer is not None
        document = as_document(project, placed, answer)
        meta = placed.document.user_meta | {"document": placed.document.id, "start": answer.start}
        yield replace(document, meta=meta, provenance=replace(document.provenance, audit=item.role == "audit"))


def _whole(project: Project, pages: list[Labelled]) -> Document:
    whole = pages[0].placed.document
    parts = [(page.answer, as_document(project, page.placed, page.answer)) for page in pages if page.answer]
    skipped = [page.item for page in pages if not page.answer]
    starts = [at for answer, part in parts for at in (answer.start + part.tokens[part.breaks[:-1], 0]).tolist()]
    starts += [
        at for item in skipped for at in (item.start, *versions.sentence_starts(pages[0].placed, item.start, item.end))
    ]
    spans = [
        span._replace(start=span.start + a.start, end=span.end + a.start) for a, part in parts for span in part.spans
    ]

    def ranges(of: Any) -> list[tuple[int, int]]:
        return [(first + answer.start, last + answer.start) for answer, part in parts for first, last in of(part)]

    gaps = sorted([*ranges(lambda part: part.unlabelled), *((item.start, item.end) for item in skipped)])
    known = tuple(name for name in project.types if all(name in (part.known_types or ()) for _, part in parts))
    guessed = ranges(lambda part: part.provenance.self_tagged or ())
    provenance = replace(_credits(a for a, _ in parts), self_tagged=tuple(guessed) or None)
    return Document(
        whole.id,
        whole.text,
        whole.tokens,
        breaks_at(whole.tokens, starts),
        tuple(spans),
        tuple(gaps),
        whole.user_meta,
        provenance=provenance,
        known_types=known,
    )


def _credits(answers: Iterable[Answer]) -> Provenance:
    people = sorted({answer.user for answer in answers} - {""})
    return Provenance("person" if people else "imported", ", ".join(people))
