"""Which encoding a file is in."""

import charset_normalizer
from charset_normalizer.utils import any_specified_encoding

from alner.corpus.segmentation import base_language

SAMPLE = 8_000_000
"""The bytes at a file's start by which its encoding is judged."""

_UNICODE = ("utf_8", "utf_16")
_WESTERN = "cp1252"
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp950", "cp949")
_CODE_PAGES = {
    "cp1250": "pl cs sk hu sl hr bs ro sq",
    "cp1251": "ru uk be bg mk kk",
    "cp1253": "el",
    "cp1254": "tr az",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lv lt",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "gb18030": "zh",
    "cp949": "ko",
}
"""Of the languages that Windows does not write in the western one."""
_AS_BROWSERS_READ = {"latin_1": _WESTERN, "ascii": _WESTERN, "shift_jis": "cp932", "gb2312": "gb18030"}
_GARBLED = 0.2  # the library's usual limit for the share of text that looks wrong


def encoding_of(sample: bytes, language: str, is_page: bool) -> str:
    """Give Unicode if the bytes are that; else what a web page declares; else the code page that Windows would use."""
    text = sample.decode(errors="replace")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd"):
        return "utf_8"  # most of it is, so any fault in it is damage, which reading reports with its line
    declared = [any_specified_encoding(sample)] if is_page else []
    stated = [*_UNICODE, *(_AS_BROWSERS_READ.get(name, name) for name in declared if name)]
    usual = next((page for page, codes in _CODE_PAGES.items() if base_language(language) in codes.split()), _WESTERN)
    candidates = [*stated, usual, *_OTHER_SCRIPTS]
    found = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1e9, preemptive_behaviour=False)
    possible = {name: match.chaos for match in found for name in match.could_be_from_charset}
    legible = [name for name in (usual, *possible) if possible.get(name, 1) < _GARBLED]
    return next((name for name in (*stated, *legible) if name in possible), "utf_8")
