"""A project's text as a learner's pool."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from alner.arrays import Bools
from alner.corpus import Corpus, Sentence
from alner.corpus.columnar import Columnar, write_columnar
from alner.errors import FileError
from alner.server.projects import languages
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.storage import replacing


class Pool:
    """The project's text as a memory-mapped corpus, kept in `folder`. Purged documents leave gaps in its rows."""

    def __init__(self, site: Site, project: Project, folder: Path) -> None:
        self._site = site
        self._folder = folder
        self._end = project.rows
        self._ending = f"-as-of-{project.text_revised}.alner" if project.text_revised else ".alner"
        self._rows = texts.live_rows(site, project)
        for outdated in set(folder.glob("*.alner")) - {self._path(range(project.rows))}:
            with suppress(PermissionError):  # on Windows, while an earlier pool still has it mapped
                outdated.unlink()
        self.corpus = self._read(project, range(project.rows))

    def grow(self, project: Project) -> Corpus | None:
        """Take in the text that has been added since, and give it, if there is any."""
        if project.rows == self._end:
            return None
        more = self._read(project, range(self._end, project.rows))
        self.corpus = self.corpus.extended(more)
        self._end = project.rows
        self._rows = texts.live_rows(self._site, project)
        return more

    def of(self, rows: range) -> Corpus:
        """The sentences in these rows of the project."""
        first = int(self._rows.searchsorted(rows.start))
        return self.corpus.take(range(first, first + len(rows)))

    def where(self, is_wanted: Bools) -> Corpus:
        """The sentences for whose row of the project this is true."""
        return self.corpus.take(np.flatnonzero(is_wanted[self._rows]))

    def ids(self, rows: list[int]) -> list[str]:
        """The ids of the sentences in those rows of the project."""
        return [sentence.id for sentence in self.corpus.take(self._rows.searchsorted(rows))]

    def place_of(self, query_id: str) -> dict[str, int]:
        """Where a sentence is, as the fields of an item."""
        sentence = self._sentence(query_id)
        document_row = int(sentence.document.id)
        row = document_row + sentence.index
        return {
            "document_row": document_row,
            "row": row,
            "end_row": row + 1,
            "start": sentence.start,
            "end": sentence.end,
        }

    def _sentence(self, query_id: str) -> Sentence:
        row = self.corpus.row_of(query_id)
        assert row is not None
        return self.corpus[row]

    def _path(self, rows: range) -> Path:
        return self._folder / ((f"{rows.start}-{rows.stop}" if rows.start else str(rows.stop)) + self._ending)

    def _read(self, project: Project, rows: range) -> Corpus:
        """A file that is missing or damaged is written anew. A document's id is its first row, as names may repeat."""
        path = self._path(rows)
        with suppress(FileNotFoundError, FileError):
            return _opened(path, languages.in_use(project))
        kept = (placed for placed in texts.documents(self._site, project.id, rows) if not placed.is_purged)
        documents = (replace(placed.document, id=str(placed.row)).without_labels() for placed in kept)
        with replacing(path) as draft, draft.open("wb") as file:
            write_columnar(documents, file, {})
        return _opened(path, languages.in_use(project))


def _opened(path: Path, language: str) -> Corpus:
    with path.open("rb") as file:
        return Corpus(Columnar(file, path), language=language)
