"""Uploaded files. They are stored under numbers, and only messages and documents get their names."""

import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from alner.corpus import Document
from alner.corpus.files.format import formats
from alner.corpus.files.source import ReadOptions
from alner.corpus.reading import NO_TEXT, Reading, is_about_the_data
from alner.errors import AlnerError
from alner.server.projects import importing
from alner.server.store.site import Site

_TYPE_SYSTEM = "TypeSystem.xml"


class _Name(NamedTuple):
    whole: str
    stem: str
    ending: str
    """One that alner knows, and so safe in a path."""
    is_data: bool
    """Whether it counts in a folder."""

    @classmethod
    def of(cls, given: str) -> Self:
        whole = "".join(c if c.isprintable() else "?" for c in given)[-200:]
        zipped = ".gz" if whole.lower().endswith(".gz") else ""
        stem, suffix = posixpath.splitext(whole[: len(whole) - len(zipped)])
        if not suffix[1:].isalnum():  # such as in "Dr. Smith"
            stem, suffix = stem + suffix, ""
        last, suffix = posixpath.basename(whole), suffix.lower()
        readable = {"", ".xml", *(own for each in formats().values() for own in each.suffixes)} - {*NO_TEXT}
        is_data = suffix in readable and not last.startswith((".", "~$")) and not is_about_the_data(last)
        if suffix in readable or suffix in NO_TEXT:
            return cls(whole, stem, suffix + zipped, is_data)
        return cls(whole, whole[: len(stem) + len(suffix)], zipped, is_data)


class Uploaded:
    def __init__(self, folder: Path, files: list[tuple[str, IO[bytes]]]) -> None:
        """Files that differ only in their endings, such as brat's, still do."""
        self.folder, self.names = folder, dict[str, str]()
        named = sorted(((_Name.of(given), file) for given, file in files), key=lambda pair: pair[0])
        kept = [(name, file) for name, file in named if len(files) == 1 or name.is_data]
        numbers: dict[str, str] = {}
        for name, file in kept:
            number = numbers.setdefault(name.stem, f"{len(numbers):06}")
            self.names[number] = name.stem
            is_type_system = posixpath.basename(name.whole).lower() == _TYPE_SYSTEM.lower()
            path = folder / (_TYPE_SYSTEM if is_type_system else number + name.ending)
            if path.exists() and not is_type_system:
                raise AlnerError(f"Two files are called {name.whole}. Rename one, or upload them one after the other.")
            with path.open("wb") as target:
                shutil.copyfileobj(file, target)
        self.passed_over = len(files) - len(kept)
        self.title = f"{len(kept):,} files" if len(files) > 1 else kept[0][0].whole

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
