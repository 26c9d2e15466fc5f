"""Uploaded files. They are stored under numbers, and only messages and documents get their names."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from alner.corpus import Document
from alner.corpus.files.format import formats
from alner.corpus.files.notes import Notes
from alner.corpus.files.options import ReadOptions
from alner.corpus.reading import AS_ABOUT_THE_DATA, AS_HIDDEN, FOR_ITS_ENDING, NO_TEXT, Reading, is_about_the_data
from alner.errors import AlnerError, counted
from alner.server.errors import RepeatedText
from alner.server.store.site import Site
from alner.server.text import uploads

_TYPE_SYSTEM = "TypeSystem.xml"
_STORED = re.compile(r"upload-part\d{6}")
_DATASET_SHARD = re.compile(r"data-\d+-of-\d+\.arrow|dataset\.arrow")
_ABOUT_A_DATASET = ("dataset_dict.json", "dataset_info.json", "state.json")
_FIELDS = {
    "format": "Format",
    "encoding": "Encoding",
    "text-column": "Column of the text",
    "token-column": "Column of the tokens",
    "tag-column": "Column of the tags",
    "spans-field": "Field of the spans",
    "span-keys": "Keys of a span",
    "ends": "Ends of the spans",
    "records": "Field of the records",
    "sheet": "Sheet",
    "outside": "Outside tag",
    "term-column": "Column of the terms",
    "type-column": "Column of the types",
    "id-column": "Column of the ids",
    "column-per-type": "Each column is headed by its type",
}
"""What the page calls each of the command line's options."""


class _Name(NamedTuple):
    whole: str
    stem: str
    ending: str
    """One that alner knows, and so safe in a path."""
    is_readable: bool

    @classmethod
    def of(cls, given: str) -> Self:
        whole = "".join(c if c.isprintable() else "?" for c in given)[-200:]
        zipped = ".gz" if whole.lower().endswith(".gz") else ""
        stem, suffix = posixpath.splitext(whole[: len(whole) - len(zipped)])
        if not suffix[1:].isalnum():  # such as in "Dr. Smith"
            stem, suffix = stem + suffix, ""
        if _DATASET_SHARD.fullmatch(posixpath.basename(whole)):
            return cls(whole, stem, ".parquet", True)
        suffix = suffix.lower()
        readable = {"", ".xml", *(own for each in formats().values() for own in each.suffixes)} - {*NO_TEXT}
        if suffix in readable or suffix in NO_TEXT:
            return cls(whole, stem, suffix + zipped, suffix in readable)
        return cls(whole, whole[: len(stem) + len(suffix)], zipped, False)

    @property
    def last(self) -> str:
        """The name without its folders."""
        return posixpath.basename(self.whole)


