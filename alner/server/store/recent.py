"""The documents that people are working on, kept in memory: to read a book takes longer than to save an answer."""

import sys
import threading

from cachetools import TTLCache, cached
from sqlalchemy.orm import Session

from alner.server.store import texts
from alner.server.store.tables import Project

_BYTES, _SECONDS = 128 << 20, 15 * 60
_OVERHEAD = 2000  # bytes, of any document's objects


def _size(placed: texts.Placed) -> int:
    own = placed.document
    return _OVERHEAD + sys.getsizeof(own.text) + own.tokens.nbytes + own.breaks.nbytes + len(str(own.meta))


def _key(_: Session, project: Project, document_row: int) -> tuple[object, ...]:
    """A document changes only if it is purged, or its upload is taken out or brought back."""
    return project.uid, project.purges, project.text_revised, document_row


@cached(TTLCache(_BYTES, _SECONDS, getsizeof=_size), _key, threading.Lock())
def document(db: Session, project: Project, document_row: int) -> texts.Placed:
    return texts.document_at(db, project.id, document_row)
