"""Searching the text that nobody has labelled, and having some of it asked first."""

import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy.orm import Session

from alner.corpus.context import around
from alner.errors import AlnerError, counted
from alner.server.errors import Conflict
from alner.server.projects import lifecycle
from alner.server.store import recent, record, texts, word_index
from alner.server.store.phrases import Phrase
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project
from alner.server.work import items, leases

_ENOUGH = 50  # hits
_SECONDS = 0.15  # after which a search gives what it has
_BLOCKS = 20  # that are fetched at once


def unlabelled(site: Site, project: Project, text: str, first_row: int = 0) -> dict[str, Any]:
    """Find sentences with a phrase that nobody has been given, and that are not held out.

    Returns:
        Some `hits` in the order of the text; and if there may be more, the next `first_row` as `more_from`.
    """
    if not (phrase := Phrase(text)):
        raise AlnerError("To search the unlabelled text, give some words to look for.")
    word_index.complete(site, project.id)
    found: list[dict[str, Any]] = []
    deadline = time.monotonic() + _SECONDS
    with site.reading() as db:
        for number, (upload_id, shift, block) in enumerate(_blocks(db, project, phrase, first_row)):
            if len(found) >= _ENOUGH or (number >= _BLOCKS and time.monotonic() > deadline):
                return {"hits": found, "more_from": shift + block.start}
            rows = range(shift + block.start, shift + block.stop)
            for placed in texts.overlapping(db, upload_id, block):
                found += _hits_in(db, project, phrase, placed._replace(row=shift + placed.row), rows)
    return {"hits": found, "more_from": None}


def all_unlabelled(site: Site, project: Project, text: str) -> Iterator[dict[str, Any]]:
    """Yield every hit of `unlabelled`."""
    first_row: int | None = 0
    while first_row is not None:
        found = unlabelled(site, project, text, first_row)
        yield from found["hits"]
        first_row = found["more_from"]


def ask_first(site: Site, project_id: int, by: str, rows: list[int]) -> list[int | None]:
    """Put the sentences in these rows, or their pages, at the front of the queue.

    Returns:
        Each one's item; or None if it is finished or held out, or is no sentence of the project.
    """
    with site.changing(project_id) as (db, project):
        picked = [_picked(db, project, row) for row in rows]
        if not (count := len({item.number for item in picked if item})):
            raise Conflict("None of these can be asked any more. Search again.")
        lifecycle.note(db, project, by, f"sent {counted(count, 'item')} to the front of the queue")
    return [item.number if item else None for item in picked]


def _blocks(db: Session, project: Project, phrase: Phrase, first_row: int) -> Iterator[tuple[int, int, range]]:
    """Where the phrase may be: an upload's id, its first row in the project, and some of its own rows."""
    for holding, upload in texts.holdings(db, project.id):
        shift = holding.first_row
        first = max(first_row - shift, 0)
        while not holding.taken_out and (blocks := word_index.candidates(db, upload.id, phrase, first, _BLOCKS)):
            yield from ((upload.id, shift, block) for block in blocks)
            first = blocks[-1].stop


def _hits_in(
    db: Session, project: Project, phrase: Phrase, placed: texts.Placed, rows: range
) -> Iterator[dict[str, Any]]:
    if record.changes_of(db, project).is_out(placed.row):
        return
    for row in range(max(placed.row, rows.start), min(placed.row + placed.rows, rows.stop)):
        sentence = "" if placed.is_purged else placed.document.text[slice(*placed.extent(row, row + 1))]
        if (extent := next(phrase.find(sentence), None)) and _is_free(items.covering(db, project, row)):
            start, end = extent
            before, after = around(sentence, start, end)
            yield {
                "row": row,
                "document": placed.document.id,
                "text": sentence[start:end],
                "before": before,
                "after": after,
            }


def _is_free(item: Item | None) -> bool:
    return item is None or (item.state == "open" and not item.wanted)


def _picked(db: Session, project: Project, row: int) -> Item | None:
    if row >= project.rows:
        return None
    item = items.covering(db, project, row)
    if item is None:
        placed = recent.document(db, project, texts.document_row(db, project.id, row))
        if placed.is_purged:
            return None
        item = items.add(db, project, placed, row, "picked", "open")
    if item.state != "open" or item.role in ("audit", "validation"):
        return None
    if not item.wanted:
        item.role = "page" if project.kind == "plain" else "picked"
        leases.put_first(project, item)
    return item
