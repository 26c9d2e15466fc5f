"""The sparse features of a word (Tomanek 2010, table 4.1). A token has its own, and those of both neighbours."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import Stemmer

from alner.arrays import Floats, Ints, row_of_item
from alner.corpus.words import Words

WIDTH = 16
"""The most features that a word can have."""
ABSENT = 0
SLOTS = ("bias", "word", "stem", "prefix", "suffix", "shape", "short_shape")
"""The features that every word has, in their order."""

_LEXICAL = slice(1, 6)  # from the word to its shape: the features that tell words apart
_SKETCH = 256
_MAX_WORDS = 1_000_000  # whose features are kept, besides those that are asked for
_SHAPES = {"Lu": "A", "Lt": "A", "Ll": "a", "Lo": "x", "Lm": "x", "Nd": "0", "Nl": "0", "No": "0", "Mn": "", "Mc": ""}
_SURROGATE = re.compile("[\ud800-\udfff]")


class _ShapeOf(dict[int, str]):
    """A table for `str.translate`, from a character to its symbol in a shape. It is filled as it is used."""

    def __missing__(self, code: int) -> str:
        self[code] = _SHAPES.get(unicodedata.category(chr(code)), chr(code))
        return self[code]


_SHAPE_OF = _ShapeOf()


class WordFeatures:
    """Features as 64-bit keys, computed once for each distinct word."""

    def __init__(self, language: str) -> None:
        self._language = language
        try:
            self._stem = Stemmer.Stemmer(language, 0).stemWord
        except KeyError:  # Snowball has no stemmer for this language
            self._stem = str
        self._rows: dict[str, bytes] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return WordFeatures, (self._language,)

    def names(self, word: str) -> list[str]:
        """A word's features, starting with the `SLOTS`."""
        word = unicodedata.normalize("NFC", word)
        return ["bias", *self._of_letters(word), *_of_shape(word.translate(_SHAPE_OF))]

    def _of_letters(self, word: str) -> tuple[str, ...]:
        lower = word.lower()
        stem = self._stem(_SURROGATE.sub("", lower) if not lower.isascii() else lower)
        return f"word={word}", f"stem={stem}", f"prefix={lower[:3]}", f"suffix={lower[-3:]}"

    def _row(self, word: str) -> bytes:
        """The keys of `names`. Those of the shape are shared by many words."""
        word = unicodedata.normalize("NFC", word)
        return b"".join(
            [key_of("bias"), *map(key_of, self._of_letters(word)), _keys_of_shape(word.translate(_SHAPE_OF))]
        )

    def keys(self, vocabulary: Sequence[str]) -> Ints:
        """[V, WIDTH] Rows are filled up with `ABSENT`."""
        if len(self._rows) > _MAX_WORDS + len(vocabulary):
            self._rows = {}
        for word in vocabulary:
            if word not in self._rows:
                self._rows[word] = self._row(word)
        return np.frombuffer(b"".join(map(self._rows.__getitem__, vocabulary)), dtype="<i8").reshape(-1, WIDTH)

    def sketches(self, words: Words, tokens: Ints) -> Floats:
        """[len(tokens), _SKETCH] The tokens' features, hashed with random signs, which keeps their cosines."""
        words = words.compact()
        keys, rows = self.keys(words.vocabulary)[:, _LEXICAL], row_of_item(words.offsets)[tokens]
        sketches = np.zeros((len(tokens), _SKETCH), dtype=np.float32)
        for step, weight in ((-1, 0.5), (0, 1.0), (1, 0.5)):
            inside = np.flatnonzero((words.offsets[rows] <= tokens + step) & (tokens + step < words.offsets[rows + 1]))
            bits = keys[words.ids[tokens[inside] + step]] >> (16 * (step + 1))
            np.add.at(sketches, (inside[:, None], bits % _SKETCH), np.where(bits & _SKETCH, weight, -weight))
        return sketches


def _of_shape(shape: str) -> list[str]:
    tests = {
        "initial_capital": shape[:1] == "A",
        "all_capitals": "A" in shape and "a" not in shape,
        "mixed_case": "A" in shape[1:] and "a" in shape,
        "has_digit": "0" in shape,
        "letters_and_digits": "0" in shape and any(letter in shape for letter in "Aax"),
        "has_dash": any(unicodedata.category(symbol) == "Pd" for symbol in shape),
        "no_letter_or_digit": not any(symbol in shape for symbol in "Aax0"),
    }
    short = "".join(symbol for symbol, _ in groupby(shape))
    return [f"shape={shape}", f"short_shape={short}", *(name for name, holds in tests.items() if holds)]


@lru_cache(maxsize=1 << 14)
def _keys_of_shape(shape: str) -> bytes:
    """The end of a word's row, from its shape on."""
    return b"".join(map(key_of, _of_shape(shape))).ljust(8 * (WIDTH - SLOTS.index("shape")), b"\0")


def rows_of(keys: Ints, known: Ints) -> Ints:
    """Each key's place among the sorted `known` keys, or -1."""
    rows = np.full(keys.shape, -1)
    if not len(known):
        return rows
    present = keys != ABSENT
    wanted = keys[present]
    places = np.minimum(known.searchsorted(wanted), len(known) - 1)
    rows[present] = np.where(known[places] == wanted, places, -1)
    return rows


@lru_cache(maxsize=1 << 16)
def key_of(name: str) -> bytes:
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
