"""Reading GloVe and word2vec text files: on each line a word and its numbers, most frequent word first."""

import gzip
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats, Ints
from alner.errors import FileError
from alner.taggers.features import key_of

_REMEDY = "Set model.vectors to a GloVe or word2vec text file in UTF-8, or to null."


class WordVectors(NamedTuple):
    keys: Ints
    """[V] From `word_keys`, sorted."""
    table: Floats
    """[V + 1, D] in float16. The last row, of zeros, is for every other word."""

    @classmethod
    def none(cls) -> "WordVectors":
        return cls(np.empty(0, dtype=np.int64), np.zeros((1, 0), dtype=np.float16))


def word_keys(words: Iterable[str]) -> Ints:
    """Equal for words that differ in case alone."""
    return np.frombuffer(b"".join(key_of(unicodedata.normalize("NFC", word).lower()) for word in words), dtype="<i8")


def read_vectors(path: Path, most: int) -> WordVectors:
    """The first `most`, scaled to a deviation of 0.5. Of words that differ in case alone, the first counts."""
    if not path.is_file():
        raise FileError(path, f"there is no such file. {_REMEDY}")
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            entries = list(islice(_entries(file, path), most))
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError):
        raise FileError(path, f"this is a binary file, a damaged one, or text in another encoding. {_REMEDY}") from None
    if not entries:
        raise FileError(path, f"the file holds no vector. {_REMEDY}")
    keys, rows = np.unique(word_keys(word for word, _ in entries), return_index=True)
    table = np.stack([*(entries[row][1] for row in rows), np.zeros_like(entries[0][1])])
    return WordVectors(keys, (table * 0.5 / (table.std() or 1)).astype(np.float16))


def _entries(lines: Iterable[str], path: Path) -> Iterator[tuple[str, Floats]]:
    size = 0
    for number, line in enumerate(lines, 1):
        fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
        if not size and len(fields) == 2 and "".join(fields).isdecimal():  # word2vec's header: words, and their size
            size = int(fields[1])
        elif fields:
            size = size or len(fields) - 1
            yield " ".join(fields[:-size]), _vector(fields, size, path, number)


def _vector(fields: list[str], size: int, path: Path, line: int) -> Floats:
    """A few of GloVe's words hold spaces, so the numbers are counted from the end."""
    vector = _numbers(fields[-size:]) if 0 < size < len(fields) else None
    if vector is not None and (len(fields) == size + 1 or _numbers([fields[-size - 1]]) is None):
        return vector
    found = sum(_numbers([field]) is not None for field in fields[1:])
    wanted = f"{size} numbers, as the file starts with" if size and found else "its numbers, with spaces between"
    raise FileError(path, f"a line must be a word and {wanted}, but this has {found} numbers. {_REMEDY}", line)


def _numbers(fields: list[str]) -> Floats | None:
    try:
        values = np.array(fields, dtype=np.float32)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None
