"""Uploaded files. They are stored under numbers, and only messages and documents get their names."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from alner.corpus import Document
from alner.corpus.files.format import formats
from alner.corpus.files.source import ReadOptions
from alner.corpus.reading import NO_TEXT, Reading, is_about_the_data
from alner.errors import AlnerError
from alner.server.projects import importing
from alner.server.store.site import Site

_TYPE_SYSTEM = "TypeSystem.xml"


class Uploaded:
    def __init__(self, folder: Path, files: list[tuple[str, IO[bytes]]]) -> None:
        """Files that differ only in their endings, such as brat's, still do."""
        known = {*NO_TEXT, ".xml", ".conf", *(suffix for each in formats().values() for suffix in each.suffixes)}
        self.folder, self.names, self.passed_over = folder, dict[str, str](), 0
        numbers: dict[str, str] = {}
        for given, file in sorted(files, key=lambda pair: pair[0]):
            name = "".join(c if c.isprintable() else "?" for c in given)[-200:]
            stem, suffix, zipped = re.fullmatch(r"(.*?)(\.\w+)??(\.gz)?", name, re.IGNORECASE).groups("")  # type: ignore[union-attr]
            last, ending = name.rpartition("/")[2], next((own for own in known if own == suffix.lower()), "")
            is_other = (
                last.startswith((".", "~$"))
                or is_about_the_data(last)
                or ending in (*NO_TEXT, ".conf")
                or (suffix and not ending)
            )
            if len(files) > 1 and is_other:
                self.passed_over += 1
                continue
            number = numbers.setdefault(stem, f"{len(numbers):06}")
            self.names[number] = stem
            path = folder / (
                _TYPE_SYSTEM if last.lower() == _TYPE_SYSTEM.lower() else number + ending + (".gz" if zipped else "")
            )
            if path.exists() and path.name != _TYPE_SYSTEM:
                raise AlnerError(f"Two files are called {name}. Rename one, or upload them one after the other.")
            with path.open("wb") as target:
                shutil.copyfileobj(file, target)
        self.title = f"{len(files) - self.passed_over:,} files" if len(files) > 1 else name

    def in_own_words(self, message: str) -> str:
        message = re.sub(r"data\.\w+ or (?=--)", "", message)
        message = re.sub(r"--(format|encoding|text-column|tag-column)", r"the upload's option “\1”", message)
        folder = re.escape(str(self.folder))
        return re.sub(
            rf"{folder}(?:/(\d{{6}}))?/?", lambda m: self.names.get(m[1], "") if m[1] else "The upload", message
        )

    def renamed(self, document: Document) -> Document:
        """One that is named after its file."""
        if (number := document.id[:6]) not in self.names:
            return document
        meta = document.meta | ({"file": self.names[number]} if document.meta.get("file") == number else {})
        return replace(document, id=self.names[number] + document.id[6:], meta=meta)


class _NamedReading(Reading):
    def __init__(self, uploaded: Uploaded, options: ReadOptions) -> None:
        first, *others = sorted(uploaded.folder.iterdir()) or [uploaded.folder]
        super().__init__(uploaded.folder if others else first, options)
        self._uploaded = uploaded

    def __iter__(self) -> Iterator[Document]:
        for document in super().__iter__():
            yield self._uploaded.renamed(document) if document.id.startswith(self.source.name) else document


def add_text(
    site: Site, project_id: int, by: str, uploaded: Uploaded, options: ReadOptions, labels: bool
) -> dict[str, Any]:
    try:
        result = importing.add_text(site, project_id, by, uploaded.title, _NamedReading(uploaded, options), labels)
    except AlnerError as error:
        raise AlnerError(uploaded.in_own_words(str(error))) from None
    warnings = [*map(uploaded.in_own_words, result["warnings"])]
    if uploaded.passed_over:
        warnings.append(f"{uploaded.passed_over:,} files are passed over: hidden ones, licences, and unknown endings.")
    return result | {"warnings": warnings}
