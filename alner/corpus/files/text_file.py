"""A file that is being read, a piece at a time, with what its reader has to say about it."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from alner import archives
from alner.corpus import limits
from alner.corpus.document import Kind
from alner.corpus.files import encodings
from alner.corpus.files.notes import Notes
from alner.corpus.files.options import ReadOptions
from alner.corpus.language import AUTO, FALLBACK
from alner.corpus.splitting import Splitting
from alner.errors import AlnerError, FileError

PAGE_SUFFIXES = (".html", ".htm", ".xhtml")

_HEAD_LINES = 20_000
_HEAD_CHARACTERS = 1_000_000
_BLOCK = 1 << 18  # characters
_BINARY = (".parquet", ".zip", ".alner", ".docx", ".pdf", ".spacy")
_DAMAGED = (EOFError, gzip.BadGzipFile, zlib.error)


class Unreadable(FileError):
    """A file of a `kind` that alner does not read."""

    kind = ""


class TextFile:
    """`name` is its path within the folder that is read, if it is one of several files."""

    def __init__(self, path: Path, options: ReadOptions, notes: Notes | None = None, name: str | None = None) -> None:
        self.path, self.notes, self._name = path, notes or Notes(), name
        self.options = replace(options, language=FALLBACK) if options.language == AUTO else options
        self._zipped = path.suffix.lower() == ".gz"
        self.suffix = suffix_of(path)
        self.splitting = Splitting(options.abbreviations, options.rules)  # type: ignore[arg-type]
        self.unread_sheets: list[str] = []
        self.kind: Kind = "spans"
        """A reader sets it before it gives a document."""
        self.row: dict[str, Any] | None = None
        """If the last document is a row or a record: its fields besides the text, as the file has them."""
        self.columns: list[str] = []
        """If it is a table or has records: the names of its columns, or of its first record's fields."""
        self.text_column: str | None = None
        """The one among those that has the text."""

    @property
    def name(self) -> str:
        """For a file that is one document."""
        return re.sub(r"(?i)(\.(?:txt|ann|xmi|zip|json|html?|docx|pdf))?(\.gz)?$", "", self._name or self.path.name)

    def numbered(self, number: int) -> str:
        """For a document that has no id."""
        return f"{self._name}#{number}" if self._name else str(number)

    def error(self, message: str, line: int | None = None) -> FileError:
        return FileError(self.path, message, line)

    def refusal(self, kind: str, remedy: str) -> Unreadable:
        """The error for a file of this kind, such as "a scanned PDF"."""
        error = Unreadable(self.path, f"this is {kind}, which alner does not read. {remedy}")
        error.kind = kind
        return error

    @contextmanager
    def at(self, line: int | None) -> Iterator[None]:
        """A ValueError within is a fault of that line."""
        try:
            yield
        except FileError:
            raise
        except ValueError as error:
            raise self.error(str(error), line) from None

    def warn(self, message: str, count: int = 1, line: int | None = None) -> None:
        if count:
            self.notes.firsts.setdefault(message, f"{self.path}{f', from line {line}' if line else ''}")
            self.notes.counts[message] += count

    def miss(self, message: str, count: int = 1, line: int | None = None) -> None:
        """Warn of labels that are not read."""
        self.notes.misses.add(message)
        self.warn(message, count, line)

    def say(self, choice: str) -> None:
        self.notes.choices[choice] = None

    def leave_unread(self, message: str, count: int = 1) -> None:
        if count:
            self.notes.unread[message] += count

    def pieces(self, size: int) -> Iterator[str]:
        """The text, exactly: lines with their ends, and longer ones cut after `size` characters."""
        number = 1
        try:
            with self._open(newline="") as file:
                for piece in iter(partial(file.readline, size), ""):
                    if "\0" in piece:
                        raise UnicodeError
                    yield piece
                    number += len(piece) < size
        except UnicodeError as error:
            number += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
            remedy = "Save it as UTF-8, or name its encoding, such as cp1252, with data.encoding or --encoding."
            raise self.error(f"this is not {self.encoding} text. {remedy}", number) from None
        except _DAMAGED:
            raise self.error("the gzip file is cut off or damaged. Copy it again.", number) from None

    def blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Runs of lines, each with the number of its first.

        Only CR and LF end a line: a token may hold any other separator that Unicode has.
        """
        number = 1
        try:
            with self._open(newline=None) as file:
                while block := file.read(_BLOCK) + file.readline(limits.RECORD + 1):
                    if "\0" in block:
                        raise UnicodeError
                    lines = block.removesuffix("\n").split("\n")
                    if len(lines[-1]) > limits.RECORD:
                        message = f"the line has over {limits.RECORD:,} characters. Split it into several."
                        raise self.error(message, number + len(lines) - 1)
                    yield number, lines
                    number += len(lines)
        except (UnicodeError, *_DAMAGED):
            deque(self.pieces(_BLOCK), maxlen=0)  # meets the fault again, and knows its line
            raise

    def lines(self) -> Iterator[tuple[int, str]]:
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.blocks())

    def text(self, most: int) -> str:
        parts, size = [], 0
        for piece in self.pieces(most + 1):
            parts.append(piece)
            if (size := size + len(piece)) > most:
                raise self.error(f"the document has over {most:,} characters. Split it into several.")
        return "".join(parts)

    def archive(self, limits: Mapping[str, int], too_large: str) -> AbstractContextManager[zipfile.ZipFile]:
        """Open it as a zip, with the `limits` of `archives.opened`, and the message for one that is over them."""
        damaged = self.error("the zip file is cut off or damaged. Copy it again.")
        return archives.opened(self.path, limits, too_large=self.error(too_large), damaged=damaged)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, by which a format is recognised."""
        lines, size = [], 0
        if self.path.is_file() and self.suffix not in _BINARY:
            for piece in islice(self.pieces(_HEAD_CHARACTERS), _HEAD_LINES):
                lines.append(piece.rstrip("\r\n"))
                if (size := size + len(piece)) >= _HEAD_CHARACTERS:
                    break
        return lines

    @cached_property
    def start(self) -> str:
        """The first characters, without white space."""
        return "".join(line[:200] for line in islice(filter(str.strip, self.head), 4)).translate({32: None, 9: None})

    @cached_property
    def encoding(self) -> str:
        """The one that the options name, or else the one that the file's start is in."""
        if self.options.encoding != AUTO:
            return self.options.encoding
        with (gzip.open if self._zipped else open)(self.path, "rb") as file:
            sample = file.read(encodings.SAMPLE)
        whole_lines = sample.rpartition(b"\n")[0] if len(sample) == encodings.SAMPLE else sample
        is_page = self.suffix in PAGE_SUFFIXES
        name = codecs.lookup(encodings.encoding_of(whole_lines, self.options.language, is_page)).name
        if name != "utf-8":
            self.say(f"the encoding is {name}")
            self.warn(f"the encoding is taken to be {name}. If letters look wrong, set data.encoding or --encoding.")
        return name

    def _open(self, newline: str | None) -> TextIO:
        try:
            encoding = "utf-8-sig" if codecs.lookup(name := self.encoding).name == "utf-8" else name
            return (gzip.open if self._zipped else open)(self.path, "rt", encoding=encoding, newline=newline)
        except LookupError:
            raise AlnerError(f"There is no encoding {name!r}. Give one such as utf-8, cp1252 or utf-16.") from None


def suffix_of(path: Path) -> str:
    """In lower case, and the one before `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
