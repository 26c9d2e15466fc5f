"""INCEpTION's protocol for an external recommender. Documents are UIMA XMI, whose offsets count UTF-16 units."""

import hashlib
import io
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson
from pydantic import BaseModel, Field

from alner.corpus import Span
from alner.corpus.files import offsets
from alner.errors import AlnerError
from alner.server.links import annotations, assessing, people, pooling, reading, sources, xmi
from alner.server.links.access import Linked
from alner.server.links.annotations import Annotation
from alner.server.links.sources import Source
from alner.server.processes import Helpers
from alner.server.projects.settings import checked
from alner.server.store import recent, word_index
from alner.server.store.site import Site
from alner.server.store.tables import LinkedAnnotation, Project

WAITING = 25  # of the 30 seconds that it waits

_MAX_XMI = 64 << 20  # characters of one document, as in a request for predictions
_BUFFER = 4 << 20  # bytes. The parser reads an unfinished string anew with each.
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
    """But for its `documents`, which are read one at a time."""

    typeSystem: str
    metadata: Metadata


def predict(link: Linked, predictor: Helpers, given: Prediction) -> dict[str, str]:
    """Add the document to the pool, and give it back with the model's spans, each with its two best types."""
    deadline, about = time.monotonic() + WAITING, given.metadata
    cas = _cas(given.document, _type_system(given.typeSystem, about))
    text = _text(cas.sofa_string or "", given.document)
    row = _placed(link, given.document, text, about)
    rows = [] if row is None else [row]
    within = (_code_points(text, about.range.begin), _code_points(text, about.range.end)) if about.range else None
    layer = cas.typesystem.get_type(about.layer)
    for view in assessing.views(link, predictor, rows, deadline, within).values():
        for start, end, label, score in (span for both in view.spans for span in both):
            values = {about.feature: label, f"{about.feature}_score": score, _PREDICTED: True}
            cas.add(layer(begin=start, end=end, **{name: v for name, v in values.items() if layer.get_feature(name)}))
    return {"document": cas.to_xmi()}


def train(site: Site, project_id: int, body: Path) -> None:
    """Take in the documents of a saved request that have changed, and withdraw those that its user no longer has.

    It runs in a helper process, and holds one document at a time.

    Raises:
        AlnerError: If the request or one of its documents cannot be read. The other documents are taken in.
    """
    with site.reading() as db:
        link = Linked(site, db.get_one(Project, project_id), "inception")
    given = checked(Training, {name: value for name in Training.model_fields for value in _values(body, name)})
    about = given.metadata
    system = _type_system(given.typeSystem, about)
    start = sources.origin_of(link, about.projectId) + f"{about.layer:.200}/{about.feature:.100}/".lower()
    listed: dict[str, set[str]] = defaultdict(set)
    faults = []
    for value in _values(body, "documents.item"):
        document = checked(TheirDocument, value)
        user = people.name_of(link, document.userId)
        key = f"{start}{document.documentId.lower()}/{user.partition(':')[2]}"
        listed[user].add(key)
        try:
            _take_in(link, key, user, document, system, about)
        except AlnerError as error:
            faults.append(str(error))
    for user, keys in listed.items():
        annotations.withdraw(link, sorted(annotations.keys_of(link, user, start) - keys))
    word_index.complete(site, project_id)
    if faults:
        raise AlnerError(faults[0])


def _values(body: Path, place: str) -> Iterator[Any]:
    """What a JSON file has at a place, which is given in ijson's notation."""
    try:
        with body.open("rb") as file:
            yield from ijson.items(file, place, buf_size=_BUFFER, use_float=True)
    except (ijson.JSONError, UnicodeError):
        raise AlnerError("The request is no whole JSON document.") from None


def _take_in(link: Linked, key: str, user: str, document: TheirDocument, system: Any, about: Metadata) -> None:
    """A sentence gets an answer if it has a span, or has surely been read."""
    if len(document.xmi) > _MAX_XMI:
        raise AlnerError(f"Document {document.documentId} has over {_MAX_XMI >> 20} MB of XMI. Split it into several.")
    record = annotations.stored(link, [key]).get(key)
    digest = hashlib.sha256(document.xmi.encode(errors="replace")).hexdigest()
    if record and record.document_row is not None and record.digest.startswith(digest):
        return
    text, spans, untyped = _labels(document, system, about)
    if (row := _placed(link, document, text, about)) is None:
        return
    with link.site.reading() as db:
        whole = recent.document(db, db.get_one(Project, link.project.id), row).document
    steps, earlier = _reading_so_far(record, row)
    marked = reading.marked_sentences(whole, (span[:2] for span in spans))
    steps = steps.after(reading.marked_sentences(whole, earlier), marked)
    read = {*marked, *reading.empty_sentences(whole, spans, steps)}
    unread = [(sentence.start, sentence.end) for sentence in whole.sentences if sentence.index not in read]
    state = f"{digest} {steps.down} {steps.back}"
    annotations.take_in(link, [Annotation(key, time.time(), user, row, spans, untyped + unread, digest=state)])


def _reading_so_far(record: LinkedAnnotation | None, row: int) -> tuple[reading.Steps, list[list[Any]]]:
    """A person's steps in the document in that row, which are stored after the digest, and their spans."""
    if record is None or record.document_row != row:
        return reading.Steps(), []
    return reading.Steps(*map(int, record.digest.split()[1:])), record.spans or []


def _placed(link: Linked, document: TheirDocument, text: str, about: Metadata) -> int | None:
    """The row of a document, unless it is blank or purged."""
    source = Source(sources.origin_of(link, about.projectId), document.documentId, text)
    return sources.place(link, [source]).get(source.name)


def _labels(document: TheirDocument, system: Any, about: Metadata) -> tuple[str, list[Span], list[tuple[int, int]]]:
    """The document's text, its spans, and the ranges of its spans that have no type yet."""
    types = [each.name for each in system.get_type(about.layer).descendants]
    try:
        text, found = xmi.read(_without_doctype(document.xmi), types)
        found = [each for each in found if each.get(_PREDICTED) != "true"]
        units = [(int(each.get("begin", 0)), int(each.get("end", 0))) for each in found]
    except ValueError:
        raise AlnerError(f"Document {document.documentId} is no plain XMI with a text.") from None
    places = offsets.utf16_places(_text(text, document))
    spans, untyped = [], []
    for (begin, stop), each in zip(units, found, strict=True):
        if not 0 <= begin <= stop < len(places):
            raise AlnerError(f"In document {document.documentId}, a span at {begin}-{stop} is outside the text.")
        start, end = int(places[begin]), int(places[stop])
        if not text[start:end].strip():
            continue
        if not (label := each.get(about.feature)):
            untyped.append((start, end))
            continue
        try:
            spans.append(offsets.span_at(text, start, end, label))
        except ValueError as error:
            raise AlnerError(f"In document {document.documentId}, {error}") from None
    return text, spans, untyped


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


def _text(text: str, document: TheirDocument) -> str:
    try:
        return pooling.checked_text(text)
    except ValueError as error:
        raise AlnerError(f"In document {document.documentId}, {error}") from None


def _code_points(text: str, units: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore"))
