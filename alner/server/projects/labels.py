"""The labels that hold now, as documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, NamedTuple

from sqlalchemy import Select, case, func, select

from alner.corpus import Document, Provenance, Span
from alner.corpus.alignment import complement, covered, runs
from alner.corpus.document import Range, tokens_touching
from alner.corpus.segmentation import breaks_at
from alner.server.projects import adjudicating, items, names, passages, versions
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Project

_BATCH = 500  # items


class Labelled(NamedTuple):
    """An item with its document, and with the answer that holds for it, if one does."""

    placed: texts.Placed
    item: Item
    answer: Answer | None


def with_answers(project: Project) -> Select[Item, Answer]:
    """A query for the project's items, each with the answer that holds, if one does."""
    holds = (Answer.project_id == Item.project_id) & (Answer.number == Item.answer)
    return (
        items.current(project)
        .add_columns(Answer)
        .outerjoin(Answer, holds)
        .where(Item.state != "merged", Item.role != "gone")
    )


def in_order(site: Site, project: Project, *conditions: Any) -> Iterator[Labelled]:
    """Yield the items that meet the SQL `conditions`, in the order of the text. They are read a batch at a time."""
    row = 0
    placed = None
    while True:
        with site.reading() as db:
            query = with_answers(project).where(Item.row >= row, *conditions).order_by(Item.row).limit(_BATCH)
            if not (batch := db.execute(query).all()):
                return
            for item, answer in batch:
                if placed is None or placed.row != item.document_row:
                    placed = texts.document_at(db, project.id, item.document_row)
                yield Labelled(placed, item, answer and passages.clipped(placed, item, answer))
        row = batch[-1][0].row + 1


def as_document(project: Project, placed: texts.Placed, answer: Answer, with_self_tags: bool = True) -> Document:
    """Turn an answer into a document of the text that it is about, with its sentences as they were mended.

    Args:
        project: The answer's project.
        placed: The document that the text is from.
        answer: The answer.
        with_self_tags: Whether the text that nobody was asked about has the model's spans, or stays unlabelled.
    """
    whole = placed.document
    start, end = answer.extent
    tokens = whole.tokens[slice(*tokens_touching(whole.tokens, start, end))] - start
    breaks = breaks_at(tokens, [at - start for at in versions.breaks_of(placed, answer)])
    spans = items.named(project, answer.spans, -start)
    gaps = () if answer.asked is None else complement(_shifted(answer.asked, -start), end - start)
    provenance = replace(_authors([answer]), suggested=_shifted(answer.kept_suggestions or (), -start))
    if with_self_tags and answer.self_tags is not None:
        spans += items.named(project, answer.self_tags, -start)
        provenance = replace(provenance, self_tagged=runs(tokens, covered(tokens, gaps)))
        gaps = ()
    return Document(
        f"{whole.id}:{start}-{end}",
        whole.text[start:end],
        tokens,
        breaks,
        tuple(sorted(spans)),
        gaps,
        provenance=provenance,
        known_types=tuple(filter(None, (project.type_names[type_id] for type_id in answer.types))),
    )


def finished(site: Site, project: Project) -> Iterator[Document]:
    """Yield what a project exports, in the order of its text. No two of the documents have the same id.

    A plain project gives each document that has labels and no open page. Its skipped pages are unlabelled. Any other
    project gives each labelled item, with the fields `document` and `start`, which say where it is from.
    """
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
    conditions = [] if project.kind == "plain" else [Item.answer.is_not(None)]
    for row, group in groupby(in_order(site, project, *conditions), key=lambda labelled: labelled.placed.row):
        found = list(group)
        placed = found[0].placed
        if row in ids:
            placed = placed._replace(document=replace(placed.document, id=ids[row]))
        if project.kind != "plain":
            yield from (_excerpt(project, placed, item, answer) for _, item, answer in found if answer)
        elif all(page.item.state == "closed" for page in found) and any(page.answer for page in found):
            yield _whole(project, placed, found)


