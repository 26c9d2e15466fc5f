"""What every reader is given."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from alner.errors import AlnerError, FileError


@dataclass(frozen=True)
class ReadOptions:
    language: str = "en"
    encoding: str = "utf-8"
    scheme: str | None = None
    token_column: int | str | None = None
    tag_column: int | str | None = None


def read_lines(path: Path, encoding: str) -> list[str]:
    """A file's lines. Only CR and LF end one: a token may hold any other separator that Unicode has."""
    try:
        text = path.read_text(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError:
        raise AlnerError(f"There is no encoding {encoding!r}. Give one such as utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = error.object[: error.start].count(b"\n") + 1 if isinstance(error, UnicodeDecodeError) else 1
        raise _wrong_encoding(path, encoding, line) from None
    if "\0" in text:
        raise _wrong_encoding(path, encoding, text.count("\n", 0, text.index("\0")) + 1)
    return text.split("\n")


def _wrong_encoding(path: Path, encoding: str, line: int) -> FileError:
    remedy = "Save it as UTF-8, or name its encoding, such as cp1252 or utf-16, with data.encoding or --encoding."
    return FileError(path, f"this is not {encoding} text. {remedy}", line)
