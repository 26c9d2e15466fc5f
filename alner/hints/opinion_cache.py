"""A costly hint's opinions on disk, so that no sentence is paid for twice."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alner.corpus.prediction import ScoredSpan
from alner.storage import user_path

log = logging.getLogger(__name__)

VERSION = 1


class OpinionCache:
    """Spans by a hash of what was asked. It holds no text, and several processes can share it.

    A cache that cannot be used only costs time, so its faults are warnings.

    Args:
        folder: Where its file is.
        identity: JSON values that name the hint and all that its answers depend on, apart from the sentence.
    """

    def __init__(self, folder: str | Path, identity: object) -> None:
        self._path = user_path(folder) / f"hints-v{VERSION}.sqlite"
        self._identity = identity
        self._has_warned = False

    def get(self, questions: list[object]) -> list[list[ScoredSpan] | None]:
        """Give the spans that were stored for each question, which is any JSON value, or else None."""
        found: list[list[ScoredSpan] | None] = [None] * len(questions)
        with self._opened() as database:
            for place, question in enumerate(questions):
                row = database.execute("SELECT spans FROM opinions WHERE key = ?", [self._key(question)]).fetchone()
                found[place] = row and [ScoredSpan(*span) for span in json.loads(row[0])]
        return found

    def put(self, answers: list[tuple[object, list[ScoredSpan]]]) -> None:
        """Store the spans for some questions."""
        rows = [(self._key(question), json.dumps(spans)) for question, spans in answers]
        with self._opened() as database, database:
            database.executemany("INSERT OR REPLACE INTO opinions VALUES (?, ?)", rows)

    def _key(self, question: object) -> bytes:
        return hashlib.blake2b(json.dumps([self._identity, question]).encode(), digest_size=16).digest()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(0o600)
            database = _connected(self._path)
        except (OSError, sqlite3.Error) as error:
            self._warn(error)
            database = _connected(":memory:")
        try:
            with closing(database):
                yield database
        except sqlite3.Error as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:
            log.warning("%s cannot be used (%s), so a hint's answers are not kept. Delete it.", self._path, error)
        self._has_warned = True


def _connected(path: str | Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    try:
        database.execute("CREATE TABLE IF NOT EXISTS opinions (key BLOB PRIMARY KEY, spans TEXT) WITHOUT ROWID")
    except sqlite3.Error:
        database.close()
        raise
    return database