def of_annotators(site: Site, project: Project, annotator: str | None, each_version: bool) -> Iterator[Document]:
    """Yield labelled items in the order of the text, as an active project's export has them.

    Args:
        site: The server's storage.
        project: The project.
        annotator: Only this person's. None is everybody's.
        each_version: Whether to give what each annotator said, whether or not it holds. The ids then end in `@name`.
    """
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
    found = in_order(site, project, Item.answered > 0)
    while batch := list(islice(found, _BATCH)):
        with site.reading() as db:
            given = passages.by_item(passages.answers_to(db, project, [each.item.number for each in batch]))
        for placed, item, holds in batch:
            placed = placed._replace(document=replace(placed.document, id=ids.get(placed.row, placed.document.id)))
            answers = adjudicating.opinions(given[item.number]) if each_version else [holds] if holds else []
            for answer in sorted(answers, key=lambda answer: answer.user):
                if annotator in (None, answer.user):
                    excerpt = _excerpt(project, placed, item, answer)
                    yield replace(excerpt, id=f"{excerpt.id}@{answer.user}") if each_version else excerpt


def unfinished_documents(site: Site, project: Project) -> int:
    """Count the documents that have labels and that `finished` leaves out, because they have an open page too."""
    if project.kind != "plain":
        return 0
    open_pages = func.count(case((Item.state == "open", 1)))
    documents = items.current(project).with_only_columns(Item.document_row).group_by(Item.document_row)
    unfinished = documents.having(func.count(Item.answer) > 0, open_pages > 0)
    with site.reading() as db:
        return db.scalars(select(func.count()).select_from(unfinished.subquery())).one()


def _excerpt(project: Project, placed: texts.Placed, item: Item, answer: Answer) -> Document:
    """One item's labels. A user's own field `document` or `start` gets `_` after its name."""
    document = as_document(project, placed, answer)
    meta = dict(placed.document.meta)
    for name, value in {"document": placed.document.id, "start": answer.start}.items():
        free = name
        while free in meta:
            free += "_"
        if free != name:
            meta[free] = meta[name]
        meta[name] = value
    return replace(document, meta=meta, provenance=replace(document.provenance, audit=item.role == "audit"))


def _whole(project: Project, placed: texts.Placed, pages: list[Labelled]) -> Document:
    """A document with the labels of all of its pages. Its known types are those that were looked for on every page."""
    sentence_starts: list[int] = []
    spans: list[Span] = []
    gaps: list[Range] = []
    self_tagged: list[Range] = []
    suggested: list[Range] = []
    known_types = project.types
    for _, item, answer in pages:
        if answer is None:
            sentence_starts += [item.start, *versions.sentence_starts(placed, *item.extent)]
            gaps.append(item.extent)
            continue
        page = as_document(project, placed, answer)
        shift = answer.start
        sentence_starts += (shift + page.tokens[page.breaks[:-1], 0]).tolist()
        spans += [span._replace(start=span.start + shift, end=span.end + shift) for span in page.spans]
        gaps += _shifted(page.unlabelled, shift)
        self_tagged += _shifted(page.provenance.self_tagged or (), shift)
        suggested += _shifted(page.provenance.suggested, shift)
        known_types = [name for name in known_types if name in (page.known_types or ())]
    whole = placed.document
    authors = _authors(page.answer for page in pages if page.answer)
    return Document(
        whole.id,
        whole.text,
        whole.tokens,
        breaks_at(whole.tokens, sentence_starts),
        tuple(spans),
        tuple(gaps),
        whole.meta,
        provenance=replace(authors, self_tagged=tuple(self_tagged) or None, suggested=tuple(suggested)),
        known_types=tuple(known_types),
    )


def _authors(answers: Iterable[Answer]) -> Provenance:
    """Labels count as imported only if no person of the project has given any of them."""
    people = sorted({answer.user for answer in answers} - {""})
    return Provenance("person" if people else "imported", ", ".join(people))


def _shifted(ranges: Iterable[Any], shift: int) -> tuple[Range, ...]:
    """Ranges, or the ranges of stored spans, moved by `shift` characters."""
    return tuple((start + shift, end + shift) for start, end, *_ in ranges)
