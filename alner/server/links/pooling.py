"""The texts that a linked tool shows join the pool. A text is known by its characters, and is stored once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from alner.corpus import Document
from alner.corpus.files import offsets
from alner.corpus.language import AUTO, language_of
from alner.corpus.segmentation import segment
from alner.errors import AlnerError
from alner.server.links.access import Linked
from alner.server.projects import languages
from alner.server.projects.settings import Settings
from alner.server.store import texts
from alner.server.store.inserting import batched, insert_all
from alner.server.store.tables import Item, Project, ProjectUpload, StoredDocument, Upload
from alner.server.work import items

_AT_ONCE = 500  # texts, so that no answer waits long


def checked_text(text: object) -> str:
    """Raises a `ValueError` with the remedy if it is no text that a project can hold."""
    if "\0" in (checked := offsets.checked_text(text)):
        raise ValueError("the text holds the character NUL, which a database cannot. Remove it.")
    return checked


def add(link: Linked, named: Mapping[str, str]) -> dict[str, int]:
    """Give the project those texts that it lacks.

    Args:
        link: The tool.
        named: For each text, the tool's name for it.

    Returns:
        By its text, the row of each document. A text that is blank or cannot be split has none.
    """
    rows: dict[str, int] = {}
    for batch in batched(named, _AT_ONCE):
        with link.site.reading() as db:
            project = db.get_one(Project, link.project.id)
            searched = project.rows
            rows |= texts.rows_of_texts(db, link.project.id, batch)
        lacking = {text: named[text] for text in batch if text not in rows}
        found = language_of(lacking) if project.language == AUTO else None
        if new := list(_split(link, lacking, found or languages.in_use(project))):
            with link.site.changing(link.project.id) as (db, project):
                languages.settle(db, project, link.title, found)
                rows |= texts.rows_of_texts(db, project.id, batch, searched)  # another request may have been faster
                rows |= _append(db, project, link, [document for document in new if document.text not in rows])
    return rows


def rows_of_names(link: Linked, names: Collection[str]) -> dict[str, list[int]]:
    """The rows of the documents that came by this link under each of these names."""
    found = defaultdict(list)
    query = (
        select(StoredDocument.name, ProjectUpload.first_row + StoredDocument.first)
        .join(ProjectUpload, ProjectUpload.upload_id == StoredDocument.upload_id)
        .join(Upload, Upload.id == StoredDocument.upload_id)
        .where(ProjectUpload.project_id == link.project.id, Upload.name == _upload_name(link))
    )
    with link.site.reading() as db:
        for batch in batched(names, _AT_ONCE):
            for name, row in db.execute(query.where(StoredDocument.name.in_(batch))):
                found[name].append(row)
    return found


def brought_by(db: Session, project: Project, link: Linked, rows: Collection[int]) -> list[int]:
    """Those of these rows whose text came by this link, and is in an upload that the project still has."""
    uploads = [
        range(holding.first_row, holding.first_row + upload.sentences)
        for holding, upload in texts.holdings(db, project.id)
        if upload.name == _upload_name(link) and not holding.taken_out
    ]
    return sorted(row for row in rows if any(row in upload for upload in uploads))


def _upload_name(link: Linked) -> str:
    return f"From {link.title}"


def _split(link: Linked, named: Mapping[str, str], language: str) -> Iterator[Document]:
    splitting = Settings.model_construct(**link.project.settings).splitting
    for text, name in named.items():
        try:
            tokens, breaks = segment(text, language, splitting=splitting)
        except AlnerError as error:
            link.note_problem(f"In {name}, {error}")
            continue
        if len(tokens):
            yield Document(name, text, tokens, breaks)


def _append(db: Session, project: Project, link: Linked, documents: list[Document]) -> dict[str, int]:
    if not documents:
        return {}
    texts.append(db, _open_upload(db, project, _upload_name(link)), documents)
    rows = {}
    for document in documents:
        placed = texts.Placed(project.rows, len(document.breaks) - 1, document)
        if project.kind == "plain":
            pages = (items.place(placed, *own) for own in items.pages(placed, [True] * placed.rows, ()))
            insert_all(db, Item, (items.fields(project, "page", "open", **place) for place in pages))
        rows[document.text] = placed.row
        project.rows += placed.rows
    return rows


def _open_upload(db: Session, project: Project, name: str) -> Upload:
    """A tool may show its texts one by one. They go into one upload, while no copy of the project shares it."""
    for holding, upload in texts.holdings(db, project.id)[-1:]:
        is_shared = exists().where(ProjectUpload.upload_id == upload.id, ProjectUpload.project_id != project.id)
        may_be_copied = exists().where(Project.state == "building")
        if upload.name == name and not holding.taken_out and not db.scalar(select(is_shared | may_be_copied)):
            return upload
    db.add(upload := Upload(name=name, documents=0, sentences=0))
    db.flush()
    db.add(ProjectUpload(project_id=project.id, first_row=project.rows, upload_id=upload.id))
    return upload
