"""INCEpTION's protocol for an external recommender. Documents are UIMA XMI, whose offsets dkpro-cassis converts."""

import hashlib
import io
import time
import warnings
from typing import Any

from pydantic import BaseModel, Field

from alner.corpus import Span
from alner.corpus.files import offsets
from alner.errors import AlnerError
from alner.server.links import annotations, assessing, pooling
from alner.server.links.access import Linked
from alner.server.links.annotations import Annotation
from alner.server.processes import Helpers
from alner.server.projects.adjudicating import overlap
from alner.server.store import recent, word_index
from alner.server.store.site import Site
from alner.server.store.tables import Project

WAITING = 25  # of the 30 seconds that it waits

_PREDICTED = "inception_internal_predicted"
_Name = Field(max_length=200, pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)


class TheirDocument(BaseModel):
    xmi: str
    documentId: str = _Name
    userId: str = _Name


class Stretch(BaseModel):
    """In UTF-16 units."""

    begin: int = Field(ge=0)
    end: int = Field(ge=0)


class Metadata(BaseModel):
    layer: str
    feature: str
    projectId: int = 0
    range: Stretch | None = None


class Prediction(BaseModel):
    typeSystem: str
    document: TheirDocument
    metadata: Metadata


class Training(BaseModel):
    typeSystem: str
    documents: list[TheirDocument]
    metadata: Metadata


def predict(link: Linked, predictor: Helpers, given: Prediction) -> dict[str, str]:
    """Add the document to the pool, and give it back with the model's spans, each with its two best types."""
    deadline, about = time.monotonic() + WAITING, given.metadata
    cas = _cas(given.document, _type_system(given.typeSystem, about))
    text = _text(cas, given.document)
    rows = list(pooling.add(link, {text: given.document.documentId}).values())
    within = (_code_points(text, about.range.begin), _code_points(text, about.range.end)) if about.range else None
    layer = cas.typesystem.get_type(about.layer)
    for view in assessing.views(link, predictor, rows, deadline, within).values():
        for start, end, label, score in (span for both in view.spans for span in both):
            values = {about.feature: label, f"{about.feature}_score": score, _PREDICTED: True}
            cas.add(layer(begin=start, end=end, **{name: v for name, v in values.items() if layer.get_feature(name)}))
    return {"document": cas.to_xmi()}


def train(site: Site, project_id: int, given: Training, arrival: float) -> None:
    """Take in those documents that have changed. It runs in a helper process, since a project may have thousands.

    Raises:
        AlnerError: If one cannot be read. The others are taken in.
    """
    with site.reading() as db:
        link = Linked(site, db.get_one(Project, project_id), "inception")
    system, about, faults = _type_system(given.typeSystem, given.metadata), given.metadata, []
    source = f"{about.projectId}/{about.layer:.200}/{about.feature:.100}"
    documents = {link.name(f"{source}/{each.documentId}/{each.userId}"): each for each in given.documents}
    known = annotations.stored(link, documents)
    for key, document in documents.items():
        digest = hashlib.sha256(document.xmi.encode(errors="replace")).hexdigest()
        if key in known and known[key].digest == digest:
            continue
        try:
            if labels := _labels(link, document, _cas(document, system), about):
                row, spans, unlabelled = labels
                annotation = Annotation(key, arrival, link.name(document.userId), row, spans, unlabelled, digest=digest)
                annotations.take_in(link, [annotation])
        except AlnerError as error:
            faults.append(str(error))
    word_index.complete(site, project_id)
    if faults:
        link.note_problem(faults[0])  # its caller may have stopped waiting
        raise AlnerError(faults[0])


def _labels(
    link: Linked, document: TheirDocument, cas: Any, about: Metadata
) -> tuple[int, list[Span], list[tuple[int, int]]] | None:
    """The document's row, its spans, and its sentences that have no span or one without a type. None if it is blank."""
    text = _text(cas, document)
    if (row := pooling.add(link, {text: document.documentId}).get(text)) is None:
        return None
    flag = cas.typesystem.get_type(about.layer).get_feature(_PREDICTED)
    marked = [each for each in cas.select(about.layer) if not (flag and each.get(_PREDICTED))]
    marked = [each for each in marked if text[each.begin : each.end].strip()]
    try:
        spans = [offsets.span_at(text, m.begin, m.end, label) for m in marked if (label := m.get(about.feature))]
    except ValueError as error:
        raise AlnerError(f"In document {document.documentId}, {error}") from None
    untyped = [(each.begin, each.end) for each in marked if not each.get(about.feature)]
    with link.site.reading() as db:
        sentences = recent.document(db, link.project, row).document.sentences
    extents = ((sentence.start, sentence.end) for sentence in sentences)
    return row, spans, untyped + [extent for extent in extents if not any(overlap(span[:2], extent) for span in spans)]


def _type_system(xml: str, about: Metadata) -> Any:
    import cassis

    try:
        system = cassis.load_typesystem(_without_doctype(xml))
    except Exception:  # the library raises many unrelated types
        raise AlnerError("`typeSystem` is no UIMA type system in plain XML.") from None
    layer = system.get_type(about.layer) if system.contains_type(about.layer) else None
    feature = (
        layer and layer.get_feature("begin") and not layer.get_feature("Governor") and layer.get_feature(about.feature)
    )
    if not feature or feature.rangeType.name != "uima.cas.String":
        raise AlnerError(
            f"{about.layer:.200} is no span layer with a text feature {about.feature:.100}. "
            "Choose such a layer and feature for the recommender."
        )
    return system


def _cas(document: TheirDocument, system: Any) -> Any:
    import cassis

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about offsets outside the text, which are checked later
            return cassis.load_cas_from_xmi(_without_doctype(document.xmi), system, lenient=True)
    except Exception:
        raise AlnerError(f"Document {document.documentId} is no plain XMI that fits the type system.") from None


def _without_doctype(xml: str) -> io.BytesIO:
    """A DOCTYPE can name other files."""
    if "<!DOCTYPE" in xml:
        raise ValueError
    return io.BytesIO(xml.strip().encode())


def _text(cas: Any, document: TheirDocument) -> str:
    try:
        return pooling.checked_text(cas.sofa_string or "")
    except ValueError as error:
        raise AlnerError(f"In document {document.documentId}, {error}") from None


def _code_points(text: str, units: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore"))
