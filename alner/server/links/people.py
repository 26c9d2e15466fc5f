"""The project's names for a tool's users. Those are in lower case, while a tool may have both `Ann` and `ann`.

The first to come gets `inception:ann`, and the next `inception:ann~2`. Each choice is stored as a `LinkedAnnotation`
without a document.
"""

from itertools import count

from sqlalchemy import select

from alner.server.links import annotations
from alner.server.links.access import Linked
from alner.server.store.tables import LinkedAnnotation


def name_of(link: Linked, user: str) -> str:
    """The name of the user whom the tool calls exactly so. It is nobody else's, and never changes."""
    start = link.name("user/")
    key = start + user
    if known := annotations.stored(link, [key]):
        return known[key].user
    with link.site.changing(link.project.id) as (db, project):
        chosen = select(LinkedAnnotation.user).filter_by(project_id=project.id)
        taken = set(db.scalars(chosen.where(LinkedAnnotation.key.startswith(start))))
        names = (link.name(user if number == 1 else f"{user}~{number}") for number in count(1))
        record = annotations.record_of(db, project, key)
        record.user = record.user or next(name for name in names if name not in taken)
        return record.user
