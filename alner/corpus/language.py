"""Finding the language of some text."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from alner.corpus.segmentation import base_language

AUTO = "auto"
"""As a language: the one that the text is in."""
FALLBACK = "en"
"""The language of text that is too short, or too unlike any language, to tell."""

_MAX_TEXTS = 2000
_MAX_READ = 300_000  # characters, after which no further text is looked at
_PIECE = 200  # characters
_PIECES = 100
_NO_WORDS = re.compile(r"\S+://\S+|\S*[@#]\S+|\d+")  # addresses, handles and numbers
_NO_LANGUAGE = "zxx"
_SURE = 0.9
_RULED_OUT = 1e-4


def checked_language(code: str) -> str:
    """Give `auto`, or a language's code without its region. Raises an `AlnerError` if it is neither."""
    return AUTO if code.lower() == AUTO else base_language(code)


def language_of(texts: Iterable[str]) -> str | None:
    """Find the language from the first texts, or give None if they do not tell.

    A few words in another script may not tell Russian from Ukrainian, but they rule out English, which would be the
    worst choice. The likeliest language is given then.
    """
    sample = _NO_WORDS.sub(" ", " ".join(_pieces(texts)))
    if not any(map(str.isalpha, sample)):
        return None
    probabilities = dict(_identifier().rank(sample))
    best = max(probabilities, key=probabilities.__getitem__)
    is_clear = probabilities[best] >= _SURE or probabilities[FALLBACK] < _RULED_OUT
    return best if is_clear and best != _NO_LANGUAGE else None


def resolved_language(code: str, texts: Iterable[str]) -> str:
    """Give the language that a code stands for. The texts are read only if it is `auto`."""
    language = checked_language(code)
    return (language_of(texts) or FALLBACK) if language == AUTO else language


def _pieces(texts: Iterable[str]) -> list[str]:
    """Evenly spaced pieces of the first texts, so that no title page or abstract decides alone."""
    pieces: list[str] = []
    size = 0
    for number, text in enumerate(texts, 1):
        pieces += (text[start : start + _PIECE] for start in range(0, min(len(text), _MAX_READ), _PIECE))
        size += len(text)
        if number == _MAX_TEXTS or size >= _MAX_READ:
            break
    return pieces[:: len(pieces) // _PIECES + 1]


@cache
def _identifier() -> Any:
    """It leaves out regional varieties, such as Nigerian Pidgin, for which informal text is easily taken."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.nb_classes if len(code) == 2 or code == _NO_LANGUAGE])
    return identifier
