"""A project's whole text with labels: people's, and elsewhere the frozen ones or else the latest model's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, tee
from pathlib import Path
from typing import Any

from alner.certification import result, write_certificate
from alner.certification.frozen import Frozen
from alner.certification.result import Given, Unfinished
from alner.corpus import Corpus, Document, Span
from alner.errors import counted
from alner.server.errors import Conflict
from alner.server.labels import agreement, attachments, changes, documents
from alner.server.models import freshness
from alner.server.projects import goals, lifecycle
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Finishing, Project
from alner.server.text import names


def whole_documents(site: Site, project: Project) -> Iterator[Document]:
    """Yield every document, in the order in which they were added, with the `source` of each span."""
    attached_to = documents.attachments_of(site, project)
    first, second = tee(_unfinished(site, project))
    found = result.finished((each for _, each in first), _machine(site, project), project.types)
    return (attachments.onto(document, attached_to(row)) for document, (row, _) in zip(found, second, strict=True))


def warnings(site: Site, project: Project) -> list[str]:
    """What whoever gets the whole text must be told, unless it is certified or people have read all of it."""
    with site.reading() as db:
        found = goals.described(db, project)
        unread = texts.sentence_count(db, project) - documents.labelled_sentences(db, project)
    if not unread:
        return []
    if found and found["stage"] == "certified":
        others = sorted(set(project.types).difference(found["goal"]["types"] or project.types))
        return [f"The certificate says nothing about {', '.join(others)} in the unread text"] if others else []
    return [
        f"Nobody has read {counted(unread, 'sentence')}, and no certificate says how many entities are missed there"
    ]


def export_certificate(site: Site, project_id: int, by: str, path: Path) -> None:
    """Write the certificate as a page or as JSON, by the path's ending. Raises `Conflict` if none holds."""
    project = changes.up_to_date(site, project_id)
    with site.reading() as db:
        certificate = goals.certificate_of(db, project)
    sha256 = result.result_hash(whole_documents(site, project))
    with site.changing(project_id) as (db, now):
        if goals.certificate_of(db, now) != certificate:
            raise Conflict("Labels have changed meanwhile. Ask for the certificate again.")
        lifecycle.note(db, now, by, "took the certificate")
    write_certificate(
        certificate | {"sha256": sha256, "unsettled": agreement.agreement(site, project)["unsettled"]}, path
    )


def _unfinished(site: Site, project: Project) -> Iterator[tuple[int, Unfinished]]:
    """Each with its first row in the project. Its own rows are those of the worker's pool, which has no gaps."""
    with site.reading() as db:
        ids = names.export_ids(db, project.id)
    labelled = groupby(documents.in_order(site, project), key=lambda each: each.placed.row)
    document_row, passages = next(labelled, (project.rows, iter(())))
    row = 0
    for placed in (each for each in texts.documents(site, project.id, range(project.rows)) if not each.is_purged):
        while document_row < placed.row:
            document_row, passages = next(labelled, (project.rows, iter(())))
        given = [_given(project, each) for each in (passages if document_row == placed.row else ())]
        document = replace(
            placed.document.without_labels(), id=ids.get(placed.row, placed.document.id), meta=placed.document.meta
        )
        yield placed.row, Unfinished(document, range(row, row + placed.rows), given)
        row += placed.rows


def _given(project: Project, labelled: documents.Labelled) -> Given:
    labels = documents.named(project, replace(labelled.labels, self_tags=None))
    provenance = documents.provenance_of(project, [labelled.passage])
    return Given(result.for_nesting(labels, labelled.placed.document.text) if provenance.flat else labels, provenance)


def _machine(site: Site, project: Project) -> result.Machine:
    """The model, and with it torch, is loaded only if a sentence needs it."""

    @cache
    def tagger() -> tuple[Any, dict[str, str]]:
        from alner.server.worker.predicting import loaded

        with site.reading() as db:
            model = models.latest(db, project.id, "trained")
        if model is None or freshness.is_revised_since(project, model):
            raise Conflict("There is no present model to label the unread text. Try again once Progress shows one.")
        opened = loaded(site, model, site.cache_of(project))
        return opened, {name: freshness.present_name(project, model, name) for name in opened.fitted_tagset.types}

    def predict(sentences: Corpus) -> Sequence[Sequence[Span]]:
        model, present = tagger()
        found = model.spans(sentences)
        return [[span._replace(label=present[span.label]) for span in spans if present[span.label]] for spans in found]

    machine = result.WithTwins(predict, _read(site, project))
    with site.reading() as db:
        row = db.get(Finishing, project.id)
        state = row and row.goal and row.basis == goals.basis_of(project) and goals.state_of(row)
    frozen = state.part("frozen") if state else None
    return result.from_frozen(Frozen.restored(frozen), machine) if frozen else machine


def _read(site: Site, project: Project) -> Iterator[tuple[str, Sequence[Span]]]:
    for each in documents.in_order(site, project):
        labels, placed = _given(project, each).labels, each.placed
        for sentence in placed.document.sentences[each.passage.row - placed.row : each.passage.end_row - placed.row]:
            own = labels.within((sentence.start, sentence.end))
            if result.has_read([own], sentence, project.types):
                yield sentence.text, list(map(Span._make, own.shifted(-sentence.start).spans))
