"""Reading an upload. All of it is checked and stored before any project has it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from alner.corpus import Document, Provenance, Span
from alner.corpus.nesting import nested
from alner.corpus.reading import Reading
from alner.labels import Labels, twins
from alner.server.labels.attachments import Attached
from alner.server.labels.merges import Returned
from alner.server.labels.stamps import Stamp
from alner.server.projects import lifecycle
from alner.server.projects.settings import checked
from alner.server.store import recent, texts
from alner.server.store.site import Site
from alner.server.store.tables import Project, Upload
from alner.server.text.repeats import Arrival


@dataclass(slots=True)
class Read:
    """What is remembered of a document once its text is stored."""

    row: int
    rows: int
    arrival: Arrival
    labels: Labels | None
    is_audit: bool
    attached: Attached | None
    may_nest: bool
    """Whether its file has nested spans, and does not say that this document was labelled without them."""
    known: Collection[int] = ()
    """Those of its sentences, counted from 0, that the project has labelled as documents of their own."""


class Arrived(NamedTuple):
    """An upload that no project holds yet."""

    upload: Upload
    read: list[Read]
    """One for each of its documents."""
    returned: list[Returned]
    """The documents that the project itself has exported. The upload lacks those."""


def store(site: Site, own: Project | None, name: str, reading: Reading, with_labels: bool) -> Arrived:
    """Store an upload's text. Labels that do not say which types were looked for count for those in their own file.

    Args:
        site: The server's storage.
        own: The project whose exports are to be known again, if any are.
        name: What the list of uploads calls this one.
        reading: The documents.
        with_labels: Whether to read their labels.
    """
    read: list[Read] = []
    returned: list[Returned] = []
    by_file: dict[Path, list[Read]] = defaultdict(list)

    def documents() -> Iterator[tuple[int, Document]]:
        row = 0
        for document, export in _checked(reading, with_labels):
            labels = None if document.is_raw else Labels.of_document(document)
            attached = Attached.of(document)
            attached = attached and Attached(**_as_json(attached._asdict()))
            if own and (stamp := Stamp.of_own(own, export)) and _is_merged(site, own, stamp):
                returned.extend(Returned(stamp, document.text, each, attached) for each in [labels] if each)
                continue
            rows = len(document.breaks) - 1
            of_file = by_file[reading.source.path]
            about = document.provenance.audit, attached, not document.provenance.flat
            of_file.append(Read(row, rows, Arrival.of(document, len(by_file)), labels, *about))
            read.append(of_file[-1])
            yield rows, replace(document, meta=_as_json(document.meta), provenance=Provenance(), known_types=None)
            row += rows

    upload = texts.store(site, name, documents())
    of_upload = _types_in(read)
    for of_file in by_file.values():
        types = _types_in(of_file) or of_upload
        nests = any(nested(map(Span._make, each.labels.all_spans)) for each in of_file if each.labels)
        for each in of_file:
            each.may_nest &= nests
            if each.labels and not each.labels.types:
                each.labels = replace(each.labels, scope=tuple(own._replace(types=types) for own in each.labels.scope))
    return Arrived(upload, read, returned)


def _is_merged(site: Site, project: Project, stamp: Stamp) -> bool:
    """An export from before a reset gives its labels back as any file does, but no text that has left the project."""
    if project.reset_at <= stamp.clock:
        return True
    with site.reading() as db:
        return recent.document(db, project, stamp.document_row).is_purged


def _types_in(read: list[Read]) -> frozenset[str]:
    return frozenset(span[2] for each in read if each.labels for span in each.labels.all_spans)


def _checked(reading: Reading, with_labels: bool) -> Iterator[tuple[Document, str]]:
    """The documents that a project can hold, each with the stamp of the export that it is from, if any."""
    types: set[str] = set()
    for document in reading:
        source, line = reading.source, document.lines[0] if document.lines else None
        provenance = document.provenance
        if "\0" in document.text + document.id:
            raise source.error("the text holds the character NUL, which a database cannot. Remove it.", line)
        if provenance.source == twins.SOURCE:
            source.warn("{} twins are left out, with any edits. Edit the sentences that they repeat.", 1, line)
            continue
        is_predicted = with_labels and provenance.is_machine
        source.warn("the labels of {} documents are a model's, so only their text is added.", is_predicted, line)
        if is_predicted or not with_labels:
            document = replace(document.without_labels(), meta=document.meta)
        with source.at(line):
            for label in {span.label for span in document.spans} - types:
                types.add(checked(lifecycle.TypeName, {"name": label}).name)
        if len(document.tokens):
            yield document, provenance.export


def _as_json(meta: dict[str, Any]) -> dict[str, Any]:
    """As strict JSON in UTF-8, which has no NaN and no half of a surrogate pair."""
    return meta and json.loads(
        json.dumps(meta, ensure_ascii=False).encode(errors="replace"), parse_constant=lambda _: None
    )
