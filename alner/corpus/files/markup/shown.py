"""What the three kinds share: paragraphs, raised text and symbol fonts, as plain characters."""

import re
import unicodedata

MAX_MARKUP = 60_000_000
"""Bytes or characters, of which a parser makes ten times as much."""
BREAK = "\n\n"
RAISE, LOWER = "\x01", "\x02"
"""Stand around a superscript, until `finished` writes it out."""

_INVISIBLE = dict.fromkeys(map(ord, "\0\xad\u200b\u2060\ufeff"))
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_RAISED = re.compile(f"{RAISE}([^{RAISE}{LOWER}\n]{{1,40}}){LOWER}")
_EXPONENTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_TAKES_AN_EXPONENT = re.compile(r"(?:\d|(?<![^\W\d])[^\W\d]{1,2})$")  # a number, a unit or an element
_ENDINGS = ("st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "me", "lle", "o", "a")
_PRIVATE_USE = 0xF000  # where Word keeps the characters of symbol fonts


def finished(text: str) -> str:
    """Give the text without what is invisible, and with one blank line between paragraphs."""
    text = text.translate(_INVISIBLE | _LIGATURES).replace(LOWER + RAISE, "")
    text = _RAISED.sub(_superscript, text).replace(RAISE, "").replace(LOWER, "")
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", text))
    return BREAK.join(filter(None, paragraphs))


def in_font(text: str, font: str) -> str:
    """Give what these characters look like in a font such as Symbol or Wingdings. Other fonts change nothing."""
    from mammoth.docx.dingbats import dingbats

    if (font := font.title()) != "Symbol" and not font.endswith(("dings", "dings 2", "dings 3")):
        return text
    codes = (ord(character) for character in text)
    return "".join(chr(dingbats.get((font, code - _PRIVATE_USE * (code >= _PRIVATE_USE)), code)) for code in codes)


def _superscript(found: re.Match[str]) -> str:
    """An exponent stays raised, an ending such as that of 1st joins its word, and all else gets brackets."""
    raised, before = found[1].strip(), found.string[max(found.start() - 3, 0) : found.start()]
    starts_a_word = not before[-1:].strip() and found.string[found.end() : found.end() + 1].isalpha()
    is_signed = not {raised[:1], raised[-1:]}.isdisjoint("+−–-")
    if re.fullmatch(r"[0-9+−–-]+", raised) and (starts_a_word or is_signed or _TAKES_AN_EXPONENT.search(before)):
        return found[1].translate(_EXPONENTS)
    if before[-1:].isdigit() and re.fullmatch(r"\d+[.,]\d+|[nx]", raised):
        return f"^{raised}"
    is_an_ending = raised in _ENDINGS and (len(raised) > 1 or before[-1:].isdigit())
    is_apart = not raised[:1].isalnum() or starts_a_word
    return found[1] if is_an_ending or is_apart else found[1].replace(raised, "™" if raised == "TM" else f"[{raised}]")