class Uploaded:
    """The files of one upload, in a folder that alner can read.

    Args:
        folder: An empty folder.
        files: Each one's name and content. Files that differ only in their endings, such as brat's, still do.

    Raises:
        AlnerError: If two files have the same name, or none of several can be read.
    """

    def __init__(self, folder: Path, files: list[tuple[str, IO[bytes]]]) -> None:
        self.folder = folder
        self.notes = Notes()
        self._stems: dict[str, str] = {}  # by the name under which each is stored
        self._wholes: dict[str, str] = {}  # likewise, with the ending
        named = sorted(((_Name.of(given), file) for given, file in files), key=lambda pair: pair[0])
        has_dataset = any(_DATASET_SHARD.fullmatch(name.last) for name, _ in named)
        kept = [pair for pair in named if len(files) == 1 or self._is_data(pair[0], has_dataset)]
        if not kept:
            raise AlnerError(" ".join(["None of these files can be read.", *self.notes.messages()]))
        stored_as: dict[str, str] = {}
        for name, file in kept:
            stem = stored_as.setdefault(name.stem, f"upload-part{len(stored_as):06}")
            self._stems[stem] = name.stem
            self._wholes[stem + name.ending] = name.whole
            self._write(name, file, stem)
        self.title = counted(len(kept), "file") if len(kept) > 1 else kept[0][0].whole

    @property
    def path(self) -> Path:
        """The only file, or else the folder."""
        first, *others = sorted(self.folder.iterdir())
        return self.folder if others else first

    def in_own_words(self, message: str) -> str:
        """Put the files' own names and the page's fields into a message of the readers."""
        message = re.sub(r"data\.\w+ or (?=--)|(?<=column) or data\.\w+", "", message)
        message = re.sub(rf"--({'|'.join(_FIELDS)})", lambda found: f"“{_FIELDS[found[1]]}”", message)
        message = message.replace(f"{self.folder}{os.sep}", "").replace(str(self.folder), "The upload")
        message = re.sub(rf"{_STORED.pattern}(\.\w+)+", lambda found: self._wholes.get(found[0], found[0]), message)
        return _STORED.sub(lambda found: self._stems.get(found[0], found[0]), message)

    def renamed(self, document: Document) -> Document:
        """Give a document that is named after its file that file's own name."""
        if not (found := _STORED.match(document.id)) or found[0] not in self._stems:
            return document
        stem = self._stems[found[0]]
        meta = document.meta | ({"file": stem} if document.meta.get("file") == found[0] else {})
        return replace(document, id=stem + document.id[found.end() :], meta=meta)

    def _is_data(self, name: _Name, has_dataset: bool) -> bool:
        """Whether one of several files is read. Any other is noted, unless it only describes a dataset."""
        if has_dataset and name.last in _ABOUT_A_DATASET:
            return False
        if name.last.startswith((".", "~$")):
            reason = AS_HIDDEN
        elif is_about_the_data(name.last):
            reason = AS_ABOUT_THE_DATA
        elif not name.is_readable:
            reason = FOR_ITS_ENDING
        else:
            return True
        self.notes.pass_over(name.whole, reason)
        return False

    def _write(self, name: _Name, file: IO[bytes], stem: str) -> None:
        is_type_system = name.last.lower() == _TYPE_SYSTEM.lower()
        path = self.folder / (_TYPE_SYSTEM if is_type_system else stem + name.ending)
        if path.exists() and not is_type_system:
            raise AlnerError(f"Two files are called {name.whole}. Rename one, or upload them one after the other.")
        if _DATASET_SHARD.fullmatch(name.last):
            _write_as_parquet(name, file, path)
            return
        with path.open("wb") as target:
            shutil.copyfileobj(file, target)


def _write_as_parquet(name: _Name, file: IO[bytes], path: Path) -> None:
    """A saved Hugging Face dataset's shard holds its own tag names. Its `state.json` names paths, and is not read."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with pa.ipc.open_stream(file) as shard, parquet.ParquetWriter(path, shard.schema) as writer:
            for batch in shard:
                batch.validate(full=True)
                writer.write_batch(batch)
    except pa.ArrowException:
        raise AlnerError(f"{name.whole}: the file is damaged. Save the dataset again.") from None


class _NamedReading(Reading):
    def __init__(self, uploaded: Uploaded, options: ReadOptions) -> None:
        super().__init__(uploaded.path, options)
        self._uploaded = uploaded

    def __iter__(self) -> Iterator[Document]:
        for document in super().__iter__():
            yield self._uploaded.renamed(document) if document.id.startswith(self.source.name) else document


def add_text(
    site: Site,
    project_id: int,
    by: str,
    uploaded: Uploaded,
    options: ReadOptions,
    labels: bool,
    on_repeats: uploads.OnRepeats,
    preview: bool,
) -> dict[str, Any]:
    """Do `uploads.add_text` for uploaded files, with messages in the page's words."""
    try:
        reading = _NamedReading(uploaded, options)
        result = uploads.add_text(site, project_id, by, uploaded.title, reading, labels, on_repeats, preview)
    except RepeatedText:
        raise
    except AlnerError as error:
        raise AlnerError(uploaded.in_own_words(str(error))) from None
    return result | {"warnings": [*map(uploaded.in_own_words, result["warnings"]), *uploaded.notes.messages()]}
