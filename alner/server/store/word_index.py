"""The database's own text search over all uploads: FTS5 on SQLite, and a `tsvector` with a GIN index on PostgreSQL.

A row holds the distinct words of a block of consecutive sentences, so it says only where a phrase may be. Its `rowid`
is the upload's id and the block's first sentence, and its `size` the number of sentences.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from sqlalchemy import func, text, update
from sqlalchemy.orm import Session

from alner.server.store import phrases, texts
from alner.server.store.site import Site
from alner.server.store.tables import Upload

Block = tuple[range, set[str]]

_BLOCK = 2000  # characters
_MAX_WORDS = 2500  # of a block. A `tsvector` holds so many whatever their length, and only a freak sentence has more.
_AT_ONCE = 100  # blocks in a transaction
_INSERT = {
    "sqlite": "INSERT INTO word_index (rowid, size, words) VALUES (:key, :size, :words)",
    "postgresql": "INSERT INTO word_index (rowid, size, words) "
    "VALUES (:key, :size, array_to_tsvector(array_remove(string_to_array(:words, ' '), '')))",
}
_MATCHES = {"sqlite": "word_index MATCH :query", "postgresql": "words @@ CAST(:query AS tsquery)"}


def complete(site: Site, project_id: int) -> None:
    """Index whatever the project's uploads still lack. It goes on wherever it was cut off."""
    with site.reading() as db:
        uploads = [upload for _, upload in texts.holdings(db, project_id) if (upload.indexed or 0) < upload.sentences]
    for upload in uploads:
        done = upload.indexed or 0
        with site.reading() as db:
            first = texts.overlapping(db, upload.id, range(done, done + 1))[0].row
        blocks = _blocks(texts.of_upload(site, upload, first), range(done, upload.sentences))
        while batch := list(islice(blocks, _AT_ONCE)):
            with site.writing() as db:
                is_unmoved = Upload.id == upload.id, func.coalesce(Upload.indexed, 0) == batch[0][0].start
                if (
                    not db.connection()
                    .execute(update(Upload).where(*is_unmoved).values(indexed=batch[-1][0].stop))
                    .rowcount
                ):
                    break  # another process is at it
                _insert(db, upload.id, batch)


def candidates(db: Session, upload_id: int, phrase: phrases.Phrase, first: int, limit: int) -> list[range]:
    """The rows of the first blocks that have all of the phrase's words, from the one that starts at `first` on."""
    dialect = db.get_bind().dialect.name
    if dialect == "sqlite":
        query = " ".join(f'"{word}"' for word in phrase.words) + "*" * phrase.is_open_ended
    else:
        query = " & ".join(f"'{word}'" for word in phrase.words) + ":*" * phrase.is_open_ended
    statement = f"SELECT rowid, size FROM word_index WHERE {_MATCHES[dialect]} AND rowid >= :low AND rowid < :high"
    values = {"query": query, "low": _key(upload_id, first), "high": _key(upload_id + 1, 0), "limit": limit}
    return [_rows(*found) for found in db.execute(text(f"{statement} ORDER BY rowid LIMIT :limit"), values)]


def erase(db: Session, upload_id: int, rows: range) -> None:
    """Take out the words of sentences that have just been purged. `compact` then overwrites them."""
    within = {"low": _key(upload_id, 0), "high": _key(upload_id, rows.stop)}
    found = db.execute(text("SELECT rowid, size FROM word_index WHERE rowid >= :low AND rowid < :high"), within).all()
    for key, size in found:
        if (block := _rows(key, size)).stop > rows.start:
            left = _blocks(texts.overlapping(db, upload_id, block), block)
            db.execute(text("DELETE FROM word_index WHERE rowid = :key"), {"key": key})
            _insert(db, upload_id, [(block, {word for _, words in left for word in words})])


def compact(db: Session) -> None:
    """FTS5 keeps deleted words until its segments are merged."""
    if db.get_bind().dialect.name == "sqlite":
        db.execute(text("INSERT INTO word_index (word_index) VALUES ('optimize')"))


def _blocks(documents: Iterable[texts.Placed], rows: range) -> Iterator[Block]:
    """Cut these rows of the documents into blocks."""
    first, sentences, size = rows.start, [], 0
    for placed in documents:
        for row in range(max(placed.row, rows.start), min(placed.row + placed.rows, rows.stop)):
            start, end = (0, 0) if placed.is_purged else placed.extent(row, row + 1)
            sentences.append(placed.document.text[start:end])
            size += end - start
            if size >= _BLOCK or row + 1 == rows.stop:
                yield range(first, row + 1), set(phrases.words(" ".join(sentences)))
                first, sentences, size = row + 1, [], 0


def _insert(db: Session, upload_id: int, blocks: list[Block]) -> None:
    records = [
        {"key": _key(upload_id, rows.start), "size": len(rows), "words": " ".join(sorted(words, key=len)[:_MAX_WORDS])}
        for rows, words in blocks
    ]
    db.execute(text(_INSERT[db.get_bind().dialect.name]), records)


def _key(upload_id: int, row: int) -> int:
    return (upload_id << 32) + row


def _rows(key: int, size: int) -> range:
    first = key % (1 << 32)
    return range(first, first + size)
