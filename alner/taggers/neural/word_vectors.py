"""A BiLSTM's pretrained vectors: distilled from an encoder, or read from a GloVe or word2vec text file.

Such a file has a word and its numbers on each line, and the most frequent word first.
"""

import gzip
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.errors import FileError
from alner.taggers.encoders.static import MAX_WORDS, Lexicon, principal_components, whitened
from alner.taggers.encoders.vector_cache import VectorCache
from alner.taggers.features import key_of
from alner.taggers.linear.products import widened

_REMEDY = "Set model.vectors to a GloVe or word2vec text file in UTF-8, or to auto."
_COMPONENTS = 128


class WordVectors(NamedTuple):
    keys: Ints
    """[V] From `word_keys`, sorted."""
    table: Floats
    """[V + 1, D] in float16. The last row, of zeros, is for every other word."""

    @classmethod
    def of(cls, words: Iterable[str], vectors: Floats) -> "WordVectors":
        """Scaled to a deviation of 0.5. Of words that differ in case alone, the first counts."""
        keys, rows = np.unique(word_keys(words), return_index=True)
        table = np.pad(vectors[rows], ((0, 1), (0, 0)))
        return cls(keys, (table * 0.5 / (table.std() or 1)).astype(np.float16))

    @classmethod
    def none(cls) -> "WordVectors":
        return cls(np.empty(0, dtype=np.int64), np.zeros((1, 0), dtype=np.float16))


def word_keys(words: Iterable[str]) -> Ints:
    """Equal for words that differ in case alone."""
    return np.frombuffer(b"".join(key_of(unicodedata.normalize("NFC", word).lower()) for word in words), dtype="<i8")


def distilled_vectors(cache: VectorCache, text: Words, most: int) -> WordVectors:
    """Encode the commonest words that an encoder knows whole, as far as they are in the scripts of the text."""
    scripts = _scripts("".join(text.compact().vocabulary))
    known = [word for word in cache.encoder.whole_words() if _scripts(word) <= scripts][: min(most, MAX_WORDS)]
    if len(known) < 2:
        return WordVectors.none()
    alone = Words.of([word] for word in known)
    cache.fill(alone)
    vectors = widened(np.concatenate(cache.sentences(alone)))
    standardised = whitened(vectors - vectors.mean(0))
    return WordVectors.of(*Lexicon.of(known, principal_components(standardised, _COMPONENTS)))


def _scripts(text: str) -> set[str]:
    """Such as LATIN, the first word of its letters' names in Unicode."""
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}


def read_vectors(path: Path, most: int) -> WordVectors:
    """Read the first `most` of a file."""
    if not path.is_file():
        raise FileError(path, f"there is no such file. {_REMEDY}")
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            entries = list(islice(_entries(file, path), most))
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError):
        raise FileError(path, f"this is a binary file, a damaged one, or text in another encoding. {_REMEDY}") from None
    if not entries:
        raise FileError(path, f"the file holds no vector. {_REMEDY}")
    return WordVectors.of((word for word, _ in entries), np.stack([vector for _, vector in entries]))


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
