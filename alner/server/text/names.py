"""Ids that tell a project's documents apart. Names alone do not, since two uploads may each have a document `1`."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alner.server.store.tables import ProjectUpload, StoredDocument

_MARK = "~upload"


def export_ids(db: Session, project_id: int) -> dict[int, str]:
    """Find the documents whose name an earlier one has taken, and give each an id of its own.

    The id is the name with the number of the document's upload, as in `1~upload2`. Later uploads do not change it.

    Returns:
        The ids, by their documents' first rows. Every other document's id is its name.
    """
    first_rows = db.scalars(select(ProjectUpload.first_row).where(ProjectUpload.project_id == project_id)).all()
    upload_numbers = {row: number for number, row in enumerate(sorted(first_rows), start=1)}
    if len(upload_numbers) < 2:
        return {}
    name = StoredDocument.name
    documents = (
        select(ProjectUpload.first_row, StoredDocument.first, name, func.count().over(partition_by=name).label("uses"))
        .join_from(ProjectUpload, StoredDocument, ProjectUpload.upload_id == StoredDocument.upload_id)
        .where(ProjectUpload.project_id == project_id, name != "")
        .subquery()
    )
    may_clash = (documents.c.uses > 1) | documents.c.name.contains(_MARK)
    taken: set[str] = set()
    ids = {}
    for document in db.execute(select(documents).where(may_clash).order_by(documents.c.first_row, documents.c.first)):
        candidate = document.name
        while candidate in taken:
            candidate += f"{_MARK}{upload_numbers[document.first_row]}"
        taken.add(candidate)
        if candidate != document.name:
            ids[document.first_row + document.first] = candidate
    return ids
